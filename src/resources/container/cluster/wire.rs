//! Where GKE's form of a cluster differs from the table's by more than a row can say.

use futures_util::future::try_join_all;
use serde_json::{Value as Json, json};

use super::{CLUSTER, pools, unoffered};
use crate::google::{Address, Api, Error};
use crate::http;
use crate::lifecycle::Resource;
use crate::property::{ApiFormError, apply_patch, encode};
use crate::resources::container::{calls, groups};
use crate::value::Value;

/// The cluster at `address` with the fields that the table adds, or `None` if it is gone.
pub async fn fetch(api: &Api, address: &Address) -> Result<Option<Json>, Error> {
    let Some(mut cluster) = api.get(address).await? else { return Ok(None) };
    if !cluster.is_object() {
        return Err(http::Error::Malformed(serde::de::Error::custom("a cluster is not an object")).into());
    }
    let pools = items(&cluster["nodePools"]).map(|pool| groups::completed(api, pool.clone()));
    cluster["nodePools"] = try_join_all(pools).await?.into();
    let derived = derived(&cluster, address);
    // A patch would mix it with GKE's own, which is that of whichever pool comes first.
    cluster["nodeConfig"] = Json::Null;
    apply_patch(&mut cluster, &derived);
    Ok(Some(cluster))
}

pub fn items(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().into_iter().flatten()
}

pub fn pool<'a>(cluster: &'a Json, name: &str) -> Option<&'a Json> {
    items(&cluster["nodePools"]).find(|pool| pool["name"] == name)
}

fn derived(cluster: &Json, address: &Address) -> Json {
    let network = &cluster["networkConfig"];
    let other_zones = items(&cluster["locations"]).filter(|zone| zone.as_str() != address.scope.location());
    let has_private_nodes =
        [&network["defaultEnablePrivateNodes"], &cluster["privateClusterConfig"]["enablePrivateNodes"]];
    let mut derived = json!({
        "masterAuth": { "clientCertificateConfig": { "issueClientCertificate": cluster["masterAuth"]["clientCertificate"].is_string() } },
        "network": network["network"],
        "networkConfig": { "defaultEnablePrivateNodes": has_private_nodes.into_iter().find_map(Json::as_bool) },
        "networkingMode": if cluster["ipAllocationPolicy"]["useIpAliases"] == true { "VPC_NATIVE" } else { "ROUTES" },
        "nodeConfig": pool(cluster, pools::DEFAULT).unwrap_or(&cluster["nodePools"][0])["config"],
        "nodeLocations": Vec::from_iter(other_zones),
        "subnetwork": network["subnetwork"],
        "unmanagedSettings": unoffered::in_reply(cluster),
    });
    let addresses = &cluster["controlPlaneEndpointsConfig"]["ipEndpointsConfig"];
    if addresses["enabled"] == true && addresses["enablePublicEndpoint"].is_null() {
        derived["controlPlaneEndpointsConfig"]["ipEndpointsConfig"]["enablePublicEndpoint"] = false.into();
    }
    if cluster["resourceUsageExportConfig"]["bigqueryDestination"].is_null() {
        derived["resourceUsageExportConfig"] = Json::Null;
    }
    derived
}

/// The body of a create, from the table's.
pub fn insertion(mut cluster: Json, address: &Address) -> Json {
    complete(&mut cluster, address);
    let ranges = match cluster["networkingMode"].as_str() {
        Some("VPC_NATIVE") => "useIpAliases",
        None if cluster["clusterIpv4Cidr"].is_null() => "useIpAliases",
        _ => "useRoutes",
    };
    let mut patch = json!({
        "ipAllocationPolicy": { ranges: true },
        "locations": cluster["nodeLocations"],
        "networkingMode": null,
        "nodeLocations": null,
    });
    // GKE wants the two to agree.
    if cluster["privateClusterConfig"].is_object() {
        patch["privateClusterConfig"]["enablePrivateNodes"] =
            cluster["networkConfig"]["defaultEnablePrivateNodes"].clone();
    }
    apply_patch(&mut cluster, &patch);
    for pool in cluster.get_mut("nodePools").and_then(Json::as_array_mut).into_iter().flatten() {
        *pool = calls::new_pool(pool.take());
    }
    json!({ "cluster": cluster })
}

/// A normalized cluster, in the form from which an update takes its values.
pub fn encoded(cluster: &Value, address: &Address) -> Result<Json, ApiFormError> {
    let mut encoded = encode(&CLUSTER.definition().table, cluster, &address.place())?;
    complete(&mut encoded, address);
    Ok(encoded)
}

/// Says what the settings imply, as GKE wants to hear it.
fn complete(cluster: &mut Json, address: &Address) {
    if let Some(own) = address.place().zone.map(Json::from) {
        let others = items(&cluster["nodeLocations"]).filter(|zone| **zone != own);
        cluster["nodeLocations"] = [&own].into_iter().chain(others).cloned().collect();
    }
    if let Some(groups) = cluster.get_mut("authenticatorGroupsConfig") {
        groups["enabled"] = groups["securityGroup"].as_str().is_some_and(|group| !group.is_empty()).into();
    }
    let addresses = cluster.pointer_mut("/controlPlaneEndpointsConfig/ipEndpointsConfig");
    if let Some(addresses) = addresses.filter(|addresses| addresses["enabled"] == false) {
        *addresses = json!({ "enabled": false });
    }
}

/// A reply without what GKE works out by itself. An update lays its changes over this.
pub fn sendable(reply: &Json) -> Json {
    let mut cluster = reply.clone();
    let mut unsendable = json!({
        "autoscaling": { "autoprovisioningNodePoolDefaults": { "management": { "upgradeOptions": null } } },
        "controlPlaneEndpointsConfig": {
            "dnsEndpointConfig": { "endpoint": null },
            "ipEndpointsConfig": { "privateEndpoint": null, "publicEndpoint": null },
        },
        "databaseEncryption": { "currentState": null, "decryptionKeys": null, "lastOperationErrors": null },
        "maintenancePolicy": {
            "disruptionBudget": { "lastDisruptionTime": null, "lastMinorVersionDisruptionTime": null },
            "window": { "dailyMaintenanceWindow": { "duration": null } },
        },
        "monitoringConfig": { "advancedDatapathObservabilityConfig": { "relayMode": null } },
        "workloadIdentityConfig": { "identityNamespace": null, "identityProvider": null },
    });
    // Without a list GKE reports that Google Cloud's addresses are admitted, which a new list must not inherit.
    if reply["controlPlaneEndpointsConfig"]["ipEndpointsConfig"]["authorizedNetworksConfig"]["enabled"] != true {
        unsendable["controlPlaneEndpointsConfig"]["ipEndpointsConfig"]["authorizedNetworksConfig"] = Json::Null;
    }
    for (name, exclusion) in
        reply["maintenancePolicy"]["window"]["maintenanceExclusions"].as_object().into_iter().flatten()
    {
        if exclusion["maintenanceExclusionOptions"]["endTimeBehavior"] == "UNTIL_END_OF_SUPPORT" {
            unsendable["maintenancePolicy"]["window"]["maintenanceExclusions"][name] = json!({ "endTime": null });
        }
    }
    remove(&mut cluster, &unsendable);
    cluster
}

/// Removes the members for which `places` has a null.
fn remove(object: &mut Json, places: &Json) {
    let (Some(members), Some(places)) = (object.as_object_mut(), places.as_object()) else { return };
    members.retain(|key, _| !places.get(key).is_some_and(Json::is_null));
    for (key, member) in members {
        remove(member, places.get(key).unwrap_or(&Json::Null));
    }
}
