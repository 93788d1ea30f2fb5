//! When a group counts as ready.
//!
//! It is stable: no VM has an action running or scheduled. For `UPDATED`, every VM also has its version, the
//! all-instances config and its per-instance config. A `PROACTIVE` group is held to that in any case, because just
//! after a change it may still report the stability that came before.

use std::collections::BTreeMap;

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Goal {
    Stable,
    Updated,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GroupStatus {
    current_actions: BTreeMap<String, u64>,
    status: Status,
    update_policy: Policy,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    is_stable: bool,
    version_target: Option<Flag>,
    all_instances_config: Option<Flag>,
    stateful: Stateful,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Stateful {
    has_stateful_config: bool,
    per_instance_configs: Option<Flag>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Flag {
    #[serde(rename = "isReached", alias = "effective", alias = "allEffective")]
    holds: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Policy {
    r#type: String,
}

impl GroupStatus {
    pub fn is_ready(&self, goal: Goal) -> bool {
        let Status { is_stable, version_target, all_instances_config, stateful } = &self.status;
        let holds = |flag: &Option<Flag>| flag.as_ref().is_none_or(|flag| flag.holds);
        let is_rolled_out = holds(version_target) && holds(all_instances_config);
        *is_stable
            && match goal {
                Goal::Stable => is_rolled_out || self.update_policy.r#type != "PROACTIVE",
                Goal::Updated => {
                    is_rolled_out && (!stateful.has_stateful_config || holds(&stateful.per_instance_configs))
                }
            }
    }

    pub fn summary(&self) -> String {
        let busy = self.current_actions.iter().filter(|(action, count)| *action != "none" && **count > 0);
        let busy: Vec<_> = busy.map(|(action, count)| format!("{count} {action}")).collect();
        if busy.is_empty() { "not all VMs are updated".into() } else { busy.join(", ") }
    }
}
