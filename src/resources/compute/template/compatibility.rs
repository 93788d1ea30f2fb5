//! Settings of a new template that do not go together. Google refuses some only when it makes a VM.

use super::disks::is_scratch;
use super::rules::elements;
use crate::google::last_segment;
use crate::property::Findings;
use crate::value::Value;

/// Machine series that take no Persistent Disk of any type.
const HYPERDISK_ONLY: [&str; 16] =
    ["a4", "a4x", "c4", "c4a", "c4d", "c4n", "g4", "h4d", "m4", "m4n", "n4", "n4a", "n4d", "x4", "x5", "z4d"];
const WITHOUT_STANDARD_DISK: [&str; 7] = ["a3", "c3", "c3d", "g2", "h3", "m3", "z3"];
const WITH_GPUS: [&str; 6] = ["a2", "a3", "a4", "a4x", "g2", "g4"];
const SCRATCH_SIZES: [i64; 4] = [0, 375, 3000, 6000];

pub fn validate(template: &Value, findings: &mut Findings) {
    let machine = template.get("machineType").as_str().map(last_segment).unwrap_or_default();
    let series = machine.split('-').next().unwrap_or_default();
    disks(template, series, findings);
    provisioning(template.get("scheduling"), findings);
    maintenance(template, series, findings);

    let interfaces = template.get("networkInterfaces").items();
    for (index, (path, interface)) in elements(template, "networkInterfaces").enumerate() {
        let subnetwork = interface.get("subnetwork");
        if subnetwork.is_set() && interfaces[..index].iter().any(|earlier| earlier.get("subnetwork") == subnetwork) {
            findings.doubt(path.key("subnetwork"), "should not be that of an earlier interface");
        }
    }
}

fn disks(template: &Value, series: &str, findings: &mut Findings) {
    for (path, disk) in elements(template, "disks").filter(|(_, disk)| disk.get("source").is_null()) {
        if is_scratch(disk) {
            if disk.get("diskSizeGb").as_integer().is_some_and(|size| !SCRATCH_SIZES.contains(&size)) {
                findings.doubt(path.key("diskSizeGb"), "should be 375 for a SCRATCH disk");
            }
            if series == "e2" {
                findings.warn(path, "is a local SSD, which Google has been seen to refuse for an E2 VM");
            }
            continue;
        }
        let usual = Value::from("pd-standard");
        let Some(kind) = disk.get("diskType").or(&usual).as_str().map(last_segment) else { continue };
        let fitting = if kind.starts_with("pd-") && HYPERDISK_ONLY.contains(&series) {
            Some("hyperdisk-balanced")
        } else if kind == "pd-standard" && WITHOUT_STANDARD_DISK.contains(&series) {
            Some("pd-balanced")
        } else {
            None
        };
        if kind == "local-ssd" && disk.get("type").is("PERSISTENT") {
            findings.refuse(path.key("type"), "must be SCRATCH for the diskType local-ssd");
        } else if let Some(fitting) = fitting {
            let message =
                format!("must be one that this machine type takes, such as {fitting}; unset, it is pd-standard");
            findings.refuse(path.key("diskType"), message);
        }
    }
}

fn provisioning(scheduling: &Value, findings: &mut Findings) {
    const ACTION: &str = "scheduling.instanceTerminationAction";
    let model = scheduling.get("provisioningModel");
    let action = scheduling.get("instanceTerminationAction");
    if scheduling.get("preemptible").is_true() && model.is("STANDARD") {
        findings.refuse("scheduling.provisioningModel", "must be SPOT, or left out, for a preemptible VM");
    }
    let is_standard = (model.is_null() || model.is("STANDARD")) && *scheduling.get("preemptible") == false.into();
    let has_limit = !scheduling.get("maxRunDuration").or(scheduling.get("terminationTime")).is_null();
    if is_standard && action.is_set() && !has_limit {
        findings.refuse(ACTION, "needs maxRunDuration, terminationTime or a provisioningModel other than STANDARD");
    }
    if model.is("FLEX_START") && scheduling.get("maxRunDuration").is_set() && action.is_null() {
        findings.doubt(ACTION, "should be set with maxRunDuration");
    }
    if model.is("SPOT") && action.is("DELETE") {
        findings.warn(ACTION, "is DELETE for Spot VMs, so no managed instance group can use this template; use STOP");
    }
    let survives = scheduling.get("automaticRestart").is_true() || scheduling.get("onHostMaintenance").is("MIGRATE");
    if model.is("SPOT") && survives {
        findings.doubt("scheduling", "should neither restart nor migrate a Spot VM");
    }
}

fn maintenance(template: &Value, series: &str, findings: &mut Findings) {
    const POLICY: &str = "scheduling.onHostMaintenance";
    let model = template.at("scheduling.provisioningModel");
    let policy = template.at(POLICY);
    if template.at("scheduling.preemptible").is_true() || !(model.is_null() || model.is("STANDARD")) {
        return;
    }
    let is_attached = |gpu: &Value| gpu.get("count").as_integer() > Some(0);
    let has_gpus = WITH_GPUS.contains(&series) || template.get("guestAccelerators").items().iter().any(is_attached);
    if has_gpus && (policy.is_null() || policy.is("MIGRATE")) {
        findings.warn(POLICY, "should be TERMINATE, since Google makes no VM with GPUs that is to migrate");
    }
    if series == "e2" && policy.is("TERMINATE") {
        findings.warn(POLICY, "should be MIGRATE, since Google makes no other standard E2 VM");
    }
}
