//! What happens to a VM from outside its group, and how the group responds.

use serde::Deserialize;

use super::journal::EventKind;
use super::listing::Misreport;
use super::timing::Delay;
use super::vm::Step;
use super::{Action, Cause, Fleet, Health, Power, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Incident {
    Preempt,
    Stop,
    Start,
    Sicken,
    Cure,
}

/// Why an incident cannot happen to a VM.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Inapplicable {
    #[error("it is being deleted")]
    Deleted,
    #[error("it is not running")]
    NotRunning,
    #[error("it belongs to a standby pool")]
    Standby,
    #[error("it was not stopped or preempted")]
    NotHalted,
    #[error("it is still stopping or being refreshed")]
    Busy,
    #[error("its group has no health check")]
    NoHealthCheck,
    #[error("it is not sick")]
    NotSick,
}

impl Fleet {
    /// Lets `incident` happen to the VM at `index`. An error leaves the fleet as it was.
    pub fn inflict(&mut self, index: usize, incident: Incident) -> Result<(), Inapplicable> {
        if self.vms[index].target == Target::Deleted {
            return Err(Inapplicable::Deleted);
        }
        match incident {
            Incident::Preempt => self.halt(index, EventKind::Preempted),
            Incident::Stop => self.halt(index, EventKind::Stop),
            Incident::Start => self.start(index),
            Incident::Sicken => self.sicken(index),
            Incident::Cure => self.cure(index),
        }?;
        self.react();
        Ok(())
    }

    fn halt(&mut self, index: usize, kind: EventKind) -> Result<(), Inapplicable> {
        let vm = &self.vms[index];
        let is_refreshing = vm.power == Power::Running && vm.action == Action::Refreshing;
        if !vm.is_up() && !is_refreshing {
            return Err(Inapplicable::NotRunning);
        }
        if vm.target != Target::Running {
            return Err(Inapplicable::Standby);
        }
        self.note_last_ready(index);
        let stopped_at = self.now + self.draw(Delay::PowerChange);
        let vm = &mut self.vms[index];
        vm.halted = true;
        vm.available = false;
        vm.power = Power::Stopping;
        vm.action = Action::None;
        vm.health = Health::Unknown;
        vm.cause = Cause::Outside;
        vm.misreport = Misreport::default();
        vm.schedule(stopped_at, Step::Halt);
        self.record(index, kind);
        Ok(())
    }

    /// Leaves a halted VM stopped, and decides what becomes of it.
    pub(super) fn rest_halted(&mut self, index: usize) {
        let vm = &mut self.vms[index];
        vm.power = Power::Stopped;
        vm.action = Action::None;
        vm.timer = None;
        if vm.target != Target::Running {
            vm.halted = false;
            self.seek_target(index);
        } else if self.spec.repairs_failures {
            vm.schedule(self.now + self.conditions.pace.backoff(vm.setbacks), Step::Revive);
        }
    }

    /// Looks again at the halted VMs that were left stopped, in case the group now repairs them.
    pub(super) fn review_halted(&mut self) {
        for index in 0..self.vms.len() {
            if self.vms[index].halted && self.vms[index].timer.is_none() {
                self.rest_halted(index);
            }
        }
    }

    pub(super) fn revive(&mut self, index: usize) {
        if self.spec.repairs_failures {
            self.recreate_for_repair(index);
        }
    }

    fn start(&mut self, index: usize) -> Result<(), Inapplicable> {
        let vm = &self.vms[index];
        if !vm.halted {
            return Err(Inapplicable::NotHalted);
        }
        if vm.power != Power::Stopped || vm.action != Action::None {
            return Err(Inapplicable::Busy);
        }
        self.begin(index, Action::Starting, Cause::Outside);
        Ok(())
    }

    fn sicken(&mut self, index: usize) -> Result<(), Inapplicable> {
        if self.spec.healing.is_none() {
            return Err(Inapplicable::NoHealthCheck);
        }
        let vm = &mut self.vms[index];
        vm.sick = true;
        // Any other VM has failed already, or is found out when it is next verified.
        if vm.is_up() && vm.health == Health::Healthy {
            self.fire(index, Step::Probe);
        }
        Ok(())
    }

    fn cure(&mut self, index: usize) -> Result<(), Inapplicable> {
        let vm = &mut self.vms[index];
        if !vm.sick {
            return Err(Inapplicable::NotSick);
        }
        vm.sick = false;
        let would_pass = vm.sickens_at().is_none_or(|at| at > self.now);
        if vm.is_up() && vm.health == Health::Unhealthy && would_pass {
            // The probe takes the place of any repair that was due.
            let due = self.now + self.draw(Delay::Probe);
            self.vms[index].schedule(due, Step::Probe);
        }
        Ok(())
    }
}
