//! The built provider under the real `pulumi`, against the simulator.

#[path = "../support/mod.rs"]
mod support;

mod discovery;
mod engine;
mod examples;
mod fleet;
mod fleet_rollouts;
mod gates;
mod guides;
mod interruptions;
mod migration;
mod operating;
mod rehearsal;
mod replacements;
mod rollouts;
mod secrets;
mod templates;
mod yandex;
