//! A copy of the list of VMs that takes each change on after a delay.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::listing::{Listed, Snapshot};
use super::{Spec, Vm};
use crate::clock::Time;

pub(super) struct LateList {
    shown: BTreeMap<String, Snapshot>,
    /// The moment that `shown` describes. It never goes back, even if the lag grows.
    as_of: Time,
    /// The changes that are not shown yet, oldest first.
    pending: VecDeque<Change>,
    /// The VMs as last recorded, in the fleet's order.
    latest: Vec<(String, Snapshot)>,
}

struct Change {
    at: Time,
    name: String,
    /// None for a VM that is gone.
    snapshot: Option<Snapshot>,
}

impl LateList {
    /// Nothing is known of earlier times, so the list stays at `now` until the lag has passed.
    pub fn new(vms: &[Vm], spec: &Spec, now: Time) -> Self {
        let latest: Vec<_> = vms.iter().map(|vm| (vm.name.clone(), Snapshot::of(vm, spec))).collect();
        Self { shown: latest.iter().cloned().collect(), as_of: now, pending: VecDeque::new(), latest }
    }

    /// Notes what has changed. It relies on the fleet keeping its VMs in order, and adding new ones at the end.
    pub fn record(&mut self, vms: &[Vm], spec: &Spec, now: Time) {
        let mut note = |name: &str, snapshot| self.pending.push_back(Change { at: now, name: name.into(), snapshot });
        let mut vms = vms.iter().peekable();
        self.latest.retain_mut(|(name, known)| {
            let Some(vm) = vms.next_if(|vm| vm.name == *name) else {
                note(name, None);
                return false;
            };
            let snapshot = Snapshot::of(vm, spec);
            if snapshot != *known {
                note(name, Some(snapshot.clone()));
                *known = snapshot;
            }
            true
        });
        for vm in vms {
            let snapshot = Snapshot::of(vm, spec);
            note(&vm.name, Some(snapshot.clone()));
            self.latest.push((vm.name.clone(), snapshot));
        }
    }

    /// Shows the changes that are at least `lag` old.
    pub fn catch_up(&mut self, now: Time, lag: Duration) {
        let Some(horizon) = now.checked_sub(lag) else { return };
        self.as_of = self.as_of.max(horizon);
        while let Some(change) = self.pending.pop_front_if(|change| change.at <= horizon) {
            match change.snapshot {
                Some(snapshot) => self.shown.insert(change.name, snapshot),
                None => self.shown.remove(&change.name),
            };
        }
    }

    pub fn listed(&self) -> impl Iterator<Item = Listed<'_>> {
        self.shown.iter().map(|(name, snapshot)| snapshot.listed(name, self.as_of))
    }
}
