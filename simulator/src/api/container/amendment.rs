//! The calls that change a cluster itself. Each holds one change.

use serde_json::{Value, json};

use super::cluster_reply::{etag, label_fingerprint, policy_version};
use super::cluster_settings::{check, settle};
use super::replies::require;
use super::settings::text;
use super::{cluster_shape, versions};
use crate::api::error::{ApiError, Result};
use crate::api::json::{at_mut, items, take};
use crate::api::link::Place;
use crate::api::request::Request;

/// The members of an update that take the place of one setting, each with that place.
const REPLACING: [(&str, &str); 24] = [
    ("desiredAuthenticatorGroupsConfig", "authenticatorGroupsConfig"),
    ("desiredAutoIpamConfig", "ipAllocationPolicy.autoIpamConfig"),
    ("desiredBinaryAuthorization", "binaryAuthorization"),
    ("desiredClusterAutoscaling", "autoscaling"),
    ("desiredClusterTelemetry", "clusterTelemetry"),
    ("desiredCostManagementConfig", "costManagementConfig"),
    ("desiredDatabaseEncryption", "databaseEncryption"),
    ("desiredDefaultEnablePrivateNodes", "networkConfig.defaultEnablePrivateNodes"),
    ("desiredDnsConfig", "networkConfig.dnsConfig"),
    ("desiredFleet", "fleet"),
    ("desiredGatewayApiConfig", "networkConfig.gatewayApiConfig"),
    ("desiredInTransitEncryptionConfig", "networkConfig.inTransitEncryptionConfig"),
    ("desiredLocations", "locations"),
    ("desiredLoggingConfig", "loggingConfig"),
    ("desiredLoggingService", "loggingService"),
    ("desiredMonitoringService", "monitoringService"),
    ("desiredNetworkTierConfig", "ipAllocationPolicy.networkTierConfig"),
    ("desiredPodSecurityPolicyConfig", "podSecurityPolicyConfig"),
    ("desiredReleaseChannel", "releaseChannel"),
    ("desiredResourceUsageExportConfig", "resourceUsageExportConfig"),
    ("desiredShieldedNodes", "shieldedNodes"),
    ("desiredStackType", "ipAllocationPolicy.stackType"),
    ("desiredVerticalPodAutoscaling", "verticalPodAutoscaling"),
    ("desiredWorkloadIdentityConfig", "workloadIdentityConfig"),
];

/// Those that take the place of only the parts of a setting that they hold.
const PARTIAL: [(&str, &str); 3] = [
    ("desiredAddonsConfig", "addonsConfig"),
    ("desiredControlPlaneEndpointsConfig", "controlPlaneEndpointsConfig"),
    ("desiredMonitoringConfig", "monitoringConfig"),
];

/// The pairs that count as one change.
const PAIRS: [[&str; 2]; 4] = [
    ["additionalPodRangesConfig", "removedAdditionalPodRangesConfig"],
    ["desiredLoggingService", "desiredMonitoringService"],
    ["desiredNodePoolAutoscaling", "desiredNodePoolId"],
    ["desiredNodePoolId", "desiredNodeVersion"],
];

/// The settings that reach a node only when it is made.
const OF_NODES: [&str; 5] = [
    "/addonsConfig/dnsCacheConfig/enabled",
    "/addonsConfig/lustreCsiDriverConfig/enableLegacyLustrePort",
    "/networkConfig/enableIntraNodeVisibility",
    "/networkPolicy/enabled",
    "/shieldedNodes/enabled",
];

/// A change to a cluster. Its new settings show when the operation has succeeded.
pub struct Amendment {
    pub operation_type: &'static str,
    pub document: Value,
    pub recreates_nodes: bool,
    pub moves_nodes: bool,
}

impl Amendment {
    fn new(operation_type: &'static str, before: &Value, mut document: Value, place: &Place) -> Result<Self> {
        settle(&mut document);
        check(&document, place)?;
        let recreates_nodes = OF_NODES.iter().any(|setting| before.pointer(setting) != document.pointer(setting));
        let has_more = |one: &Value, other: &Value| {
            items(&one["locations"]).any(|zone| !items(&other["locations"]).any(|known| known == zone))
        };
        let (adds, removes) = (has_more(&document, before), has_more(before, &document));
        require(!adds || !removes, "Locations cannot be added and removed in one update.")?;
        Ok(Self { operation_type, document, recreates_nodes, moves_nodes: adds || removes })
    }

