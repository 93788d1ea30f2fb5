//! Other clients of Compute Engine, run against the simulator beside the provider. See `docs/contributing/verification.md`.

#[path = "../support/mod.rs"]
mod support;

mod backend_services;
mod client;
mod clusters;
mod configurations;
mod gcloud;
mod node_pools;
mod prometheus;
mod templates;
mod terraform;
