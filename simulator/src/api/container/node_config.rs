//! The settings of a pool's nodes: what GKE fills in, what it adds, and what it refuses.

use serde_json::{Value, json};

use super::replies::require;
use super::settings::{number, text};
use super::versions;
use crate::api::error::Result;
use crate::api::json::{children_mut, fill, items, take};
use crate::api::link::check_name;

const SANDBOX: &str = "sandbox.gke.io/runtime";
const GPU: &str = "nvidia.com/gpu";
const DEFAULT_SCOPES: [&str; 6] = [
    "devstorage.read_only",
    "logging.write",
    "monitoring",
    "service.management.readonly",
    "servicecontrol",
    "trace.append",
];
const RESERVED_METADATA: [&str; 7] =
    ["cluster-location", "cluster-name", "cluster-uid", "configure-sh", "kube-env", "startup-script", "user-data"];

/// What a request cannot hold, since GKE sets it.
pub fn check_reserved(config: &Value) -> Result<()> {
    let keys = |map: &str| config[map].as_object().into_iter().flatten().map(|(key, _)| key.as_str());
    let reserved = (keys("labels").filter(|key| *key == SANDBOX))
        .chain(keys("metadata").filter(|key| RESERVED_METADATA.contains(key)))
        .chain(items(&config["taints"]).map(|taint| text(&taint["key"])).filter(|key| *key == SANDBOX));
    reserved
        .into_iter()
        .try_for_each(|key| require(false, format!("The key \"{key}\" is managed by GKE and must not be specified.")))
}

/// Gives a pool's `config` the defaults that it lacks, and checks it.
pub fn complete(config: &mut Value, cluster: &Value) -> Result<()> {
    join_disk_fields(config)?;
    let inherited = &cluster["nodePoolDefaults"]["nodeConfigDefaults"];
    for field in ["containerdConfig", "gcfsConfig"] {
        if config[field].is_null() {
            config[field] = inherited[field].clone();
        }
    }
    let defaults = json!({
        "diskSizeGb": 100,
        "diskType": "pd-balanced",
        "imageType": versions::IMAGE_TYPES[0],
        "kubeletConfig": {"insecureKubeletReadonlyPortEnabled": false, "maxParallelImagePulls": 2},
        "machineType": "e2-medium",
        "metadata": {"disable-legacy-endpoints": "true"},
        "oauthScopes": DEFAULT_SCOPES.map(|scope| format!("https://www.googleapis.com/auth/{scope}")),
        "serviceAccount": "default",
        "windowsNodeConfig": {},
    });
    fill(config, defaults);
    if config["diskType"] == "hyperdisk-balanced" {
        fill(&mut config["bootDisk"], json!({"provisionedIops": "3600", "provisionedThroughput": "290"}));
    }
    if config["sandboxConfig"]["sandboxType"] == "gvisor" {
        fill(&mut config["sandboxConfig"], json!({"type": "GVISOR"}));
    }
    let is_old = config["linuxNodeConfig"]["cgroupMode"] == "CGROUP_MODE_V1";
    config["effectiveCgroupMode"] = json!(if is_old { "EFFECTIVE_CGROUP_MODE_V1" } else { "EFFECTIVE_CGROUP_MODE_V2" });
    add_gkes_own(config);
    check_features(config)?;
    check(config, cluster)
}

/// `bootDisk` repeats two older fields. Only those are stored.
fn join_disk_fields(config: &mut Value) -> Result<()> {
    let size = take(&mut config["bootDisk"], "sizeGb");
    let size = if size.is_null() { size } else { json!(number(&size)) };
    for (field, repeated) in [("diskType", take(&mut config["bootDisk"], "diskType")), ("diskSizeGb", size)] {
        fill(&mut config[field], repeated.clone());
        require(repeated.is_null() || config[field] == repeated, format!("The boot disk contradicts {field}."))?;
    }
    Ok(())
}

