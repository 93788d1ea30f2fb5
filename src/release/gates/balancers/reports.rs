//! What the load balancers have said of each VM, as far as it is about the VM as it now is. No I/O.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::fleet::{BalancerHealth, Pool, Unready, Vm};

pub struct Reports {
    /// For how long a balancer may go on calling a VM healthy for what it was before.
    lag: Duration,
    by_balancer: BTreeMap<String, OfBalancer>,
    vms: BTreeMap<String, Known>,
}

#[derive(Default)]
struct OfBalancer {
    /// With the time of the report.
    by_vm: BTreeMap<String, (BalancerHealth, Duration)>,
    /// When each VM was last asked about, whether or not the answer was believed.
    asked: BTreeMap<String, Duration>,
    has_had_healthy_vm: bool,
}

struct Known {
    id: String,
    version: String,
    /// Before this, a report of health may be about what the VM was. A report has neither an id nor a time.
    doubted_until: Duration,
}

fn is_up(vm: &Vm) -> bool {
    vm.pool() == Some(Pool::Running) && vm.is_running() && (vm.is_idle() || vm.is_verifying())
}

impl Reports {
    pub fn new(lag: Duration) -> Self {
        Self { lag, by_balancer: BTreeMap::new(), vms: BTreeMap::new() }
    }

    pub fn set_balancers(&mut self, names: impl IntoIterator<Item = String>) {
        let mut earlier = std::mem::take(&mut self.by_balancer);
        for name in names {
            self.by_balancer.insert(name.clone(), earlier.remove(&name).unwrap_or_default());
        }
    }

    /// A VM that is down or has changed loses its reports of health.
    pub fn note_list(&mut self, vms: &[Vm], now: Duration) {
        let mut earlier = std::mem::take(&mut self.vms);
        let mut changed = BTreeSet::new();
        for vm in vms {
            let before = earlier.remove(vm.name());
            let is_other = before.as_ref().is_some_and(|was| was.id != vm.id || was.version != vm.version.name);
            let mut doubted_until = before.map_or(Duration::ZERO, |was| was.doubted_until);
            if is_other || !is_up(vm) {
                doubted_until = now + self.lag;
                changed.insert(vm.name());
            }
            let known = Known { id: vm.id.clone(), version: vm.version.name.clone(), doubted_until };
            self.vms.insert(vm.name().to_owned(), known);
        }
        for reports in self.by_balancer.values_mut() {
            reports.asked.retain(|name, _| self.vms.contains_key(name));
            reports.by_vm.retain(|name, (health, _)| {
                self.vms.contains_key(name) && !(*health == BalancerHealth::Healthy && changed.contains(name.as_str()))
            });
        }
    }

    /// `is_healthy` is `None` for a VM that the reply lacks.
    pub fn record(&mut self, balancer: &str, vm: &Vm, is_healthy: Option<bool>, now: Duration) {
        let Some(reports) = self.by_balancer.get_mut(balancer) else { return };
        let name = vm.name().to_owned();
        reports.asked.insert(name.clone(), now);
        let health = match is_healthy {
            Some(true) => BalancerHealth::Healthy,
            Some(false) => BalancerHealth::Unhealthy,
            None => BalancerHealth::Absent,
        };
        // HEALTHY after UNHEALTHY, or after an absence, cannot be about the earlier boot.
        let is_doubted = self.vms.get(&name).is_some_and(|known| now < known.doubted_until);
        if health != BalancerHealth::Healthy || !is_doubted || reports.by_vm.contains_key(&name) {
            reports.has_had_healthy_vm |= health == BalancerHealth::Healthy;
            reports.by_vm.insert(name, (health, now));
        }
    }

