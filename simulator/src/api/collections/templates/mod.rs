//! Instance templates.

mod filling;
mod rules;
mod shape;

use serde_json::{Value, json};

use super::collection::{Collection, Home, Patching};
use crate::api::error::{ApiError, Result};
use crate::api::json::{children_mut, fill, fingerprint, take};
use crate::api::link::Link;
use crate::api::request::Request;
use crate::api::shape::Shape::{Object, Text};
use crate::api::store::Cloud;

const LIST_KIND: Option<&str> = Some("compute#instanceTemplateList");

pub const COLLECTION: Collection = Collection {
    name: "instanceTemplates",
    kind: "compute#instanceTemplate",
    noun: "instance_template",
    homes: &[Home::Global(LIST_KIND), Home::Region(LIST_KIND)],
    insert_operation: "compute.instanceTemplates.insert",
    patching: Patching::Never,
    shape: Object(&[("name", Text), ("description", Text), ("properties", shape::PROPERTIES)]),
    complete,
};

/// Partner metadata is in the full view alone.
pub fn in_view(mut reply: Value, request: &Request) -> Value {
    if let Some(properties) = reply.get_mut("properties").filter(|_| request.parameter("view") != Some("FULL")) {
        take(properties, "partnerMetadata");
    }
    reply
}

fn complete(template: &mut Value, link: &Link, cloud: &Cloud) -> Result<()> {
    fill(template, json!({"description": ""}));
    let properties = template.get_mut("properties").ok_or_else(|| ApiError::required("resource.properties"))?;
    rules::check_as_sent(properties)?;
    if cloud.assumptions.fills_in {
        filling::fill_in(properties);
    }
    for (index, disk) in children_mut(properties, "/disks").into_iter().enumerate() {
        let defaults = json!({
            "kind": "compute#attachedDisk",
            "index": index,
            "deviceName": format!("persistent-disk-{index}"),
            "mode": "READ_WRITE",
            "type": "PERSISTENT",
        });
        fill(disk, defaults);
    }
    for (index, interface) in children_mut(properties, "/networkInterfaces").into_iter().enumerate() {
        complete_interface(interface, index, &link.place.project);
    }
    let scheduling = &properties["scheduling"];
    let is_evictable = scheduling["preemptible"] == true || scheduling["provisioningModel"] == "SPOT";
    let defaults = json!({
        "metadata": {"kind": "compute#metadata", "fingerprint": fingerprint(&properties["metadata"]["items"])},
        "scheduling": {
            "automaticRestart": !is_evictable,
            "onHostMaintenance": if is_evictable { "TERMINATE" } else { "MIGRATE" },
            "preemptible": false,
            "provisioningModel": "STANDARD",
        },
    });
    fill(properties, defaults);
    if properties["scheduling"]["provisioningModel"] == "SPOT" {
        fill(&mut properties["scheduling"], json!({"instanceTerminationAction": "STOP"}));
    }
    rules::check(properties, link, cloud)?;
    if cloud.assumptions.fills_in {
        filling::reorder_disks(properties);
    }
    Ok(())
}

fn complete_interface(interface: &mut Value, index: usize, project: &str) {
    fill(interface, json!({"kind": "compute#networkInterface", "name": format!("nic{index}")}));
    if interface["subnetwork"].is_null() && interface["networkAttachment"].is_null() {
        fill(interface, json!({"network": format!("projects/{project}/global/networks/default")}));
    }
    for (list, kind) in [("/accessConfigs", "ONE_TO_ONE_NAT"), ("/ipv6AccessConfigs", "DIRECT_IPV6")] {
        for access in children_mut(interface, list) {
            fill(access, json!({"kind": "compute#accessConfig", "type": kind, "networkTier": "PREMIUM"}));
        }
    }
}
