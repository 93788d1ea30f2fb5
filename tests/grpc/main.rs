//! The built provider, driven over gRPC against the simulator. It needs nothing but Rust.

#[path = "../support/mod.rs"]
mod support;

mod credentials;
mod failures;
mod forecast;
mod functions;
mod import;
mod naming;
mod properties;
mod protocol;
mod replacement;
mod schema;
mod validation;
mod waiting;
