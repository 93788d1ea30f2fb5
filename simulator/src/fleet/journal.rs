//! The bounded record of what happened to a group's VMs.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::Serialize;

use super::{Action, Config, Obstacle, Target, Vm};
use crate::clock::Time;

const MAX_EVENTS: usize = 200_000;
/// As many as `listErrors` keeps.
const MAX_FAILURES: usize = 500;

/// An action is recorded when it begins; the last three are outcomes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum EventKind {
    Create,
    Refresh,
    Restart,
    Recreate,
    Delete,
    Stop,
    Suspend,
    Start,
    Resume,
    Preempted,
    Available,
    Unhealthy,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    Resize,
    Update,
    Repair,
    Standby,
    Delete,
    /// Something other than the group acted on the VM.
    Outside,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub at: Time,
    pub kind: EventKind,
    pub cause: Cause,
    pub instance: String,
    pub zone: String,
    pub target: Target,
    pub config: Arc<Config>,
}

/// A failed attempt to create a VM.
#[derive(Debug)]
pub struct Failure {
    /// Rises by one with each failure of the group.
    pub serial: u64,
    pub action: Action,
    pub obstacle: Obstacle,
    pub event: Event,
}

#[derive(Debug, Default)]
pub struct Journal {
    pub events: VecDeque<Event>,
    pub failures: VecDeque<Failure>,
}

impl Journal {
    /// The journal of a new group under the same name: the history goes on, but the errors were the old group's.
    pub fn for_successor(self) -> Self {
        Self { events: self.events, failures: VecDeque::new() }
    }

    pub(super) fn record(&mut self, at: Time, kind: EventKind, vm: &Vm, zone: &str) {
        let instance = vm.name.clone();
        let zone = zone.to_owned();
        let config = Arc::clone(&vm.config);
        let event = Event { at, kind, cause: vm.cause, instance, zone, target: vm.target, config };
        if let (EventKind::Failed, Some(obstacle)) = (kind, vm.obstacle) {
            let serial = self.failures.back().map_or(0, |last| last.serial + 1);
            let failure = Failure { serial, action: vm.action, obstacle, event: event.clone() };
            push_bounded(&mut self.failures, failure, MAX_FAILURES);
        }
        push_bounded(&mut self.events, event, MAX_EVENTS);
    }
}

fn push_bounded<T>(queue: &mut VecDeque<T>, item: T, limit: usize) {
    if queue.len() == limit {
        queue.pop_front();
    }
    queue.push_back(item);
}
