//! A node pool's settings: what GKE fills in, what it adds, and what it refuses.

use serde_json::{Value, json};

use super::replies::require;
use super::versions;
use crate::api::error::Result;
use crate::api::json::{children_mut, fill, items, take};
use crate::api::link::{Place, check_name};
use crate::api::locations::zones_of;

pub const LARGEST_GROUP: i64 = 1000;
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

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// An absent number is zero, and a 64-bit one is text.
pub fn number(value: &Value) -> i64 {
    value.as_i64().or_else(|| text(value).parse().ok()).unwrap_or_default()
}

/// Protocol buffers leave out what is zero, false or empty, but keep a message and the entries of a map.
pub fn drop_zeros(message: &mut Value) {
    for member in message.as_array_mut().into_iter().flatten() {
        drop_zeros(member);
    }
    let Some(fields) = message.as_object_mut() else { return };
    fields.retain(|name, value| {
        if ["labels", "resourceLabels", "metadata"].contains(&name.as_str()) {
            return value.as_object().is_some_and(|entries| !entries.is_empty());
        }
        drop_zeros(value);
        ![Value::Null, json!(false), json!(0), json!(""), json!([])].contains(value)
    });
}

pub fn check_gke_name(field: &str, name: &str) -> Result<()> {
    check_name(field, name)?;
    require(name.len() <= 40, format!("{field} must be at most 40 characters."))
}

/// Gives a pool's document the defaults that it lacks, and checks it.
pub fn complete(pool: &mut Value, place: &Place, cluster: &Value) -> Result<()> {
    drop_zeros(pool);
    pool["version"] = json!(versions::resolve(text(&pool["version"]), text(&cluster["currentMasterVersion"]))?);
    let defaults = json!({
        "config": {
            "diskSizeGb": 100,
            "diskType": "pd-balanced",
            "imageType": versions::IMAGE_TYPES[0],
            "machineType": "e2-medium",
            "metadata": {"disable-legacy-endpoints": "true"},
            "oauthScopes": DEFAULT_SCOPES.map(|scope| format!("https://www.googleapis.com/auth/{scope}")),
            "serviceAccount": "default",
        },
        "locations": cluster["locations"],
        "maxPodsConstraint": {"maxPodsPerNode": "110"},
        "upgradeSettings": {"strategy": "SURGE"},
    });
    fill(pool, defaults);
    if pool["management"].is_null() {
        pool["management"] = json!({"autoRepair": true, "autoUpgrade": true});
    }
    complete_config(&mut pool["config"]);
    complete_upgrade_settings(&mut pool["upgradeSettings"])?;
    if pool["autoscaling"]["enabled"] == true {
        fill(&mut pool["autoscaling"], json!({"locationPolicy": "BALANCED"}));
        check_autoscaling(&pool["autoscaling"])?;
    } else if let Some(limits) = pool.get_mut("autoscaling") {
        *limits = json!({});
    }
    check_config(&pool["config"], cluster)?;
    check_zones(&pool["locations"], place)?;
    check_gke_name("Node_pool.name", text(&pool["name"]))?;
    check_size(number(&pool["initialNodeCount"]))?;
    let pods = number(&pool["maxPodsConstraint"]["maxPodsPerNode"]);
    require((8..=512).contains(&pods), "Max pods constraint must be from 8 to 512.")
}

pub fn check_size(nodes: i64) -> Result<()> {
    require((0..=LARGEST_GROUP).contains(&nodes), format!("The node count must be from 0 to {LARGEST_GROUP} per zone."))
}

pub fn check_zones(zones: &Value, place: &Place) -> Result<()> {
    let known = zones_of(place.scope.region().unwrap_or_default());
    items(zones).map(text).try_for_each(|zone| {
        require(
            known.iter().any(|own| own == zone),
            format!("Location \"{zone}\" is not a zone of the cluster's region."),
        )
    })
}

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

fn complete_config(config: &mut Value) {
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

fn complete_upgrade_settings(settings: &mut Value) -> Result<()> {
    let surge = [number(&settings["maxSurge"]), number(&settings["maxUnavailable"])];
    require(surge.iter().all(|count| *count >= 0), "Surge settings must not be negative.")?;
    if settings["strategy"] != "BLUE_GREEN" {
        require(take(settings, "blueGreenSettings").is_null(), "Blue-green settings need the BLUE_GREEN strategy.")?;
        if settings["strategy"] == "SURGE" && surge == [0, 0] {
            settings["maxSurge"] = json!(1);
        }
        return Ok(());
    }
    require(surge == [0, 0], "Surge settings need the SURGE strategy.")?;
    let blue_green = &mut settings["blueGreenSettings"];
    fill(blue_green, json!({"nodePoolSoakDuration": "3600s"}));
    if !blue_green["autoscaledRolloutPolicy"].is_null() {
        return require(blue_green["standardRolloutPolicy"].is_null(), "Only one rollout policy can be set.");
    }
    let policy = &mut blue_green["standardRolloutPolicy"];
    fill(policy, json!({"batchSoakDuration": "0s"}));
    let Some(share) = policy["batchPercentage"].as_f64() else {
        fill(policy, json!({"batchNodeCount": 1}));
        return Ok(());
    };
    require(policy["batchNodeCount"].is_null(), "Only one batch size can be set.")?;
    require(share > 0.0 && share <= 1.0, "The batch percentage must be in (0.0, 1.0].")
}

fn check_autoscaling(limits: &Value) -> Result<()> {
    let [min, max, total_min, total_max] =
        ["minNodeCount", "maxNodeCount", "totalMinNodeCount", "totalMaxNodeCount"].map(|field| number(&limits[field]));
    require(min + max == 0 || total_min + total_max == 0, "Per-zone and total limits are mutually exclusive.")?;
    let is_ordered = (0..=max).contains(&min) && (0..=total_max).contains(&total_min);
    require(is_ordered, "The maximum node count must be at least the minimum.")
}

fn check_config(config: &Value, cluster: &Value) -> Result<()> {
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
