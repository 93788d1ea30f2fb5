//! A node pool, and what each of its methods asks for.

use serde_json::{Value, json};

use super::nodes::Nodes;
use super::operation::uuid_of;
use super::replies::require;
use super::settings::{check_reserved, check_size, drop_zeros, number, text};
use super::shape;
use crate::api::error::{ApiError, Result};
use crate::api::json::{fill, items, merge_patch, take};
use crate::api::link::Version;
use crate::api::request::Request;
use crate::api::store::Notice;

/// The fields of an update that can go in one request, and whether they recreate the nodes.
const FAMILIES: [(&[&str], bool); 24] = [
    (&["nodeVersion", "imageType", "image", "imageProject"], true),
    (&["machineType", "diskType", "diskSizeGb", "bootDisk", "storagePools"], true),
    (&["accelerators"], true),
    (&["confidentialNodes"], true),
    (&["containerdConfig"], true),
    (&["fastSocket"], true),
    (&["gcfsConfig"], true),
    (&["gvnic"], true),
    (&["kubeletConfig"], true),
    (&["linuxNodeConfig"], true),
    (&["loggingConfig"], true),
    (&["nodeNetworkConfig"], true),
    (&["windowsNodeConfig"], true),
    (&["workloadMetadataConfig"], true),
    (&["resourceLabels"], true),
    (&["labels"], false),
    (&["tags"], false),
    (&["taints"], false),
    (&["taintConfig"], false),
    (&["resourceManagerTags"], false),
    (&["locations"], false),
    (&["maintenancePolicy"], false),
    (&["nodeDrainConfig"], false),
    (&["upgradeSettings"], false),
];

pub struct Pool {
    pub document: Value,
    pub nodes: Nodes,
    pub status: &'static str,
    /// Why its last operation failed.
    pub trouble: Option<Notice>,
}

/// A change to a pool. Its new settings show when the operation has succeeded.
pub struct Change {
    pub operation_type: &'static str,
    pub document: Value,
    pub recreates: bool,
    /// For each zone.
    pub size: Option<i64>,
}

impl Pool {
    fn etag(&self) -> String {
        uuid_of((self.nodes.generation(), &self.document))
    }

    pub fn render(&self, cluster_link: &str) -> Value {
        let mut reply = self.document.clone();
        let config = &mut reply["config"];
        let repeated = json!({"diskType": config["diskType"], "sizeGb": config["diskSizeGb"].to_string()});
        fill(&mut config["bootDisk"], repeated);
        if let Some(exclusion) = reply.pointer_mut("/maintenancePolicy/exclusionUntilEndOfSupport")
            && exclusion["enabled"] == true
        {
            fill(exclusion, json!({"startTime": "2026-01-01T00:00:00Z", "endTime": "2027-01-01T00:00:00Z"}));
        }
        reply["etag"] = json!(self.etag());
        reply["instanceGroupUrls"] = self.nodes.groups().map(|group| Version::V1.url(group)).collect();
        reply["selfLink"] = json!(format!("{cluster_link}/nodePools/{}", self.nodes.pool));
        reply["status"] = json!(self.status);
        if let Some(Notice { message, .. }) = &self.trouble {
            reply["conditions"] = json!([{"canonicalCode": "RESOURCE_EXHAUSTED", "message": message}]);
        }
        drop_zeros(&mut reply);
        reply
    }

    /// With one top-level setting replaced.
    pub fn setting(&self, operation_type: &'static str, field: &str, value: Value) -> Result<Change> {
        require(!value.is_null(), format!("Must specify {field}."))?;
        let mut document = self.document.clone();
        document[field] = value;
        Ok(Change { operation_type, document, recreates: false, size: None })
    }

