//! The VMs that a group at rest would have.

use std::net::Ipv4Addr;

use serde_json::{Value, json};

use crate::api::{ApiError, Result};

const MOST_INSTANCES: u16 = 10_000;
const FIRST_INTERNAL_ADDRESS: Ipv4Addr = Ipv4Addr::new(10, 128, 0, 10);
/// In a range that is set aside for tests.
const FIRST_PUBLIC_ADDRESS: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 10);

/// As many as the scale policy starts with, dealt out over the zones, with the addresses that the template asks for.
pub fn for_group(group: &Value) -> Result<Vec<Value>> {
    let policy = &group["scalePolicy"];
    let size = policy["fixedScale"].get("size").or(policy["autoScale"].get("initialSize"));
    let size = size.map_or(Some(0), |size| size.to_string().trim_matches('"').parse().ok());
    let size = size
        .filter(|size| *size <= MOST_INSTANCES)
        .ok_or_else(|| ApiError::bad_request(format!("The size must be from 0 to {MOST_INSTANCES}.")))?;
    let zones = list(&group["allocationPolicy"]["zones"]);
    if size > 0 && zones.is_empty() {
        return Err(ApiError::bad_request("A group with VMs needs allocationPolicy.zones."));
    }

    let instance = |(serial, (zone_index, zone)): (u16, (usize, &Value))| {
        let name = format!("{}-{}", group["name"].as_str().unwrap_or("vm"), serial + 1);
        let specs = list(&group["instanceTemplate"]["networkInterfaceSpecs"]).iter().zip(0..);
        let interfaces = specs.map(|(spec, index)| interface(spec, index, serial, zone_index));
        without_blanks(json!({
            "id": format!("cl1m{serial:016}"),
            "instanceId": format!("fhm{serial:017}"),
            "fqdn": format!("{name}.ru-central1.internal"),
            "name": name,
            "zoneId": zone["zoneId"],
            "status": "RUNNING_ACTUAL",
            "statusChangedAt": group["createdAt"],
            "networkInterfaces": Vec::from_iter(interfaces),
        }))
    };
    Ok((0..size).zip(zones.iter().enumerate().cycle()).map(instance).collect())
}

fn interface(spec: &Value, index: u32, serial: u16, zone_index: usize) -> Value {
    let offset = index.wrapping_shl(16) | u32::from(serial);
    let address = |first: Ipv4Addr| Ipv4Addr::from_bits(first.to_bits().wrapping_add(offset)).to_string();
    let v4 = spec.get("primaryV4AddressSpec").map(|v4| {
        let nat = json!({ "address": address(FIRST_PUBLIC_ADDRESS), "ipVersion": "IPV4" });
        let nat = v4.get("oneToOneNatSpec").map(|_| nat);
        without_blanks(json!({ "address": address(FIRST_INTERNAL_ADDRESS), "oneToOneNat": nat }))
    });
    let v6 =
        spec.get("primaryV6AddressSpec").map(|_| json!({ "address": format!("2001:db8::{:x}:{serial:x}", index + 1) }));
    without_blanks(json!({
        "index": index.to_string(),
        "macAddress": format!("d0:0d:{}", offset.to_be_bytes().map(|byte| format!("{byte:02x}")).join(":")),
        "subnetId": spec["subnetIds"][zone_index],
        "primaryV4Address": v4,
        "primaryV6Address": v6,
    }))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Protobuf's JSON leaves out what is unset or empty.
fn without_blanks(mut object: Value) -> Value {
    if let Some(members) = object.as_object_mut() {
        members.retain(|_, value| !value.is_null() && *value != json!([]));
    }
    object
}
