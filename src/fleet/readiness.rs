//! When a group counts as ready.
//!
//! It is stable: no VM has an action running or scheduled. For `UPDATED`, every VM also has its version, the
//! all-instances config and its per-instance config. A `PROACTIVE` group is held to the first two in any case, because
//! just after a change it may still report the stability that came before.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::errors::{Problem, Problems};
use super::{GroupSettings, Pool, Vm};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Goal {
    Stable,
    Updated,
    /// Stable, and a list of the VMs must also show that they serve.
    Serving,
}

/// The parts of a group, as the API returns it, that say how it stands.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GroupStatus {
    current_actions: BTreeMap<String, usize>,
    status: Status,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    is_stable: bool,
    autoscaler: String,
    version_target: Option<Flag>,
    all_instances_config: Option<Flag>,
    stateful: Stateful,
    bulk_instance_operation: BulkOperation,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct BulkOperation {
    in_progress: bool,
    last_progress_check: ProgressCheck,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct ProgressCheck {
    error: Problems,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Stateful {
    has_stateful_config: bool,
    per_instance_configs: Option<Flag>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Flag {
    #[serde(rename = "isReached", alias = "effective", alias = "allEffective")]
    holds: bool,
    current_revision: String,
}

fn holds(flag: &Option<Flag>) -> bool {
    flag.as_ref().is_none_or(|flag| flag.holds)
}

impl GroupStatus {
    pub fn is_ready(&self, goal: Goal, settings: GroupSettings) -> bool {
        let Status { is_stable, stateful, .. } = &self.status;
        // Whether Google counts standby VMs here is not documented.
        let sizes = settings.size(Pool::Running).unwrap_or_default()..=settings.total_size();
        let has_its_vms = self.current_actions.is_empty() || sizes.contains(&self.current_actions.values().sum());
        let is_updated = match goal {
            Goal::Stable | Goal::Serving => self.is_rolled_out() || !settings.is_proactive(),
            Goal::Updated => {
                self.is_rolled_out() && (!stateful.has_stateful_config || holds(&stateful.per_instance_configs))
            }
        };
        *is_stable && has_its_vms && is_updated
    }

    pub fn is_stateful(&self) -> bool {
        self.status.stateful.has_stateful_config
    }

    pub fn is_stable(&self) -> bool {
        self.status.is_stable
    }

    /// Whether every VM is meant to have its version and the all-instances config.
    pub fn is_rolled_out(&self) -> bool {
        holds(&self.status.version_target) && holds(&self.status.all_instances_config)
    }

    /// The actions under way, such as `2 verifying`.
    pub fn activity(&self) -> Vec<String> {
        let words = |camel_case: &str| {
            let mut words = String::new();
            for letter in camel_case.chars() {
                if letter.is_uppercase() {
                    words.push(' ');
                }
                words.extend(letter.to_lowercase());
            }
            words
        };
        let busy = self.current_actions.iter().rev().filter(|(action, count)| *action != "none" && **count > 0);
        busy.map(|(action, count)| format!("{count} {}", words(action))).collect()
    }

    pub fn busy_count(&self) -> usize {
        self.current_actions.iter().filter(|(action, _)| *action != "none").map(|(_, count)| count).sum()
    }

    /// Whether Google is doing something to a VM that can fail with an error.
    pub fn is_acting(&self) -> bool {
        self.current_actions
            .iter()
            .any(|(action, count)| !matches!(action.as_str(), "none" | "verifying") && *count > 0)
    }

    /// Whether `vm` lacks the group's all-instances config.
    pub fn has_older_settings(&self, vm: &Vm) -> bool {
        let config = self.status.all_instances_config.as_ref();
        config.is_some_and(|config| !config.holds && config.current_revision != vm.all_instances_config.revision)
    }

    /// Why a `BULK` group has none of its VMs yet.
    pub fn bulk_errors(&self) -> &[Problem] {
        let operation = &self.status.bulk_instance_operation;
        if operation.in_progress { &operation.last_progress_check.error.errors } else { &[] }
    }

    /// True also for one that is turned off.
    pub fn has_autoscaler(&self) -> bool {
        !self.status.autoscaler.is_empty()
    }

    /// Whether every VM has, or is being given, its version.
    pub fn has_reached_versions(&self) -> bool {
        holds(&self.status.version_target)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn is_ready(goal: Goal, policy: &str, size: usize, is_reached: bool) -> bool {
        let reply = json!({ "currentActions": { "none": 2 }, "status": { "isStable": true, "versionTarget": { "isReached": is_reached } } });
        let group = json!({ "targetSize": size, "updatePolicy": { "type": policy } }).into();
        GroupStatus::deserialize(reply).unwrap().is_ready(goal, GroupSettings(&group))
    }

    #[test]
    fn the_stability_from_before_a_change_does_not_count() {
        assert!(is_ready(Goal::Stable, "PROACTIVE", 2, true));
        assert!(!is_ready(Goal::Stable, "PROACTIVE", 2, false));
        assert!(!is_ready(Goal::Stable, "PROACTIVE", 3, true));
    }

    #[test]
    fn an_opportunistic_group_is_stable_without_being_updated() {
        assert!(is_ready(Goal::Stable, "OPPORTUNISTIC", 2, false));
        assert!(!is_ready(Goal::Updated, "OPPORTUNISTIC", 2, false));
    }
}
