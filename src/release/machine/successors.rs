//! Which VMs a rollback waits for: those that have taken the place of the release's, until they serve.

use std::collections::BTreeSet;
use std::time::Duration;

use super::Observation;
use super::vm_list::{VmList, is_moving_vms};
use crate::fleet::Vm;
use crate::release::Spec;
use crate::release::gates::VmHealth;

pub struct Successors {
    health: VmHealth,
    /// The VMs that it does not wait for: those that never had the release, and successors that have served.
    unaffected: BTreeSet<String>,
    /// Those among them that were unhealthy with the release, and still are without it.
    incurable: BTreeSet<String>,
    /// The VMs that were busy when the rollback began, and may have had the release without any list showing so.
    inherited: BTreeSet<String>,
    /// Those that the first list showed as idle while Google was moving VMs. That list may have been late.
    seemed_idle: BTreeSet<String>,
    caught_up_at: Duration,
}

impl Successors {
    /// At the rollback's first look. `others` are the VMs that do not have the release.
    pub fn new(spec: &Spec, others: &[&Vm], look: &Observation, list: &VmList) -> Self {
        let is_resumed = look.group.has_versions(&spec.last_good.versions) || list.extra > 0;
        let (idle, busy): (Vec<&Vm>, Vec<&Vm>) = others.iter().partition(|vm| vm.is_idle());
        let inherited = if is_resumed { names(&busy) } else { BTreeSet::new() };
        Self {
            health: VmHealth::new(spec),
            unaffected: &names(others) - &inherited,
            incurable: BTreeSet::new(),
            inherited,
            seemed_idle: if is_moving_vms(look.group, list) { names(&idle) } else { BTreeSet::new() },
            caught_up_at: look.now + spec.timing.list_lag,
        }
    }

    /// Waits also for the VMs that the first list wrongly showed as idle.
    pub fn catch_up(&mut self, others: &[&Vm], now: Duration) {
        for vm in others.iter().filter(|vm| !vm.is_idle()) {
            if self.seemed_idle.remove(vm.name()) {
                self.expect(vm);
                self.inherited.insert(vm.name().to_owned());
            }
        }
        if now >= self.caught_up_at {
            self.seemed_idle.clear();
        }
    }

    /// Any VM that has this one's name, and not the release, is a successor from now on.
    pub fn expect(&mut self, vm: &Vm) {
        self.unaffected.remove(vm.name());
    }

    pub fn excuse(&mut self, vm: &Vm) {
        self.unaffected.insert(vm.name().to_owned());
    }

    pub fn is_unaffected(&self, vm: &Vm) -> bool {
        self.unaffected.contains(vm.name())
    }

    pub fn is_incurable(&self, vm: &Vm) -> bool {
        self.incurable.contains(vm.name())
    }

    /// Those of the `others` that have yet to serve. `gate` is the one that has judged the release.
    pub fn awaited<'a>(
        &mut self,
        others: Vec<&'a Vm>,
        outdated: &[&Vm],
        gate: &VmHealth,
        now: Duration,
    ) -> Vec<&'a Vm> {
        let mut awaited: Vec<_> = others.into_iter().filter(|vm| !self.is_unaffected(vm)).collect();
        self.health.observe(&awaited, outdated, now);
        let Self { health, unaffected, incurable, inherited, .. } = self;

        // Any other successor that fails stops the rollback, since the last good configuration may be failing too.
        let was_down =
            |vm: &Vm| health.was_unhealthy_before(vm) || gate.has_failed(vm) || inherited.contains(vm.name());
        let is_sick = |vm: &Vm| health.is_sick(vm) && vm.last_error().is_none();
        let still_down: Vec<_> = awaited.extract_if(.., |vm| is_sick(vm) && was_down(vm)).collect();
        incurable.extend(&names(&still_down) - inherited);
        // A VM that someone has stopped will not serve however long we wait.
        let is_done = |vm: &Vm| health.is_healthy(vm) || (vm.is_idle() && health.is_current(vm) && !vm.is_running());
        let done: Vec<_> = awaited.extract_if(.., |vm| is_done(vm)).collect();
        unaffected.extend(names(&still_down));
        unaffected.extend(names(&done));
        awaited
    }
}

fn names(vms: &[&Vm]) -> BTreeSet<String> {
    vms.iter().map(|vm| vm.name().to_owned()).collect()
}
