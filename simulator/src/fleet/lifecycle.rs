//! The life of one VM: actions, verification, health and repair.

use std::sync::Arc;
use std::time::Duration;

use super::journal::EventKind;
use super::vm::Step;
use super::{Action, Behavior, Cause, Fleet, Healing, Health, Power, Target, Vm};

const CREATION: Duration = Duration::from_millis(600);
const REFRESH: Duration = Duration::from_millis(200);
/// Restarting, stopping, suspending, starting, resuming and deleting.
const POWER_CHANGE: Duration = Duration::from_millis(400);
const FIRST_PROBE: Duration = Duration::from_millis(400);
const MAX_BACKOFF: Duration = Duration::from_secs(60);

/// The pause before trying again, after `setbacks` earlier failures.
fn backoff(setbacks: u32) -> Duration {
    Duration::from_secs(2_u64.saturating_pow(setbacks)).min(MAX_BACKOFF)
}

impl Fleet {
    pub(super) fn create(&mut self, vm: Vm, cause: Cause) {
        self.vms.push(vm);
        self.begin(self.vms.len() - 1, Action::Creating, cause);
    }

    pub(super) fn delete(&mut self, index: usize, cause: Cause) {
        let vm = &mut self.vms[index];
        (vm.target, vm.superseded) = (Target::Deleted, false);
        self.begin(index, Action::Deleting, cause);
    }

    /// Begins `action`, abandoning whatever the VM was doing.
    pub(super) fn begin(&mut self, index: usize, action: Action, cause: Cause) {
        let (kind, duration) = match action {
            Action::Creating => (EventKind::Create, self.creation_time(index)),
            Action::Recreating => (EventKind::Recreate, self.creation_time(index)),
            Action::Refreshing => (EventKind::Refresh, REFRESH),
            Action::Restarting => (EventKind::Restart, POWER_CHANGE),
            Action::Stopping => (EventKind::Stop, POWER_CHANGE),
            Action::Suspending => (EventKind::Suspend, POWER_CHANGE),
            Action::Starting => (EventKind::Start, POWER_CHANGE),
            Action::Resuming => (EventKind::Resume, POWER_CHANGE),
            Action::Deleting => (EventKind::Delete, POWER_CHANGE),
            Action::None | Action::Verifying => return self.verify(index),
        };
        let vm = &mut self.vms[index];
        (vm.action, vm.cause, vm.available) = (action, cause, false);
        if action != Action::Refreshing {
            vm.health = Health::Unknown;
        }
        if matches!(action, Action::Creating | Action::Recreating) {
            vm.take_on_state();
        }
        if action == Action::Recreating {
            (vm.power, vm.id) = (Power::Absent, self.namer.id());
        }
        vm.schedule(self.now.saturating_add(duration), Step::Finish);
        self.record(index, kind);
    }

    /// Starts the creation of a VM over, without waiting out any backoff.
    pub(super) fn retry_creation(&mut self, index: usize) {
        let due = self.now.saturating_add(self.creation_time(index));
        self.vms[index].schedule(due, Step::Finish);
    }

    fn creation_time(&self, index: usize) -> Duration {
        match self.vms[index].config.template.behavior() {
            Behavior::Slow(duration) => duration,
            _ => CREATION,
        }
    }

    /// Moves a VM to another pool. One that is busy gets there when its action ends.
    pub(super) fn retarget(&mut self, index: usize, pool: Target) {
        let vm = &mut self.vms[index];
        (vm.target, vm.cause) = (pool, Cause::Standby);
        match vm.action {
            Action::None => self.seek_target(index),
            Action::Verifying => self.verify(index),
            _ => {}
        }
    }

    /// Looks at the running VMs afresh if auto-healing has changed.
    pub(super) fn apply_healing(&mut self, previous: Option<&Healing>) {
        let current = self.spec.healing.as_ref();
        if previous == current {
            return;
        }
        let is_checked = current.is_some();
        let is_new_check = previous.map(|healing| &healing.check) != current.map(|healing| &healing.check);
        for index in 0..self.vms.len() {
            let vm = &mut self.vms[index];
            let is_up = vm.power == Power::Running && matches!(vm.action, Action::None | Action::Verifying);
            if !is_up || !(is_new_check || vm.health == Health::Unhealthy) {
                continue;
            }
            vm.health = Health::Unknown;
            if is_new_check && is_checked {
                vm.watched_since = self.now;
            }
            self.verify(index);
        }
    }

    pub(super) fn fire(&mut self, index: usize, step: Step) {
        match step {
            Step::Finish => self.finish(index),
            Step::Probe => self.probe(index),
            Step::Ready => self.ready(index),
            Step::Repair => self.repair(index),
        }
    }

