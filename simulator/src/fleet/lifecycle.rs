//! The life of one VM: actions, verification, health and repair.

use std::sync::Arc;
use std::time::Duration;

use super::journal::EventKind;
use super::listing::Misreport;
use super::timing::Delay;
use super::vm::{Step, Timer};
use super::{Action, Cause, Fleet, Healing, Health, NewVmHealth, Power, Target, Vm};

impl Fleet {
    pub(super) fn create(&mut self, vm: Vm, cause: Cause) {
        self.vms.push(vm);
        self.begin(self.vms.len() - 1, Action::Creating, cause);
    }

    pub(super) fn delete(&mut self, index: usize, cause: Cause) {
        self.note_last_ready(index);
        let vm = &mut self.vms[index];
        vm.target = Target::Deleted;
        vm.superseded = false;
        self.begin(index, Action::Deleting, cause);
    }

    /// Begins `action`, abandoning whatever the VM was doing.
    pub(super) fn begin(&mut self, index: usize, action: Action, cause: Cause) {
        let (kind, duration) = match action {
            Action::Creating => (EventKind::Create, self.creation_time(index)),
            Action::Recreating => (EventKind::Recreate, self.creation_time(index)),
            Action::Refreshing => (EventKind::Refresh, self.draw(Delay::Refresh)),
            Action::Restarting => (EventKind::Restart, self.draw(Delay::PowerChange)),
            Action::Stopping => (EventKind::Stop, self.draw(Delay::PowerChange)),
            Action::Suspending => (EventKind::Suspend, self.draw(Delay::PowerChange)),
            Action::Starting => (EventKind::Start, self.draw(Delay::PowerChange)),
            Action::Resuming => (EventKind::Resume, self.draw(Delay::PowerChange)),
            Action::Deleting => (EventKind::Delete, self.draw(Delay::PowerChange)),
            Action::None | Action::Verifying => return self.verify(index),
        };
        let duration = duration.saturating_add(self.draining_before(index, action, cause));
        self.note_last_ready(index);
        let vm = &mut self.vms[index];
        vm.action = action;
        vm.cause = cause;
        vm.available = false;
        vm.misreport = Misreport::default();
        if action != Action::Refreshing {
            vm.halted = false;
            vm.health = Health::Unknown;
        }
        if matches!(action, Action::Creating | Action::Recreating) {
            vm.take_on_state();
        }
        if action == Action::Recreating {
            vm.power = Power::Absent;
            if !self.conditions.recreate_keeps_id {
                vm.id = self.namer.id();
            }
        }
        vm.schedule(self.now.saturating_add(duration), Step::Finish);
        self.record(index, kind);
    }

    /// Starts the creation of a VM over, without waiting out any backoff.
    pub(super) fn retry_creation(&mut self, index: usize) {
        let duration = self.creation_time(index);
        self.vms[index].schedule(self.now.saturating_add(duration), Step::Finish);
    }

    /// Moves a VM to another pool. One that is busy gets there when its action ends.
    pub(super) fn retarget(&mut self, index: usize, pool: Target) {
        let vm = &mut self.vms[index];
        vm.target = pool;
        vm.cause = Cause::Standby;
        match vm.action {
            Action::None if vm.power == Power::Stopping => {}
            Action::None if vm.halted => self.rest_halted(index),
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
        if is_new_check {
            let silence = if is_checked { self.conditions.first_health_report } else { Duration::ZERO };
            self.first_report_at = self.now + silence;
        }
        for index in 0..self.vms.len() {
            let vm = &mut self.vms[index];
            if self.now < self.first_report_at {
                // Even a VM that is being refreshed loses the verdict of the former check.
                vm.health = Health::Unknown;
                vm.misreport.unhealthy.start = self.first_report_at;
            }
            if !vm.is_up() || !(is_new_check || vm.health == Health::Unhealthy) {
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
            Step::Halt => self.rest_halted(index),
            Step::Revive => self.revive(index),
        }
    }

    fn finish(&mut self, index: usize) {
        // A release that was told to fail does so even if it only refreshes its VMs.
        if self.vms[index].action == Action::Refreshing && !self.flaws.is_empty() {
            self.take_on_behavior(index);
        }
        let obstacle = self.obstacle.or(self.behavior_of(&self.vms[index]).obstacle());
        let vm = &mut self.vms[index];
        match vm.action {
            Action::Creating | Action::Recreating => match obstacle {
                Some(obstacle) => {
                    vm.obstacle = Some(obstacle);
                    vm.schedule(self.now + self.conditions.pace.backoff(vm.setbacks), Step::Finish);
                    vm.setbacks = vm.setbacks.saturating_add(1);
                    self.record(index, EventKind::Failed);
                }
                None => self.boot(index),
            },
            Action::Restarting | Action::Starting => self.boot(index),
            Action::Refreshing if vm.halted => self.rest_halted(index),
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
        self.take_on_behavior(index);
        let vm = &mut self.vms[index];
        vm.power = Power::Running;
        vm.obstacle = None;
        vm.booted_at = self.now;
        vm.watched_since = self.now;
        self.verify(index);

        let vm = &mut self.vms[index];
        if self.conditions.new_vm_health == NewVmHealth::Unhealthy
            && let Some(Timer { due, step: Step::Probe }) = vm.timer
        {
            let halfway = self.now + due.saturating_sub(self.now) / 2;
            vm.misreport.unhealthy = self.first_report_at..halfway;
        }
    }

    fn rest(&mut self, index: usize, power: Power) {
        let vm = &mut self.vms[index];
        vm.power = power;
        vm.action = Action::None;
        self.seek_target(index);
    }

    pub(super) fn seek_target(&mut self, index: usize) {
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
            let due = self.now + self.draw(Delay::Probe);
            return self.vms[index].schedule(due.max(self.first_report_at), Step::Probe);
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
                vm.health = Health::Unhealthy;
                vm.available = false;
                let patience = (vm.watched_since + healing.initial_delay)
                    .max(self.now + self.conditions.pace.backoff(vm.setbacks));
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
        vm.action = Action::None;
        vm.setbacks = 0;
        vm.timer = None;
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
        self.recreate_for_repair(index);
    }

    pub(super) fn recreate_for_repair(&mut self, index: usize) {
        let vm = &mut self.vms[index];
        if self.spec.updates_on_repair {
            vm.config = Arc::clone(self.spec.latest_for(&vm.config));
        }
        vm.setbacks = vm.setbacks.saturating_add(1);
        self.begin(index, Action::Recreating, Cause::Repair);
    }

    pub(super) fn record(&mut self, index: usize, kind: EventKind) {
        let vm = &self.vms[index];
        self.journal.record(self.now, kind, vm, &self.spec.zones[vm.zone]);
    }
}
