//! A group's versions. Renaming one rolls its VMs, so a name is never changed by accident.

use crate::google::{Link, Reach};
use crate::property::{Format, Place, Property, Sides, Type};
use crate::value::Value;

pub static TEMPLATE: Link = Link { collection: "instanceTemplates", reaches: &[Reach::Global, Reach::Regional] };

pub fn row() -> Property {
    let size = vec![
        Property::new("fixed", Type::COUNT, "As a number of VMs.").excludes(&["percent"]),
        Property::new("percent", Type::Integer(0..=100), "As a percentage of the group."),
    ];
    let name =
        "A label for the version. Changing it rolls the version's VMs; a name that something else gave it is kept.";
    let version = vec![
        Property::new("instanceTemplate", Type::Formatted(&TEMPLATE), "The template that its VMs are made from.")
            .required(),
        Property::new("name", Type::Text, name).remembered(),
        Property::new(
            "targetSize",
            Type::Object(size),
            "How many VMs a canary gets. The other version takes the rest.",
        )
        .absent_means_none(),
    ];
    Property::new("versions", Type::list_of(version), "What the VMs run: one version, or two during a canary.")
        .required()
}

pub fn same_template(one: &Value, other: &Value, place: &Place) -> bool {
    let templates = one.get("instanceTemplate").as_str().zip(other.get("instanceTemplate").as_str());
    templates.is_some_and(|(one, other)| TEMPLATE.same(one, other, None, place))
}

/// The console restarts VMs by renaming their version. That name has to follow the version to wherever the program
/// moves it in the list, and gives way to the program's once the template changes.
pub fn keep_live_names(desired: &mut Value, sides: Sides, place: &Place) {
    let wanted = sides.wanted.get("versions");
    let applied = sides.applied.get("versions");
    let live = sides.live.get("versions");
    let Some(versions) = desired.get_mut("versions").filter(|versions| *versions != live) else { return };
    for (version, wanted) in versions.items_mut().iter_mut().zip(wanted.items()) {
        let mut same_name =
            applied.items().iter().zip(live.items()).filter(|(old, _)| old.get("name") == wanted.get("name"));
        match same_name.find(|(_, running)| same_template(version, running, place)) {
            Some((_, running)) => version.set("name", running.get("name").clone()),
            None if live.items().iter().any(|running| running == version) && wanted.get("name").is_null() => {}
            None => version.set("name", wanted.get("name").clone()),
        }
    }
}
