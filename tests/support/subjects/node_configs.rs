//! The settings of a GKE pool's nodes.

use super::Dice;
use crate::support::*;

const SECRET: &str = "projects/1/secrets/registry/versions/1";

pub fn node_config(dice: &Dice) -> Json {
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
    let mut config = with(&changing, features(dice));
    if dice.one_in(6) {
        config = with(&config, boot_disk(dice));
    }
    if dice.one_in(6) { with(&with(&config, fixed), hardware(dice)) } else { config }
}

fn switch(dice: &Dice) -> Json {
    dice.seldom([json!({ "enabled": true }), json!({ "enabled": false })])
}

fn sometimes(dice: &Dice, block: fn(&Dice) -> Json) -> Json {
    if dice.one_in(4) { block(dice) } else { Json::Null }
}

/// Most of these take a pass over the nodes, so each is rare.
fn features(dice: &Dice) -> Json {
    let gvnic = switch(dice);
    json!({
        "fastSocket": if gvnic["enabled"] == true { dice.maybe([gvnic.clone()]) } else { Json::Null },
        "gvnic": gvnic,
        "gcfsConfig": switch(dice),
        "confidentialNodes": dice.seldom([json!({ "enabled": false }), json!({ "enabled": true, "confidentialInstanceType": "SEV" })]),
        "loggingVariant": dice.seldom(["DEFAULT", "MAX_THROUGHPUT"]),
        "taintConfig": dice.seldom([json!({ "architectureTaintBehavior": dice.pick(["NONE", "ARM"]) })]),
        "resourceManagerTags": dice.maybe([json!({ "tagKeys/1": "tagValues/2" }), json!({ "shop/team": "till" })]),
        "windowsNodeConfig": dice.seldom([json!({ "osversion": "OS_VERSION_LTSC2022" })]),
        "kubeletConfig": sometimes(dice, kubelet),
        "linuxNodeConfig": sometimes(dice, linux),
        "containerdConfig": sometimes(dice, containerd),
    })
}

fn boot_disk(dice: &Dice) -> Json {
    let disk = json!({
        "diskType": "hyperdisk-balanced", "sizeGb": dice.pick([60, 100]),
        "provisionedIops": dice.maybe([4000]), "provisionedThroughput": dice.maybe([200]),
    });
    let pools = ["projects/shop/zones/europe-west1-b/storagePools/fast"];
    json!({ "diskType": null, "diskSizeGb": null, "bootDisk": disk, "storagePools": dice.maybe([json!(pools)]) })
}

/// What only a new pool can get, or lose.
fn hardware(dice: &Dice) -> Json {
    let cpu = json!({
        "threadsPerCore": dice.pick([0, 1]),
        "enableNestedVirtualization": dice.maybe([true, false]),
        "performanceMonitoringUnit": dice.maybe(["STANDARD"]),
    });
    let reservation = json!({ "consumeReservationType": "SPECIFIC_RESERVATION", "key": "name", "values": ["a", "b"] });
    let hosts =
        json!({ "nodeAffinities": [{ "key": "kind", "operator": "IN", "values": ["a", "b"] }], "minNodeCpus": 2 });
    let early = json!({ "nodeIdleTimeWindow": "600s", "maintenanceAvailabilityWindow": "336h", "minNodesPerPool": 1 });
    let maintenance = json!({ "maintenanceInterval": "PERIODIC", "opportunisticMaintenanceStrategy": early });
    let cache =
        json!({ "diskImage": "projects/shop/global/images/cache", "mode": dice.maybe(["CONTAINER_IMAGE_CACHE"]) });
    json!({
        "advancedMachineFeatures": dice.maybe([cpu]),
        "reservationAffinity": dice.maybe([reservation, json!({ "consumeReservationType": "NO_RESERVATION" })]),
        "soleTenantConfig": dice.maybe([hosts]),
        "nodeGroup": dice.maybe(["own-hosts"]),
        "hostMaintenancePolicy": dice.maybe([maintenance]),
        "flexStart": dice.maybe([true, false]),
        "maxRunDuration": dice.maybe(["3600s", "2h"]),
        "gpudirectStrategy": dice.maybe(["RDMA", "rdma"]),
        "enableConfidentialStorage": dice.maybe([true, false]),
        "localSsdEncryptionMode": dice.maybe(["EPHEMERAL_KEY_ENCRYPTION"]),
        "ephemeralStorageConfig": dice.maybe([json!({ "localSsdCount": 1 })]),
        "ephemeralStorageLocalSsdConfig": dice.maybe([json!({ "localSsdCount": dice.pick([0, 2]), "dataCacheCount": 1 })]),
        "localNvmeSsdBlockConfig": dice.maybe([json!({ "localSsdCount": 1 })]),
        "secondaryBootDisks": dice.maybe([json!([cache])]),
        "nodeImageConfigs": dice.maybe([json!([{ "image": dice.pick(["own-1", "own-2"]), "imageProject": "shop" }])]),
    })
}

