//! What the list of a group's VMs shows, which can differ from what the VMs are doing.

use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;

use super::{Action, Config, Fleet, Health, Obstacle, Power, Spec, Target, Vm};
use crate::clock::Time;

/// One VM in the list.
pub struct Listed<'f> {
    pub name: &'f str,
    /// An index into the group's zones.
    pub zone: usize,
    pub config: &'f Config,
    pub target: Target,
    /// The preserved state that its per-instance config has given it.
    pub state: Option<&'f Value>,
    pub status: Status,
}

/// What a VM is seen to be doing.
#[derive(Clone, Debug, PartialEq)]
pub struct Status {
    pub id: u64,
    pub action: Action,
    pub power: Power,
    pub health: Health,
    /// The path of the group's health check.
    pub check: Option<Arc<str>>,
    /// Why the latest attempt to create it failed, and with which configuration.
    pub failure: Option<(Obstacle, Arc<Config>)>,
}

/// The ways in which the list misreports a VM for a while. They have no effect on the VM.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Misreport {
    /// Its status from before an update, and the time until which that is shown.
    pub former: Option<(Status, Time)>,
    /// When an unknown health reads as unhealthy.
    pub unhealthy: Range<Time>,
}

impl Misreport {
    fn apply(&self, mut status: Status, time: Time) -> Status {
        if let Some((former, until)) = &self.former
            && time < *until
        {
            return former.clone();
        }
        if status.health == Health::Unknown && self.unhealthy.contains(&time) {
            status.health = Health::Unhealthy;
        }
        status
    }
}

/// All that the list needs of a VM, kept to be shown later.
#[derive(Clone, PartialEq)]
pub(super) struct Snapshot {
    zone: usize,
    config: Arc<Config>,
    target: Target,
    state: Option<Arc<Value>>,
    status: Status,
    misreport: Misreport,
}

impl Snapshot {
    pub fn of(vm: &Vm, spec: &Spec) -> Self {
        Self {
            zone: vm.zone,
            config: Arc::clone(&vm.config),
            target: vm.target,
            state: vm.state.clone(),
            status: true_status(vm, spec),
            misreport: vm.misreport.clone(),
        }
    }

    pub fn listed<'f>(&'f self, name: &'f str, time: Time) -> Listed<'f> {
        Listed {
            name,
            zone: self.zone,
            config: &self.config,
            target: self.target,
            state: self.state.as_deref(),
            status: self.misreport.apply(self.status.clone(), time),
        }
    }
}

fn true_status(vm: &Vm, spec: &Spec) -> Status {
    let check = spec.healing.as_ref().map(|healing| Arc::clone(&healing.check));
    let failure = vm.obstacle.map(|obstacle| (obstacle, Arc::clone(&vm.config)));
    Status { id: vm.id, action: vm.action, power: vm.power, health: vm.health, check, failure }
}

impl Fleet {
    /// The VMs as `listManagedInstances` shows them, in no particular order.
    pub fn listed(&self) -> Vec<Listed<'_>> {
        if let Some(late) = &self.late_list {
            return late.listed().collect();
        }
        let listed = self.vms.iter().map(|vm| Listed {
            name: &vm.name,
            zone: vm.zone,
            config: &vm.config,
            target: vm.target,
            state: vm.state.as_deref(),
            status: self.reported_status(vm),
        });
        listed.collect()
    }

    /// The status that a list without lag shows.
    pub(super) fn reported_status(&self, vm: &Vm) -> Status {
        vm.misreport.apply(true_status(vm, &self.spec), self.now)
    }
}
