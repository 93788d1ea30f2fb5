//! A Pulumi provider for Compute Engine managed instance groups.
//!
//! Each module imports only from those after it: `plugin` and `commands`, `inventory`, `resources`, `lifecycle`,
//! `report`, `release`, `fleet`, `google` and `yandex`, `http`, `runtime`, `property`, `value`.

#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

pub mod commands;
pub mod fleet;
pub mod google;
pub mod http;
pub mod inventory;
pub mod lifecycle;
pub mod plugin;
pub mod property;
pub mod release;
pub mod report;
pub mod resources;
pub mod runtime;
pub mod value;
pub mod yandex;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
