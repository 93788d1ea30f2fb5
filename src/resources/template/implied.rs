//! Defaults that depend on a value's position or on its siblings, which a table cannot state.

use crate::value::{Path, Value};

const SCRATCH_DISK_GB: i64 = 375;

/// The block at the path has this value for this member, unless the program gives another.
type Implied = Vec<(Path, &'static str, Value)>;

pub fn add(template: &mut Value, implied: fn(&Value) -> Implied) {
    for (path, member, value) in implied(template) {
        if let Some(block) = template.find_mut(&path).filter(|block| block.get(member).is_null()) {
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

/// What we send in a program's stead, as pulumi-gcp does.
pub fn by_us(template: &Value) -> Implied {
    let mut implied = service_account(template);
    if disks(template).skip(1).all(|(_, disk)| !disk.get("boot").is_true()) {
        implied.push((Path::from("disks").index(0), "boot", true.into()));
    }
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
    if template.at("confidentialInstanceConfig.enableConfidentialCompute").is_true() {
        implied.push(("confidentialInstanceConfig".into(), "confidentialInstanceType", "SEV".into()));
    }
    implied
}

fn disks(template: &Value) -> impl Iterator<Item = (Path, &Value)> {
    template.get("disks").items().iter().enumerate().map(|(index, disk)| (Path::from("disks").index(index), disk))
}

fn is_scratch(disk: &Value) -> bool {
    disk.get("type").is("SCRATCH")
}
