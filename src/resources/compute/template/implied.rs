//! Defaults that depend on a value's position or on its siblings, which a table cannot state.

use super::disks::is_scratch;
use crate::value::{Path, Value};

const SCRATCH_DISK_GB: i64 = 375;

/// The block at the path has this value for this member, unless the program gives another.
type Implied = Vec<(Path, &'static str, Value)>;

pub fn add(template: &mut Value, implied: fn(&Value) -> Implied) {
    for (path, member, value) in implied(template) {
        // As in pulumi-gcp, a zero is no size, and the first disk boots even if it says otherwise.
        let is_unset =
            |own: &Value| own.is_null() || own.as_integer() == Some(0) || (member == "boot" && *own == false.into());
        if let Some(block) = template.find_mut(&path).filter(|block| is_unset(block.get(member))) {
            block.set(member, value);
        }
    }
}

pub fn remove(template: &mut Value, implied: fn(&Value) -> Implied) {
    for (path, member, value) in implied(template) {
        if let Some(block) = template.find_mut(&path).filter(|block| *block.get(member) == value) {
            block.set(member, Value::Null);
        }
    }
}

pub fn service_account(_template: &Value) -> Implied {
    vec![("serviceAccount".into(), "email", "default".into())]
}

/// Which disk boots.
pub fn boot_disk(template: &Value) -> Implied {
    let is_first = disks(template).skip(1).all(|(_, disk)| !disk.get("boot").is_true());
    Vec::from_iter(is_first.then(|| (Path::from("disks").index(0), "boot", true.into())))
}

/// Google may report Spot and preemptible VMs each as the other too.
pub fn forget_other_name_of_spot(applied: &mut Value, wanted: &Value) {
    let Some(scheduling) = applied.get_mut("scheduling") else { return };
    let asked = wanted.get("scheduling");
    if asked.get("preemptible").is_true() && asked.get("provisioningModel").is_null() {
        scheduling.set("provisioningModel", Value::Null);
    }
    if asked.get("provisioningModel").is("SPOT") && asked.get("preemptible").is_null() {
        scheduling.set("preemptible", Value::Null);
    }
}

/// What we send in a program's stead, as pulumi-gcp does.
pub fn by_us(template: &Value) -> Implied {
    let mut implied = [service_account(template), boot_disk(template)].concat();
    for (path, disk) in disks(template).filter(|(_, disk)| disk.get("source").is_null()) {
        implied.push((path, "diskType", if is_scratch(disk) { "local-ssd" } else { "pd-standard" }.into()));
    }
    implied
}

/// That, and what Google assumes.
pub fn by_anyone(template: &Value) -> Implied {
    let mut implied = by_us(template);
    for (index, (path, disk)) in disks(template).enumerate() {
        implied.push((path.clone(), "deviceName", format!("persistent-disk-{index}").into()));
        implied.push((path.clone(), "interface", "SCSI".into()));
        implied.extend(is_scratch(disk).then(|| (path, "diskSizeGb", SCRATCH_DISK_GB.into())));
    }
    let is_evictable =
        template.at("scheduling.preemptible").is_true() || template.at("scheduling.provisioningModel").is("SPOT");
    implied.extend([
        ("scheduling".into(), "automaticRestart", (!is_evictable).into()),
        ("scheduling".into(), "onHostMaintenance", if is_evictable { "TERMINATE" } else { "MIGRATE" }.into()),
    ]);
    if template.at("scheduling.provisioningModel").is("SPOT") {
        implied.push(("scheduling".into(), "instanceTerminationAction", "STOP".into()));
    }
    if template.at("confidentialInstanceConfig.enableConfidentialCompute").is_true() {
        implied.push(("confidentialInstanceConfig".into(), "confidentialInstanceType", "SEV".into()));
    }
    implied
}

fn disks(template: &Value) -> impl Iterator<Item = (Path, &Value)> {
    template.get("disks").items().iter().enumerate().map(|(index, disk)| (Path::from("disks").index(index), disk))
}
