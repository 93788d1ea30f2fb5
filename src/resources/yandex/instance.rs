//! The result's table: one VM of the group.

use super::rows::{choice, count, instant, presence, row, text};
use crate::property::{Table, Type};

const STATUSES: &[&str] = &[
    "STATUS_UNSPECIFIED",
    "PREPARING_RESOURCES",
    "CREATING_INSTANCE",
    "UPDATING_INSTANCE",
    "DELETING_INSTANCE",
    "STARTING_INSTANCE",
    "STOPPING_INSTANCE",
    "AWAITING_STARTUP_DURATION",
    "CHECKING_HEALTH",
    "OPENING_TRAFFIC",
    "AWAITING_WARMUP_DURATION",
    "CLOSING_TRAFFIC",
    "RUNNING_ACTUAL",
    "RUNNING_OUTDATED",
    "STOPPED",
    "DELETED",
];

pub fn table() -> Table {
    let interface = vec![
        count("index", "Its position on the VM, from 0."),
        text("macAddress", "Its MAC address."),
        text("subnetId", "Its subnet."),
        presence("ipv4", "Whether it has an IPv4 address.").at("primaryV4Address"),
        text("ipAddress", "Its internal IPv4 address.").at("primaryV4Address.address"),
        presence("ipv6", "Whether it has an IPv6 address.").at("primaryV6Address"),
        text("ipv6Address", "Its IPv6 address.").at("primaryV6Address.address"),
        presence("nat", "Whether it has a public address.").at("primaryV4Address.oneToOneNat"),
        text("natIpAddress", "Its public address.").at("primaryV4Address.oneToOneNat.address"),
        text("natIpVersion", "`IPV4` or `IPV6`, for the public address.").at("primaryV4Address.oneToOneNat.ipVersion"),
    ];
    vec![
        text("instanceId", "The VM's id in Compute Cloud; empty until the VM exists."),
        text("name", "Its name."),
        text("fqdn", "Its internal domain name."),
        text("zoneId", "Its availability zone."),
        choice("status", STATUSES, "What the group is doing with it."),
        text("statusMessage", "What went wrong with it, if anything did."),
        instant("statusChangedAt", "When its status last changed, in RFC 3339."),
        row("networkInterfaces", Type::list_of(interface), "Its network interfaces."),
    ]
}
