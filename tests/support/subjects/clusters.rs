//! GKE's clusters.

use super::{Dice, Subject, node_pools};
use crate::support::*;

/// Autopilot needs a region.
const LOCATION: &str = "europe-west1";

/// What GKE sets within a cluster's blocks, and what its auto-provisioned pools have only because others do.
const NEVER_SET: [&str; 11] = [
    "/autoProvisioningDefaults/management/upgradeOptions",
    "/autoProvisioningDefaults/upgradeSettings/blueGreenSettings/autoscaledRolloutPolicy",
    "/controlPlaneEndpointsConfig/dnsEndpointConfig/endpoint",
    "/dailyMaintenanceWindow/duration",
    "/disruptionBudget/last",
    "/masterAuth/clientKey",
    "/masterAuth/clusterCaCertificate",
    "/nodePools/instanceGroupUrls",
    "/nodePools/managedInstanceGroupUrls",
    "/privateClusterConfig/peeringName",
    "/privateClusterConfig/publicEndpoint",
];

/// The members of `nodeConfig` are the rows of a `NodePool`, whose own generator must reach each.
pub fn is_left_out(place: &str) -> bool {
    place.contains("/nodeConfig/")
        || NEVER_SET.iter().any(|part| place.contains(part))
        || ["/masterAuth/clientCertificate", "/privateClusterConfig/privateEndpoint"].contains(&place)
}

pub fn cluster() -> Subject {
    let cluster = |labels, ranges, tier| {
        let nodes = json!({ "initialNodeCount": 1, "nodeConfig": { "labels": { "tier": tier } } });
        let allocation = json!({ "stackType": "IPV4", "additionalPodRangesConfig": ranges });
        with(&with(&base(), nodes), json!({ "resourceLabels": labels, "ipAllocationPolicy": allocation }))
    };
    Subject {
        token: GKE_CLUSTER,
        collection: format!("projects/{PROJECT}/locations/{LOCATION}/clusters"),
        before: cluster(json!({ "team": "shop" }), json!({}), "web"),
        after: cluster(json!({ "team": "till", "cost": "low" }), json!({ "podRangeNames": ["more"] }), "api"),
        generate,
        kept: &[
            ("/addonsConfig", "/addonsConfig"),
            ("/authenticatorGroupsConfig", "/authenticatorGroupsConfig"),
            ("/clusterAutoscaling", "/autoscaling"),
            ("/clusterTelemetry", "/clusterTelemetry"),
            ("/controlPlaneEndpointsConfig", "/controlPlaneEndpointsConfig/dnsEndpointConfig"),
            ("/databaseEncryption", "/databaseEncryption"),
            ("/enableIntranodeVisibility", "/networkConfig/enableIntraNodeVisibility"),
            ("/gatewayApiConfig", "/networkConfig/gatewayApiConfig"),
            ("/ipAllocationPolicy", "/ipAllocationPolicy"),
            ("/loggingConfig", "/loggingConfig"),
            ("/loggingService", "/loggingService"),
            (
                "/masterAuthorizedNetworksConfig",
                "/controlPlaneEndpointsConfig/ipEndpointsConfig/authorizedNetworksConfig",
            ),
            ("/masterAuthorizedNetworksConfig", "/masterAuthorizedNetworksConfig"),
            ("/monitoringConfig", "/monitoringConfig"),
            ("/monitoringService", "/monitoringService"),
            ("/nodeConfig", "/nodeConfig"),
            ("/nodePools", "/nodePools"),
            ("/privateClusterConfig", "/controlPlaneEndpointsConfig/ipEndpointsConfig"),
            ("/privateClusterConfig", "/networkConfig/defaultEnablePrivateNodes"),
            ("/privateClusterConfig", "/privateClusterConfig"),
            ("/releaseChannel", "/releaseChannel"),
            ("/verticalPodAutoscaling", "/verticalPodAutoscaling"),
            ("/workloadIdentityConfig", "/workloadIdentityConfig"),
        ],
        yielding: &["/minMasterVersion", "/deletionProtection"],
        // Most of these derive from the cluster's name.
        incidental: &[
            "clientCertificate",
            "clientKey",
            "clusterCaCertificate",
            "clusterSecondaryRangeName",
            "createTime",
            "currentMasterVersion",
            "currentNodeVersion",
            "endpoint",
            "etag",
            "initialClusterVersion",
            "instanceGroupUrls",
            "labelFingerprint",
            "podRange",
            "resourceVersion",
            "selfLink",
        ],
        assumed: json!({
            "diskSizeGb": 100, "diskType": "pd-standard", "loadBalancerType": "LOAD_BALANCER_TYPE_EXTERNAL",
            "auth": "AUTH_NONE", "channel": "CHANNEL_DISABLED", "scope": "NONE", "status": "ACTIVE",
            "cloudRunConfig": { "disabled": true }, "istioConfig": { "disabled": true },
        }),
    }
}

