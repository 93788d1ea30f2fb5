//! The built provider under the real `pulumi`, against the simulator.

#[path = "../support/mod.rs"]
mod support;

mod engine;
mod examples;
mod interruptions;
mod rollouts;
mod secrets;
