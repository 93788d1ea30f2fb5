//! Which VMs to name next.

use std::collections::{BTreeMap, BTreeSet};

use super::stages::Pacing;
use super::{Pool, Vm, vms as counted};

pub struct Room<'a> {
    /// All the group's VMs, and how many of them should be running.
    pub vms: &'a [Vm],
    pub size: usize,
    /// How many may be out of service, for whatever reason.
    pub limit: usize,
}

impl Room<'_> {
    /// At most `wanted` of the `waiting`. Those that serve nobody cost nothing and go first; the others are spread over
    /// the zones.
    pub fn pick<'v>(&self, waiting: &[&'v Vm], wanted: usize, pacing: &Pacing) -> Vec<&'v Vm> {
        let is_serving = |vm: &Vm| vm.pool() == Some(Pool::Running) && vm.is_serving();
        let mut room = (self.limit + self.vms.iter().filter(|vm| is_serving(vm)).count()).saturating_sub(self.size);
        room = room.min(self.limit);

        let locations: BTreeSet<_> = waiting.iter().map(|vm| pacing.location_of(vm)).collect();
        let mut taken: BTreeMap<_, _> =
            locations.into_iter().take(pacing.locations.unwrap_or(usize::MAX)).map(|one| (one, 0)).collect();
        let mut turns: BTreeMap<&str, usize> = BTreeMap::new();
        let turn = |vm: &&'v Vm| {
            (is_serving(vm), *turns.entry(vm.zone()).and_modify(|turn| *turn += 1).or_default(), vm.zone(), *vm)
        };
        let mut queue: Vec<_> = waiting.iter().map(turn).collect();
        queue.sort_by_key(|(costs, turn, zone, _)| (*costs, *turn, *zone));

        let admit = |(costs, _, _, vm): (bool, usize, &str, &'v Vm)| {
            let taken = taken
                .get_mut(pacing.location_of(vm))
                .filter(|taken| pacing.per_location.is_none_or(|most| **taken < most))?;
            room = room.checked_sub(usize::from(costs))?;
            *taken += 1;
            Some(vm)
        };
        queue.into_iter().filter_map(admit).take(wanted.min(LARGEST_BATCH)).collect()
    }

    /// Why `pick` finds nothing.
    pub fn shortage(&self) -> String {
        let serving = self.vms.iter().filter(|vm| vm.pool() == Some(Pool::Running) && vm.is_serving()).count();
        format!("{} already unavailable, of {} allowed", counted(self.size.saturating_sub(serving)), self.limit)
    }
}

/// Google's limit for one request.
const LARGEST_BATCH: usize = 1000;

impl Pacing {
    pub(super) fn location_of<'v>(&self, vm: &'v Vm) -> &'v str {
        if self.by_region { "" } else { vm.zone() }
    }
}
