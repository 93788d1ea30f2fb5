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
    /// Since when a load balancer has rejected each VM.
    rejected_since: BTreeMap<String, Duration>,
}

impl FailingVms {
    pub fn contains(&self, vm: &Vm) -> bool {
        self.failing.contains(vm.name())
    }

    /// A new VM has the `initial_delay` to pass its check, and then the `balancer_wait` to get traffic.
    pub fn observe(&mut self, list: &VmList, initial_delay: Duration, balancer_wait: Duration, now: Duration) {
        let Self { failing, stopped, failing_since, rejected_since } = self;
        for vm in list.running() {
            let name = vm.name();
            let is_alive = vm.is_alive() || vm.health() == Some("HEALTHY");
            if is_alive {
                failing_since.remove(name);
            }
            if vm.rejection().is_none() {
                rejected_since.remove(name);
            }
            let lasted = |since: &mut BTreeMap<String, Duration>| now - *since.entry(name.into()).or_insert(now);
            let has_failed_for_long = vm.is_failing_check() && lasted(failing_since) >= initial_delay;
            let is_rejected_for_long = vm.rejection().is_some() && lasted(rejected_since) >= balancer_wait;
            // While a stockout or a quota keeps this one down, a VM that we took down might not come back either.
            let lacks_capacity = vm.last_error().is_some_and(|error| !error.is_incurable());
            if vm.is_idle() && !vm.is_running() && !failing.contains(name) {
                stopped.insert(name.to_owned());
            }
            let is_restarted = !vm.is_idle() && stopped.remove(name);
            if (is_alive && !is_rejected_for_long) || lacks_capacity || is_restarted {
                failing.remove(name);
            } else if vm.is_idle() || has_failed_for_long || vm.last_error().is_some() {
                failing.insert(name.to_owned());
            }
        }
    }
}