fn add_gkes_own(config: &mut Value) {
    config["imageType"] = json!(text(&config["imageType"]).to_ascii_uppercase());
    if config["shieldedInstanceConfig"].is_null() {
        config["shieldedInstanceConfig"] = json!({"enableIntegrityMonitoring": true});
    }
    let is_evictable = config["spot"] == true || config["preemptible"] == true;
    config["resourceLabels"]["goog-gke-node-pool-provisioning-model"] =
        json!(if is_evictable { "spot" } else { "on-demand" });
    if !items(&config["oauthScopes"]).any(|scope| text(scope).ends_with("/cloud-platform")) {
        for scope in ["logging.write", "monitoring"] {
            add(&mut config["oauthScopes"], json!(format!("https://www.googleapis.com/auth/{scope}")));
        }
    }
    if let Some(built_in) = built_in_gpus(text(&config["machineType"])) {
        fill(config, json!({"accelerators": [built_in]}));
    }
    for accelerator in children_mut(config, "/accelerators") {
        fill(accelerator, json!({"gpuDriverInstallationConfig": {"gpuDriverVersion": "DEFAULT"}}));
    }
    if config["accelerators"].is_array() {
        add(&mut config["taints"], json!({"key": GPU, "value": "present", "effect": "NO_SCHEDULE"}));
    }
    if config["sandboxConfig"]["type"] == "GVISOR" {
        config["labels"][SANDBOX] = json!("gvisor");
        add(&mut config["taints"], json!({"key": SANDBOX, "value": "gvisor", "effect": "NO_SCHEDULE"}));
    }
}

/// Those that come with the machine type.
fn built_in_gpus(machine: &str) -> Option<Value> {
    let models = [
        ("a2-ultragpu", "nvidia-a100-80gb"),
        ("a2-", "nvidia-tesla-a100"),
        ("a3-", "nvidia-h100-80gb"),
        ("g2-", "nvidia-l4"),
    ];
    let (_, model) = models.into_iter().find(|(series, _)| machine.starts_with(series))?;
    let count = machine.rsplit('-').next().and_then(|end| end.strip_suffix('g')).unwrap_or("1");
    Some(json!({"acceleratorCount": count, "acceleratorType": model}))
}

fn add(list: &mut Value, item: Value) {
    if !items(list).any(|other| *other == item) {
        *list = items(list).cloned().chain([item]).collect();
    }
}

fn check(config: &Value, cluster: &Value) -> Result<()> {
    let image = text(&config["imageType"]);
    require(versions::IMAGE_TYPES.contains(&image), format!("Image type \"{image}\" is not supported."))?;
    require(number(&config["diskSizeGb"]) >= 10, "The disk size must be at least 10 GB.")?;
    require(config["spot"] != true || config["preemptible"] != true, "A node cannot be both Spot and preemptible.")?;
    require(
        config["sandboxConfig"]["type"] != "GVISOR" || image == "COS_CONTAINERD",
        "GKE Sandbox needs the COS_CONTAINERD image.",
    )?;
    let has_identity = cluster["workloadIdentityConfig"]["workloadPool"].is_string();
    let needs_identity = config["workloadMetadataConfig"]["mode"] == "GKE_METADATA";
    require(has_identity || !needs_identity, "GKE_METADATA needs Workload Identity on the cluster.")?;
    require(
        items(&config["taints"]).all(|taint| taint["key"].is_string() && taint["effect"].is_string()),
        "A taint needs a key and an effect.",
    )?;
    items(&config["tags"]).try_for_each(|tag| check_name("Node_config.tags", text(tag)))
}

fn check_features(config: &Value) -> Result<()> {
    let is_on = |feature: &str| config[feature]["enabled"] == true;
    require(is_on("gvnic") || !is_on("fastSocket"), "Fast Socket needs gVNIC.")?;
    let is_provisioned =
        ["provisionedIops", "provisionedThroughput"].iter().any(|rate| config["bootDisk"][rate].is_string());
    require(config["diskType"] == "hyperdisk-balanced" || !is_provisioned, "Only a Hyperdisk has provisioned rates.")?;
    let affinity = &config["reservationAffinity"];
    let is_named = affinity["key"].is_string() && affinity["values"].is_array();
    require(is_named || affinity["consumeReservationType"] != "SPECIFIC_RESERVATION", "A reservation must be named.")?;

    let kubelet = &config["kubeletConfig"];
    let mut signals = kubelet["evictionSoft"].as_object().into_iter().flatten();
    let has_periods = signals.all(|(signal, _)| kubelet["evictionSoftGracePeriod"][signal].is_string());
    require(has_periods, "Each soft eviction threshold needs a grace period.")?;
    let profiles = ["bootDiskProfile", "dedicatedLocalSsdProfile", "ephemeralLocalSsdProfile"];
    let chosen = profiles.iter().filter(|profile| config["linuxNodeConfig"]["swapConfig"][profile].is_object());
    require(chosen.count() <= 1, "Only one swap profile can be set.")
}
