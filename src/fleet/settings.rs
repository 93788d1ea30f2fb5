//! The settings of a group that decide what becomes of its VMs.

use std::time::Duration;

use super::{Action, Amount, Budget, Pool, UpdatePolicy, Vm, path_of};
use crate::google::last_segment;
use crate::value::Value;

/// For how long no VM may advance, on top of the delays that the group declares.
pub const DEFAULT_PROGRESS_DEADLINE: Duration = Duration::from_secs(600);

pub const STATEFUL_LISTS: [&str; 3] = ["statefulDisks", "statefulInternalIps", "statefulExternalIps"];

/// A view of a group's outputs, or of what they will be. Whatever is unknown reads as its most disruptive value.
#[derive(Clone, Copy)]
pub struct GroupSettings<'a>(pub &'a Value);

#[derive(Clone, Debug, PartialEq)]
pub struct VersionShare<'a> {
    /// Its path from `projects/`; `None` while it is unknown.
    pub template: Option<&'a str>,
    pub name: &'a Value,
    /// How many running VMs it should have.
    pub share: usize,
    pub is_canary: bool,
}

impl VersionShare<'_> {
    pub fn is_run_by(&self, vm: &Vm) -> bool {
        self.template == Some(vm.template()) && !self.name.is_unknown() && self.name.as_str() == vm.version_name()
    }
}

impl<'a> GroupSettings<'a> {
    pub fn size(self, pool: Pool) -> Option<usize> {
        let size = self.0.get(pool.property());
        if size.is_null() { Some(0) } else { count(size) }
    }

    pub fn total_size(self) -> usize {
        Pool::ALL.into_iter().filter_map(|pool| self.size(pool)).sum()
    }

    /// The versions of a group with `running` VMs. A canary whose size is unknown might take them all.
    pub fn versions(self, running: usize) -> Vec<VersionShare<'a>> {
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
        let version = |(index, version): (usize, &'a Value)| VersionShare {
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

    /// An amount that is not known reads as Google's default.
    pub fn update_policy(self) -> UpdatePolicy {
        let amount = |fixed, percent| match (count(self.policy(fixed)), count(self.policy(percent))) {
            (_, Some(percent)) => Amount::Percent(percent),
            (fixed, None) => Amount::Fixed(fixed.unwrap_or(self.zone_count())),
        };
        UpdatePolicy {
            is_proactive: self.is_proactive(),
            minimal_action: self.minimal_action(),
            most_disruptive_action: Action::named(self.policy("mostDisruptiveAllowedAction")),
            recreates: self.policy("replacementMethod").is("RECREATE"),
            surge: amount("maxSurgeFixed", "maxSurgePercent"),
            unavailable: amount("maxUnavailableFixed", "maxUnavailablePercent"),
            min_ready_sec: count(self.policy("minReadySec")).unwrap_or_default() as u32,
        }
    }

    /// Whether it is a regional group with a percentage in its update policy. Google validates that at every patch, by the
    /// size that the patch leaves.
    pub fn needs_size_for_percentages(self) -> bool {
        let has_percentage = self.policy("maxSurgePercent").or(self.policy("maxUnavailablePercent")).is_set();
        has_percentage && self.0.get("distributionPolicyZones").is_set()
    }

    /// `None` while it is unknown.
    pub fn budget(self, running: usize) -> Option<Budget> {
        let members = ["maxSurgeFixed", "maxSurgePercent", "maxUnavailableFixed", "maxUnavailablePercent"];
        let is_known = members.into_iter().all(|member| !self.policy(member).is_unknown());
        is_known.then(|| self.update_policy().budget(running, self.zone_count()))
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
        self.seconds("autoHealingPolicies.initialDelaySec").unwrap_or_default()
    }

    /// For how long a release may get no further. A VM that waits out `minReadySec` is not stuck.
    pub fn progress_deadline(self) -> Duration {
        let standby_delay = self.seconds("standbyPolicy.initialDelaySec").unwrap_or_default();
        let usual = self.healing_delay() + standby_delay + DEFAULT_PROGRESS_DEADLINE;
        self.seconds("progressDeadlineSec").unwrap_or(usual)
            + self.seconds("updatePolicy.minReadySec").unwrap_or_default()
    }

    /// Without one, only the timeout ends a wait.
    pub fn has_progress_deadline(self) -> bool {
        self.0.get("progressDeadlineSec").is_set() || !self.0.get("rollout").is_null()
    }

    fn seconds(self, setting: &str) -> Option<Duration> {
        count(self.0.at(setting)).map(|seconds| Duration::from_secs(seconds as u64))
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
