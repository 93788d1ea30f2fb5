//! Instance templates, global and regional.

use super::{Dice, Subject};
use crate::support::*;

pub const NESTED_OUTPUTS: [&str; 8] = [
    "/networkInterfaces/name",
    "/networkInterfaces/parentNicName",
    "/networkInterfaces/ipv6AccessType",
    "/networkInterfaces/accessConfigs/publicPtrDomainName",
    "/networkInterfaces/ipv6AccessConfigs/name",
    "/networkInterfaces/ipv6AccessConfigs/externalIpv6",
    "/networkInterfaces/ipv6AccessConfigs/externalIpv6PrefixLength",
    "/networkInterfaces/ipv6AccessConfigs/publicPtrDomainName",
];

pub fn global() -> Subject {
    subject(TEMPLATE, "global", "debian-cloud/debian-13")
}

pub fn regional() -> Subject {
    subject(REGION_TEMPLATE, &format!("regions/{REGION}"), "projects/debian-cloud/global/images/family/debian-13")
}

fn subject(token: &'static str, location: &str, next_image: &str) -> Subject {
    Subject {
        token,
        collection: format!("projects/{PROJECT}/{location}/instanceTemplates"),
        before: machine(json!({})),
        after: machine(json!({ "disks": [{ "sourceImage": next_image }] })),
        generate,
        kept: &[],
        yielding: &[],
        incidental: &[],
        assumed: json!({}),
    }
}

