//! Rules across a template's properties.

use super::formats::is_known_scope;
use super::startup_script;
use crate::google::Address;
use crate::property::{Findings, Format, Shaped};
use crate::value::{Path, Value};

const LARGEST_ENTRY: usize = 256 << 10;
const LARGEST_METADATA: usize = 512 << 10;

static METADATA_KEY: Shaped = Shaped::new("[-_a-zA-Z0-9]{1,128}", "1 to 128 letters, digits, hyphens and underscores");
// Letters beyond ASCII are allowed, and left for Google to judge.
static LABEL_KEY: Shaped = Shaped::new(
    r"([a-z]|[^\x00-\x7f])([-_a-z0-9]|[^\x00-\x7f]){0,62}",
    "1 to 63 lower-case letters, digits, hyphens and underscores that start with a letter",
);
static LABEL_VALUE: Shaped =
    Shaped::new(r"([-_a-z0-9]|[^\x00-\x7f]){0,63}", "up to 63 lower-case letters, digits, hyphens and underscores");

pub fn validate(template: &Value, findings: &mut Findings) {
    disks(template, findings);
    interfaces(template, findings);
    metadata(template, findings);
    labels(template.get("labels"), &"labels".into(), findings);
    scheduling(template.get("scheduling"), findings);

    let affinity = template.get("reservationAffinity");
    let is_specific = affinity.get("type").as_str().is_some_and(|kind| kind.starts_with("SPECIFIC_"));
    if is_specific && affinity.get("specificReservation").is_null() {
        findings.refuse("reservationAffinity.specificReservation", "is required with this type: give a key and values");
    }
    for (path, scope) in elements(template, "serviceAccount.scopes") {
        if !is_known_scope(scope) {
            findings
                .warn(path, "is neither a URL nor a known short name such as cloud-platform; VMs may fail to start");
        }
    }
}

pub fn elements<'a>(template: &'a Value, list: &'a str) -> impl Iterator<Item = (Path, &'a Value)> {
    template.at(list).items().iter().enumerate().map(move |(index, item)| (Path::from(list).index(index), item))
}

fn disks(template: &Value, findings: &mut Findings) {
    let all = template.get("disks").items();
    for (index, (path, disk)) in elements(template, "disks").enumerate() {
        let device = disk.get("deviceName");
        if device.is_set() && all[..index].iter().any(|earlier| earlier.get("deviceName") == device) {
            findings.refuse(path.key("deviceName"), "repeats that of an earlier disk; give each its own");
        }
        if index > 0 && disk.get("boot").is_true() {
            findings.warn(path.key("boot"), "is true, but Google expects the boot disk to be the first");
        }
        if index == 0 && ["source", "sourceImage", "sourceSnapshot"].iter().all(|key| disk.get(key).is_null()) {
            findings.warn(path.clone(), "has nothing to boot from; set sourceImage, such as debian-cloud/debian-12");
        }
        if disk.get("sourceImage").is_set() && disk.get("sourceSnapshot").is_set() {
            findings.refuse(path.key("sourceSnapshot"), "cannot be set together with sourceImage; remove one of them");
        }
        if disk.get("type").is("SCRATCH")
            && disk.get("diskType").as_str().is_some_and(|kind| !kind.ends_with("local-ssd"))
        {
            findings.refuse(path.key("diskType"), "must be local-ssd for a SCRATCH disk");
        }
        for key in ["sourceImageEncryptionKey", "sourceSnapshotEncryptionKey"] {
            if disk.get(key).get("rawKey").is_set() || disk.get(key).get("rsaEncryptedKey").is_set() {
                findings
                    .warn(path.key(key), "holds a key of your own, which a template does not keep for a group's VMs");
            }
        }
        labels(disk.get("labels"), &path.key("labels"), findings);
    }
}

