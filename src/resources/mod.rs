//! Everything that the package offers: its resources, its functions and its configuration.

mod accelerator;
mod autoscaler;
pub mod configuration;
mod container;
mod disk;
mod group;
mod health_check;
mod image;
pub mod listing;
mod per_instance_config;
mod resize_request;
mod resource_policy;
mod rollout_plan;
mod schema;
mod target_pool;
mod template;
mod yandex;
mod zones;

use std::sync::LazyLock;

pub use schema::schema;

use crate::google::SelfLink;
use crate::lifecycle::{Function, Lookup, Resource};
use crate::property::{Property, Type};

pub fn resources() -> Vec<&'static dyn Resource> {
    vec![
        &*group::ZONAL,
        &*group::REGIONAL,
        &*rollout_plan::ROLLOUT_PLAN,
        &*template::GLOBAL,
        &*template::REGIONAL,
        &*health_check::GLOBAL,
        &*health_check::REGIONAL,
        &*autoscaler::ZONAL,
        &*autoscaler::REGIONAL,
        &*target_pool::TARGET_POOL,
        &*resource_policy::RESOURCE_POLICY,
        &*per_instance_config::ZONAL,
        &*per_instance_config::REGIONAL,
        &*resize_request::ZONAL,
        &*resize_request::REGIONAL,
        &*container::NODE_POOL,
    ]
}

pub fn functions() -> &'static [Box<dyn Function>] {
    static FUNCTIONS: LazyLock<Vec<Box<dyn Function>>> = LazyLock::new(|| {
        vec![
            Box::new(Lookup::new(
                "mig:compute/getInstanceGroupManager:getInstanceGroupManager",
                "Reads a zonal managed instance group.",
                &*group::ZONAL,
            )),
            Box::new(Lookup::new(
                "mig:compute/getRegionInstanceGroupManager:getRegionInstanceGroupManager",
                "Reads a regional managed instance group.",
                &*group::REGIONAL,
            )),
            Box::new(group::ManagedInstances::new()),
            Box::new(template::global_lookup()),
            Box::new(template::regional_lookup()),
            Box::new(image::GetImage::new()),
            Box::new(zones::GetZones::new()),
            Box::new(container::GetCluster::new()),
            Box::new(container::GetEngineVersions::new()),
            Box::new(yandex::GetComputeInstanceGroup::new()),
        ]
    });
    &FUNCTIONS
}

fn self_link_row() -> Property {
    Property::new("selfLink", Type::Formatted(&SelfLink), "Its full URL in the Compute Engine API.").output().always()
}

fn creation_timestamp_row() -> Property {
    Property::new("creationTimestamp", Type::Text, "When it was made, in RFC 3339.").output().always()
}