fn generate(dice: &Dice) -> Json {
    let flag = || dice.maybe([true, false]);
    let features = json!({
        "enableNestedVirtualization": flag(),
        "enableUefiNetworking": flag(),
        "performanceMonitoringUnit": dice.maybe(["STANDARD"]),
        "threadsPerCore": dice.maybe([0, 1]),
        "turboMode": dice.maybe(["ALL_CORE_MAX"]),
        "visibleCoreCount": dice.maybe([0, 2]),
    });
    let specific = json!({ "key": "compute.googleapis.com/reservation-name", "values": ["held"] });
    let reservations = [
        json!({ "type": "ANY_RESERVATION" }),
        json!({ "type": "SPECIFIC_RESERVATION", "specificReservation": specific }),
    ];
    let account = json!({
        "email": dice.maybe(["default", "web@shop.iam.gserviceaccount.com"]),
        "scopes": dice.some(["storage-ro", "https://www.googleapis.com/auth/logging.write"]),
    });
    let confidential =
        json!({ "enableConfidentialCompute": flag(), "confidentialInstanceType": dice.maybe(["SEV", "TDX"]) });
    let shielding = json!({ "enableSecureBoot": flag(), "enableVtpm": flag(), "enableIntegrityMonitoring": flag() });
    let identity = json!({ "identity": "pool/ns/shop/sa/web", "identityCertificateEnabled": flag() });
    let boot = boot_disk(dice);
    let machine = json!({
        "machineType": dice.pick(["e2-small", "zones/us-central1-a/machineTypes/n2-standard-2"]),
        "minCpuPlatform": dice.maybe(["Intel Ice Lake"]),
        "disks": dice.pick([json!([boot]), json!([boot, other_disk(dice)])]),
        "networkInterfaces": dice.some([interface(dice), interface(dice)]),
        "networkPerformanceConfig": dice.maybe([json!({ "totalEgressBandwidthTier": dice.pick(["DEFAULT", "TIER_1"]) })]),
        "canIpForward": flag(),
        "enableDisplay": flag(),
        "guestAccelerators": dice.maybe([[json!({ "type": "nvidia-l4", "count": dice.pick([1, 2]) })]]),
        "advancedMachineFeatures": dice.maybe([features]),
        "scheduling": dice.maybe([scheduling(dice)]),
        "reservationAffinity": dice.maybe(reservations),
        "resourcePolicies": dice.maybe(["close", "projects/shop/regions/us-central1/resourcePolicies/fast"]),
        "serviceAccount": dice.maybe([account]),
        "shieldedInstanceConfig": dice.maybe([shielding]),
        "confidentialInstanceConfig": dice.maybe([confidential]),
        "workloadIdentityConfig": dice.maybe([identity]),
        "keyRevocationActionType": dice.maybe(["NONE", "STOP"]),
    });
    let rest = json!({
        "name": dice.seldom(["fixed"]),
        "namePrefix": dice.seldom(["web-"]),
        "project": dice.seldom([PROJECT]),
        "region": dice.seldom([REGION]),
        "deletionPolicy": dice.maybe(["DELETE"]),
        "description": dice.maybe(["for the shop", ""]),
        "instanceDescription": dice.maybe(["serves the shop"]),
        "labels": dice.maybe([json!({ "team": "till" }), json!({ "team": "web", "tier": "front" })]),
        "metadata": dice.maybe([json!({ "mode": "live" }), json!({ "mode": "test", "startup-script": "echo a" })]),
        "metadataStartupScript": dice.maybe(["echo a", "echo b\n"]),
        "partnerMetadata": dice.maybe([json!({ "test.compute.googleapis.com": r#"{ "entries": { "b": 1, "a": "x" } }"# })]),
        "resourceManagerTags": dice.maybe([json!({ "tagKeys/1": "tagValues/2" })]),
        "tags": dice.maybe([dice.some(["web", "internal"])]),
    });
    with(&machine, rest)
}

fn kms_key(dice: &Dice) -> Json {
    json!({
        "kmsKeySelfLink": "projects/shop/locations/global/keyRings/ring/cryptoKeys/disks",
        "kmsKeyServiceAccount": dice.maybe(["keys@shop.iam.gserviceaccount.com"]),
    })
}

fn source_key(dice: &Dice) -> Json {
    dice.maybe([kms_key(dice), json!({ "rawKey": "cmF3LWtleQ==" }), json!({ "rsaEncryptedKey": "d3JhcHBlZA==" })])
}

fn boot_disk(dice: &Dice) -> Json {
    let dated = link("projects/debian-cloud/global/images/debian-13-trixie-v20260101");
    json!({
        "sourceImage": dice.pick(["debian-12", "debian-cloud/debian-11", "family/cos-stable", &dated]),
        "sourceImageEncryptionKey": source_key(dice),
        "boot": dice.maybe([true]),
        "autoDelete": dice.maybe([true, false]),
        "deviceName": dice.maybe(["root", "persistent-disk-0"]),
        "architecture": dice.maybe(["X86_64"]),
        "diskEncryptionKey": dice.maybe([kms_key(dice)]),
        "diskSizeGb": dice.maybe([0, 20]),
        "diskType": dice.maybe(["pd-standard", "hyperdisk-balanced"]),
        "guestOsFeatures": dice.maybe([["GVNIC"]]),
        "interface": dice.maybe(["SCSI", "NVME"]),
        "labels": dice.maybe([json!({ "role": "boot" })]),
        "provisionedIops": dice.maybe([3000]),
        "provisionedThroughput": dice.maybe([140]),
        "resourceManagerTags": dice.maybe([json!({ "tagKeys/3": "tagValues/4" })]),
        "resourcePolicies": dice.maybe(["nightly"]),
        "storagePool": dice.maybe(["projects/shop/zones/us-central1-a/storagePools/pool"]),
    })
}

fn other_disk(dice: &Dice) -> Json {
    dice.pick([
        json!({ "sourceSnapshot": "global/snapshots/seed", "sourceSnapshotEncryptionKey": source_key(dice), "diskName": "seeded" }),
        json!({ "source": "shared", "mode": "READ_ONLY", "autoDelete": false }),
        json!({ "type": "SCRATCH", "diskSizeGb": dice.maybe([375]) }),
    ])
}

fn interface(dice: &Dice) -> Json {
    let attachment = dice.pick([
        json!({ "network": dice.pick(["default", "projects/host/global/networks/shared"]) }),
        json!({ "subnetwork": "front", "subnetworkProject": dice.maybe(["host"]) }),
        json!({ "network": "own", "subnetwork": link("projects/shop/regions/us-central1/subnetworks/back") }),
        json!({
            "networkAttachment": "projects/shop/regions/us-central1/networkAttachments/partner",
            "serviceClassId": dice.maybe(["class-1"]),
            "enableVpcScopedDns": dice.maybe([true]),
        }),
    ]);
    let range = |size| json!({ "ipCidrRange": size, "subnetworkRangeName": dice.maybe(["pods"]) });
    let access = json!({ "natIp": dice.maybe(["203.0.113.7"]), "networkTier": dice.maybe(["PREMIUM", "STANDARD"]) });
    let settings = json!({
        "accessConfigs": dice.maybe([[access]]),
        "aliasIpRanges": dice.maybe([[range("/24")]]),
        "aliasIpv6Ranges": dice.maybe([[range("/96")]]),
        "igmpQuery": dice.maybe(["IGMP_QUERY_V2"]),
        "internalIpv6PrefixLength": dice.maybe([96]),
        "ipv6AccessConfigs": dice.maybe([[json!({ "networkTier": "PREMIUM" })]]),
        "ipv6Address": dice.maybe(["fd20::7"]),
        "networkIp": dice.maybe(["10.0.0.7"]),
        "nicType": dice.maybe(["GVNIC"]),
        "queueCount": dice.maybe([0, 4]),
        "stackType": dice.maybe(["IPV4_ONLY", "IPV4_IPV6"]),
        "vlan": dice.maybe([0, 7]),
    });
    with(&attachment, settings)
}

fn scheduling(dice: &Dice) -> Json {
    let span = |seconds| json!({ "seconds": seconds, "nanos": dice.maybe([0, 500]) });
    let affinity = json!({ "key": "pool", "operator": dice.pick(["IN", "NOT_IN"]), "values": dice.some(["a", "b"]) });
    json!({
        "automaticRestart": dice.maybe([true, false]),
        "availabilityDomain": dice.maybe([2]),
        "gracefulShutdown": dice.maybe([json!({ "enabled": true, "maxDuration": dice.maybe([span(600)]) })]),
        "hostErrorTimeoutSeconds": dice.maybe([0, 120]),
        "instanceTerminationAction": dice.maybe(["STOP", "DELETE"]),
        "localSsdRecoveryTimeouts": dice.maybe([[span(3600)]]),
        "maintenanceInterval": dice.maybe(["PERIODIC"]),
        "maxRunDuration": dice.maybe([span(7200)]),
        "minNodeCpus": dice.maybe([2]),
        "nodeAffinities": dice.maybe([[affinity]]),
        "onHostMaintenance": dice.maybe(["MIGRATE", "TERMINATE"]),
        "onInstanceStopAction": dice.maybe([json!({ "discardLocalSsd": true })]),
        "preemptible": dice.maybe([true, false]),
        "preemptionNoticeDuration": dice.maybe([span(120)]),
        "provisioningModel": dice.maybe(["STANDARD", "SPOT"]),
        "skipGuestOsShutdown": dice.maybe([true]),
        "terminationTime": dice.maybe(["2040-01-31T18:00:00Z", "2040-01-31T20:00:00+01:00"]),
    })
}
