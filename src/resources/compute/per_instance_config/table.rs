//! The properties of a per-instance config.

use super::CAP;
use crate::google::{Link, Reach};
use crate::lifecycle::{deletion_policy_row, identity_rows};
use crate::property::{Form, Property, Table, Type};
use crate::resources::compute::group_row;

static ZONAL_DISK: Link = Link { collection: "disks", reaches: &[Reach::Zonal, Reach::Regional] };
static REGIONAL_DISK: Link = Link { collection: "disks", reaches: &[Reach::Regional, Reach::Zonal] };
static RESERVED_ADDRESS: Link = Link { collection: "addresses", reaches: &[Reach::Regional] };

pub fn table(reach: Reach, group: &'static str) -> Table {
    let disks = if reach == Reach::Zonal { &ZONAL_DISK } else { &REGIONAL_DISK };
    let action = |name, usual: &str, description| {
        let actions = Type::Choice(&["NONE", "REFRESH", "RESTART", "REPLACE"]);
        Property::new(name, actions, description).client_side().default(usual)
    };
    let switch = |name, description| Property::new(name, Type::Bool, description).client_side().default(false);
    let mut rows = identity_rows(reach);
    for row in &mut rows {
        row.description = match row.name.as_str() {
            "name" => "The VM's name. Without one, it is made from the resource's name and a random suffix.",
            "uniqueId" => "The `uniqueId` of its group, since a config has none of its own.",
            _ => row.description,
        };
    }
    rows.extend([
        group_row(group),
        Property::new("preservedState", Type::Object(preserved_state(disks)), "What the VM keeps through any update."),
        action("minimalAction", "NONE", "The least that is done to the VM when the config changes."),
        action(CAP, "REPLACE", "The most that may be done to the VM. A change that needs more fails."),
        switch("removeInstanceOnDestroy", "Whether deleting the config deletes the VM, which shrinks the group."),
        switch(
            "removeInstanceStateOnDestroy",
            "Whether a VM that stays loses its preserved state at once, and not at its next update or repair.",
        ),
        deletion_policy_row(),
    ]);
    rows
}

fn preserved_state(disks: &'static Link) -> Table {
    let delete_rule = |name, description| {
        let rules = Type::Choice(&["NEVER", "ON_PERMANENT_INSTANCE_DELETION"]);
        Property::new(name, rules, description).at("autoDelete").sent_default("NEVER")
    };
    let disk = vec![
        Property::new("deviceName", Type::Text, "The name under which the VM sees the disk.").required(),
        Property::new("source", Type::Formatted(disks), "The existing disk to attach.").required(),
        Property::new("mode", Type::Choice(&["READ_ONLY", "READ_WRITE"]), "Whether the VM may write to it.")
            .sent_default("READ_WRITE"),
        delete_rule("deleteRule", "Whether the disk is deleted when the VM leaves the group for good."),
    ];
    let addresses = |name, field, description| {
        let address = vec![
            Property::new("address", Type::Formatted(&RESERVED_ADDRESS), "The reservation that holds it."),
            Property::new("literal", Type::Text, "The address itself, such as `10.0.0.5`."),
        ];
        let members = vec![
            Property::new("interfaceName", Type::Text, "The network interface, such as `nic0`.").required(),
            Property::new("ipAddress", Type::Object(address), "Which address it is."),
            delete_rule("autoDelete", "Whether the reservation is released when the VM leaves the group for good."),
        ];
        Property::new(name, Type::set_by("interfaceName", members), description)
            .at(field)
            .form(Form::Keyed("interfaceName"))
    };
    vec![
        Property::new("metadata", Type::Map, "Metadata of this VM alone."),
        Property::new("disks", Type::set_by("deviceName", disk), "Its own disks.").form(Form::Keyed("deviceName")),
        addresses("internalIps", "internalIPs", "Its internal addresses. A change of address recreates the VM."),
        addresses("externalIps", "externalIPs", "Its external addresses."),
    ]
}
