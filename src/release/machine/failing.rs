//! Which VMs are down for good, as opposed to booting. A new VM may read UNHEALTHY until it has been verified.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::vm_list::VmList;
use crate::fleet::Vm;

#[derive(Default)]
pub struct FailingVms {
    /// The VMs that have been seen failing or stopped since they last served.
    failing: BTreeSet<String>,
    /// Those among them that were only stopped, and so count as booting once they are started again.
    stopped: BTreeSet<String>,
    /// Since when each VM has been failing its check.
    failing_since: BTreeMap<String, Duration>,
}

impl FailingVms {
    pub fn contains(&self, vm: &Vm) -> bool {
        self.failing.contains(vm.name())
    }

    /// `initial_delay` is the time that a new VM has to pass its check.
    pub fn observe(&mut self, list: &VmList, initial_delay: Duration, now: Duration) {
        let Self { failing, stopped, failing_since } = self;
        for vm in list.running() {
            if vm.health() == Some("HEALTHY") {
                failing_since.remove(vm.name());
            }
            let has_failed_for_long =
                vm.is_failing_check() && now - *failing_since.entry(vm.name().into()).or_insert(now) >= initial_delay;
            // While a stockout or a quota keeps this one down, a VM that we took down might not come back either.
            let lacks_capacity = vm.last_error().is_some_and(|error| !error.is_incurable());
            if vm.is_idle() && !vm.is_running() && !failing.contains(vm.name()) {
                stopped.insert(vm.name().to_owned());
            }
            let is_restarted = !vm.is_idle() && stopped.remove(vm.name());
            if vm.is_serving() || vm.health() == Some("HEALTHY") || lacks_capacity || is_restarted {
                failing.remove(vm.name());
            } else if vm.is_idle() || has_failed_for_long || vm.last_error().is_some() {
                failing.insert(vm.name().to_owned());
            }
        }
    }
}
