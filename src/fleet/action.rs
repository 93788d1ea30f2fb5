//! What an update can do to a VM, and the least that a change of template needs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::value::Value;

/// From least to most disruptive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Default, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Action {
    #[default]
    None,
    Refresh,
    RestartInPlace,
    Restart,
    Replace,
}

impl Action {
    pub const NAMES: &[&str] = &["NONE", "REFRESH", "RESTART_IN_PLACE", "RESTART", "REPLACE"];
    const ALL: [Self; 5] = [Self::None, Self::Refresh, Self::RestartInPlace, Self::Restart, Self::Replace];

    pub fn named(name: &Value) -> Option<Self> {
        Self::ALL.into_iter().find(|action| name.is(action.name()))
    }

    /// What it does to a VM, for a preview.
    pub fn verb(self) -> &'static str {
        match self {
            Self::Replace => "replaces",
            Self::Restart | Self::RestartInPlace => "restarts",
            Self::Refresh | Self::None => "refreshes",
        }
    }

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

/// What it takes to move a VM from one template to another.
#[derive(Clone, Debug, PartialEq)]
pub struct TemplateChange {
    pub needs: Action,
    /// Google refuses this for a group that exists.
    pub changes_network: bool,
    /// A refresh delivers it, and only a boot runs it.
    pub changes_startup_script: bool,
}

/// Whether a metadata key holds, or points to, something that a VM runs when it boots.
pub fn is_startup_script(key: &str) -> bool {
    key.contains("startup-script") || matches!(key, "user-data" | "gce-container-declaration")
}

/// Whether Google may stop the VMs of this template, as the API returns it, at any time.
pub fn makes_spot_vms(template: &Json) -> bool {
    let scheduling = &template["properties"]["scheduling"];
    scheduling["preemptible"] == true || scheduling["provisioningModel"] == "SPOT"
}

/// `metadata` is a list of items in the API's form, and a map in a program's.
fn startup_scripts(metadata: &Json) -> BTreeMap<&str, &Json> {
    let items = metadata["items"].as_array().into_iter().flatten();
    let listed = items.filter_map(|item| Some((item["key"].as_str()?, &item["value"])));
    let mapped = metadata.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value));
    listed.chain(mapped).filter(|(key, _)| is_startup_script(key)).collect()
}

impl TemplateChange {
    pub const NONE: Self = Self { needs: Action::None, changes_network: false, changes_startup_script: false };

    /// From the `properties` of two templates as the API returns them.
    pub fn between(old: &Json, new: &Json) -> Self {
        let list = |template: &Json, key: &str| template[key].as_array().cloned().unwrap_or_default();
        let boot_disk = |template: &Json| {
            let disks = list(template, "disks");
            disks.iter().find(|disk| disk["boot"] == true).or(disks.first()).cloned()
        };
        // An interface on a VLAN can come and go while the VM runs.
        let fixed_interfaces = |template: &Json| {
            list(template, "networkInterfaces").into_iter().filter(|nic| nic["vlan"].is_null()).collect::<Vec<_>>()
        };
        let networks = |template: &Json| {
            let attachment = |nic: &Json| [nic["network"].clone(), nic["subnetwork"].clone()];
            fixed_interfaces(template).iter().map(attachment).collect::<Vec<_>>()
        };
        let keys = [old, new].into_iter().filter_map(Json::as_object).flat_map(|properties| properties.keys());
        let needs = keys.filter(|key| old[key] != new[key]).map(|key| match key.as_str() {
            "metadata" | "labels" | "tags" => Action::Refresh,
            "disks" if boot_disk(old) == boot_disk(new) => Action::Refresh,
            "networkInterfaces" if fixed_interfaces(old) == fixed_interfaces(new) => Action::Refresh,
            "machineType" => Action::Restart,
            _ => Action::Replace,
        });
        Self {
            needs: needs.max().unwrap_or(Action::None),
            changes_network: networks(old) != networks(new),
            changes_startup_script: startup_scripts(&old["metadata"]) != startup_scripts(&new["metadata"]),
        }
    }
}