    /// For a balancer that tells of one VM at a time: the `most` VMs whose turn it is. A healthy one can wait a while.
    pub fn due<'a>(&self, balancer: &str, vms: &'a [Vm], most: usize, now: Duration) -> Vec<&'a Vm> {
        let Some(reports) = self.by_balancer.get(balancer) else { return Vec::new() };
        let can_wait = |vm: &Vm| matches!(reports.by_vm.get(vm.name()), Some((BalancerHealth::Healthy, at)) if now < *at + self.lag);
        let mut due: Vec<_> = vms.iter().filter(|vm| is_up(vm) && !can_wait(vm)).collect();
        due.sort_by_key(|vm| reports.asked.get(vm.name()));
        // Half of the turns go to the VMs that a release has changed, however large the group.
        let has_changed = |vm: &Vm| self.vms.get(vm.name()).is_some_and(|known| !known.doubted_until.is_zero());
        let is_healthy = |vm: &Vm| matches!(reports.by_vm.get(vm.name()), Some((BalancerHealth::Healthy, _)));
        let mut first: Vec<_> = due.extract_if(.., |vm| has_changed(vm) && !is_healthy(vm)).take(most / 2).collect();
        let room = most / 2 - first.len();
        first.extend(due.extract_if(.., |vm| has_changed(vm)).take(room));
        first.into_iter().chain(due).take(most).collect()
    }

    /// Why `vm` does not count as serving. Reports that are not `current` keep a VM from serving, and condemn none.
    pub fn unready(&self, vm: &Vm, are_current: bool) -> Option<Unready> {
        if self.by_balancer.is_empty() {
            let balancer = "a load balancer".into();
            return Some(Unready { balancer, health: BalancerHealth::Unknown, has_had_healthy_vm: false });
        }
        let of_each = self.by_balancer.iter().filter_map(|(balancer, reports)| {
            let health = match reports.by_vm.get(vm.name()) {
                Some((BalancerHealth::Healthy, _)) => return None,
                Some((health, _)) if are_current => *health,
                _ => BalancerHealth::Unknown,
            };
            Some(Unready { balancer: balancer.clone(), health, has_had_healthy_vm: reports.has_had_healthy_vm })
        });
        of_each.min_by_key(|unready| !unready.is_verdict()).filter(|_| is_up(vm))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn vm(name: &str, id: &str) -> Vm {
        let vm = json!({ "instance": name, "id": id, "currentAction": "NONE", "instanceStatus": "RUNNING" });
        serde_json::from_value(vm).unwrap()
    }

    fn at(second: u64) -> Duration {
        Duration::from_secs(second)
    }

    fn reports(balancers: &[&str]) -> Reports {
        let mut reports = Reports::new(at(30));
        reports.set_balancers(balancers.iter().map(|name| name.to_string()));
        reports
    }

    /// One look at which the balancer `web` says this.
    fn look(reports: &mut Reports, vm: &Vm, is_healthy: Option<bool>, second: u64) -> Option<BalancerHealth> {
        reports.note_list(std::slice::from_ref(vm), at(second));
        reports.record("web", vm, is_healthy, at(second));
        reports.unready(vm, true).map(|unready| unready.health)
    }

    #[test]
    fn every_balancer_must_list_a_vm_as_healthy() {
        let (mut reports, vm) = (reports(&["web", "admin"]), vm("a", "1"));
        assert_eq!(look(&mut reports, &vm, None, 0), Some(BalancerHealth::Absent));
        assert_eq!(look(&mut reports, &vm, Some(true), 1), Some(BalancerHealth::Unknown));
        reports.record("admin", &vm, Some(true), at(1));
        assert!(reports.unready(&vm, true).is_none());
    }

    #[test]
    fn the_health_of_a_recreated_vm_counts_once_it_cannot_be_that_of_its_earlier_boot() {
        for (says, second) in [(Some(true), 40), (Some(false), 12)] {
            let mut reports = reports(&["web"]);
            assert_eq!(look(&mut reports, &vm("a", "1"), Some(true), 0), None);
            assert_eq!(look(&mut reports, &vm("a", "2"), Some(true), 10), Some(BalancerHealth::Unknown));
            assert!(look(&mut reports, &vm("a", "2"), says, 11).is_some());
            assert_eq!(look(&mut reports, &vm("a", "2"), Some(true), second), None);
        }
    }

    #[test]
    fn no_vm_serves_before_the_balancers_have_been_found() {
        assert_eq!(look(&mut reports(&[]), &vm("a", "1"), Some(true), 0), Some(BalancerHealth::Unknown));
    }

    #[test]
    fn an_old_report_condemns_no_vm() {
        let (mut reports, vm) = (reports(&["web"]), vm("a", "1"));
        look(&mut reports, &vm, Some(false), 0);
        assert!(!reports.unready(&vm, false).unwrap().is_verdict());
    }

    #[test]
    fn a_pool_is_asked_about_all_vms_in_turn_and_first_about_those_that_have_changed() {
        let mut vms: Vec<_> = (0..6).map(|number| vm(&number.to_string(), "1")).collect();
        let mut reports = reports(&["web"]);
        let mut round = |vms: &[Vm], second| {
            reports.note_list(vms, at(second));
            let due = reports.due("web", vms, 2, at(second));
            due.iter().for_each(|vm| reports.record("web", vm, Some(vm.id == "1"), at(second)));
            due.iter().map(|vm| vm.name()).collect::<String>()
        };
        assert_eq!(round(&vms, 0), "01");
        vms[0].id = "2".into();
        assert_eq!([5, 10, 15, 20, 25].map(|second| round(&vms, second)), ["02", "03", "04", "05", "0"]);
    }

    #[test]
    fn a_healthy_canary_in_a_large_pool_is_asked_about_again_within_a_lag_and_a_round() {
        let mut vms: Vec<_> = (0..1000).map(|number| vm(&number.to_string(), "1")).collect();
        let mut reports = reports(&["web"]);
        reports.note_list(&vms, at(0));
        vms[0].id = "2".into();
        reports.note_list(&vms, at(0));
        reports.record("web", &vms[0], Some(true), at(40));
        assert_eq!(reports.due("web", &vms, 20, at(70))[0].name(), "0");
    }
}
