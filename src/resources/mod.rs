//! Everything that the package offers: a folder for each service, and the provider's configuration.

pub mod compute;
pub mod configuration;
mod container;
pub mod listing;
mod schema;
mod yandex;

use std::sync::LazyLock;

pub use container::WithdrawnRegistry;
pub use schema::schema;

use crate::lifecycle::{Function, Resource};

pub fn resources() -> Vec<&'static dyn Resource> {
    [compute::resources(), container::resources()].concat()
}

pub fn functions() -> &'static [Box<dyn Function>] {
    static FUNCTIONS: LazyLock<Vec<Box<dyn Function>>> = LazyLock::new(|| {
        [compute::functions(), container::functions(), yandex::functions()].into_iter().flatten().collect()
    });
    &FUNCTIONS
}
