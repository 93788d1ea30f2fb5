//! Everything that the package offers: its resources, its functions and its configuration.

pub mod configuration;
mod group;
mod rollout_plan;
mod schema;

use std::sync::LazyLock;

pub use schema::schema;

use crate::google::SelfLink;
use crate::lifecycle::{Function, Lookup, Resource};
use crate::property::{Property, Type};

pub fn resources() -> Vec<&'static dyn Resource> {
    vec![&*group::ZONAL, &*group::REGIONAL, &*rollout_plan::ROLLOUT_PLAN]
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
        ]
    });
    &FUNCTIONS
}

fn self_link_row() -> Property {
    Property::new("selfLink", Type::Formatted(&SelfLink), "Its full URL in the Compute Engine API.").output().always()
}
