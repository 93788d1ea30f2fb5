//! `mig:container`: GKE's clusters, their node pools, which are sets of managed instance groups, and look-ups.

mod additions;
mod calls;
mod cluster;
mod engine_versions;
mod formats;
mod get_cluster;
mod groups;
mod network_config;
mod node_config;
mod node_pool;
mod old_state;
mod preview;
mod registry;
mod rows;
mod rules;
mod steps;
mod successor;
mod table;

pub use self::registry::WithdrawnRegistry;
use crate::google::{Address, CONTAINER, Reach};
use crate::lifecycle::{Error, Function, LOCATION, PROJECT, Resource};
use crate::property::{Property, Table, Type};
use crate::value::Value;

pub fn resources() -> Vec<&'static dyn Resource> {
    vec![&*cluster::CLUSTER, &*node_pool::NODE_POOL]
}

pub fn functions() -> Vec<Box<dyn Function>> {
    vec![
        Box::new(get_cluster::GetCluster::new()),
        Box::new(engine_versions::GetEngineVersions::new()),
        Box::new(registry::RegistryAddress::of_image()),
        Box::new(registry::RegistryAddress::of_repository()),
    ]
}

/// The arguments that say where a function looks.
fn placing_rows() -> Table {
    vec![
        Property::new("project", Type::Formatted(&PROJECT), "The project; by default the provider's."),
        Property::new("location", Type::Formatted(&LOCATION), "A zone or a region; by default the provider's zone."),
    ]
}

fn address_in(arguments: &Value, defaults: &Value, collection: &str, name: &str) -> Result<Address, Error> {
    let setting = |key| arguments.get(key).or(defaults.get(key)).as_str().ok_or(Error::Unplaced(key));
    let project = setting("project")?.to_owned();
    let scope = Reach::Located.at(setting("location")?);
    Ok(Address { service: &CONTAINER, project, scope, collection: collection.into(), name: name.into() })
}