fn base() -> Json {
    json!({ "location": LOCATION, "nodeLocations": ["europe-west1-b"], "deletionProtection": false })
}

/// A program that sets what cannot be undone has a description of its own, so that it never updates another's cluster.
fn generate(dice: &Dice) -> Json {
    let special = match dice.pick([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13]).as_u64() {
        Some(0) => autopilot(dice),
        Some(1) => with(&fixed(dice), json!({ "initialNodeCount": dice.pick([1, 2]) })),
        Some(2) => json!({ "initialNodeCount": 1, "removeDefaultNodePool": true }),
        Some(3) => {
            with_whole_pool(json!({ "initialNodeCount": 1, "nodeConfig": node_pools::generate(dice)["nodeConfig"] }))
        }
        Some(4) => {
            let unplaced = json!({ "cluster": null, "location": null, "project": null, "deletionPolicy": null });
            with_whole_pool(json!({ "nodePools": [with(&node_pools::generate(dice), unplaced)] }))
        }
        _ => return with(&base(), standard(dice)),
    };
    with(&with(&base(), special), json!({ "description": dice.word() }))
}

fn with_whole_pool(program: Json) -> Json {
    with(&program, json!({ "workloadIdentityConfig": { "workloadPool": "shop.svc.id.goog" } }))
}

fn switch(dice: &Dice) -> Json {
    json!({ "enabled": dice.pick([true, false]) })
}

fn autopilot(dice: &Dice) -> Json {
    let defaults = json!({ "serviceAccount": "nodes@shop.iam.gserviceaccount.com", "oauthScopes": ["cloud-platform"] });
    json!({
        "enableAutopilot": true,
        "clusterAutoscaling": dice.maybe([json!({ "autoProvisioningDefaults": defaults })]),
        "releaseChannel": dice.maybe([json!({ "channel": "STABLE" })]),
        "resourceLabels": dice.maybe([json!({ "team": "shop" })]),
    })
}

fn fixed(dice: &Dice) -> Json {
    let native = |ranges| {
        let overprovision = json!({ "podCidrOverprovisionConfig": { "disabled": true } });
        json!({ "networkingMode": "VPC_NATIVE", "ipAllocationPolicy": with(&ranges, overprovision) })
    };
    let addresses = dice.pick([
        json!({ "networkingMode": "ROUTES", "clusterIpv4Cidr": "10.96.0.0/14" }),
        native(json!({ "clusterIpv4CidrBlock": "/16", "servicesIpv4CidrBlock": "10.8.0.0/20" })),
        native(json!({ "clusterSecondaryRangeName": "pods", "servicesSecondaryRangeName": "services" })),
    ]);
    let private = dice.pick([
        json!({ "enablePrivateNodes": true, "masterIpv4CidrBlock": "172.16.0.0/28" }),
        json!({ "privateEndpointSubnetwork": "control" }),
    ]);
    let key = "projects/shop/locations/europe-west1/keyRings/r/cryptoKeys/k";
    let others = json!({
        "name": dice.maybe(["fixed"]),
        "project": PROJECT,
        "network": dice.pick(["vpc", "projects/host/global/networks/shared"]),
        "subnetwork": "nodes",
        "datapathProvider": dice.pick(["ADVANCED_DATAPATH", "LEGACY_DATAPATH"]),
        "defaultMaxPodsPerNode": 64,
        "enableKubernetesAlpha": dice.pick([true, false]),
        "enableTpu": dice.pick([true, false]),
        "masterAuth": { "clientCertificateConfig": { "issueClientCertificate": dice.pick([true, false]) } },
        "privateClusterConfig": private,
        "clusterAutoscaling": { "autoProvisioningDefaults": { "bootDiskKmsKey": key } },
        "controlPlaneEndpointsConfig": dice.seldom([json!({ "ipEndpointsConfig": { "enabled": true } })]),
        "minMasterVersion": "1.32",
        "nodeVersion": dice.pick(["1.32", "1.31"]),
    });
    with(&addresses, others)
}

