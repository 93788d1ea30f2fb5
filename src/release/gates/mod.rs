//! Gates: what must pass for a bake's clock to run, and what can fail a release.

mod balancers;
mod check_urls;
pub mod checks;
mod health;
mod own_server;

use async_trait::async_trait;

pub(super) use self::balancers::Balancers;
pub use self::balancers::NO_BALANCER;
pub use self::check_urls::CheckUrls;
pub(super) use self::health::VmHealth;
pub use self::own_server::OwnServers;
use super::{Journal, release_of};
use crate::fleet::{Pool, Vm};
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

/// What a gate is asked about.
#[derive(Default)]
pub struct Subject<'a> {
    pub group: &'a str,
    pub release: &'a str,
    /// From 1.
    pub stage: usize,
    /// The running VMs that have the release, and those that lack it.
    pub new: Vec<&'a Vm>,
    pub old: Vec<&'a Vm>,
    /// An earlier run has baked the stage.
    pub was_baked: bool,
    /// The bake needs no more time, and ends when every gate passes.
    pub is_time_up: bool,
}

impl<'a> Subject<'a> {
    pub fn of(group: &'a str, journal: &'a Journal, vms: &'a [Vm]) -> Self {
        let running = vms.iter().filter(|vm| vm.pool() == Some(Pool::Running));
        let (new, old) = running.partition(|vm| release_of(&vm.version.name) == Some(&journal.release));
        Self { group, release: &journal.release, stage: journal.passed + 1, new, old, ..Self::default() }
    }
}

/// A gate that asks something outside the group, during a bake. VM health comes first in the list of gates, and is
/// evaluated by the machine, which needs it VM by VM.
#[async_trait]
pub trait Gate: Send {
    /// Each bake starts afresh.
    fn reset(&mut self);

    /// A pass must be recent.
    async fn ask(&mut self, task: &Task, subject: &Subject) -> Result<Verdict, Interrupt>;

    /// Its latest measurement, such as `errors 0.003 <= 0.01`.
    fn reading(&self) -> Option<String> {
        None
    }

    /// Lines for the message of a stall, if it is what held the bake up.
    fn advice(&self) -> Vec<String> {
        Vec::new()
    }
}
