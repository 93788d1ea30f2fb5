//! Instance templates.

use serde_json::{Value, json};

use super::{Collection, Home, Patching};
use crate::api::cloud::Cloud;
use crate::api::disk::DISK;
use crate::api::error::{ApiError, Result};
use crate::api::json::{children_mut, fill, fingerprint, items};
use crate::api::link::Link;
use crate::api::shape::Shape::{self, Beta, Bool, Int32, LinkTo, List, Object, Open, OutputOnly, Text};
use crate::api::shape::{TEXT_MAP, TEXTS};
use crate::fleet::Behavior;

const LIST_KIND: Option<&str> = Some("compute#instanceTemplateList");

pub const COLLECTION: Collection = Collection {
    name: "instanceTemplates",
    kind: "compute#instanceTemplate",
    noun: "instance_template",
    homes: &[Home::Global(LIST_KIND), Home::Region(LIST_KIND)],
    insert_operation: "compute.instanceTemplates.insert",
    patching: Patching::Never,
    shape: Open(&[("name", Text), ("description", Text), ("properties", PROPERTIES)]),
    complete,
};

const PROPERTIES: Shape = Open(&[
    ("canIpForward", Bool),
    ("disks", List(&DISK)),
    ("displayDevice", Beta(&Open(&[]))),
    ("labels", TEXT_MAP),
    ("machineType", Text),
    ("metadata", Open(&[("fingerprint", OutputOnly), ("items", List(&Object(&[("key", Text), ("value", Text)])))])),
    ("networkInterfaces", List(&NETWORK_INTERFACE)),
    ("partnerMetadata", Beta(&Open(&[]))),
    ("postKeyRevocationActionType", Beta(&Text)),
    ("scheduling", SCHEDULING),
    ("serviceAccounts", List(&Object(&[("email", Text), ("scopes", TEXTS)]))),
    ("shieldedVmConfig", Beta(&Open(&[]))),
    ("tags", Open(&[("items", TEXTS)])),
]);

const NETWORK_INTERFACE: Shape = Open(&[
    ("accessConfigs", List(&Open(&[]))),
    ("network", LinkTo("networks")),
    ("subnetwork", LinkTo("subnetworks")),
]);

const SCHEDULING: Shape = Open(&[
    ("automaticRestart", Bool),
    ("maintenanceFreezeDurationHours", Beta(&Int32)),
    ("maintenanceInterval", Beta(&Text)),
    ("preemptible", Bool),
]);

fn complete(template: &mut Value, _: &Link, _: &Cloud) -> Result<()> {
    fill(template, json!({"description": ""}));
    let properties = template.get_mut("properties").ok_or_else(|| ApiError::required("resource.properties"))?;
    for item in items(&properties["metadata"]["items"]).filter(|item| item["key"] == Behavior::METADATA_KEY) {
        let text = item["value"].as_str().unwrap_or_default();
        text.parse::<Behavior>().map_err(|error| ApiError::invalid("resource.properties.metadata", text, error))?;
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
        fill(interface, json!({"kind": "compute#networkInterface", "name": format!("nic{index}")}));
        for access in children_mut(interface, "/accessConfigs") {
            fill(access, json!({"kind": "compute#accessConfig", "type": "ONE_TO_ONE_NAT"}));
        }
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
    Ok(())
}