fn kubelet(dice: &Dice) -> Json {
    let signals = |value: &str| {
        json!({
            "memoryAvailable": value, "nodefsAvailable": value, "nodefsInodesFree": value,
            "imagefsAvailable": value, "imagefsInodesFree": value, "pidAvailable": value,
        })
    };
    let resources = json!({
        "cpuManagerPolicy": dice.maybe(["static", "none"]),
        "cpuCfsQuota": dice.maybe([true, false]),
        "cpuCfsQuotaPeriod": dice.maybe(["100ms"]),
        "podPidsLimit": dice.maybe([1024, 4096]),
        "memoryManager": dice.maybe([json!({ "policy": "Static" })]),
        "topologyManager": dice.maybe([json!({ "policy": "restricted", "scope": dice.maybe(["pod"]) })]),
        "allowedUnsafeSysctls": dice.maybe([dice.some(["net.*", "kernel.shm*"])]),
        "singleProcessOomKill": dice.maybe([true, false]),
        "crashLoopBackOff": dice.maybe([json!({ "maxContainerRestartPeriod": "60s" })]),
        "insecureKubeletReadonlyPortEnabled": dice.maybe(["TRUE", "FALSE"]),
        "maxParallelImagePulls": dice.maybe([3]),
    });
    let limits = json!({
        "containerLogMaxFiles": 4, "containerLogMaxSize": "20Mi", "imageGcHighThresholdPercent": 80,
        "imageGcLowThresholdPercent": 60, "imageMinimumGcAge": "1m", "imageMaximumGcAge": "24h",
        "evictionSoft": signals("20%"), "evictionSoftGracePeriod": signals("90s"), "evictionMinimumReclaim": signals("5%"),
        "evictionMaxPodGracePeriodSeconds": 60, "shutdownGracePeriodSeconds": 120,
        "shutdownGracePeriodCriticalPodsSeconds": dice.pick([0, 30]),
    });
    if dice.one_in(2) { with(&resources, limits) } else { resources }
}

fn linux(dice: &Dice) -> Json {
    let size = dice.pick([json!({ "swapSizeGib": 4 }), json!({ "swapSizePercent": 10 })]);
    let profile = dice.pick([
        json!({ "bootDiskProfile": size }),
        json!({ "ephemeralLocalSsdProfile": size }),
        json!({ "dedicatedLocalSsdProfile": { "diskCount": 1 } }),
    ]);
    let swap = json!({ "enabled": true, "encryptionConfig": { "disabled": dice.pick([true, false]) } });
    let script = dice.pick([
        json!({ "gcsUri": "gs://shop/init.sh", "gcsGeneration": 1_700_000_000_000_001_i64 }),
        json!({ "gcpSecretManagerSecretUri": SECRET }),
    ]);
    json!({
        "sysctls": dice.maybe([json!({ "net.core.somaxconn": "4096" }), json!({ "vm.max_map_count": "262144" })]),
        "cgroupMode": dice.maybe(["CGROUP_MODE_V1", "CGROUP_MODE_V2"]),
        "hugepagesConfig": dice.maybe([json!({ "hugepageSize2m": 16, "hugepageSize1g": dice.pick([0, 1]) })]),
        "transparentHugepageEnabled": dice.maybe(["TRANSPARENT_HUGEPAGE_ENABLED_MADVISE"]),
        "transparentHugepageDefrag": dice.maybe(["TRANSPARENT_HUGEPAGE_DEFRAG_DEFER"]),
        "nodeKernelModuleLoading": dice.maybe([json!({ "policy": "ENFORCE_SIGNED_MODULES" })]),
        "accurateTimeConfig": dice.maybe([json!({ "enablePtpKvmTimeSync": dice.pick([true, false]) })]),
        "swapConfig": dice.maybe([with(&swap, profile)]),
        "customNodeInit": dice.maybe([json!({ "initScript": script })]),
    })
}

fn containerd(dice: &Dice) -> Json {
    let authority =
        json!({ "fqdns": ["images.example.com"], "gcpSecretManagerCertificateConfig": { "secretUri": SECRET } });
    let secret = json!({ "gcpSecretManagerSecretUri": SECRET });
    let host = json!({
        "host": "mirror.example.com",
        "capabilities": dice.maybe([dice.some(["HOST_CAPABILITY_PULL", "HOST_CAPABILITY_RESOLVE"])]),
        "overridePath": dice.maybe([true, false]),
        "dialTimeout": dice.maybe(["30s"]),
        "headers": dice.maybe([json!([{ "key": "X-Team", "values": ["shop"] }])]),
        "cas": dice.maybe([json!([secret])]),
        "clients": dice.maybe([json!([{ "cert": secret, "key": secret }])]),
    });
    json!({
        "privateRegistryAccessConfig":
            dice.maybe([json!({ "enabled": true, "certificateAuthorityDomainConfigs": [authority] }), json!({ "enabled": false })]),
        "registryHosts": dice.maybe([json!([{ "server": "docker.io", "hosts": [host] }])]),
        "writableCgroups": { "enabled": dice.pick([true, false]) },
    })
}
