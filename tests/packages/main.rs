//! What users install: the SDKs, the release archives, and the plugin in the place of pulumi-gcp's.

#[path = "../support/mod.rs"]
mod support;

mod distribution;
mod fleets;
mod languages;
mod official;
mod toolchain;
