//! GKE's node pools.

use super::node_configs::node_config;
use super::{Dice, Subject};
use crate::support::*;

pub const NESTED_OUTPUTS: [&str; 3] = [
    "/nodeConfig/effectiveTaints",
    "/maintenancePolicies/exclusionUntilEndOfSupports/startTime",
    "/maintenancePolicies/exclusionUntilEndOfSupports/endTime",
];

pub fn node_pool() -> Subject {
    let pool =
        |count, tier| json!({ "cluster": CLUSTER, "nodeCount": count, "nodeConfig": { "labels": { "tier": tier } } });
    Subject {
        token: NODE_POOL,
        collection: format!("{CLUSTER}/nodePools"),
        before: pool(0, "web"),
        after: pool(1, "api"),
        generate,
        kept: &[
            ("/nodeLocations", "/locations"),
            ("/version", "/version"),
            ("/maxPodsPerNode", "/maxPodsConstraint"),
            ("/management", "/management"),
            ("/autoscaling/locationPolicy", "/autoscaling/locationPolicy"),
            ("/upgradeSettings", "/upgradeSettings"),
            ("/nodeConfig/machineType", "/config/machineType"),
            ("/nodeConfig/diskType", "/config/diskType"),
            ("/nodeConfig/diskSizeGb", "/config/diskSizeGb"),
            ("/nodeConfig/imageType", "/config/imageType"),
            ("/nodeConfig/workloadMetadataConfig", "/config/workloadMetadataConfig"),
            ("/nodeConfig/localSsdCount", "/config/localSsdCount"),
            ("/nodeConfig/metadata", "/config/metadata"),
            ("/nodeConfig/minCpuPlatform", "/config/minCpuPlatform"),
            ("/nodeConfig/oauthScopes", "/config/oauthScopes"),
            ("/nodeConfig/serviceAccount", "/config/serviceAccount"),
            ("/nodeConfig/shieldedInstanceConfig", "/config/shieldedInstanceConfig"),
            ("/nodeConfig/confidentialNodes", "/config/confidentialNodes"),
            ("/nodeConfig/nodeImageConfigs", "/config/nodeImageConfig"),
            ("/nodeConfig/gcfsConfig", "/config/gcfsConfig"),
            (
                "/nodeConfig/kubeletConfig/insecureKubeletReadonlyPortEnabled",
                "/config/kubeletConfig/insecureKubeletReadonlyPortEnabled",
            ),
            ("/nodeConfig/kubeletConfig/maxParallelImagePulls", "/config/kubeletConfig/maxParallelImagePulls"),
            ("/nodeConfig/linuxNodeConfig/cgroupMode", "/config/linuxNodeConfig/cgroupMode"),
            ("/networkConfig/enablePrivateNodes", "/networkConfig/enablePrivateNodes"),
            ("/networkConfig/podRange", "/networkConfig/podRange"),
            ("/networkConfig/podIpv4CidrBlock", "/networkConfig/podIpv4CidrBlock"),
            ("/networkConfig/subnetwork", "/networkConfig/subnetwork"),
            ("/networkConfig/podCidrOverprovisionConfig", "/networkConfig/podCidrOverprovisionConfig"),
        ],
        yielding: &["/nodeCount", "/initialNodeCount"],
        // A resize overwrites the initial count, and the last three follow from other fields.
        incidental: &[
            "etag",
            "instanceGroupUrls",
            "initialNodeCount",
            "bootDisk",
            "effectiveCgroupMode",
            "podIpv4CidrSize",
        ],
        assumed: json!({
            "variant": "DEFAULT", "cpuManagerPolicy": "none", "cpuCfsQuota": true, "confidentialInstanceType": "SEV",
            "totalEgressBandwidthTier": "TIER_UNSPECIFIED",
        }),
    }
}

