//! For the setting `fillsIn`: what Google has been seen to add to a template, and each field that Terraform's provider
//! lets it choose. For many of those, no reply of Google's shows the value, so this takes the one that a VM would get.

use serde_json::{Value, json};

use crate::api::json::{children_mut, fill, items};

pub fn fill_in(properties: &mut Value) {
    let machine = properties["machineType"].as_str().unwrap_or_default().to_owned();
    let mut ssds = 0;
    for disk in children_mut(properties, "/disks") {
        if disk["type"] == "SCRATCH" {
            fill(disk, json!({"deviceName": format!("local-ssd-{ssds}"), "interface": "NVME"}));
            fill(&mut disk["initializeParams"], json!({"diskSizeGb": "375"}));
            ssds += 1;
        } else if disk["source"].is_null() {
            fill_new_disk(disk, &machine);
        }
        respell_disk(disk);
    }
    for interface in children_mut(properties, "/networkInterfaces") {
        fill(interface, json!({"stackType": "IPV4_ONLY"}));
        if let Some(address) =
            interface["ipv6Address"].as_str().and_then(|text| text.parse::<std::net::Ipv6Addr>().ok())
        {
            interface["ipv6Address"] = json!(address.segments().map(|part| format!("{part:x}")).join(":"));
            fill(interface, json!({"internalIpv6PrefixLength": 96}));
        }
        for access in children_mut(interface, "/accessConfigs") {
            fill(access, json!({"networkTier": "STANDARD"}));
        }
    }
    let shielding = json!({"enableSecureBoot": true, "enableVtpm": true, "enableIntegrityMonitoring": true});
    fill(properties, json!({"shieldedInstanceConfig": shielding, "minCpuPlatform": "Intel Cascade Lake"}));
    if items(&properties["guestAccelerators"]).next().is_some() {
        fill(properties, json!({"scheduling": {"onHostMaintenance": "TERMINATE"}}));
    }
    if properties["scheduling"]["preemptible"] == true {
        fill(properties, json!({"scheduling": {"provisioningModel": "SPOT"}}));
    }
}

fn fill_new_disk(disk: &mut Value, machine: &str) {
    let is_newer = ["c3", "c4", "n4"].iter().any(|series| machine.starts_with(series));
    fill(disk, json!({"architecture": "X86_64", "interface": if is_newer { "NVME" } else { "SCSI" }}));
    let new = &mut disk["initializeParams"];
    fill(new, json!({"diskSizeGb": "500", "diskType": if is_newer { "hyperdisk-balanced" } else { "pd-standard" }}));
    if new["diskType"] == "hyperdisk-balanced" {
        fill(new, json!({"provisionedIops": "3060", "provisionedThroughput": "155"}));
    }
}

fn respell_disk(disk: &mut Value) {
    if let Some(key) = disk["diskEncryptionKey"]["kmsKeyName"].as_str() {
        disk["diskEncryptionKey"]["kmsKeyName"] = json!(format!("{key}/cryptoKeyVersions/1"));
    }
    if let Some((_, name)) =
        disk["source"].as_str().filter(|link| link.contains("zones/")).and_then(|link| link.rsplit_once('/'))
    {
        disk["source"] = json!(name);
    }
}

/// The first disk stays first.
pub fn reorder_disks(properties: &mut Value) {
    if let Some([_, rest @ ..]) = properties["disks"].as_array_mut().map(Vec::as_mut_slice) {
        rest.reverse();
    }
}
