//! The provider and the simulator, held against things that others wrote. See `docs/contributing/verification.md`.

#[path = "../support/mod.rs"]
mod support;

mod descriptors;
mod discovery;
mod docs;
mod packages;
mod recordings;
mod sdk;
mod traffic;
mod yandex;
