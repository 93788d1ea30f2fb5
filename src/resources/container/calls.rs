//! The calls that make and change a node pool.

use std::sync::LazyLock;

use serde_json::{Value as Json, json};

use super::steps::Effect::{RecreatesNodes, Resizes, UpgradesNodes};
use super::steps::{self, Due, Forms, Step};
use super::{additions, table};
use crate::google::Address;
use crate::lifecycle::{Call, Error};
use crate::property::{Table, apply_patch, encode};
use crate::value::Value;

pub static SETTINGS: LazyLock<Table> = LazyLock::new(table::settings);

/// Settings come first, since they govern the rest.
static STEPS: &[Step] = &[
    Step::put(&[("upgradeSettings", "upgradeSettings")]),
    Step::put(&[("nodeDrainConfigs", "nodeDrainConfig")]),
    Step::put(&[("maintenancePolicies", "maintenancePolicy")]),
    Step::post("setManagement", &[("management", "management")]),
    Step::post("setAutoscaling", &[("autoscaling", "autoscaling")]).finished_by(switch_autoscaling),
    Step::put(&[("nodeConfig.labels", "labels.labels")]),
    Step::put(&[("nodeConfig.taints", "taints.taints")]),
    Step::put(&[("nodeConfig.taintConfig", "taintConfig")]),
    Step::put(&[("nodeConfig.tags", "tags.tags")]),
    Step::put(&[("nodeConfig.resourceManagerTags", "resourceManagerTags.tags")]),
    Step::put(&[("nodeConfig.workloadMetadataConfig.mode", "workloadMetadataConfig.mode")]).with(RecreatesNodes),
    Step::put(&[("nodeConfig.resourceLabels", "resourceLabels.labels")]).with(RecreatesNodes),
    Step::put(&[
        ("nodeConfig.machineType", "machineType"),
        ("nodeConfig.diskType", "diskType"),
        ("nodeConfig.diskSizeGb", "diskSizeGb"),
        ("nodeConfig.bootDisk.provisionedIops", "bootDisk.provisionedIops"),
        ("nodeConfig.bootDisk.provisionedThroughput", "bootDisk.provisionedThroughput"),
        ("nodeConfig.storagePools", "storagePools"),
    ])
    .with(RecreatesNodes)
    .finished_by(complete_disk),
    Step::put(&[("nodeConfig.guestAccelerators", "accelerators")]).with(RecreatesNodes),
    Step::put(&[("nodeConfig.confidentialNodes", "confidentialNodes")]).with(RecreatesNodes),
    Step::put(&[("nodeConfig.gvnic", "gvnic")]).with(RecreatesNodes),
    Step::put(&[("nodeConfig.fastSocket", "fastSocket")]).with(RecreatesNodes),
    Step::put(&[
        ("networkConfig.enablePrivateNodes", "nodeNetworkConfig.enablePrivateNodes"),
        ("networkConfig.networkPerformanceConfig", "nodeNetworkConfig.networkPerformanceConfig"),
    ])
    .with(RecreatesNodes),
    Step::put(&[
        ("version", "nodeVersion"),
        ("nodeConfig.imageType", "imageType"),
        ("nodeConfig.nodeImageConfigs", "image"),
    ])
    .with(UpgradesNodes)
    .finished_by(name_version_and_image),
    // These may need the new version or image.
    Step::put(&[("nodeConfig.loggingVariant", "loggingConfig.variantConfig.variant")]).with(RecreatesNodes),
    Step::put(&[("nodeConfig.gcfsConfig", "gcfsConfig")]).with(RecreatesNodes),
    Step::put(&[("nodeConfig.containerdConfig", "containerdConfig")]).with(RecreatesNodes),
    Step::put(&[("nodeConfig.kubeletConfig", "kubeletConfig")]).with(RecreatesNodes),
    Step::put(&[("nodeConfig.linuxNodeConfig", "linuxNodeConfig")]).with(RecreatesNodes),
    Step::put(&[("nodeConfig.windowsNodeConfig", "windowsNodeConfig")]).with(RecreatesNodes),
    Step::put(&[("nodeLocations", "locations")]).with(Resizes),
    Step::post("setSize", &[("nodeCount", "nodeCount")]).with(Resizes),
];

