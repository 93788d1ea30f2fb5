//! Gates: what must pass for a bake's clock to run, and what can fail a release.

mod check_urls;
mod health;

use futures_util::future::BoxFuture;

pub use check_urls::CheckUrls;
pub(super) use health::VmHealth;

use crate::runtime::{Interrupt, Task};

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// With a sentence that says what is awaited.
    Pending(String),
    Pass,
    Fail(Failure),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub reason: String,
    /// Lines that name the VMs, and say what to do.
    pub details: Vec<String>,
    /// Whether the evidence is about the release itself, as a stockout is not. Only then is it refused next time.
    pub blames_release: bool,
}

/// A gate that asks something outside the group, during a bake. VM health comes first in the list of gates, and is
/// evaluated by the machine, which needs it VM by VM.
pub trait Gate: Send {
    /// Each bake starts afresh.
    fn reset(&mut self);

    /// A pass must be recent.
    fn ask<'a>(&'a mut self, task: &'a Task) -> BoxFuture<'a, Result<Verdict, Interrupt>>;
}
