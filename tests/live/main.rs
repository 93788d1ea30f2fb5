//! Lifecycle scenarios under the real `pulumi`, in the project that the user names. See `docs/contributing/verification.md`.

#[path = "../support/mod.rs"]
mod support;

mod cleanup;
mod project;
mod scenarios;
