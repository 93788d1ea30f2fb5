//! Which resources can be listed, and by what query.

use super::resources;
use crate::google::Address;
use crate::lifecycle::{Definition, PROJECT, REGION, ZONE};
use crate::property::{Property, Table, Type};

pub const GROUPS: &str = "instanceGroupManagers";
pub const INCLUDE_GKE: &str = "includeGke";

/// The resource that manages the object at `address`.
pub fn definition_at(address: &Address) -> Option<&'static Definition> {
    let mut definitions = resources().into_iter().map(|resource| resource.definition());
    definitions.find(|own| own.collection == address.collection && own.reach == address.scope.reach())
}

/// The query of the List RPC. `None` for a resource that has no collection of its own in a project.
pub fn query_rows(definition: &Definition) -> Option<Table> {
    let is_group = definition.collection == GROUPS;
    let mut rows = vec![Property::new("project", Type::Formatted(&PROJECT), "Without one, the provider's is taken.")];
    rows.extend(definition.reach.property().map(|key| {
        let fallback = if is_group { "Without one, all are listed." } else { "Without one, the provider's is taken." };
        Property::new(key, Type::Formatted(if key == "zone" { &ZONE } else { &REGION }), fallback)
    }));
    rows.extend(is_group.then(|| Property::new(INCLUDE_GKE, Type::Bool, "Also lists the groups that GKE owns.")));
    let is_part_of_group = definition.collection.contains('/');
    (!is_part_of_group).then_some(rows)
}
