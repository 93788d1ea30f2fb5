//! Rules across a cluster's properties.

use super::versions::{is_below, minor};
use crate::google::is_region;
use crate::lifecycle::Resource;
use crate::property::{Finding, Findings};
use crate::resources::container::formats::Version;
use crate::resources::container::node_pool::NODE_POOL;
use crate::value::{Path, Value};

/// What Autopilot does not let a program turn off.
const ON_UNDER_AUTOPILOT: [&str; 2] = ["enableShieldedNodes", "enableIntranodeVisibility"];

pub fn validate(settings: &Value, before: &Value, findings: &mut Findings) {
    if settings.get("enableAutopilot").is_true() {
        validate_autopilot(settings, findings);
    }
    if before.is_null() {
        validate_new(settings, findings);
    }
    validate_network_policy(settings, before, findings);
    validate_pools(settings, before, findings);

    let encryption = settings.get("databaseEncryption");
    if encryption.get("state").as_str().is_some_and(|state| state != "DECRYPTED") && encryption.get("keyName").is_null()
    {
        findings.doubt("databaseEncryption.keyName", "should be set, since there is no encryption without a key");
    }
    let minors = minor(settings.get("minMasterVersion")).zip(minor(before.get("masterVersion")));
    if minors.is_some_and(|(wanted, live)| wanted.saturating_sub(live) > 1) {
        findings.doubt("minMasterVersion", "should be at most one minor version above the control plane's");
    }
}

fn validate_autopilot(settings: &Value, findings: &mut Findings) {
    if settings.get("location").as_str().is_some_and(|location| !is_region(location)) {
        findings.refuse("location", "must be a region under Autopilot, such as us-central1");
    }
    if settings.get("nodePools").is_set() {
        findings.refuse("nodePools", "cannot be set under Autopilot, which makes its own pools; remove it");
    }
    if settings.get("removeDefaultNodePool").is_true() {
        findings.refuse("removeDefaultNodePool", "cannot be true under Autopilot, which has its own pools; remove it");
    }
    for name in ON_UNDER_AUTOPILOT.into_iter().filter(|name| *settings.get(name) == false.into()) {
        findings.refuse(name, "cannot be false under Autopilot; remove it");
    }
}

fn validate_new(settings: &Value, findings: &mut Findings) {
    let count = settings.get("initialNodeCount");
    let lacks_nodes = settings.get("nodePools").is_null() && (count.is_null() || count.as_integer() == Some(0));
    if lacks_nodes && *settings.get("enableAutopilot") == false.into() {
        findings.refuse("initialNodeCount", "must be at least 1 in a new cluster without nodePools or Autopilot");
    }
    let minimum = settings.get("minMasterVersion");
    let is_too_new = |nodes: &str| match minimum.as_str() {
        Some(minimum) => is_below(minimum, nodes) && !Version::covers(minimum, nodes),
        None => minimum.is_null(),
    };
    if settings.get("nodeVersion").as_str().is_some_and(is_too_new) {
        findings.refuse("nodeVersion", "needs a minMasterVersion that is at least as new");
    }
}

fn validate_network_policy(settings: &Value, before: &Value, findings: &mut Findings) {
    if !settings.at("networkPolicy.enabled").is_true() {
        return;
    }
    if settings.get("enableAutopilot").is_true() || settings.get("datapathProvider").is("ADVANCED_DATAPATH") {
        findings
            .refuse("networkPolicy", "cannot be enabled with Dataplane V2, which always enforces policies; remove it");
    } else if before.is_set() && settings.at("addonsConfig.networkPolicyConfig.disabled").is_true() {
        findings.refuse("networkPolicy", "needs addonsConfig.networkPolicyConfig.disabled to be false");
    }
}

/// A pool's own rules hold for the default pool, whose properties are the cluster's, and for each of `nodePools`.
fn validate_pools(settings: &Value, before: &Value, findings: &mut Findings) {
    let before = if before.is_null() { &Value::Null } else { &Value::Unknown };
    let of_default = ["location", "nodeLocations", "nodeConfig"].map(|name| (name, settings.get(name).clone()));
    NODE_POOL.validate(&Value::object(of_default), before, findings);

    let pools = settings.get("nodePools").items();
    for (index, pool) in pools.iter().enumerate() {
        let path = Path::from("nodePools").index(index);
        let is_twin =
            |other: &Value| other == pool || (pool.get("name").is_set() && other.get("name") == pool.get("name"));
        if !pool.has_unknown() && pools[..index].iter().any(is_twin) {
            findings.refuse(path.key("name"), "must tell this pool from the earlier ones");
        }
        let mut placed = pool.clone();
        placed.set("location", settings.get("location").clone());
        let mut own = Findings::default();
        NODE_POOL.validate(&placed, before, &mut own);
        let within = |finding: Finding| {
            let path = path.segments().iter().chain(finding.path.segments()).cloned().collect();
            Finding { path, ..finding }
        };
        findings.errors.extend(own.errors.into_iter().map(within));
        findings.warnings.extend(own.warnings.into_iter().map(within));
    }
}
