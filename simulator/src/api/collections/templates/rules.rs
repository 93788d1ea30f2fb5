//! What Google refuses in a template whose fields are each well formed.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::api::collections::images;
use crate::api::error::{ApiError, Result, ensure};
use crate::api::json::items;
use crate::api::link::{Link, Scope, check_name};
use crate::api::locations;
use crate::api::store::Cloud;
use crate::fleet::Behavior;

const ROOT: &str = "resource.properties";

/// What depends on whether a field was sent.
pub fn check_as_sent(properties: &Value) -> Result<()> {
    let scheduling = &properties["scheduling"];
    let model = text(&scheduling["provisioningModel"]);
    let is_preemptible = scheduling["preemptible"] == true;
    let detail = "For preemptible, only allowed provisioning_model value is SPOT.";
    ensure(!is_preemptible || model != "STANDARD", &format!("{ROOT}.scheduling.provisioningModel"), model, detail)?;

    let action = text(&scheduling["instanceTerminationAction"]);
    let runs_for_ever = scheduling["maxRunDuration"].is_null() && scheduling["terminationTime"].is_null();
    let is_standard = ["", "STANDARD"].contains(&model) && !is_preemptible;
    let detail = "You cannot specify a termination action for a VM instance that has the standard provisioning model.";
    let field = format!("{ROOT}.scheduling.instanceTerminationAction");
    ensure(action.is_empty() || !(is_standard && runs_for_ever), &field, action, detail)?;

    let machine = text(&properties["machineType"]);
    for (field, disk) in elements(properties, "disks").filter(|(_, disk)| disk["type"] != "SCRATCH") {
        let field = format!("{field}.initializeParams.diskType");
        let kind = text(&disk["initializeParams"]["diskType"]);
        ensure(kind != "local-ssd", &field, kind, "Cannot create local SSD as persistent disk.")?;
        let detail = format_args!("{kind} disk type cannot be used by {machine} machine type");
        ensure(takes_disk(machine, kind), &field, kind, detail)?;
    }
    Ok(())
}

/// The fourth generation takes no Persistent Disk, and the third no standard one.
fn takes_disk(machine: &str, kind: &str) -> bool {
    let series = machine.split('-').next().unwrap_or_default();
    match series.chars().nth(1).and_then(|generation| generation.to_digit(10)) {
        Some(4..) => !kind.starts_with("pd-"),
        Some(3) => kind != "pd-standard",
        _ => kind != "pd-standard" || series != "g2",
    }
}

/// `properties` have their defaults.
pub fn check(properties: &Value, template: &Link, cloud: &Cloud) -> Result<()> {
    let machine = text(&properties["machineType"]);
    let field = format!("{ROOT}.machineType");
    ensure(!machine.is_empty(), &field, "", "Instance properties must provide a machine type.")?;
    check_bare(&field, &properties["machineType"])?;
    for (field, accelerator) in elements(properties, "guestAccelerators") {
        check_bare(&format!("{field}.acceleratorType"), &accelerator["acceleratorType"])?;
    }
    elements(properties, "resourcePolicies").try_for_each(|(field, policy)| check_bare(&field, policy))?;
    items(&properties["tags"]["items"]).try_for_each(|tag| check_name(&format!("{ROOT}.tags.items"), text(tag)))?;
    check_labels(&format!("{ROOT}.labels"), &properties["labels"])?;
    check_disks(properties, &template.place.project, cloud)?;
    check_interfaces(properties, template)?;
    check_metadata(&properties["metadata"]["items"])?;
    check_scheduling(&properties["scheduling"])
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn elements<'p>(properties: &'p Value, list: &'p str) -> impl Iterator<Item = (String, &'p Value)> {
    items(&properties[list]).enumerate().map(move |(index, item)| (format!("{ROOT}.{list}[{index}]"), item))
}

/// A template belongs to no zone, so it names zonal and regional things without a path.
fn check_bare(field: &str, name: &Value) -> Result<()> {
    ensure(!text(name).contains('/'), field, text(name), "Must be a valid resource name (not an url).")
}

fn check_labels(field: &str, labels: &Value) -> Result<()> {
    let is_allowed = |c: char| !c.is_uppercase() && (c.is_alphanumeric() || c == '-' || c == '_');
    let fits = |word: &str| word.chars().count() <= 63 && word.chars().all(is_allowed);
    for (key, value) in labels.as_object().into_iter().flatten() {
        let is_valid = key.starts_with(char::is_alphabetic) && fits(key) && fits(text(value));
        ensure(is_valid, field, "", format_args!("Label '{key}' violates format constraints."))?;
    }
    Ok(())
}