fn interfaces(template: &Value, findings: &mut Findings) {
    if template.get("networkInterfaces").is_null() {
        findings.warn("networkInterfaces", "is not set, and a VM needs one, such as [{ network: default }]");
    }
    for (path, interface) in elements(template, "networkInterfaces") {
        if interface.get("accessConfigs").items().len() > 1 {
            findings.refuse(path.key("accessConfigs"), "takes one element at most");
        }
        if interface.get("vlan").as_integer().is_some_and(|tag| tag == 1 || tag > 255) {
            findings.refuse(path.key("vlan"), "must be a whole number from 2 to 255");
        }
        let linked = interface.get("subnetwork").as_str().and_then(|link| Address::parse(link, None));
        if linked.zip(interface.get("subnetworkProject").as_str()).is_some_and(|(link, given)| link.project != given) {
            findings
                .warn(path.key("subnetworkProject"), "has no effect, since subnetwork is a link into another project");
        }
        for (index, range) in interface.get("aliasIpRanges").items().iter().enumerate() {
            if range.get("ipCidrRange").as_str().is_some_and(|range| !range.starts_with('/')) {
                let path = path.key("aliasIpRanges").index(index).key("ipCidrRange");
                findings.warn(path, "is not a netmask such as /24, which Google has been seen to demand of a template");
            }
        }
    }
}

fn metadata(template: &Value, findings: &mut Findings) {
    let entries = template.get("metadata");
    let script = template.get("metadataStartupScript");
    if script.is_set() && entries.get(startup_script::ENTRY).is_set() {
        findings.refuse("metadataStartupScript", "cannot be set together with the metadata entry startup-script");
    }
    let path_of = |key: &str| Path::from("metadata").key(key);
    for key in entries.members().keys().filter(|key| !METADATA_KEY.matches(key)) {
        findings.refuse(path_of(key), format!("must have a key of {}", METADATA_KEY.expected()));
    }
    let texts = entries.members().iter().map(|(key, value)| (path_of(key), value));
    let mut total: usize = entries.members().keys().map(String::len).sum();
    for (path, value) in texts.chain([("metadataStartupScript".into(), script)]) {
        let size = value.as_str().map_or(0, str::len);
        total += size;
        if size > LARGEST_ENTRY {
            findings.refuse(path, "is above Google's limit of 256 KiB; have the VM fetch it from a bucket");
        }
    }
    if total > LARGEST_METADATA {
        findings.refuse("metadata", "is above Google's limit of 512 KiB in all");
    }
}

fn labels(labels: &Value, path: &Path, findings: &mut Findings) {
    for (key, value) in labels.members() {
        if !LABEL_KEY.matches(key) {
            findings.refuse(path.key(key), format!("must have a key of {}", LABEL_KEY.expected()));
        } else if value.as_str().is_some_and(|value| !LABEL_VALUE.matches(value)) {
            findings.refuse(path.key(key), format!("must be {}", LABEL_VALUE.expected()));
        }
    }
}

fn scheduling(scheduling: &Value, findings: &mut Findings) {
    if scheduling.get("preemptible").is_true() {
        if scheduling.get("automaticRestart").is_true() {
            findings.refuse("scheduling.automaticRestart", "must be false for a preemptible VM");
        }
        if scheduling.get("onHostMaintenance").is("MIGRATE") {
            findings.refuse("scheduling.onHostMaintenance", "must be TERMINATE for a preemptible VM");
        }
    }
    let is_standard = scheduling.get("provisioningModel").or(&"STANDARD".into()).is("STANDARD");
    let needs_action = scheduling.get("maxRunDuration").is_set() && is_standard;
    if needs_action && scheduling.get("instanceTerminationAction").is_null() {
        findings.refuse("scheduling.instanceTerminationAction", "is required with maxRunDuration: STOP or DELETE");
    }
    let timeout = scheduling.get("hostErrorTimeoutSeconds").as_integer().filter(|seconds| *seconds != 0);
    if timeout.is_some_and(|seconds| !(90..=330).contains(&seconds) || seconds % 30 != 0) {
        findings.refuse("scheduling.hostErrorTimeoutSeconds", "must be a multiple of 30 from 90 to 330");
    }
}