fn switch_autoscaling(body: &mut Json, forms: &Forms) {
    body["autoscaling"]["enabled"] = forms.desired["autoscaling"].is_object().into();
}

/// The size has 32 bits in a pool, and 64 in an update. A rate that is left out might be reset.
fn complete_disk(body: &mut Json, forms: &Forms) {
    if let Some(size) = body.get_mut("diskSizeGb") {
        *size = size.to_string().into();
    }
    if let Some(disk) = body.get_mut("bootDisk") {
        for rate in ["provisionedIops", "provisionedThroughput"] {
            apply_patch(disk, &json!({ rate: forms.desired["config"]["bootDisk"][rate] }));
        }
    }
}

/// The version is required, and an update holds a custom image in two fields.
fn name_version_and_image(body: &mut Json, forms: &Forms) {
    if body["nodeVersion"].is_null() {
        body["nodeVersion"] = forms.live["version"].clone();
    }
    if body.as_object_mut().and_then(|members| members.remove("image")).is_some() {
        for (name, value) in forms.desired["config"]["nodeImageConfig"].as_object().into_iter().flatten() {
            body[name] = value.clone();
        }
    }
}

/// The API has no `nodeCount`, and wants to be told that limits are in force.
pub fn new_pool(mut encoded: Json) -> Json {
    if let Some(count) = encoded.as_object_mut().and_then(|fields| fields.remove("nodeCount")) {
        encoded["initialNodeCount"] = count;
    }
    if let Some(limits) = encoded.get_mut("autoscaling") {
        limits["enabled"] = true.into();
    }
    encoded
}

/// How many nodes a pool's settings ask for, if they say.
pub fn size(pool: &Value) -> Option<u64> {
    let zones = Some(pool.get("nodeLocations")).filter(|zones| zones.is_set() && !zones.has_unknown())?;
    u64::try_from(pool.get("nodeCount").as_integer()?).ok()?.checked_mul(zones.items().len() as u64)
}

/// The steps from one normalized pool to another. A pool shrinks before its nodes are recreated, and grows after.
pub fn plan(before: &Value, after: &Value) -> Vec<Due> {
    let mut plan = steps::due(STEPS, &SETTINGS, before, after);
    // Fast Socket needs gVNIC, so it goes off first.
    let position = |input| plan.iter().position(|due| due.inputs == [input]);
    if let Some((gvnic, fast_socket)) = position("nodeConfig.gvnic").zip(position("nodeConfig.fastSocket"))
        && !after.at("nodeConfig.gvnic.enabled").is_true()
    {
        plan.swap(gvnic, fast_socket);
    }
    if size(after) < size(before) {
        plan.sort_by_key(|due| matches!(due.step.effect, RecreatesNodes | UpgradesNodes));
    }
    plan
}

/// `reply` is the pool as `groups::completed` returns it, and `asked` is what the program sets.
pub fn calls(pool: &Address, reply: &Json, live: &Value, desired: &Value, asked: &Value) -> Result<Vec<Call>, Error> {
    let mut own = desired.clone();
    if let Some(config) = own.get_mut("nodeConfig") {
        additions::remove(config, asked.get("nodeConfig"));
    }
    let place = pool.place();
    let forms = Forms { reply, live: &encode(&SETTINGS, live, &place)?, desired: &encode(&SETTINGS, &own, &place)? };
    Ok(plan(live, desired).iter().map(|due| due.call(pool, &SETTINGS, &forms)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_input_that_can_be_updated_has_a_step() {
        // `node_config::join_aliases` sends these by their other names.
        assert_eq!(steps::uncovered(STEPS, &SETTINGS), ["nodeConfig.bootDisk.diskType", "nodeConfig.bootDisk.sizeGb"]);
    }

    #[test]
    fn a_default_that_is_spelled_out_needs_no_step() {
        let config = json!({ "gvnic": { "enabled": false }, "loggingVariant": "DEFAULT", "tags": ["web"] });
        let plan = plan(&Value::Null, &json!({ "nodeConfig": config }).into());
        assert_eq!(Vec::from_iter(plan.iter().map(|due| &due.inputs)), [&["nodeConfig.tags"]]);
    }
}
