//! The VMs as a load balancer sees them. Its health check is another than the group's, and the group never waits for it.

use std::time::Duration;

use super::{Action, Cause, DownVmAtBalancer, Fleet, Health, Power, Target, Vm};

impl Fleet {
    /// The longest draining timeout of the backend services that use the group.
    pub fn set_draining(&mut self, draining: Duration) {
        self.draining = draining;
    }

    /// Whether it would pass a load balancer's health check now.
    pub fn is_ready(&self, vm: &Vm) -> bool {
        let runs = vm.target == Target::Running
            && vm.power == Power::Running
            && matches!(vm.action, Action::None | Action::Verifying | Action::Refreshing);
        let uptime = self.now.saturating_sub(vm.booted_at);
        let is_sick = vm.sickens_at().is_some_and(|at| at <= self.now);
        runs && !is_sick && uptime >= self.conditions.pace.first_probes() && vm.ready_during.contains(&uptime)
    }

    /// What `getHealth` says of it. `None` leaves it out of the reply.
    pub fn balancer_health(&self, vm: &Vm) -> Option<Health> {
        let is_stale = vm.last_ready.is_some_and(|at| self.now < at + self.conditions.balancer_lag);
        if is_stale || self.is_ready(vm) {
            return Some(Health::Healthy);
        }
        let is_up = vm.target == Target::Running && vm.power == Power::Running;
        (is_up || self.conditions.down_vm_at_balancer == DownVmAtBalancer::Unhealthy).then_some(Health::Unhealthy)
    }

    /// For a VM that is about to go down.
    pub(super) fn note_last_ready(&mut self, index: usize) {
        if self.is_ready(&self.vms[index]) {
            self.vms[index].last_ready = Some(self.now);
        }
    }

    /// For how long connection draining holds an action back.
    pub(super) fn draining_before(&self, index: usize, action: Action, cause: Cause) -> Duration {
        let removes_it = matches!(action, Action::Deleting | Action::Recreating) && cause != Cause::Repair;
        if removes_it && self.vms[index].power == Power::Running { self.draining } else { Duration::ZERO }
    }
}
