//! What the test programs share: a simulated cloud, and ways to drive the provider against it.

#![allow(dead_code, unused_imports, reason = "each test program uses a part")]

pub mod clock;
mod cloud;
mod connection;
mod deployment;
mod history;
mod plugin;
mod reference;
mod stack;
mod stub;
mod subjects;
mod tree;
mod wire;
pub mod yandex;

pub use cloud::{CLUSTER, Cloud, PROJECT, REGION, ZONE, link, only_reads, path_of, template};
pub use connection::{Client, Connection};
pub use deployment::{Deployment, Plan, Saved};
pub use history::Downtime;
pub use plugin::Plugin;
pub use reference::{differing_fields, entries, listed_differences, masked};
pub use serde_json::{Value as Json, json};
pub use stack::{Outcome, Stack};
pub use stub::Stub;
pub use subjects::{IN_THE_ID, MARKER, Subject, subjects, without_indexes};
pub use tree::{in_the_open, pointers, pruned, replaced, root_of};
pub use wire::{bag, has_secret, is_secret, json_of, revealed, secret, unknown};

pub const ZONAL: &str = "mig:compute/instanceGroupManager:InstanceGroupManager";
pub const REGISTRY: &str = "mig:container/registry:Registry";
pub const FLEET: &str = "mig:compute/fleetRollout:FleetRollout";
pub const REGIONAL: &str = "mig:compute/regionInstanceGroupManager:RegionInstanceGroupManager";
pub const PLAN: &str = "mig:compute/rolloutPlan:RolloutPlan";
pub const TEMPLATE: &str = "mig:compute/instanceTemplate:InstanceTemplate";
pub const REGION_TEMPLATE: &str = "mig:compute/regionInstanceTemplate:RegionInstanceTemplate";
pub const HEALTH_CHECK: &str = "mig:compute/healthCheck:HealthCheck";
pub const REGION_HEALTH_CHECK: &str = "mig:compute/regionHealthCheck:RegionHealthCheck";
pub const AUTOSCALER: &str = "mig:compute/autoscaler:Autoscaler";
pub const REGION_AUTOSCALER: &str = "mig:compute/regionAutoscaler:RegionAutoscaler";
pub const TARGET_POOL: &str = "mig:compute/targetPool:TargetPool";
pub const RESOURCE_POLICY: &str = "mig:compute/resourcePolicy:ResourcePolicy";
pub const CONFIG: &str = "mig:compute/perInstanceConfig:PerInstanceConfig";
pub const REGION_CONFIG: &str = "mig:compute/regionPerInstanceConfig:RegionPerInstanceConfig";
pub const RESIZE_REQUEST: &str = "mig:compute/resizeRequest:ResizeRequest";
pub const REGION_RESIZE_REQUEST: &str = "mig:compute/regionResizeRequest:RegionResizeRequest";
pub const GKE_CLUSTER: &str = "mig:container/cluster:Cluster";
pub const NODE_POOL: &str = "mig:container/nodePool:NodePool";
pub const PROVIDER: &str = env!("CARGO_BIN_EXE_pulumi-resource-mig");

/// The least that a group needs, with `more` laid over it.
pub fn group(more: Json) -> Json {
    with(&json!({ "baseInstanceName": "web", "versions": [{ "instanceTemplate": template("web-v1") }] }), more)
}

/// The least that a template needs, with `more` laid over it.
pub fn machine(more: Json) -> Json {
    let disks = json!([{ "sourceImage": "projects/debian-cloud/global/images/family/debian-12" }]);
    with(&json!({ "machineType": "e2-small", "disks": disks, "networkInterfaces": [{ "network": "default" }] }), more)
}

/// `base` with the top-level members of `more`; a null removes one.
pub fn with(base: &Json, more: Json) -> Json {
    let mut members = base.as_object().unwrap().clone();
    members.extend(more.as_object().unwrap().clone());
    members.retain(|_, value| !value.is_null());
    members.into()
}

/// A simulator with the usual supporting objects, and a provider that is configured for it.
pub async fn start() -> (Cloud, Plugin) {
    let cloud = Cloud::start().await;
    let plugin = Plugin::start(&cloud).await;
    (cloud, plugin)
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from:\n{text}");
    }
}

/// Fails the test if `condition` does not come to hold within 20 s.
pub async fn eventually(what: &str, mut condition: impl AsyncFnMut() -> bool) {
    let deadline = tokio::time::Instant::now() + std::time::Duration::from_secs(20);
    while !condition().await {
        assert!(tokio::time::Instant::now() < deadline, "gave up waiting until {what}");
        tokio::time::sleep(std::time::Duration::from_millis(10)).await;
    }
}
