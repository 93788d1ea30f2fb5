//! The settings of a group that decide what becomes of its VMs.

use std::time::Duration;

use super::{Action, Pool, Vm, path_of};
use crate::google::last_segment;
use crate::value::Value;

const RELEASE_PATIENCE: Duration = Duration::from_secs(600);

pub const STATEFUL_LISTS: [&str; 3] = ["statefulDisks", "statefulInternalIps", "statefulExternalIps"];

/// A view of a group's outputs, or of what they will be. Whatever is unknown reads as its most disruptive value.
#[derive(Clone, Copy)]
pub struct Settings<'a>(pub &'a Value);

#[derive(Clone, Debug, PartialEq)]
pub struct Version<'a> {
    /// Its path from `projects/`; `None` while it is unknown.
    pub template: Option<&'a str>,
    pub name: &'a Value,
    /// How many running VMs it should have.
    pub share: usize,
    pub is_canary: bool,
}

impl Version<'_> {
    pub fn is_run_by(&self, vm: &Vm) -> bool {
        self.template == Some(vm.template()) && !self.name.is_unknown() && self.name.as_str() == vm.version_name()
    }
}

impl<'a> Settings<'a> {
    pub fn size(self, pool: Pool) -> Option<usize> {
        let size = self.0.get(pool.property());
        if size.is_null() { Some(0) } else { count(size) }
    }

    pub fn total_size(self) -> usize {
        Pool::ALL.into_iter().filter_map(|pool| self.size(pool)).sum()
    }

    /// The versions of a group with `running` VMs. A canary whose size is unknown might take them all.
    pub fn versions(self, running: usize) -> Vec<Version<'a>> {
        let listed = self.0.get("versions");
        let listed = if listed.is_unknown() { std::slice::from_ref(listed) } else { listed.items() };
        let canary_share =
            |version: &Value| match (count(version.at("targetSize.fixed")), count(version.at("targetSize.percent"))) {
                (Some(fixed), _) => fixed.min(running),
                (_, Some(percent)) => (percent * running + 50) / 100,
                _ => running,
            };
        let canary = listed.iter().position(|version| listed.len() > 1 && !version.get("targetSize").is_null());
        let taken = canary.map_or(0, |index| canary_share(&listed[index]));
        let version = |(index, version): (usize, &'a Value)| Version {
            template: version.get("instanceTemplate").as_str().map(path_of),
            name: version.get("name"),
            share: if canary == Some(index) { taken } else { running.saturating_sub(taken) },
            is_canary: canary == Some(index),
        };
        listed.iter().enumerate().map(version).collect()
    }

    pub fn is_proactive(self) -> bool {
        !self.policy("type").or(&"OPPORTUNISTIC".into()).is("OPPORTUNISTIC")
    }

    pub fn minimal_action(self) -> Action {
        Action::named(self.policy("minimalAction")).unwrap_or(Action::Replace)
    }

    pub fn most_disruptive_action(self) -> Action {
        Action::named(self.policy("mostDisruptiveAllowedAction")).unwrap_or(Action::Replace)
    }

    /// How many VMs a rollout may add, and how many it may take down; `None` while that is unknown.
    pub fn budgets(self, running: usize) -> Option<(usize, usize)> {
        let zones = self.zone_count();
        let zone_sizes = || (0..zones).map(|zone| running / zones + usize::from(zone < running % zones));
        let budget = |fixed, percent, rounding: usize| match (self.policy(fixed), self.policy(percent)) {
            (Value::Null, Value::Null) => Some(zones),
            (fixed, Value::Null) => count(fixed),
            (_, percent) => {
                count(percent).map(|percent| zone_sizes().map(|size| (size * percent + rounding) / 100).sum())
            }
        };
        // Each zone rounds its surge up and its unavailable VMs down, but never so far that it could not go on.
        match (
            budget("maxSurgeFixed", "maxSurgePercent", 99)?,
            budget("maxUnavailableFixed", "maxUnavailablePercent", 0)?,
        ) {
            (0, 0) if count(self.policy("maxUnavailableFixed")) != Some(0) => Some((0, zones)),
            budgets => Some(budgets),
        }
    }

    /// Whether, when the group was read, every VM was meant to have its version and the all-instances config.
    pub fn is_rolled_out(self) -> bool {
        let status = self.0.get("statuses").item(0);
        let flags = [
            status.get("versionTargets").item(0).get("isReached"),
            status.get("allInstancesConfigs").item(0).get("effective"),
        ];
        flags.into_iter().all(|flag| *flag != Value::Bool(false))
    }

    pub fn is_stateful(self) -> bool {
        STATEFUL_LISTS.iter().any(|list| !self.0.get(list).items().is_empty())
            || self.0.get("statuses").item(0).get("statefuls").item(0).get("hasStatefulConfig").is_true()
    }

    /// How long a new VM has to pass the health check.
    pub fn healing_delay(self) -> Duration {
        Duration::from_secs(count(self.0.at("autoHealingPolicies.initialDelaySec")).unwrap_or_default() as u64)
    }

    /// `None` if only the timeout ends a wait.
    pub fn progress_deadline(self, is_release: bool) -> Option<Duration> {
        let own = count(self.0.get("progressDeadlineSec")).map(|seconds| Duration::from_secs(seconds as u64));
        own.or((is_release || !self.0.get("rollout").is_null()).then(|| self.healing_delay() + RELEASE_PATIENCE))
    }

    pub fn zone_count(self) -> usize {
        self.0.get("distributionPolicyZones").items().len().max(1)
    }

    /// The name of the health check by which VMs are healed.
    pub fn health_check(self) -> Option<&'a str> {
        self.0.at("autoHealingPolicies.healthCheck").as_str().map(last_segment)
    }

    pub fn waits_until_updated(self) -> bool {
        self.0.get("waitForInstances").is_true() && self.0.get("waitForInstancesStatus").is("UPDATED")
    }

    pub fn policy(self, member: &str) -> &'a Value {
        self.0.get("updatePolicy").get(member)
    }
}

pub fn count(value: &Value) -> Option<usize> {
    value.as_integer()?.try_into().ok()
}