fn standard(dice: &Dice) -> Json {
    let often = |value: Json| if dice.one_in(4) { value } else { Json::Null };
    let encrypted =
        json!({ "state": "ENCRYPTED", "keyName": "projects/shop/locations/europe-west1/keyRings/r/cryptoKeys/k" });
    let usage = json!({
        "bigqueryDestination": { "datasetId": "usage" },
        "enableNetworkEgressMetering": dice.maybe([true, false]),
        "enableResourceConsumptionMetering": dice.maybe([true, false]),
    });
    let monitoring = json!({
        "enableComponents": dice.some(["SYSTEM_COMPONENTS", "APISERVER", "POD"]),
        "managedPrometheus": { "enabled": dice.pick([true, false]), "autoMonitoringConfig": { "scope": dice.pick(["ALL", "NONE"]) } },
        "advancedDatapathObservabilityConfig": { "enableMetrics": dice.pick([true, false]), "enableRelay": false },
    });
    let settings = json!({
        "initialNodeCount": 1,
        "nodeConfig": { "machineType": dice.pick(["e2-small", "e2-small", "e2-medium"]), "labels": dice.maybe([json!({ "tier": "web" })]) },
        "nodeLocations": if dice.one_in(6) { dice.some(["europe-west1-b", "europe-west1-c"]) } else { json!(["europe-west1-b"]) },
        "deletionPolicy": dice.maybe(["DELETE"]),
        "addonsConfig": often(addons(dice)),
        "authenticatorGroupsConfig": often(json!({ "securityGroup": dice.pick(["gke-security-groups@example.com", ""]) })),
        "binaryAuthorization": often(dice.pick([json!({ "enabled": true }), json!({ "evaluationMode": "PROJECT_SINGLETON_POLICY_ENFORCE" })])),
        "clusterAutoscaling": often(autoscaling(dice)),
        "clusterTelemetry": often(json!({ "type": dice.pick(["ENABLED", "SYSTEM_ONLY"]) })),
        "databaseEncryption": often(dice.pick([encrypted, json!({ "state": "DECRYPTED" })])),
        "enableLegacyAbac": often(dice.pick([true, false])),
        "enableShieldedNodes": often(dice.pick([true, false])),
        "loggingConfig": often(json!({ "enableComponents": dice.some(["SYSTEM_COMPONENTS", "WORKLOADS", "APISERVER"]) })),
        "loggingService": often(dice.pick(["logging.googleapis.com/kubernetes", "none"])),
        "maintenancePolicy": often(maintenance(dice)),
        "monitoringConfig": often(monitoring),
        "monitoringService": often(dice.pick(["monitoring.googleapis.com/kubernetes", "none"])),
        "podSecurityPolicyConfig": often(switch(dice)),
        "releaseChannel": often(json!({ "channel": dice.pick(["RAPID", "STABLE", "UNSPECIFIED"]) })),
        "resourceLabels": dice.maybe([json!({ "team": "shop" }), json!({ "team": "till", "cost": "" })]),
        "resourceUsageExportConfig": often(usage),
        "verticalPodAutoscaling": often(switch(dice)),
        "workloadIdentityConfig": often(json!({ "workloadPool": dice.pick(["shop.svc.id.goog", ""]) })),
    });
    let mut program = with(&settings, network(dice, &often));
    if program["addonsConfig"].is_object() {
        program["networkPolicy"] = dice.maybe([json!({ "enabled": true, "provider": "CALICO" })]);
    }
    program
}

fn network(dice: &Dice, often: &dyn Fn(Json) -> Json) -> Json {
    let flag = || dice.pick([true, false]);
    let subnetwork = json!({ "subnetwork": "more", "podIpv4RangeNames": ["pods"], "status": dice.maybe(["DRAINING"]) });
    let allocation = json!({
        "stackType": dice.pick(["IPV4", "IPV4_IPV6"]),
        "additionalPodRangesConfig": dice.maybe([json!({ "podRangeNames": dice.some(["one", "two"]) })]),
        "additionalIpRangesConfigs": dice.maybe([json!([subnetwork])]),
        "autoIpamConfig": switch(dice),
        "networkTierConfig": { "networkTier": dice.pick(["NETWORK_TIER_DEFAULT", "NETWORK_TIER_STANDARD"]) },
    });
    let dns =
        json!({ "allowExternalTraffic": flag(), "enableK8sCertsViaDns": flag(), "enableK8sTokensViaDns": flag() });
    let networks =
        [json!({ "cidrBlock": "198.51.100.0/24", "displayName": "office" }), json!({ "cidrBlock": "10.0.0.0/8" })];
    let authorized = json!({
        "cidrBlocks": dice.maybe([dice.some(networks)]),
        "gcpPublicCidrsAccessEnabled": flag(),
        "privateEndpointEnforcementEnabled": flag(),
    });
    let private = json!({ "enablePrivateNodes": flag(), "enablePrivateEndpoint": flag(), "masterGlobalAccessConfig": switch(dice) });
    json!({
        "controlPlaneEndpointsConfig": often(json!({ "dnsEndpointConfig": dns })),
        "enableIntranodeVisibility": often(flag()),
        "gatewayApiConfig": often(json!({ "channel": dice.pick(["CHANNEL_STANDARD", "CHANNEL_DISABLED"]) })),
        "ipAllocationPolicy": often(allocation),
        "masterAuthorizedNetworksConfig": often(authorized),
        "privateClusterConfig": often(private),
    })
}

