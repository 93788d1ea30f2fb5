//! Judges a trace by the ten promises of docs/rollouts.md.
//!
//! It shares no code with the provider. What the VMs did comes from the simulator's history. The journal, state and
//! the messages are only claims, which are held against that.

mod balancer;
mod endings;
mod model;
mod moves;

use self::model::Model;
use crate::trace::{Entry, Trace};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Invariant {
    Capacity,
    Containment,
    Evidence,
    Stop,
    Once,
    OthersChanges,
    FairBlame,
    WayBack,
    Truth,
    Convergence,
}

#[derive(Debug)]
pub struct Breach {
    pub invariant: Invariant,
    /// In milliseconds.
    pub at: u64,
    pub what: String,
}

/// Judges one entry by the world as it was just before. An error says what is wrong.
type Check = fn(&Model, &Entry) -> Result<(), String>;

const CHECKS: [(Invariant, Check); 12] = [
    (Invariant::Capacity, balancer::capacity),
    (Invariant::Evidence, balancer::evidence),
    (Invariant::Capacity, moves::capacity),
    (Invariant::Containment, moves::containment),
    (Invariant::Evidence, moves::evidence),
    (Invariant::Stop, moves::stop),
    (Invariant::Once, moves::once),
    (Invariant::OthersChanges, endings::others_changes),
    (Invariant::FairBlame, endings::fair_blame),
    (Invariant::WayBack, endings::way_back),
    (Invariant::Truth, endings::truth),
    (Invariant::Convergence, endings::convergence),
];

pub fn judge(trace: &Trace) -> Vec<Breach> {
    let mut model = Model::new(&trace.scenario);
    let mut breaches = Vec::new();
    for (at, entry) in &trace.entries {
        model.pass_time(*at, entry);
        for (invariant, check) in CHECKS {
            breaches.extend(check(&model, entry).err().map(|what| Breach { invariant, at: *at, what }));
        }
        model.apply(entry);
    }
    breaches
}

fn require(holds: bool, breach: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(breach()) }
}

impl std::fmt::Display for Breach {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?} at {}:{:02}: {}", self.invariant, self.at / 60_000, self.at / 1000 % 60, self.what)
    }
}
