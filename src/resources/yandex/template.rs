//! The result's table: the instance template.

use super::rows::{block, choice, count, gibibytes, presence, row, text, whole_gibibytes};
use crate::property::{Property, Table, Type};

const NETWORK_TYPES: &[&str] = &["TYPE_UNSPECIFIED", "STANDARD", "SOFTWARE_ACCELERATED", "HARDWARE_ACCELERATED"];

pub fn table() -> Table {
    let resources = vec![
        count("cores", "The number of virtual CPUs."),
        count("coreFraction", "The guaranteed share of each, in percent."),
        gibibytes("memory", "The memory in GiB."),
        count("gpus", "The number of GPUs."),
    ];
    let preemptible = row("preemptible", Type::Bool, "Whether Yandex Cloud may stop a VM at any time.");
    let network_type = choice("type", NETWORK_TYPES, "The kind of acceleration.");
    let placement = vec![text("placementGroupId", "The placement group's id.")];
    vec![
        text("name", "The pattern for a VM's name."),
        text("hostname", "The pattern for a VM's host name."),
        text("description", "The template's description."),
        row("labels", Type::Map, "The labels of each VM."),
        row("metadata", Type::Map, "The metadata of each VM, such as `user-data`."),
        text("platformId", "The hardware platform, such as `standard-v3`."),
        text("serviceAccountId", "The service account as which the VMs run."),
        block("resources", resources, "The size of each VM.").at("resourcesSpec"),
        block("bootDisks", disk(), "The disk that a VM starts from.").at("bootDiskSpec"),
        row("secondaryDisks", Type::list_of(disk()), "Its other disks.").at("secondaryDiskSpecs"),
        row("networkInterfaces", Type::list_of(interface()), "Its network interfaces.").at("networkInterfaceSpecs"),
        block("schedulingPolicies", vec![preemptible], "How the VMs are scheduled.").at("schedulingPolicy"),
        block("networkSettings", vec![network_type], "How their traffic is handled."),
        // The one block that pulumi-yandex gives as an object.
        Property::new("placementPolicy", Type::Object(placement), "Present if the template places its VMs.").output(),
    ]
}

fn disk() -> Table {
    let new_disk = vec![
        text("description", "The disk's description."),
        text("type", "Its type, such as `network-ssd`.").at("typeId"),
        whole_gibibytes("size", "Its size in whole GiB."),
        text("imageId", "The image that it is made from."),
        text("snapshotId", "The snapshot that it is made from."),
    ];
    vec![
        text("deviceName", "The name under which the guest sees it."),
        choice("mode", &["MODE_UNSPECIFIED", "READ_ONLY", "READ_WRITE"], "How it is attached."),
        text("diskId", "An existing disk to attach."),
        block("initializeParams", new_disk, "The disk that is made for each VM.").at("diskSpec"),
    ]
}

fn interface() -> Table {
    let record = vec![
        text("fqdn", "The record's name."),
        text("dnsZoneId", "The DNS zone that holds it."),
        count("ttl", "Seconds for which it may be cached."),
        row("ptr", Type::Bool, "Whether a reverse record is made too."),
    ];
    let records = |name, description| row(name, Type::list_of(record.clone()), description);
    vec![
        text("networkId", "The network."),
        row("subnetIds", Type::list(Type::Text), "The subnets, one for each zone."),
        row("securityGroupIds", Type::list(Type::Text), "The security groups."),
        presence("ipv4", "Whether it gets an IPv4 address.").at("primaryV4AddressSpec"),
        text("ipAddress", "That address, if the template fixes it.").at("primaryV4AddressSpec.address"),
        records("dnsRecords", "The DNS records for the IPv4 address.").at("primaryV4AddressSpec.dnsRecordSpecs"),
        presence("ipv6", "Whether it gets an IPv6 address.").at("primaryV6AddressSpec"),
        text("ipv6Address", "That address, if the template fixes it.").at("primaryV6AddressSpec.address"),
        records("ipv6DnsRecords", "The DNS records for the IPv6 address.").at("primaryV6AddressSpec.dnsRecordSpecs"),
        presence("nat", "Whether it gets a public address.")
            .at("primaryV4AddressSpec.oneToOneNatSpec")
            .also_at("primaryV6AddressSpec.oneToOneNatSpec"),
        text("natIpAddress", "The public address, if the template fixes it.")
            .at("primaryV4AddressSpec.oneToOneNatSpec.address"),
        records("natDnsRecords", "The DNS records for the public address.")
            .at("primaryV4AddressSpec.oneToOneNatSpec.dnsRecordSpecs"),
    ]
}