fn addons(dice: &Dice) -> Json {
    let flag = || dice.pick([true, false]);
    let ray = json!({ "enabled": flag(), "rayClusterLoggingConfig": switch(dice), "rayClusterMonitoringConfig": switch(dice) });
    let mut addons = json!({
        "cloudrunConfig": { "disabled": flag(), "loadBalancerType": dice.maybe(["LOAD_BALANCER_TYPE_INTERNAL"]) },
        "horizontalPodAutoscaling": { "disabled": flag() },
        "httpLoadBalancing": { "disabled": flag() },
        "istioConfig": { "disabled": flag(), "auth": dice.maybe(["AUTH_MUTUAL_TLS"]) },
        "lustreCsiDriverConfig": { "enabled": flag(), "disableMultiNic": flag(), "enableLegacyLustrePort": flag() },
        "networkPolicyConfig": { "disabled": false },
        "rayOperatorConfigs": [ray],
    });
    let switches = "agentSandbox configConnector dnsCache gcePersistentDiskCsiDriver gcpFilestoreCsiDriver gcsFuseCsiDriver \
                    gkeBackupAgent highScaleCheckpointing kalm nodeReadiness parallelstoreCsiDriver podSnapshot \
                    sliceController slurmOperator statefulHa";
    for name in switches.split(' ') {
        addons[format!("{name}Config")] = switch(dice);
    }
    addons
}

fn autoscaling(dice: &Dice) -> Json {
    let batch = dice.pick([json!({ "batchNodeCount": 2 }), json!({ "batchPercentage": 0.25 })]);
    let policy = with(&batch, json!({ "batchSoakDuration": "90s" }));
    let upgrades = dice.pick([
        json!({ "strategy": "SURGE", "maxSurge": 2, "maxUnavailable": dice.pick([0, 1]) }),
        json!({ "strategy": "BLUE_GREEN", "blueGreenSettings": { "nodePoolSoakDuration": "600s", "standardRolloutPolicy": policy } }),
    ]);
    let defaults = json!({
        "diskSize": dice.maybe([50]),
        "diskType": dice.maybe(["pd-ssd"]),
        "imageType": dice.maybe(["UBUNTU_CONTAINERD"]),
        "management": { "autoRepair": dice.pick([true, false]), "autoUpgrade": true },
        "minCpuPlatform": dice.maybe(["Intel Ice Lake"]),
        "oauthScopes": ["cloud-platform", "logging-write", "monitoring"],
        "serviceAccount": dice.maybe(["nodes@shop.iam.gserviceaccount.com"]),
        "shieldedInstanceConfig": dice.maybe([json!({ "enableSecureBoot": true, "enableIntegrityMonitoring": dice.pick([true, false]) })]),
        "upgradeSettings": upgrades,
    });
    let cpu = json!({ "resourceType": "cpu", "minimum": dice.maybe([1]), "maximum": dice.pick([8, 16]) });
    json!({
        "enabled": dice.pick([true, false]),
        "resourceLimits": [cpu, { "resourceType": "memory", "maximum": 64 }],
        "autoscalingProfile": dice.maybe(["OPTIMIZE_UTILIZATION"]),
        "autoProvisioningDefaults": defaults,
        "autoProvisioningLocations": dice.some(["europe-west1-b", "europe-west1-c"]),
        "defaultComputeClassEnabled": dice.maybe([true]),
    })
}

fn maintenance(dice: &Dice) -> Json {
    let (start, end) = ("2030-01-05T01:00:00Z", "2030-01-05T09:00:00Z");
    let by_time = json!({
        "windowStartTime": { "hours": dice.pick([0, 3]), "minutes": 30, "seconds": 0 },
        "windowDuration": "28800s",
        "recurrence": "FREQ=DAILY",
        "delayUntil": { "year": 2030, "month": 1, "day": 5 },
    });
    let window = dice.pick([
        json!({ "dailyMaintenanceWindow": { "startTime": dice.pick(["3:00", "22:30"]) } }),
        json!({ "recurringWindow": { "startTime": start, "endTime": end, "recurrence": "FREQ=WEEKLY;BYDAY=SA,SU" } }),
        json!({ "recurringMaintenanceWindow": by_time }),
    ]);
    let until_the_end = json!({ "scope": "NO_MINOR_UPGRADES", "endTimeBehavior": "UNTIL_END_OF_SUPPORT" });
    let exclusions = [
        json!({ "exclusionName": "sale", "startTime": start, "endTime": end }),
        json!({ "exclusionName": "stay", "startTime": start, "exclusionOptions": until_the_end }),
    ];
    let budget = json!({ "minorVersionDisruptionInterval": "2592000s", "patchVersionDisruptionInterval": "86400s" });
    with(
        &window,
        json!({ "maintenanceExclusions": dice.maybe([dice.some(exclusions)]), "disruptionBudget": dice.maybe([budget]) }),
    )
}
