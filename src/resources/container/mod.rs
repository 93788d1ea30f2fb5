//! `mig:container`: GKE's node pools, which are sets of managed instance groups, and two look-ups.

mod additions;
mod calls;
mod engine_versions;
mod formats;
mod get_cluster;
mod groups;
mod node_config;
mod node_pool;
mod preview;
mod rules;
mod table;
mod unoffered;

pub use engine_versions::GetEngineVersions;
pub use get_cluster::GetCluster;
pub use node_pool::NODE_POOL;

use crate::google::{Address, Reach};
use crate::lifecycle::{Error, LOCATION, PROJECT};
use crate::property::{Property, Table, Type};
use crate::value::Value;

/// The arguments that say where a function looks.
fn placing_rows() -> Table {
    vec![
        Property::new("project", Type::Formatted(&PROJECT), "The project; by default the provider's."),
        Property::new("location", Type::Formatted(&LOCATION), "A zone or a region; by default the provider's zone."),
    ]
}

fn address_in(arguments: &Value, defaults: &Value, collection: &str, name: &str) -> Result<Address, Error> {
    let setting = |key| arguments.get(key).or(defaults.get(key)).as_str().ok_or(Error::Unplaced(key));
    let (project, scope) = (setting("project")?.to_owned(), Reach::Located.at(setting("location")?));
    Ok(Address { project, scope, collection: collection.into(), name: name.into() })
}