fn check_disks(properties: &Value, project: &str, cloud: &Cloud) -> Result<()> {
    let detail = "Instance properties must provide at least one AttachedDisk definition.";
    ensure(properties["disks"].is_array(), &format!("{ROOT}.disks"), "", detail)?;
    let mut devices = BTreeSet::new();
    for (field, disk) in elements(properties, "disks") {
        let device = text(&disk["deviceName"]);
        let new = &disk["initializeParams"];
        ensure(devices.insert(device), &format!("{field}.deviceName"), device, "Device names must be unique.")?;
        let detail = "Cannot specify both 'source' and 'initializeParams'.";
        ensure(disk["source"].is_null() || new.is_null(), &field, text(&disk["source"]), detail)?;

        let field = format!("{field}.initializeParams");
        check_bare(&format!("{field}.diskType"), &new["diskType"])?;
        items(&new["resourcePolicies"]).try_for_each(|name| check_bare(&format!("{field}.resourcePolicies"), name))?;
        check_labels(&format!("{field}.labels"), &new["labels"])?;
        if let Some(source) = new["sourceImage"].as_str() {
            ensure(new["sourceSnapshot"].is_null(), &field, source, "A disk can have only one source.")?;
            let image = images::referred_to(cloud, &format!("{field}.sourceImage"), source, project)?;
            let [size, least] = [new, image].map(|sized| text(&sized["diskSizeGb"]).parse::<u64>().ok());
            if let Some((size, least)) = size.zip(least) {
                let name = text(&image["name"]);
                let detail = format_args!("Disk cannot be smaller than the chosen image '{name}' ({least}.0 GB).");
                ensure(size >= least, &format!("{field}.diskSizeGb"), size, detail)?;
            }
        }
    }
    Ok(())
}

fn check_interfaces(properties: &Value, template: &Link) -> Result<()> {
    for (field, interface) in elements(properties, "networkInterfaces") {
        let count = items(&interface["accessConfigs"]).count();
        ensure(count <= 1, &format!("{field}.accessConfigs"), count, "At most one access config is supported.")?;
        if let Some(tag) = interface["vlan"].as_i64() {
            ensure((2..=255).contains(&tag), &format!("{field}.vlan"), tag, "Must be between 2 and 255.")?;
        }
        if let Some(subnetwork) = Link::parse(text(&interface["subnetwork"]), &template.place.project) {
            let own = &template.place.scope;
            let its = &subnetwork.place.scope;
            let fits = its.is_regional() && (!own.is_regional() || own == its);
            ensure(fits, &format!("{field}.subnetwork"), &subnetwork, "Must be in the template's region.")?;
        }
    }
    Ok(())
}

fn check_metadata(entries: &Value) -> Result<()> {
    let field = format!("{ROOT}.metadata");
    let mut keys = BTreeSet::new();
    let mut total = 0;
    for (key, value) in items(entries).map(|item| (text(&item["key"]), text(&item["value"]))) {
        let is_plain = key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_');
        ensure(is_plain && (1..=128).contains(&key.len()), &field, key, "Must match '[a-zA-Z0-9-_]{1,128}'.")?;
        ensure(keys.insert(key), &field, key, "Metadata has a duplicate key.")?;
        total += key.len() + value.len();
        ensure(value.len() <= 256 << 10 && total <= 512 << 10, &field, key, "The metadata is too large.")?;
        if key == Behavior::METADATA_KEY {
            let behavior = value.parse().map_err(|error| ApiError::invalid(&field, value, error))?;
            if let Behavior::UnhealthyIn(zone) = behavior {
                ensure(locations::exists(&Scope::Zone(zone)), &field, value, "Unknown zone.")?;
            }
        }
    }
    Ok(())
}

fn check_scheduling(scheduling: &Value) -> Result<()> {
    let field = |name| format!("{ROOT}.scheduling.{name}");
    if scheduling["preemptible"] == true {
        let demand = |holds, when| {
            let detail = format_args!("Scheduling must have preemptible be false when {when}.");
            ensure(holds, &field("preemptible"), true, detail)
        };
        demand(scheduling["automaticRestart"] == false, "AutomaticRestart is true")?;
        demand(scheduling["onHostMaintenance"] == "TERMINATE", "OnHostMaintenance isn't TERMINATE")?;
    }
    let limit = &scheduling["maxRunDuration"];
    if limit.is_object() && scheduling["provisioningModel"] == "STANDARD" {
        let detail =
            "max-run-duration for given provisioning model is not supported without an instance termination action";
        ensure(scheduling["instanceTerminationAction"].is_string(), &field("maxRunDuration"), limit, detail)?;
    }
    let timeout = scheduling["hostErrorTimeoutSeconds"].as_i64().unwrap_or_default();
    let is_valid = timeout == 0 || ((90..=330).contains(&timeout) && timeout % 30 == 0);
    ensure(is_valid, &field("hostErrorTimeoutSeconds"), timeout, "Must be a multiple of 30 between 90 and 330.")
}
