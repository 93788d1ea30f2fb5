//! A typed view of a group's document, once the server's defaults are in it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::fleet::Disruption;

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GroupSettings {
    #[serde(default)]
    pub all_instances_config: Value,
    #[serde(default)]
    pub auto_healing_policies: Vec<AutoHealing>,
    pub base_instance_name: String,
    pub distribution_policy: Option<Distribution>,
    #[serde(default)]
    pub instance_flexibility_policy: Flexibility,
    pub instance_lifecycle_policy: Lifecycle,
    pub list_managed_instances_results: String,
    #[serde(default)]
    pub resource_policies: ResourcePolicies,
    pub standby_policy: Standby,
    #[serde(default)]
    pub stateful_policy: Value,
    #[serde(default)]
    pub target_pools: Vec<String>,
    pub target_size: i64,
    pub target_size_policy: SizePolicy,
    pub target_stopped_size: i64,
    pub target_suspended_size: i64,
    pub update_policy: UpdatePolicy,
    pub versions: Vec<Version>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AutoHealing {
    pub health_check: Option<String>,
    pub initial_delay_sec: i64,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Distribution {
    pub target_shape: String,
    pub zones: Vec<Value>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Flexibility {
    pub instance_selections: BTreeMap<String, Selection>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Selection {
    pub disks: Vec<Value>,
    pub machine_types: Vec<String>,
    pub min_cpu_platform: String,
    pub rank: i64,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Lifecycle {
    pub default_action_on_failure: String,
    pub force_update_on_repair: String,
    pub on_failed_health_check: String,
    #[serde(default)]
    pub on_repair: Value,
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ResourcePolicies {
    pub workload_policy: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Standby {
    pub mode: String,
    #[serde(default)]
    pub initial_delay_sec: i64,
}

#[derive(Clone, Deserialize)]
pub struct SizePolicy {
    pub mode: String,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UpdatePolicy {
    pub r#type: String,
    pub instance_redistribution_type: Option<String>,
    pub max_surge: FixedOrPercent,
    pub max_unavailable: FixedOrPercent,
    pub min_ready_sec: i64,
    pub minimal_action: Disruption,
    pub most_disruptive_allowed_action: Option<Disruption>,
    pub replacement_method: String,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Version {
    pub instance_template: String,
    pub name: Option<String>,
    pub target_size: Option<FixedOrPercent>,
}

#[derive(Clone, Copy, Deserialize)]
pub struct FixedOrPercent {
    pub fixed: Option<i64>,
    pub percent: Option<i64>,
}

impl FixedOrPercent {
    pub fn number(self) -> i64 {
        self.fixed.or(self.percent).unwrap_or(0)
    }
}

impl GroupSettings {
    pub fn refers_to(&self, path: &str) -> bool {
        let templates = self.versions.iter().map(|version| &version.instance_template);
        let checks = self.auto_healing_policies.iter().filter_map(|policy| policy.health_check.as_ref());
        templates
            .chain(checks)
            .chain(&self.target_pools)
            .chain(&self.resource_policies.workload_policy)
            .any(|link| link == path)
    }

    /// The target shape of a regional group.
    pub fn shape(&self) -> Option<&str> {
        self.distribution_policy.as_ref().map(|policy| policy.target_shape.as_str())
    }

    pub fn is_proactive(&self) -> bool {
        self.update_policy.r#type == "PROACTIVE"
    }

    pub fn redistributes(&self) -> bool {
        self.update_policy.instance_redistribution_type.as_deref() == Some("PROACTIVE")
    }

    pub fn is_bulk(&self) -> bool {
        self.target_size_policy.mode == "BULK"
    }

    pub fn is_flexible(&self) -> bool {
        !self.instance_flexibility_policy.instance_selections.is_empty()
    }

    pub fn is_paginated(&self) -> bool {
        self.list_managed_instances_results == "PAGINATED"
    }

    pub fn has_canary(&self) -> bool {
        self.versions.len() > 1
    }

    pub fn has_standby_vms(&self) -> bool {
        self.target_stopped_size > 0 || self.target_suspended_size > 0
    }

    pub fn has_stateful_policy(&self) -> bool {
        !self.stateful_policy.is_null()
    }

    pub fn repairs_failures(&self) -> bool {
        self.instance_lifecycle_policy.default_action_on_failure == "REPAIR"
    }

    pub fn updates_on_repair(&self) -> bool {
        self.instance_lifecycle_policy.force_update_on_repair == "YES"
    }

    /// The stateful policy's `disks`, `internalIPs` or `externalIPs`.
    pub fn preserved(&self, kind: &str) -> impl Iterator<Item = (&String, &Value)> {
        self.stateful_policy["preservedState"][kind].as_object().into_iter().flatten()
    }

    /// The most VMs that the group may hold.
    pub fn size_limit(&self) -> i64 {
        let base = if self.distribution_policy.is_some() { 2000 } else { 1000 };
        if self.is_paginated() { base * 2 } else { base }
    }

    /// The feature, if any, that rules an autoscaler out.
    pub fn obstacle_to_autoscaling(&self, has_per_instance_configs: bool) -> Option<&'static str> {
        [
            (self.has_stateful_policy() || has_per_instance_configs, "stateful configuration"),
            (!self.repairs_failures(), "defaultActionOnFailure DO_NOTHING"),
            (self.is_bulk(), "target size mode BULK"),
        ]
        .into_iter()
        .find_map(|(is_used, feature)| is_used.then_some(feature))
    }
}
