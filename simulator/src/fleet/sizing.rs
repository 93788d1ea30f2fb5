//! Brings the running and standby pools to their sizes, and spreads them over the zones.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::iter;
use std::sync::Arc;

use serde_json::Value;

use super::rolling::{Quotas, pending_moves};
use super::{Cause, Config, Fleet, ScaleInOrder, Spread, Target, Vm};

/// In the order in which they are woken.
const STANDBY_POOLS: [Target; 2] = [Target::Suspended, Target::Stopped];

impl Fleet {
    /// Moves VMs between pools where it can, and only then deletes and creates.
    pub(super) fn resize(&mut self) {
        for pool in STANDBY_POOLS {
            let spare = if self.spec.scales_out_from_standby { self.count(pool) } else { self.excess(pool) };
            self.transfer(pool, Target::Running, spare);
        }
        for pool in STANDBY_POOLS {
            self.transfer(Target::Running, pool, self.excess(Target::Running));
        }
        for pool in iter::once(Target::Running).chain(STANDBY_POOLS) {
            self.shrink(pool, self.excess(pool));
            self.grow(pool, iter::repeat_n(None, self.shortfall(pool)));
        }
    }

    /// Replaces VMs of the fuller zones with VMs in the emptier ones.
    pub(super) fn rebalance(&mut self) {
        let sizes = self.zone_sizes(Target::Running);
        let fair = self.spec.running / sizes.len();
        let remainder = self.spec.running % sizes.len();
        let above: usize = sizes.iter().map(|size| size.saturating_sub(fair)).sum();
        let entitled = remainder.min(sizes.iter().filter(|size| **size > fair).count());
        self.shrink(Target::Running, above.saturating_sub(entitled));
        self.resize();
    }

    /// Creates a VM for each item, which may give its name and preserved state.
    pub(super) fn grow(&mut self, pool: Target, identities: impl Iterator<Item = Option<(String, Option<Value>)>>) {
        let mut sizes = self.zone_sizes(pool);
        let mut quotas = Quotas::count(&self.vms, &self.spec);
        let only_zone = (self.spec.spread == Spread::SingleZone).then(|| self.vms.first().map_or(0, |vm| vm.zone));
        for identity in identities {
            let zone = only_zone.or_else(|| (0..sizes.len()).min_by_key(|zone| sizes[*zone])).unwrap_or(0);
            sizes[zone] += 1;
            let config = if pool == Target::Running { quotas.claim(&self.spec, None) } else { self.spec.primary() };
            let config = Arc::clone(config);
            let vm = match identity {
                Some((name, preserved)) => {
                    self.namer.reserve(&name);
                    Vm { preserved, ..Vm::new(name, self.namer.id(), zone, config, pool) }
                }
                None => self.anonymous_vm(zone, config, pool),
            };
            self.create(vm, cause_for(pool));
        }
    }

    pub(super) fn anonymous_vm(&mut self, zone: usize, config: Arc<Config>, pool: Target) -> Vm {
        Vm::new(self.namer.name(&self.spec.base_name), self.namer.id(), zone, config, pool)
    }

    fn shrink(&mut self, pool: Target, count: usize) {
        for index in self.most_dispensable(pool, count) {
            self.delete(index, cause_for(pool));
        }
    }

    fn transfer(&mut self, from: Target, to: Target, spare: usize) {
        for index in self.most_dispensable(from, spare.min(self.shortfall(to))) {
            self.retarget(index, to);
        }
    }

    /// Takes from the fullest zone each time: first VMs that are out of date, then unavailable ones, then by age.
    /// VMs with a per-instance config go after all others.
    fn most_dispensable(&self, pool: Target, count: usize) -> Vec<usize> {
        if count == 0 {
            return Vec::new();
        }
        let outdated: HashSet<_> = pending_moves(&self.vms, &self.spec).into_iter().map(|next| next.vm).collect();
        let mut zones = vec![Vec::new(); self.spec.zones.len()];
        for (index, vm) in self.vms.iter().enumerate().filter(|(_, vm)| vm.is_in(pool)) {
            let by_age = match self.conditions.scale_in_order {
                ScaleInOrder::Newest => index,
                ScaleInOrder::Oldest => self.vms.len() - index,
            };
            zones[vm.zone].push((vm.preserved.is_none(), outdated.contains(&index), !vm.available, by_age, index));
        }
        for zone in &mut zones {
            zone.sort_unstable();
        }
        let next = || {
            let rank = |zone: &Vec<(bool, _, _, _, _)>| zone.last().map(|last| (last.0, zone.len(), *last));
            zones.iter_mut().min_by_key(|zone| Reverse(rank(zone)))?.pop().map(|(.., index)| index)
        };
        iter::from_fn(next).take(count).collect()
    }

    fn zone_sizes(&self, pool: Target) -> Vec<usize> {
        let mut sizes = vec![0; self.spec.zones.len()];
        for vm in self.vms.iter().filter(|vm| vm.is_in(pool)) {
            sizes[vm.zone] += 1;
        }
        sizes
    }

    fn count(&self, pool: Target) -> usize {
        self.vms.iter().filter(|vm| vm.is_in(pool)).count()
    }

    fn excess(&self, pool: Target) -> usize {
        self.count(pool).saturating_sub(self.spec.size_of(pool))
    }

    fn shortfall(&self, pool: Target) -> usize {
        self.spec.size_of(pool).saturating_sub(self.count(pool))
    }
}

fn cause_for(pool: Target) -> Cause {
    if pool == Target::Running { Cause::Resize } else { Cause::Standby }
}
