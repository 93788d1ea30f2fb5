//! Keeps the machines of a fleet's groups in step. Each runs under a driver of its own, says how far it has got, and is
//! told what it may do.

mod rules;
mod status;

use std::sync::{Arc, Mutex};

use self::rules::Fleet;
pub use self::rules::{Clearance, Halt, Position};
pub use self::status::{GroupStatus, fleet_status};
use super::{Ending, Journal, Machine, Request, Status};
use crate::runtime::lock;

/// How many groups may each look at the full pace. A look takes two requests, so a fleet sends about 12 a second.
const GROUPS_AT_FULL_PACE: usize = 6;

#[derive(Clone)]
pub struct Lockstep(Arc<Mutex<Shared>>);

struct Shared {
    fleet: Fleet,
    groups: Vec<Group>,
    wave_count: usize,
}

#[derive(Default)]
struct Group {
    label: String,
    /// The journals of other groups, each with a request that an operator has written there.
    requests: Vec<Journal>,
    /// What it was last told.
    clearance: Clearance,
    status: Status,
    status_line: String,
    ending: Option<Ending>,
}

/// One group's place in a lockstep. Dropping it says that the group's run is over.
pub struct Participant {
    lockstep: Lockstep,
    index: usize,
}

impl Lockstep {
    /// `groups` have a wave and a label each, and are in the order of their waves.
    pub fn new(groups: Vec<(usize, String)>, wave_count: usize) -> (Self, Vec<Participant>) {
        let fleet = Fleet::new(groups.iter().map(|(wave, _)| *wave));
        let groups: Vec<_> = groups.into_iter().map(|(_, label)| Group { label, ..Group::default() }).collect();
        let indices = 0..groups.len();
        let lockstep = Self(Arc::new(Mutex::new(Shared { fleet, groups, wave_count })));
        let participants = indices.map(|index| Participant { lockstep: lockstep.clone(), index }).collect();
        (lockstep, participants)
    }

    /// With the group that failed first.
    pub fn failure(&self) -> Option<(Halt, usize)> {
        lock(&self.0).fleet.failure()
    }

    /// `None` if the group's run ended in an error.
    pub fn ending(&self, index: usize) -> Option<Ending> {
        lock(&self.0).groups[index].ending.clone()
    }

    pub fn status(&self, index: usize) -> GroupStatus {
        lock(&self.0).status(index)
    }
}

impl Shared {
    fn status(&self, index: usize) -> GroupStatus {
        GroupStatus {
            wave: self.fleet.wave(index),
            status: self.groups[index].status.clone(),
            is_waiting: self.fleet.position(index).is_waiting,
            is_cause: self.fleet.failure().is_some_and(|(_, cause)| cause == index),
        }
    }

    /// A promotion is for one wave. An abort reaches the others as a failure.
    fn relay(&mut self, sender: usize, journal: &Journal) {
        for index in (0..self.groups.len()).filter(|index| *index != sender) {
            let applies = match journal.request {
                Some(Request::Promote) => self.fleet.wave(index) == self.fleet.wave(sender),
                request => request != Some(Request::Abort),
            };
            if applies {
                self.groups[index].requests.push(journal.clone());
            }
        }
    }
}

impl Participant {
    /// Lets the `machine` `decide` under its clearance. No other group decides meanwhile, so the fleet cannot complete
    /// while this one finds that it has failed.
    pub(super) fn decide<T>(&self, machine: &mut Machine, decide: impl FnOnce(&mut Machine) -> T) -> T {
        let shared = &mut *lock(&self.lockstep.0);
        let clearance = shared.fleet.clearance(self.index);
        let group = &mut shared.groups[self.index];
        group.clearance = clearance;
        machine.instruct(clearance, std::mem::take(&mut group.requests));
        let decision = decide(machine);
        group.status = machine.status();
        shared.fleet.update(self.index, machine.position());
        if let Some(journal) = machine.take_request() {
            shared.relay(self.index, &journal);
        }
        decision
    }

    /// Whether the group must look again now, and not when its next look is due.
    pub(super) fn has_news(&self) -> bool {
        let shared = lock(&self.lockstep.0);
        let group = &shared.groups[self.index];
        !group.requests.is_empty() || group.clearance != shared.fleet.clearance(self.index)
    }

    /// By how much each group slows its looks, so that the fleet's requests stay bounded. At least 1.
    pub fn slowdown(&self) -> u32 {
        u32::try_from(lock(&self.lockstep.0).groups.len().div_ceil(GROUPS_AT_FULL_PACE)).unwrap_or(u32::MAX)
    }

    /// Takes the group's own line, and returns the fleet's: that of the first group which is at work.
    pub(super) fn status_line(&self, own: String) -> String {
        let shared = &mut *lock(&self.lockstep.0);
        shared.groups[self.index].status_line = own;
        let is_at_work = |index: &usize| {
            let position = shared.fleet.position(*index);
            !position.is_waiting && !position.has_ended && !shared.groups[*index].status_line.is_empty()
        };
        let at_work: Vec<_> = (0..shared.groups.len()).filter(is_at_work).collect();
        let first = at_work.first().copied().unwrap_or(self.index);
        let Group { label, status_line, .. } = &shared.groups[first];
        let others = if at_work.len() > 1 { format!(" and {} more", at_work.len() - 1) } else { String::new() };
        match shared.fleet.wave(first) {
            0 => format!("{label}{others}: {status_line}"),
            wave => format!("wave {wave}/{}, {label}{others}: {status_line}", shared.wave_count),
        }
    }

    pub(super) fn note_status(&self, status: Status) {
        lock(&self.lockstep.0).groups[self.index].status = status;
    }

    pub(super) fn note_end(&self, ending: Option<Ending>) {
        let shared = &mut *lock(&self.lockstep.0);
        if !shared.fleet.position(self.index).has_ended {
            shared.groups[self.index].ending = ending;
            shared.fleet.update(self.index, Position { has_ended: true, ..shared.fleet.position(self.index).clone() });
        }
    }
}

impl Drop for Participant {
    fn drop(&mut self) {
        self.note_end(None);
    }
}
