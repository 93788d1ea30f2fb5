//! GKE's node pools.

use super::{Dice, Subject};
use crate::support::*;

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
            ("/nodeConfig", "/config"),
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
        ],
        yielding: &["/nodeCount", "/initialNodeCount"],
        // A resize overwrites the initial count, and `bootDisk` repeats two other fields.
        incidental: &["etag", "instanceGroupUrls", "initialNodeCount", "bootDisk"],
        assumed: json!({}),
    }
}

fn generate(dice: &Dice) -> Json {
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
    });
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

fn node_config(dice: &Dice) -> Json {
    let taint = |key, value, effect| json!({ "key": key, "value": value, "effect": effect });
    let accelerator = json!({
        "type": dice.pick(["nvidia-l4", "nvidia-tesla-a100"]),
        "count": dice.pick([1, 2]),
        "gpuPartitionSize": dice.maybe(["1g.5gb"]),
        "gpuSharingConfig": dice.maybe([json!({ "gpuSharingStrategy": "MPS", "maxSharedClientsPerGpu": 2 })]),
        "gpuDriverInstallationConfig": { "gpuDriverVersion": dice.pick(["DEFAULT", "LATEST"]) },
    });
    let sandbox = dice.seldom([json!({ "type": "GVISOR" }), json!({ "sandboxType": "gvisor" })]);
    let fixed = json!({
        "bootDiskKmsKey": dice.maybe(["projects/shop/locations/europe-west1/keyRings/r/cryptoKeys/k"]),
        "preemptible": dice.maybe([true, false]),
        "spot": dice.maybe([true, false]),
        "localSsdCount": dice.maybe([0, 1]),
        "metadata": dice.maybe([json!({ "team": "shop" }), json!({ "disable-legacy-endpoints": "true" })]),
        "minCpuPlatform": dice.maybe(["Intel Ice Lake"]),
        "oauthScopes": dice.maybe([dice.some(["cloud-platform", "https://www.googleapis.com/auth/compute"])]),
        "serviceAccount": dice.maybe(["nodes@shop.iam.gserviceaccount.com"]),
        "shieldedInstanceConfig":
            dice.maybe([json!({ "enableSecureBoot": true, "enableIntegrityMonitoring": dice.maybe([true, false]) })]),
    });
    let changing = json!({
        "machineType": dice.maybe(["e2-small", "n2-standard-4"]),
        "diskType": dice.maybe(["pd-ssd", "pd-balanced"]),
        "diskSizeGb": dice.maybe([50, 100]),
        "imageType": if sandbox.is_null() { dice.maybe(["UBUNTU_CONTAINERD", "cos_containerd"]) } else { "COS_CONTAINERD".into() },
        "sandboxConfig": sandbox,
        "guestAccelerators": if dice.one_in(5) { json!([accelerator]) } else { Json::Null },
        "workloadMetadataConfig": dice.maybe([json!({ "mode": dice.pick(["GKE_METADATA", "GCE_METADATA"]) })]),
        "resourceLabels": dice.maybe([json!({ "team": "shop" }), json!({ "team": "till", "cost": "" })]),
        "labels": dice.maybe([json!({ "tier": "web" }), json!({ "example.com/tier": "api" })]),
        "taints": dice.maybe([dice.some([taint("batch", "only", "NO_SCHEDULE"), taint("spot", "", "NO_EXECUTE")])]),
        "tags": dice.maybe([dice.some(["web", "ssh"])]),
    });
    if dice.one_in(6) { with(&changing, fixed) } else { changing }
}