    /// A method that follows a colon in the path.
    pub fn call(&self, verb: &str, request: &Request) -> Result<Change> {
        let field = |shape, name| request.read(shape).map(|mut body| take(&mut body, name));
        match verb {
            "setAutoscaling" => {
                self.setting("UPDATE_CLUSTER", "autoscaling", field(&shape::SET_AUTOSCALING, "autoscaling")?)
            }
            "setManagement" => {
                self.setting("SET_NODE_POOL_MANAGEMENT", "management", field(&shape::SET_MANAGEMENT, "management")?)
            }
            "setSize" => {
                let size = number(&field(&shape::SET_SIZE, "nodeCount")?);
                check_size(size)?;
                Ok(Change { size: Some(size), ..self.setting("SET_NODE_POOL_SIZE", "initialNodeCount", json!(size))? })
            }
            _ => Err(request.unserved()),
        }
    }

    pub fn update(&self, request: &Request) -> Result<Change> {
        let mut body = request.read(&shape::UPDATE_POOL)?;
        if body["etag"].as_str().is_some_and(|etag| etag != self.etag()) {
            return Err(ApiError::new(409, "aborted", "The etag does not match the current etag of the node pool."));
        }
        let is_given = |field: &str| ![Value::Null, json!(""), json!([])].contains(&body[field]);
        let given: Vec<_> = FAMILIES.iter().filter(|(fields, _)| fields.iter().copied().any(is_given)).collect();
        let [&(fields, recreates)] = given[..] else {
            return Err(ApiError::bad_request("Exactly one kind of change must be specified in an update."));
        };
        let fields: Vec<_> = fields.iter().copied().filter(|field| is_given(field)).collect();

        let mut document = self.document.clone();
        for field in fields {
            let mut value = take(&mut body, field);
            match field {
                "nodeVersion" => document["version"] = value,
                "locations" | "maintenancePolicy" | "nodeDrainConfig" | "upgradeSettings" => document[field] = value,
                "image" | "imageProject" => document["config"]["nodeImageConfig"][field] = value,
                "nodeNetworkConfig" => update_network(&mut document["networkConfig"], value)?,
                "diskType" if value != "hyperdisk-balanced" => {
                    take(&mut document["config"], "bootDisk");
                    document["config"][field] = value;
                }
                "bootDisk" => {
                    // `settings::complete` fills the older fields again.
                    for (repeated, older) in [("diskType", "diskType"), ("sizeGb", "diskSizeGb")] {
                        if !value[repeated].is_null() && request.body[older].is_null() {
                            take(&mut document["config"], older);
                        }
                    }
                    merge_patch(&mut document["config"][field], value);
                }
                "accelerators" => {
                    let is_same = hardware(&value) == hardware(&document["config"][field]);
                    require(is_same, "Accelerator count, type and partition size should not be updated.")?;
                    document["config"][field] = value;
                }
                "diskSizeGb" => document["config"][field] = json!(number(&value)),
                "resourceLabels" => document["config"][field] = take(&mut value, "labels"),
                "labels" | "tags" | "taints" => {
                    check_reserved(&value)?;
                    document["config"][field] = take(&mut value, field);
                }
                _ => document["config"][field] = value,
            }
        }
        Ok(Change { operation_type: "UPGRADE_NODES", document, recreates, size: None })
    }
}

/// Terraform sends the whole block, so what cannot change may be repeated.
fn update_network(network: &mut Value, mut given: Value) -> Result<()> {
    take(&mut given, "createPodRange");
    drop_zeros(&mut given);
    for (field, value) in given.as_object().into_iter().flatten() {
        let can_change = ["enablePrivateNodes", "networkPerformanceConfig"].contains(&field.as_str());
        require(can_change || network[field] == *value, format!("The network's {field} cannot be updated."))?;
        network[field] = value.clone();
    }
    Ok(())
}

/// What cannot change of a pool's accelerators.
fn hardware(accelerators: &Value) -> Vec<(i64, &str, &str)> {
    let fixed = items(accelerators);
    fixed
        .map(|gpu| (number(&gpu["acceleratorCount"]), text(&gpu["acceleratorType"]), text(&gpu["gpuPartitionSize"])))
        .collect()
}
