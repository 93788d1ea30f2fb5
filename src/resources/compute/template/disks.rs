//! A template's disks.

use super::formats::LastName;
use super::items_mut;
use crate::google::Reference;
use crate::property::{Form, Property, Table, Type};
use crate::resources::compute::disk;
use crate::value::Value;

/// Google does not always return these.
const FORGOTTEN: [&str; 3] = ["sourceImageEncryptionKey", "sourceSnapshot", "sourceSnapshotEncryptionKey"];

pub fn table() -> Table {
    let pool = Property::new("storagePool", Type::Formatted(&Reference), "The storage pool to make the new disk in.");
    disk::table()
        .into_iter()
        .map(in_template)
        .map(mark_googles_choices)
        .chain([pool.at("initializeParams.storagePool")])
        .collect()
}

fn mark_googles_choices(row: Property) -> Property {
    let chosen = [
        "architecture",
        "deviceName",
        "diskSizeGb",
        "diskType",
        "interface",
        "provisionedIops",
        "provisionedThroughput",
    ];
    if chosen.contains(&row.name.as_str()) { row.chosen_by_google() } else { row }
}

/// How a template's row differs from an instance selection's.
fn in_template(row: Property) -> Property {
    match row.name.as_str() {
        "boot" => {
            row.described("Whether the VM starts from it, as it does from the first unless told otherwise.").computed()
        }
        "deviceName" => row.computed(),
        "architecture" => row.at("architecture"),
        "guestOsFeatures" => row.at("guestOsFeatures"),
        "diskSizeGb" | "provisionedIops" | "provisionedThroughput" => row.zero_means_unset().none_if_zero(),
        "diskType" => {
            let description =
                "The new disk's type. Without one it is `pd-standard`, or `local-ssd` for a scratch disk.";
            row.of_type(Type::Formatted(&LastName)).described(description).computed()
        }
        "resourcePolicies" => row.of_type(Type::Formatted(&LastName)),
        "labels" | "resourceManagerTags" => row.of_type(Type::Map).form(Form::Plain),
        "diskEncryptionKey" => {
            let in_kms = row.kind.members().iter().filter(|member| member.name.starts_with("kms")).cloned().collect();
            row.of_type(Type::Object(in_kms))
        }
        name if FORGOTTEN.contains(&name) => row.remembered(),
        _ => row,
    }
}

/// Brings a reply's disks into the program's order, and adds what Google left out.
pub fn unfold(decoded: &mut Value, applied: &Value) {
    reorder(decoded, applied);
    let disks = items_mut(decoded, "disks");
    let applied = applied.get("disks").items();
    if disks.len() != applied.len() {
        return;
    }
    for (disk, given) in disks.iter_mut().zip(applied) {
        for key in FORGOTTEN {
            disk.set(key, disk.get(key).or(given.get(key)).clone());
        }
    }
}

/// Google need not keep the order in which it was given the disks.
pub fn reorder(decoded: &mut Value, applied: &Value) {
    let disks = items_mut(decoded, "disks");
    let applied = applied.get("disks").items();
    if disks.len() != applied.len() {
        return;
    }
    let names = device_names(applied);
    for (index, given) in applied.iter().enumerate() {
        let has_name = |disk: &Value, index: usize| names[index].iter().any(|name| disk.get("deviceName").is(name));
        // A disk without a device name must not be matched with the one that a later disk names.
        let is_claimed = |disk: &Value| (index + 1..applied.len()).any(|later| has_name(disk, later));
        let rest = &disks[index..];
        let found = (rest.iter().position(|disk| has_name(disk, index)))
            .or_else(|| rest.iter().position(|disk| !is_claimed(disk) && is_of_kind(disk, given)));
        if let Some(offset) = found {
            disks[index..=index + offset].rotate_right(1);
        }
    }
}

/// For each disk its own device name, or else those that Google may give it.
fn device_names(disks: &[Value]) -> Vec<Vec<String>> {
    let names = |(index, disk): (usize, &Value)| {
        if let Some(own) = disk.get("deviceName").as_str() {
            return vec![own.to_owned()];
        }
        let earlier_ssds = disks[..index].iter().filter(|earlier| is_scratch(earlier)).count();
        let as_ssd = is_scratch(disk).then(|| format!("local-ssd-{earlier_ssds}"));
        [format!("persistent-disk-{index}")].into_iter().chain(as_ssd).collect()
    };
    disks.iter().enumerate().map(names).collect()
}

pub fn is_scratch(disk: &Value) -> bool {
    disk.get("type").is("SCRATCH")
}

fn is_of_kind(disk: &Value, given: &Value) -> bool {
    let agrees = |key: &&str| given.get(key).is_null() || given.get(key) == disk.get(key);
    is_scratch(given) == is_scratch(disk) && ["deviceName", "diskName", "diskSizeGb", "interface"].iter().all(agrees)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn disks_that_google_reordered_return_to_the_programs_order() {
        let (boot, data) = (json!({ "boot": true }), json!({ "deviceName": "data", "type": "PERSISTENT" }));
        let scratch = json!({ "deviceName": "local-ssd-0", "type": "SCRATCH" });
        let applied =
            json!({ "disks": [{}, { "deviceName": "data", "sourceSnapshot": "seed" }, { "type": "SCRATCH" }] });
        let mut decoded = json!({ "disks": [boot, scratch, data] }).into();
        unfold(&mut decoded, &applied.into());
        let data = json!({ "deviceName": "data", "type": "PERSISTENT", "sourceSnapshot": "seed" });
        assert_eq!(decoded, json!({ "disks": [boot, data, scratch] }).into());
    }
}
