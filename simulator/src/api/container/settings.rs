//! A node pool's settings: what GKE fills in, what it adds, and what it refuses.

use serde_json::{Value, json};

pub use super::node_config::check_reserved;
use super::replies::require;
use super::{node_config, versions};
use crate::api::error::Result;
use crate::api::json::{fill, items, take};
use crate::api::link::{Place, check_name};
use crate::api::locations::zones_of;

pub const LARGEST_GROUP: i64 = 1000;

/// Booleans for which the API tells false from not set.
const OPTIONAL_FLAGS: [&str; 11] = [
    "allowExternalTraffic",
    "cpuCfsQuota",
    "enableInsecureBindingSystemAuthenticated",
    "enableInsecureBindingSystemUnauthenticated",
    "enableK8sCertsViaDns",
    "enableK8sTokensViaDns",
    "enablePrivateNodes",
    "enablePublicEndpoint",
    "gcpPublicCidrsAccessEnabled",
    "insecureKubeletReadonlyPortEnabled",
    "privateEndpointEnforcementEnabled",
];
const MAPS: [&str; 5] = ["labels", "metadata", "resourceLabels", "sysctls", "tags"];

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
        match value {
            Value::Object(entries) if MAPS.contains(&name.as_str()) => return !entries.is_empty(),
            Value::Bool(_) if OPTIONAL_FLAGS.contains(&name.as_str()) => return true,
            _ => {}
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
        "locations": cluster["locations"],
        "maxPodsConstraint": {"maxPodsPerNode": "110"},
        "upgradeSettings": {"strategy": "SURGE"},
    });
    fill(pool, defaults);
    if pool["management"].is_null() {
        pool["management"] = json!({"autoRepair": true, "autoUpgrade": true});
    }
    node_config::complete(&mut pool["config"], cluster)?;
    complete_image(pool);
    complete_network(pool, place, cluster)?;
    complete_upgrade_settings(&mut pool["upgradeSettings"])?;
    if pool["autoscaling"]["enabled"] == true {
        fill(&mut pool["autoscaling"], json!({"locationPolicy": "BALANCED"}));
        check_autoscaling(&pool["autoscaling"])?;
    } else if let Some(limits) = pool.get_mut("autoscaling") {
        *limits = json!({});
    }
    let best_effort = &pool["bestEffortProvisioning"];
    let is_whole = best_effort["enabled"] == true || best_effort["minProvisionNodes"].is_null();
    require(is_whole, "A minimum of nodes needs best-effort provisioning.")?;
    check_zones(&pool["locations"], place)?;
    check_gke_name("Node_pool.name", text(&pool["name"]))?;
    check_size(number(&pool["initialNodeCount"]))?;
    let pods = number(&pool["maxPodsConstraint"]["maxPodsPerNode"]);
    require((8..=512).contains(&pods), "Max pods constraint must be from 8 to 512.")?;
    // A node gets twice as many addresses as it may have pods.
    pool["podIpv4CidrSize"] = json!(31 - pods.unsigned_abs().next_power_of_two().ilog2());
    drop_zeros(pool);
    Ok(())
}

/// Without a custom image, GKE names its own for the version and type.
fn complete_image(pool: &mut Value) {
    let name = format!("gke-{}-{}", text(&pool["version"]), text(&pool["config"]["imageType"]));
    let image = &mut pool["config"]["nodeImageConfig"];
    if image["image"].is_null() || image["imageProject"] == "gke-node-images" {
        *image =
            json!({"image": name.to_ascii_lowercase().replace(['.', '_'], "-"), "imageProject": "gke-node-images"});
    }
}

/// A pool shares the cluster's range for pods, unless it names or makes another.
fn complete_network(pool: &mut Value, place: &Place, cluster: &Value) -> Result<()> {
    let (pool_name, cluster_name) = (text(&pool["name"]).to_owned(), text(&cluster["name"]));
    let network = &mut pool["networkConfig"];
    let is_new = take(network, "createPodRange") == true;
    let (range, start) = match network["podRange"].as_str() {
        Some(range) => (range.to_owned(), "10.96.0.0"),
        None if is_new => (format!("gke-{pool_name}-pods"), "10.96.0.0"),
        None => (format!("gke-{cluster_name}-pods"), "10.76.0.0"),
    };
    let block = match network["podIpv4CidrBlock"].as_str().unwrap_or("/14") {
        size if size.starts_with('/') => format!("{start}{size}"),
        block => block.to_owned(),
    };
    require(block.contains('/'), "The pod range must be in CIDR notation.")?;
    let subnetwork = network["subnetwork"].as_str().or(cluster["subnetwork"].as_str()).unwrap_or("default");
    let region = place.scope.region().unwrap_or_default();
    if subnetwork.contains('/') {
        network["subnetwork"] = json!(subnetwork);
    } else {
        network["subnetwork"] = json!(format!("projects/{}/regions/{region}/subnetworks/{subnetwork}", place.project));
    }
    network["podRange"] = json!(range);
    network["podIpv4CidrBlock"] = json!(block);
    Ok(())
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
