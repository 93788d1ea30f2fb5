//! The Compute Engine API as pure functions.
//!
//! [`answer`] only reads the [`Cloud`]. A request that would change it comes back as a validated mutation, which
//! the caller then commits. `router` depends on the collections, and they depend on `store`.

mod answer;
mod assumptions;
mod collections;
mod container;
mod control;
mod disk;
mod error;
mod filter;
mod groups;
mod json;
mod link;
mod listing;
mod locations;
mod monitoring;
mod operations;
mod reordering;
mod request;
mod router;
mod shape;
mod stand_ins;
mod store;
mod timeline;

pub use self::answer::Answer;
pub use self::assumptions::Assumptions;
pub use self::container::Gke;
pub use self::error::{ApiError, Result};
pub use self::link::Link;
pub use self::monitoring::Monitoring;
pub use self::request::Request;
pub use self::router::answer;
pub use self::store::{Cloud, Mishap, Notice};
use crate::clock::Clock;

/// A cloud with nothing in it but the public images.
pub fn new_cloud(clock: Clock) -> Cloud {
    Cloud::holding(collections::images::public(), clock)
}
