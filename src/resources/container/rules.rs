//! Rules across a node pool's properties.

use super::formats::Cluster;
use super::node_config::ALIASES;
use crate::google::{is_region, last_segment, region_of};
use crate::property::{Findings, Sides};
use crate::value::{Path, Value};

/// A cluster's id says where the pool is, and so may a cluster that is not known yet.
pub fn place_by_cluster(inputs: &mut Value) {
    let implied = match inputs.get("cluster") {
        Value::Unknown => [("project", Value::Unknown), ("location", Value::Unknown)],
        cluster => match place_of(cluster) {
            Some(place) => place.map(|(key, name)| (key, name.into())),
            None => return,
        },
    };
    for (key, value) in implied {
        inputs.set(key, inputs.get(key).or(&value).clone());
    }
}

fn place_of(cluster: &Value) -> Option<[(&'static str, String); 2]> {
    let address = Cluster::address(cluster.as_str()?)?;
    Some([("location", address.scope.location()?.to_owned()), ("project", address.project)])
}

pub fn validate(settings: &Value, before: &Value, findings: &mut Findings) {
    validate_place(settings, findings);
    validate_autoscaling(settings.get("autoscaling"), findings);
    validate_upgrades(settings.get("upgradeSettings"), findings);

    let counts = settings.get("initialNodeCount").as_integer().zip(settings.get("nodeCount").as_integer());
    if before.is_null() && counts.is_some_and(|(initial, count)| initial != 0 && initial != count) {
        findings
            .refuse("initialNodeCount", "differs from nodeCount, and a new pool can start with only one; remove it");
    }
    let config = settings.get("nodeConfig");
    if config.get("spot").is_true() && config.get("preemptible").is_true() {
        findings.doubt("nodeConfig.preemptible", "should not be true together with spot");
    }
    let names = ["type", "sandboxType"].map(|name| config.get("sandboxConfig").get(name).as_str());
    if matches!(names, [Some(one), Some(other)] if !one.eq_ignore_ascii_case(other)) {
        findings.refuse(
            "nodeConfig.sandboxConfig.sandboxType",
            "is an older name for type, and differs from it; remove it",
        );
    }
    for [old, new] in ALIASES {
        let values = [old, new].map(|path| settings.at(path));
        let [one, other] = values.map(|value| value.as_str().map_or(value.clone(), |text| last_segment(text).into()));
        if one.is_set() && other.is_set() && one != other {
            findings.refuse(new, format!("is another name for {old}, and differs from it; remove one of them"));
        }
    }
}

fn validate_place(settings: &Value, findings: &mut Findings) {
    for (key, implied) in place_of(settings.get("cluster")).into_iter().flatten() {
        if settings.get(key).as_str().is_some_and(|given| given != implied) {
            findings.refuse(key, "is not that in the id of the cluster; remove it");
        }
    }
    let Some(location) = settings.get("location").as_str() else { return };
    let region = if is_region(location) { location } else { region_of(location) };
    for (index, zone) in settings.get("nodeLocations").items().iter().enumerate() {
        if zone.as_str().is_some_and(|zone| region_of(zone) != region) {
            findings.refuse(Path::from("nodeLocations").index(index), "must be a zone in the region of the cluster");
        }
    }
}

fn validate_autoscaling(limits: &Value, findings: &mut Findings) {
    let path = Path::from("autoscaling");
    let limit = |name: &str| limits.get(name).as_integer();
    let pairs = [["minNodeCount", "maxNodeCount"], ["totalMinNodeCount", "totalMaxNodeCount"]];
    if pairs.iter().all(|pair| pair.iter().any(|name| limit(name) > Some(0))) {
        return findings.refuse(path, "has limits both for each zone and for all; keep one kind");
    }
    for [least, most] in pairs {
        if limit(least).zip(limit(most)).is_some_and(|(least, most)| least > most) {
            findings.refuse(path.key(most), format!("must be at least {least}"));
        }
    }
}

fn validate_upgrades(settings: &Value, findings: &mut Findings) {
    let path = Path::from("upgradeSettings");
    let surge = ["maxSurge", "maxUnavailable"].map(|name| (name, settings.get(name).as_integer()));
    let Some(strategy) = settings.get("strategy").as_str() else { return };
    if strategy == "BLUE_GREEN" {
        for (name, _) in surge.iter().filter(|(_, count)| *count > Some(0)) {
            findings.doubt(path.key(name), "should be set only under the strategy SURGE");
        }
    } else if says_something(settings.get("blueGreenSettings")) {
        findings.doubt(path.key("blueGreenSettings"), "should be set only under the strategy BLUE_GREEN");
    }
    // GKE reads a zero as not set, so it would use its default in place of two zeros.
    if strategy == "SURGE"
        && surge.iter().any(|(_, count)| *count == Some(0))
        && surge.iter().all(|(name, count)| *count == Some(0) || settings.get(name).is_null())
    {
        findings.refuse(path.key("maxSurge"), "or maxUnavailable must be at least 1, or no node could be replaced");
    }
    let share = path.key("blueGreenSettings").key("standardRolloutPolicy").key("batchPercentage");
    if matches!(settings.at("blueGreenSettings.standardRolloutPolicy.batchPercentage"), Value::Number(share) if !(0.0..=1.0).contains(share))
    {
        findings.refuse(share, "must be a share from 0 to 1, such as 0.25");
    }
}

/// Defaults make an empty block of one that the program leaves out.
fn says_something(value: &Value) -> bool {
    match value {
        Value::Object(members) => members.values().any(says_something),
        other => other.is_set(),
    }
}

/// The live settings of one strategy mean nothing to another.
pub fn drop_other_strategy(desired: &mut Value, sides: Sides) {
    let Some(settings) = desired.get_mut("upgradeSettings") else { return };
    let strategy = settings.get("strategy").clone();
    let is_asked = |name| !sides.wanted.get("upgradeSettings").get(name).is_null();
    if !strategy.is_set() || &strategy == sides.live.at("upgradeSettings.strategy") {
        return;
    }
    let usual_surge = i64::from(strategy.is("SURGE") && !is_asked("maxUnavailable"));
    for (name, usual) in
        [("maxSurge", usual_surge.into()), ("maxUnavailable", 0.into()), ("blueGreenSettings", Value::Null)]
    {
        if !is_asked(name) {
            settings.set(name, usual);
        }
    }
}
