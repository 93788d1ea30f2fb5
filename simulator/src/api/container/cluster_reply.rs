//! What GKE works out from a cluster's settings when it is read.

use serde_json::{Value, json};

use super::operation::uuid_of;
use super::replies::location_of;
use super::settings::{drop_zeros, text};
use crate::api::json::{digest, fill, take};
use crate::api::link::Place;

pub fn etag(cluster: &Value) -> String {
    uuid_of(cluster)
}

pub fn label_fingerprint(cluster: &Value) -> String {
    format!("{:08x}", digest(&cluster["resourceLabels"]) >> 32)
}

pub fn policy_version(cluster: &Value) -> String {
    format!("{:08x}", digest(&cluster["maintenancePolicy"]) >> 32)
}

/// Adds to a reply what follows from the settings.
pub fn derive(reply: &mut Value, place: &Place) {
    let (etag, labels, policy) = (etag(reply), label_fingerprint(reply), policy_version(reply));
    let name = format!("gke-{}.{}.gke.goog", text(&reply["id"]), location_of(place));
    let mut addresses = reply["controlPlaneEndpointsConfig"]["ipEndpointsConfig"].clone();
    if addresses["enabled"] == true {
        addresses["privateEndpoint"] = json!("10.128.0.2");
    }
    if addresses["enablePublicEndpoint"] == true {
        addresses["publicEndpoint"] = json!("192.0.2.1");
    }
    let endpoint = addresses["publicEndpoint"].as_str().or(addresses["privateEndpoint"].as_str()).unwrap_or(&name);
    let mut derived = json!({
        "controlPlaneEndpointsConfig": {"dnsEndpointConfig": {"endpoint": name}},
        "databaseEncryption": {"currentState": format!("CURRENT_STATE_{}", text(&reply["databaseEncryption"]["state"]))},
        "endpoint": endpoint,
        "location": location_of(place),
        "privateCluster": true,
        "privateClusterConfig": {
            "enablePrivateNodes": reply["networkConfig"]["defaultEnablePrivateNodes"],
            "privateEndpoint": addresses["privateEndpoint"],
            "publicEndpoint": addresses["publicEndpoint"],
        },
        "zone": location_of(place),
    });
    drop_zeros(&mut derived);
    if let Some(private) = reply.get_mut("privateClusterConfig") {
        take(private, "enablePrivateNodes");
    }
    fill(reply, derived);
    if let Some(networks) = addresses.get("authorizedNetworksConfig") {
        reply["masterAuthorizedNetworksConfig"] = networks.clone();
    }
    reply["controlPlaneEndpointsConfig"]["ipEndpointsConfig"] = addresses;
    if let Some(daily) = reply.pointer_mut("/maintenancePolicy/window/dailyMaintenanceWindow") {
        daily["duration"] = json!("PT4H0M0S");
    }
    reply["etag"] = json!(etag);
    reply["labelFingerprint"] = json!(labels);
    reply["maintenancePolicy"]["resourceVersion"] = json!(policy);
}
