//! Which resources can be listed, and by what query.

use super::resources;
use crate::google::Address;
use crate::lifecycle::{Definition, LOCATION, NAME, PROJECT, REGION, ZONE};
use crate::property::{Format, Property, Table, Type};

pub const GROUPS: &str = "instanceGroupManagers";
pub const INCLUDE_GKE: &str = "includeGke";

/// The resource that manages the object at `address`.
pub fn definition_at(address: &Address) -> Option<&'static Definition> {
    let mut definitions = resources().into_iter().map(|resource| resource.definition());
    definitions.find(|own| own.collection == address.collection && own.reach == address.scope.reach())
}

/// The query of the List RPC.
pub fn query_rows(definition: &Definition) -> Table {
    let is_group = definition.collection == GROUPS;
    let mut rows = vec![Property::new("project", Type::Formatted(&PROJECT), "Without one, the provider's is taken.")];
    rows.extend(definition.reach.property().map(|key| {
        let fallback = if is_group { "Without one, all are listed." } else { "Without one, the provider's is taken." };
        let format: &dyn Format = match key {
            "zone" => &ZONE,
            "region" => &REGION,
            _ => &LOCATION,
        };
        Property::new(key, Type::Formatted(format), fallback)
    }));
    if is_group {
        rows.push(Property::new(INCLUDE_GKE, Type::Bool, "Also lists the groups that GKE owns."));
    }
    let parent = |key| Property::new(key, Type::Formatted(&NAME), "The name of what they belong to.").required();
    rows.extend(definition.parent_property().map(parent));
    rows
}