    /// `update` has passed `one_change`.
    pub fn update(cluster: &Value, update: &Value, place: &Place) -> Result<Self> {
        let mut document = cluster.clone();
        for (member, value) in update.as_object().into_iter().flatten() {
            apply(&mut document, member, value)?;
        }
        let operation_type = if update["desiredMasterVersion"].is_null() { "UPDATE_CLUSTER" } else { "UPGRADE_MASTER" };
        Self::new(operation_type, cluster, document, place)
    }

    /// A method that follows a colon in the path.
    pub fn call(cluster: &Value, verb: &str, request: &Request, place: &Place) -> Result<Self> {
        let mut document = cluster.clone();
        let operation_type = match verb {
            "setLegacyAbac" => {
                document["legacyAbac"] = json!({"enabled": request.read(&cluster_shape::SET_LEGACY_ABAC)?["enabled"]});
                "UPDATE_CLUSTER"
            }
            "setMaintenancePolicy" => {
                let mut policy = take(&mut request.read(&cluster_shape::SET_MAINTENANCE_POLICY)?, "maintenancePolicy");
                let version = take(&mut policy, "resourceVersion");
                require_current(version.is_null() || version == policy_version(cluster), "maintenance policy version")?;
                document["maintenancePolicy"] = policy;
                "SET_MAINTENANCE_POLICY"
            }
            "setNetworkPolicy" => {
                document["networkPolicy"] =
                    take(&mut request.read(&cluster_shape::SET_NETWORK_POLICY)?, "networkPolicy");
                require(document["networkPolicy"].is_object(), "Must specify network_policy.")?;
                "SET_NETWORK_POLICY"
            }
            "setResourceLabels" => {
                let mut body = request.read(&cluster_shape::SET_LABELS)?;
                require_current(body["labelFingerprint"] == label_fingerprint(cluster), "label fingerprint")?;
                document["resourceLabels"] = take(&mut body, "resourceLabels");
                "SET_LABELS"
            }
            _ => return Err(request.unserved()),
        };
        Self::new(operation_type, cluster, document, place)
    }
}

/// The members of a `clusters.update`, if they are one change to the cluster as it is now.
pub fn one_change(cluster: &Value, request: &Request) -> Result<Value> {
    let mut update = take(&mut request.read(&cluster_shape::UPDATE_CLUSTER)?, "update");
    let given = take(&mut update, "etag");
    if !given.is_null() && given != etag(cluster) {
        return Err(ApiError::new(409, "aborted", "The etag does not match the current etag of the cluster."));
    }
    let members = update.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    let update: Value = members.map(|(name, value)| (name.clone(), value.clone())).collect();
    let mut names: Vec<_> = update.as_object().into_iter().flatten().map(|(name, _)| name.as_str()).collect();
    names.sort_unstable();
    require(!names.is_empty(), "Must specify a field to update.")?;
    require(names.len() == 1 || PAIRS.iter().any(|pair| *pair == *names), "Only one field can be updated at a time.")?;
    Ok(update)
}

fn require_current(is_current: bool, what: &str) -> Result<()> {
    let stale = || ApiError::new(400, "failedPrecondition", format!("The {what} does not match the current one."));
    is_current.then_some(()).ok_or_else(stale)
}

fn apply(cluster: &mut Value, member: &str, value: &Value) -> Result<()> {
    let place_in = |table: &[(&str, &'static str)]| table.iter().find(|(own, _)| *own == member).map(|(_, at)| *at);
    if let Some(place) = place_in(&REPLACING) {
        at_mut(cluster, place).clone_from(value);
    } else if let Some(place) = place_in(&PARTIAL) {
        for (part, value) in value.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            cluster[place][part] = value.clone();
        }
    } else if member == "desiredMasterVersion" {
        cluster["currentMasterVersion"] =
            json!(versions::upgrade(text(value), text(&cluster["currentMasterVersion"]))?);
    } else if member == "desiredIntraNodeVisibilityConfig" {
        cluster["networkConfig"]["enableIntraNodeVisibility"] = value["enabled"].clone();
    } else if member == "desiredAdditionalIpRangesConfig" {
        cluster["ipAllocationPolicy"]["additionalIpRangesConfigs"] = value["additionalIpRangesConfigs"].clone();
    } else {
        require(member.ends_with("PodRangesConfig"), "Must specify a field to update.")?;
        let names = at_mut(cluster, "ipAllocationPolicy.additionalPodRangesConfig.podRangeNames");
        let adds = member == "additionalPodRangesConfig";
        for name in items(&value["podRangeNames"]) {
            let is_in_use = items(names).any(|own| own == name);
            require(
                is_in_use != adds,
                format!("Pod range {name} is {} in use.", if adds { "already" } else { "not" }),
            )?;
            *names = items(names).filter(|own| *own != name).chain(adds.then_some(name)).cloned().collect();
        }
    }
    Ok(())
}
