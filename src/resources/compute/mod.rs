//! `mig:compute`: the resources and functions of Compute Engine.

pub(super) mod accelerator;
mod autoscaler;
mod disk;
pub mod group;
mod health_check;
mod image;
mod per_instance_config;
mod resize_request;
mod resource_policy;
pub(super) mod rollout_plan;
mod target_pool;
pub(super) mod template;
mod zones;

use crate::google::SelfLink;
use crate::lifecycle::{Function, Lookup, Resource, parent_row};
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
    ]
}

pub fn functions() -> Vec<Box<dyn Function>> {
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
    ]
}

fn self_link_row() -> Property {
    Property::new("selfLink", Type::Formatted(&SelfLink), "Its full URL in the Compute Engine API.").output().always()
}

fn creation_timestamp_row() -> Property {
    Property::new("creationTimestamp", Type::Text, "When it was made, in RFC 3339.").output().always()
}

fn group_row(name: &'static str) -> Property {
    parent_row(name, "The name of the group that it belongs to, which is in the same project and location.")
}
