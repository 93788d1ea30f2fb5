//! How far a group's VMs have come, and what holds them up.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{GroupSettings, GroupStatus, Pool, Vm, VmErrors, some_of, take_one, vms};

/// A group and a list of its VMs, which may be a little older.
#[derive(Clone, Copy)]
pub struct Snapshot<'a> {
    pub settings: GroupSettings<'a>,
    pub status: &'a GroupStatus,
    /// `None` if they could not be listed.
    pub vms: Option<&'a [Vm]>,
}

impl<'a> Snapshot<'a> {
    /// Such as `7/12 updated, 9 healthy, 2 verifying, 1 creating`.
    pub fn summary(self) -> String {
        let mut parts = Vec::new();
        if let Some(vms) = self.vms {
            let updated = self.updated().filter(|vm| vm.is_idle() || vm.is_verifying()).count();
            parts.push(format!("{}/{} updated", updated.min(self.settings.total_size()), self.settings.total_size()));
            let members = || vms.iter().filter(|vm| vm.pool().is_some());
            if self.settings.health_check().is_some() {
                parts.push(format!("{} healthy", members().filter(|vm| vm.health() == Some("HEALTHY")).count()));
                let failing = members().filter(|vm| vm.is_failing_check()).count();
                if failing > 0 {
                    parts.push(format!("{failing} unhealthy"));
                }
            } else {
                parts.push(format!("{} running", members().filter(|vm| vm.instance_status == "RUNNING").count()));
            }
        }
        parts.extend(self.status.activity());
        if self.is_left_behind() {
            parts.push("but an OPPORTUNISTIC group updates no VM by itself".into());
        }
        if parts.is_empty() { "not stable yet".into() } else { parts.join(", ") }
    }

    /// Rises as VMs get closer to where they should be.
    pub fn score(self) -> i64 {
        let Some(vms) = self.vms else { return -(self.status.busy_count() as i64) };
        let earned: usize =
            self.updated().map(|vm| 3 * usize::from(vm.is_idle()) + 2 * usize::from(vm.is_verifying())).sum();
        let surplus = vms.len().saturating_sub(self.settings.total_size());
        earned.min(3 * self.settings.total_size()) as i64 - surplus as i64
    }

    /// Lines that name the VMs that are not ready, their state and their errors, and then what to do.
    pub fn report(self, errors: &VmErrors) -> Vec<String> {
        let unready = self.vms.unwrap_or_default().iter().filter(|vm| !vm.is_idle() || vm.is_failing_check());
        let mut lines = describe_unready(unready.map(|vm| (vm.name(), vm.condition())));
        lines.extend(errors.lines().map(|(_, line)| format!("  {line}")));

        let is_unhealthy = |vm: &&Vm| vm.is_failing_check() || vm.is_verifying();
        if let Some((check, vm)) =
            self.settings.health_check().zip(self.vms.unwrap_or_default().iter().find(is_unhealthy))
        {
            lines.push(health_advice(check, vm));
        }
        lines.extend(errors.advice().into_iter().map(str::to_owned));
        if self.is_left_behind() {
            let behind = self.settings.total_size().saturating_sub(self.updated().count());
            lines.push(format!("{} will stay behind. Make the policy PROACTIVE, or wait for STABLE.", vms(behind)));
        }
        lines
    }

    /// The VMs that have, or are getting, what the group wants. A version's surplus is not among them.
    fn updated(self) -> impl Iterator<Item = &'a Vm> {
        let mut versions = self.settings.versions(self.settings.size(Pool::Running).unwrap_or_default());
        self.vms.unwrap_or_default().iter().filter(move |vm| {
            let version = versions.iter_mut().find(|version| version.is_run_by(vm));
            match (vm.pool(), version) {
                _ if self.status.has_older_settings(vm) => false,
                (Some(Pool::Running), Some(version)) => take_one(&mut version.share),
                (pool, version) => pool.is_some() && version.is_some(),
            }
        })
    }

    fn is_left_behind(self) -> bool {
        self.status.is_stable() && !self.status.is_rolled_out() && !self.settings.is_proactive()
    }
}

/// A line for each condition, with the names of the VMs that are in it.
pub fn describe_unready<'a>(conditions: impl Iterator<Item = (&'a str, String)>) -> Vec<String> {
    let mut by_condition: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (name, condition) in conditions {
        by_condition.entry(condition).or_default().push(name);
    }
    by_condition
        .into_iter()
        .map(|(condition, names)| format!("  {}: {condition}", some_of(names.into_iter())))
        .collect()
}

pub fn health_advice(check: &str, vm: &Vm) -> String {
    let console = format!("gcloud compute instances get-serial-port-output {} --zone {}", vm.name(), vm.zone());
    match vm.health() {
        Some("TIMEOUT") => {
            format!("See that a firewall rule lets in the probes of health check {check}, and run: {console}")
        }
        _ => format!("To see why health check {check} does not pass: {console}"),
    }
}

/// The VMs that have been seen busy and then serving. An update that the versions do not show makes no other progress.
#[derive(Default)]
pub struct Recoveries {
    busy: BTreeSet<String>,
    recovered: BTreeSet<String>,
}

impl Recoveries {
    /// Whether this list shows one that no earlier list did.
    pub fn finds_new(&mut self, vms: &[Vm]) -> bool {
        let known = self.recovered.len();
        for vm in vms {
            if !vm.is_idle() {
                self.busy.insert(vm.name().to_owned());
            } else if vm.is_serving() && self.busy.contains(vm.name()) {
                self.recovered.insert(vm.name().to_owned());
            }
        }
        self.recovered.len() > known
    }
}

/// Measures for how long a score has not exceeded its best. VMs that are made again and again do not count as progress.
#[derive(Default)]
pub struct StallTimer {
    best: Option<(i64, Duration)>,
}

impl StallTimer {
    /// How long it has been, at time `now`, since the best score so far.
    pub fn stagnant_for(&mut self, score: i64, now: Duration) -> Duration {
        match self.best {
            Some((best, since)) if best >= score => now.saturating_sub(since),
            _ => {
                self.best = Some((score, now));
                Duration::ZERO
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_vm_recovers_once_and_only_after_it_was_busy() {
        let list = |action: &str| -> [Vm; 1] {
            let vm = json!({ "instance": "a", "id": "1", "instanceStatus": "RUNNING", "currentAction": action });
            [serde_json::from_value(vm).unwrap()]
        };
        let mut recoveries = Recoveries::default();
        let found =
            ["NONE", "RECREATING", "NONE", "RECREATING", "NONE"].map(|action| recoveries.finds_new(&list(action)));
        assert_eq!(found, [false, false, true, false, false]);
    }
}
