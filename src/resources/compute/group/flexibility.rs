//! The rows of a regional group's instance flexibility policy.

use crate::google::Reference;
use crate::property::{Form, Property, Type};
use crate::resources::compute::disk;

pub fn row() -> Property {
    let selection = vec![
        Property::new("name", Type::Text, "A name for the selection, unique in the policy.").required(),
        Property::new(
            "machineTypes",
            Type::set(Type::Formatted(&Reference)),
            "Machine types that are equally welcome.",
        )
        .required(),
        Property::new("rank", Type::COUNT, "Selections with a lower rank are tried first.").default(0),
        Property::new("minCpuPlatform", Type::Text, "The oldest CPU platform to accept, in place of the template's."),
        Property::new(
            "disks",
            Type::list_of(disk::table().into_iter().map(without_zeros).collect()),
            "The disks for these machine types, in place of the template's.",
        ),
    ];
    let selections =
        Property::new("instanceSelections", Type::set_by("name", selection), "The machine types to choose from.")
            .form(Form::Keyed("name"));
    let description = "Lets the group use other machine types than the template's, as capacity allows.";
    Property::new("instanceFlexibilityPolicy", Type::Object(vec![selections]), description)
}

fn without_zeros(row: Property) -> Property {
    if matches!(row.kind, Type::Integer(_)) { row.none_if_zero() } else { row }
}