    fn finish(&mut self, index: usize) {
        let vm = &mut self.vms[index];
        match vm.action {
            Action::Creating | Action::Recreating => match vm.config.template.behavior() {
                Behavior::Uncreatable(obstacle) => {
                    vm.obstacle = Some(obstacle);
                    vm.schedule(self.now + backoff(vm.setbacks), Step::Finish);
                    vm.setbacks = vm.setbacks.saturating_add(1);
                    self.record(index, EventKind::Failed);
                }
                _ => self.boot(index),
            },
            Action::Restarting | Action::Starting => self.boot(index),
            Action::Refreshing | Action::Resuming => {
                vm.power = Power::Running;
                self.verify(index);
            }
            Action::Stopping => self.rest(index, Power::Stopped),
            Action::Suspending => self.rest(index, Power::Suspended),
            Action::Deleting | Action::Verifying | Action::None => {}
        }
    }

    fn boot(&mut self, index: usize) {
        let vm = &mut self.vms[index];
        (vm.power, vm.obstacle, vm.behavior) = (Power::Running, None, vm.config.template.behavior());
        (vm.booted_at, vm.watched_since) = (self.now, self.now);
        self.verify(index);
    }

    fn rest(&mut self, index: usize, power: Power) {
        let vm = &mut self.vms[index];
        (vm.power, vm.action) = (power, Action::None);
        self.seek_target(index);
    }

    fn seek_target(&mut self, index: usize) {
        let vm = &self.vms[index];
        let action = match (vm.power, vm.target) {
            (Power::Running, Target::Stopped) => Action::Stopping,
            (Power::Running, Target::Suspended) => Action::Suspending,
            (Power::Stopped, Target::Running | Target::Suspended) => Action::Starting,
            (Power::Suspended, Target::Running | Target::Stopped) => Action::Resuming,
            _ => return,
        };
        self.begin(index, action, Cause::Standby);
    }

    /// Waits for the health check if there is one, and then for `minReadySec` or the standby delay.
    fn verify(&mut self, index: usize) {
        let vm = &mut self.vms[index];
        vm.action = Action::Verifying;
        if self.spec.healing.is_some() && vm.health != Health::Healthy {
            return vm.schedule(self.now + FIRST_PROBE, Step::Probe);
        }
        let ready_at = match vm.target {
            Target::Running if vm.cause == Cause::Update && !vm.available => self.now + self.spec.policy.min_ready,
            Target::Running => self.now,
            _ => self.now.max(vm.booted_at + self.spec.standby_delay),
        };
        match vm.sickens_at().filter(|at| self.spec.healing.is_some() && *at <= ready_at) {
            Some(at) => vm.schedule(at.max(self.now), Step::Probe),
            None if ready_at == self.now => self.ready(index),
            None => vm.schedule(ready_at, Step::Ready),
        }
    }

    fn probe(&mut self, index: usize) {
        let vm = &mut self.vms[index];
        match (&self.spec.healing, vm.sickens_at()) {
            (Some(healing), Some(at)) if at <= self.now => {
                (vm.health, vm.available) = (Health::Unhealthy, false);
                let patience = (vm.watched_since + healing.initial_delay).max(self.now + backoff(vm.setbacks));
                vm.schedule(patience, Step::Repair);
                self.record(index, EventKind::Unhealthy);
            }
            _ => {
                vm.health = Health::Healthy;
                self.verify(index);
            }
        }
    }

    fn ready(&mut self, index: usize) {
        let vm = &mut self.vms[index];
        (vm.action, vm.setbacks, vm.timer) = (Action::None, 0, None);
        if vm.target != Target::Running {
            return self.seek_target(index);
        }
        if let Some(at) = vm.sickens_at().filter(|_| self.spec.healing.is_some()) {
            vm.schedule(at.max(self.now), Step::Probe);
        }
        if !std::mem::replace(&mut vm.available, true) {
            self.record(index, EventKind::Available);
        }
    }

    fn repair(&mut self, index: usize) {
        let vm = &mut self.vms[index];
        if !self.spec.healing.as_ref().is_some_and(|healing| healing.repairs) {
            vm.action = Action::None;
            return self.seek_target(index);
        }
        if self.spec.updates_on_repair {
            vm.config = Arc::clone(self.spec.latest_for(&vm.config));
        }
        vm.setbacks = vm.setbacks.saturating_add(1);
        self.begin(index, Action::Recreating, Cause::Repair);
    }

    fn record(&mut self, index: usize, kind: EventKind) {
        let vm = &self.vms[index];
        self.journal.record(self.now, kind, vm, &self.spec.zones[vm.zone]);
    }
}
