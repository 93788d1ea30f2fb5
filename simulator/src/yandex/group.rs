//! An instance group, kept as the API's JSON.

use serde_json::{Map, Value, json};

use super::instances;
use crate::api::{ApiError, Result};

const SAMPLE: &str = include_str!("sample.json");

/// The fields of a group that the sample lacks.
const OTHER_FIELDS: [&str; 7] = [
    "id",
    "managedInstancesState",
    "applicationLoadBalancerSpec",
    "applicationLoadBalancerState",
    "deletionProtection",
    "autoHealingPolicy",
    "disableZoneStatuses",
];

pub struct Group {
    document: Value,
    pub instances: Vec<Value>,
}

impl Group {
    /// Each of `fields` replaces the sample's, and a null removes it. Without `instances` among them, VMs are made up.
    pub fn new(id: &str, mut fields: Map<String, Value>) -> Result<Self> {
        let mut document: Map<String, Value> =
            serde_json::from_str(SAMPLE).map_err(|error| ApiError::new(500, "internalError", error.to_string()))?;
        let given_instances = fields.remove("instances");
        if let Some(name) =
            fields.keys().find(|name| !document.contains_key(*name) && !OTHER_FIELDS.contains(&&***name))
        {
            return Err(ApiError::bad_request(format!("An instance group has no field '{name}'.")));
        }
        document.extend(fields);
        document.retain(|_, value| !value.is_null());
        document.insert("id".into(), id.into());

        let mut document = Value::Object(document);
        let instances = match given_instances {
            Some(Value::Array(instances)) => instances,
            None | Some(Value::Null) => instances::for_group(&document)?,
            Some(_) => return Err(ApiError::bad_request("'instances' must be a list.")),
        };
        if document["managedInstancesState"].is_null() {
            document["managedInstancesState"] = counts(&instances);
        }
        Ok(Self { document, instances })
    }

    pub fn full(&self) -> Value {
        self.document.clone()
    }

    pub fn basic(&self) -> Value {
        let mut basic = self.full();
        basic.get_mut("instanceTemplate").and_then(Value::as_object_mut).map(|template| template.remove("metadata"));
        basic
    }
}

/// As protobuf writes them: in strings, and without the zeros.
fn counts(instances: &[Value]) -> Value {
    let with_status = |status: &str| instances.iter().filter(|instance| instance["status"] == status).count();
    let actual = with_status("RUNNING_ACTUAL");
    let outdated = with_status("RUNNING_OUTDATED");
    let at_rest = actual + outdated + with_status("STOPPED") + with_status("DELETED");
    let counts = [
        ("targetSize", instances.len() - with_status("DELETED")),
        ("runningActualCount", actual),
        ("runningOutdatedCount", outdated),
        ("processingCount", instances.len() - at_rest),
    ];
    counts.into_iter().filter(|(_, count)| *count > 0).map(|(name, count)| (name, json!(count.to_string()))).collect()
}
