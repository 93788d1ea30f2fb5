//! The calls that change a node pool. GKE takes one kind of change at a time.

use serde_json::{Value as Json, json};

use super::formats::Version;
use crate::google::{Address, Request};
use crate::lifecycle::Call;

/// The inputs that make GKE recreate the nodes. Each set takes one pass over them.
pub const PASSES: [&[&str]; 5] = [
    &["nodeConfig.workloadMetadataConfig"],
    &["nodeConfig.resourceLabels"],
    &["nodeConfig.machineType", "nodeConfig.diskType", "nodeConfig.diskSizeGb"],
    &["nodeConfig.guestAccelerators"],
    &["version", "nodeConfig.imageType"],
];

/// The pool in the API's form.
pub struct Change<'a> {
    pub pool: &'a Address,
    pub live: &'a Json,
    pub desired: &'a Json,
    /// A merge patch from the one to the other.
    pub patch: &'a Json,
}

/// The API has no `nodeCount`, and wants to be told that limits are in force.
pub fn insertion(pool: &Address, mut body: Json) -> Request {
    if let Some(count) = body.as_object_mut().and_then(|fields| fields.remove("nodeCount")) {
        body["initialNodeCount"] = count;
    }
    if let Some(limits) = body.get_mut("autoscaling") {
        limits["enabled"] = true.into();
    }
    Request::insert(pool, json!({ "nodePool": body }))
}

impl Change<'_> {
    /// Settings come first, since they govern the rest. A pool shrinks before its nodes are recreated, and grows after.
    pub fn calls(&self) -> Vec<Call> {
        let nodes = |pool: &Json| {
            pool["nodeCount"]
                .as_u64()
                .unwrap_or(0)
                .saturating_mul(pool["locations"].as_array().map_or(0, Vec::len) as u64)
        };
        let phases = if nodes(self.desired) < nodes(self.live) {
            [self.settings(), self.sizing(), self.recreations()]
        } else {
            [self.settings(), self.recreations(), self.sizing()]
        };
        phases.into_iter().flatten().flatten().collect()
    }

    fn settings(&self) -> Vec<Option<Call>> {
        let Self { pool, desired, .. } = *self;
        let mut limits = desired["autoscaling"].clone();
        limits["enabled"] = limits.is_object().into();
        let set = |field, verb, value: &Json| {
            self.patch.get(field).map(|_| Call::new(field, Request::custom(pool, verb, json!({ field: value }))))
        };
        vec![
            self.put("upgradeSettings"),
            set("management", "setManagement", &desired["management"]),
            set("autoscaling", "setAutoscaling", &limits),
            self.put_whole("labels", "labels", json!({})),
            self.put_whole("taints", "taints", json!([])),
            self.put_whole("tags", "tags", json!([])),
        ]
    }

    /// In the order of [`PASSES`].
    fn recreations(&self) -> Vec<Option<Call>> {
        vec![
            self.put_config(&["workloadMetadataConfig"]),
            self.put_whole("resourceLabels", "labels", json!({})),
            self.put_config(&["machineType", "diskType", "diskSizeGb"]),
            self.put_config(&["accelerators"]),
            self.upgrade(),
        ]
    }

    fn sizing(&self) -> Vec<Option<Call>> {
        let resize =
            |count| Call::new("nodeCount", Request::custom(self.pool, "setSize", json!({ "nodeCount": count })));
        vec![self.put("locations"), self.patch.get("nodeCount").map(resize)]
    }

    fn upgrade(&self) -> Option<Call> {
        let live = self.live["version"].as_str().unwrap_or_default();
        let version = self.patch["version"].as_str().filter(|wanted| !Version::covers(wanted, live));
        let image = self.patch["config"].get("imageType");
        let mut body = json!({ "nodeVersion": version.unwrap_or(live) });
        if let Some(image) = image {
            body["imageType"] = image.clone();
        }
        let fields: Vec<_> =
            [version.map(|_| "version"), image.map(|_| "config")].into_iter().flatten().map(String::from).collect();
        (!fields.is_empty()).then(|| Call { request: Request::put(self.pool, body), fields })
    }

    fn put(&self, field: &str) -> Option<Call> {
        self.patch.get(field).map(|_| Call::new(field, Request::put(self.pool, json!({ field: self.desired[field] }))))
    }

    /// Those of the config's `fields` that change.
    fn put_config(&self, fields: &[&str]) -> Option<Call> {
        let value = |field: &str| match &self.desired["config"][field] {
            // The only number here is 32 bits in a pool, and 64 in an update.
            Json::Number(size) => size.to_string().into(),
            other => other.clone(),
        };
        let changed = fields.iter().filter(|field| self.patch["config"].get(field).is_some());
        let body: Json = changed.map(|field| (*field, value(field))).collect();
        (body != json!({})).then(|| Call::new("config", Request::put(self.pool, body)))
    }

    /// A map or list of the config that is replaced whole. It travels in a wrapper, so that it can be `empty`.
    fn put_whole(&self, field: &str, wrapper: &str, empty: Json) -> Option<Call> {
        self.patch["config"].get(field)?;
        let body = json!({ field: { wrapper: self.desired["config"].get(field).unwrap_or(&empty) } });
        Some(Call::new("config", Request::put(self.pool, body)))
    }
}