pub fn generate(dice: &Dice) -> Json {
    let by_zone = json!({ "minNodeCount": dice.maybe([0, 1]), "maxNodeCount": dice.pick([3, 5]) });
    let in_all = json!({ "totalMinNodeCount": dice.maybe([0, 2]), "totalMaxNodeCount": 6 });
    let limits = with(&dice.pick([by_zone, in_all]), json!({ "locationPolicy": dice.maybe(["ANY", "BALANCED"]) }));
    let place = dice.pick([
        json!({ "cluster": CLUSTER }),
        json!({ "cluster": "main", "location": "europe-west1-b", "project": dice.maybe([PROJECT]) }),
    ]);
    let settings = json!({
        "name": dice.seldom(["workers"]),
        "namePrefix": dice.seldom(["workers-"]),
        "deletionPolicy": dice.maybe(["DELETE"]),
        "initialNodeCount": dice.seldom([1]),
        "nodeCount": dice.maybe([0, 1]),
        "nodeLocations": dice.maybe([dice.some(["europe-west1-b", "europe-west1-c"])]),
        "version": dice.maybe(["1.32", "1.33.2", "1.33.5-gke.1201000"]),
        "maxPodsPerNode": dice.seldom([32]),
        "autoscaling": dice.maybe([limits]),
        "management": dice.maybe([json!({ "autoRepair": dice.pick([true, false]), "autoUpgrade": dice.maybe([true, false]) })]),
        "upgradeSettings": dice.maybe([upgrade_settings(dice)]),
        "nodeConfig": if dice.one_in(8) { Json::Null } else { node_config(dice) },
        "networkConfig": dice.maybe([network_config(dice)]),
        "ignoreNodeCountChanges": dice.seldom([true, false]),
        "nodeDrainConfigs": dice.maybe([drain(dice)]),
        "maintenancePolicies":
            dice.maybe([json!([{ "exclusionUntilEndOfSupports": [{ "enabled": dice.pick([true, false]) }] }])]),
    });
    let settings = if dice.one_in(12) { with(&settings, provisioning(dice)) } else { settings };
    with(&place, settings)
}

fn upgrade_settings(dice: &Dice) -> Json {
    let batch = dice.pick([json!({ "batchNodeCount": 2 }), json!({ "batchPercentage": 0.25 })]);
    let policy = dice.pick([
        json!({ "standardRolloutPolicy": with(&batch, json!({ "batchSoakDuration": dice.pick(["0s", "90s"]) })) }),
        json!({ "autoscaledRolloutPolicy": { "waitForDrainDuration": "600s" } }),
    ]);
    let blue_green = with(&policy, json!({ "nodePoolSoakDuration": dice.pick(["600s", "1h"]) }));
    dice.pick([
        json!({ "strategy": dice.maybe(["SURGE"]), "maxSurge": dice.pick([0, 2]), "maxUnavailable": dice.pick([0, 1]) }),
        json!({ "strategy": "BLUE_GREEN", "blueGreenSettings": blue_green }),
    ])
}

fn provisioning(dice: &Dice) -> Json {
    let placement =
        json!({ "type": "COMPACT", "policyName": dice.maybe(["close"]), "tpuTopology": dice.maybe(["2x2"]) });
    json!({
        "placementPolicy": placement,
        "queuedProvisioning": { "enabled": dice.pick([true, false]) },
        "bestEffortProvisioning": { "enabled": true, "minProvisionNodes": dice.maybe([1]) },
    })
}

fn network_config(dice: &Dice) -> Json {
    let changing = json!({
        "enablePrivateNodes": dice.maybe([true, false]),
        "networkPerformanceConfig": dice.maybe([json!({ "totalEgressBandwidthTier": dice.pick(["TIER_1", "TIER_UNSPECIFIED"]) })]),
    });
    let fixed = json!({
        "createPodRange": true,
        "podRange": "own-pods",
        "podIpv4CidrBlock": dice.pick(["/20", "10.8.0.0/16"]),
        "subnetwork": dice.maybe(["spare", "projects/shop/regions/europe-west1/subnetworks/spare"]),
        "podCidrOverprovisionConfig": dice.maybe([json!({ "disabled": dice.pick([true, false]) })]),
        "acceleratorNetworkProfile": dice.maybe(["auto"]),
        "additionalNodeNetworkConfigs": [{ "network": "data", "subnetwork": "data", "stackType": dice.maybe(["IPV4"]) }],
        "additionalPodNetworkConfigs":
            [{ "subnetwork": "data", "secondaryPodRange": "pods", "maxPodsPerNode": dice.maybe([16]) }],
    });
    if dice.one_in(8) { with(&changing, fixed) } else { changing }
}

fn drain(dice: &Dice) -> Json {
    json!([{
        "graceTerminationDuration": dice.maybe(["600s", "3600s"]),
        "pdbTimeoutDuration": dice.maybe(["1800s"]),
        "respectPdbDuringNodePoolDeletion": dice.pick([true, false]),
    }])
}
