//! The provider, driven through its gRPC service against the simulator. It needs nothing but Rust.
//!
//! Most tests run on a virtual clock: see `support/clock.rs`.

#[path = "../support/mod.rs"]
mod support;

mod catalogue;
mod clusters;
mod config_budget;
mod credentials;
mod diffs;
mod disruptions;
mod engine_options;
mod failures;
mod faults;
mod forecast;
mod functions;
mod import;
mod limits;
mod listing;
mod members;
mod naming;
mod node_pools;
mod numbered_links;
mod properties;
mod protocol;
mod refusals;
mod replacement;
mod rollouts;
mod schema;
mod secrets;
mod shared_polls;
mod state_formats;
mod successors;
mod supporting;
mod takeover;
mod templates;
mod typed_input;
mod updates;
mod validation;
mod waiting;
mod yandex;
