//! The series of calls that changes a cluster.

use super::*;

const KEY: &str = "projects/shop/locations/us-central1/keyRings/r/cryptoKeys/k";

fn plain() -> Json {
    cluster(json!({ "minMasterVersion": "1.32", "nodeLocations": ["us-central1-b"] }))
}

/// It differs from `plain` by every step.
fn changed() -> Json {
    let limits = json!([{ "resourceType": "cpu", "maximum": 8 }, { "resourceType": "memory", "maximum": 32 }]);
    let network = json!({
        "nodeLocations": ["us-central1-c"],
        "privateClusterConfig": { "enablePrivateNodes": true, "enablePrivateEndpoint": true },
        "masterAuthorizedNetworksConfig": {},
        "ipAllocationPolicy": {
            "stackType": "IPV4_IPV6", "additionalPodRangesConfig": { "podRangeNames": ["more"] },
            "additionalIpRangesConfigs": [{ "subnetwork": "extra" }], "autoIpamConfig": { "enabled": true },
            "networkTierConfig": { "networkTier": "NETWORK_TIER_STANDARD" },
        },
        "gatewayApiConfig": { "channel": "CHANNEL_STANDARD" },
        "enableIntranodeVisibility": true,
        "networkPolicy": { "enabled": true, "provider": "CALICO" },
        "addonsConfig": { "networkPolicyConfig": { "disabled": false } },
    });
    let others = json!({
        "minMasterVersion": "1.33", "nodeVersion": "1.33", "releaseChannel": { "channel": "STABLE" },
        "nodeConfig": { "workloadMetadataConfig": { "mode": "GKE_METADATA" } },
        "workloadIdentityConfig": { "workloadPool": "shop.svc.id.goog" },
        "authenticatorGroupsConfig": { "securityGroup": "gke-security-groups@example.com" },
        "binaryAuthorization": { "evaluationMode": "PROJECT_SINGLETON_POLICY_ENFORCE" },
        "clusterAutoscaling": { "enabled": true, "resourceLimits": limits },
        "databaseEncryption": { "state": "ENCRYPTED", "keyName": KEY },
        "enableLegacyAbac": true, "enableShieldedNodes": false,
        "podSecurityPolicyConfig": { "enabled": true }, "verticalPodAutoscaling": { "enabled": true },
        "clusterTelemetry": { "type": "SYSTEM_ONLY" }, "loggingService": "none",
        "loggingConfig": { "enableComponents": [] }, "monitoringConfig": { "enableComponents": ["SYSTEM_COMPONENTS"] },
        "resourceUsageExportConfig": { "bigqueryDestination": { "datasetId": "usage" } },
        "maintenancePolicy": { "dailyMaintenanceWindow": { "startTime": "3:00" } },
        "resourceLabels": { "team": "shop" },
    });
    with(&cluster(network), others)
}

const CALLS: &str = "setResourceLabels desiredReleaseChannel desiredControlPlaneEndpointsConfig desiredDefaultEnablePrivateNodes \
    additionalPodRangesConfig desiredAdditionalIpRangesConfig desiredAutoIpamConfig desiredNetworkTierConfig \
    desiredMasterVersion setMaintenancePolicy desiredStackType desiredGatewayApiConfig desiredAuthenticatorGroupsConfig \
    desiredBinaryAuthorization desiredDatabaseEncryption setLegacyAbac desiredPodSecurityPolicyConfig \
    desiredWorkloadIdentityConfig desiredClusterAutoscaling desiredVerticalPodAutoscaling \
    desiredLoggingService+desiredMonitoringService desiredLoggingConfig desiredMonitoringConfig desiredClusterTelemetry \
    desiredResourceUsageExportConfig desiredAddonsConfig setNetworkPolicy desiredShieldedNodes \
    desiredIntraNodeVisibilityConfig desiredLocations desiredLocations default-pool:workloadMetadataConfig \
    default-pool:nodeVersion";

#[tokio::test(start_paused = true)]
async fn each_change_is_one_request_and_the_control_plane_goes_before_the_nodes() {
    let (cloud, plugin) = start().await;
    let mut web = plugin.deploy(GKE_CLUSTER, &plain()).await;
    web.timeout = 600.0;
    cloud.take_requests().await;
    web.up(&changed()).await.unwrap();
    assert_eq!(take_calls(&cloud).await.join(" "), CALLS);
    assert_eq!(web.refresh().await.unwrap(), Plan::default());
    web.assert_no_changes(&changed()).await;
    let live = cloud.get(ID).await;
    for (field, value) in [
        ("/locations", json!(["us-central1-a", "us-central1-c"])),
        ("/controlPlaneEndpointsConfig/ipEndpointsConfig/enablePublicEndpoint", json!(false)),
        ("/masterAuthorizedNetworksConfig", json!({ "enabled": true, "gcpPublicCidrsAccessEnabled": false })),
        ("/loggingConfig", json!({ "componentConfig": {} })),
        ("/maintenancePolicy/window/dailyMaintenanceWindow/startTime", json!("03:00")),
        ("/nodePools/0/version", json!("1.33.5-gke.1201000")),
    ] {
        assert_eq!(live.pointer(field), Some(&value), "{field}");
    }

    // What the nodes rely on goes off only after they have stopped using it.
    let off = json!({
        "networkPolicy": null, "addonsConfig": { "networkPolicyConfig": { "disabled": true } },
        "workloadIdentityConfig": { "workloadPool": "" }, "nodeConfig": { "workloadMetadataConfig": { "mode": "GCE_METADATA" } },
    });
    web.up(&with(&changed(), off)).await.unwrap();
    let expected = [
        "setNetworkPolicy",
        "desiredAddonsConfig",
        "default-pool:workloadMetadataConfig",
        "desiredWorkloadIdentityConfig",
    ];
    assert_eq!(take_calls(&cloud).await, expected);
}

#[tokio::test(start_paused = true)]
async fn after_a_failure_or_a_kill_at_any_call_the_next_run_makes_only_the_rest() {
    for (done, is_killed) in (1..CALLS.split(' ').count()).flat_map(|done| [(done, false), (done, true)]) {
        let (cloud, plugin) = start().await;
        let mut web = plugin.deploy(GKE_CLUSTER, &plain()).await;
        web.timeout = 600.0;
        let saved = web.saved.clone();
        cloud.take_requests().await;
        cloud.inject(json!({ "skip": done, "fault": { "kind": "operation-error", "message": "Refused." } })).await;
        web.up(&changed()).await.unwrap_err();
        if is_killed {
            web.saved = saved;
        }
        cloud.take_requests().await;
        web.up(&changed()).await.unwrap();
        assert_eq!(take_calls(&cloud).await, Vec::from_iter(CALLS.split(' ').skip(done)), "killed: {is_killed}");
        web.assert_no_changes(&changed()).await;
    }
}

#[tokio::test(start_paused = true)]
async fn the_minimum_version_only_ever_upgrades() {
    let (cloud, plugin) = start().await;
    let at_least = |version| cluster(json!({ "minMasterVersion": version }));
    let mut web = plugin.deploy(GKE_CLUSTER, &at_least("1.32")).await;
    update_elsewhere(&cloud, json!({ "desiredMasterVersion": "1.33" })).await;
    assert_eq!(web.refresh().await.unwrap(), Plan::default());
    web.assert_no_changes(&at_least("1.32")).await;
    cloud.take_requests().await;
    for version in ["1.33.2", "1.31", "-"] {
        web.up(&at_least(version)).await.unwrap();
    }
    assert_eq!(take_calls(&cloud).await, [""; 0]);

    let mut imported = plugin.resource(GKE_CLUSTER, "imported");
    imported.import("main").await.unwrap();
    imported.assert_no_changes(&at_least("1.32")).await;
    imported.up(&at_least("1.34")).await.unwrap();
    assert_eq!(cloud.get(ID).await["currentMasterVersion"], "1.34.1-gke.1829001");
}

#[tokio::test(start_paused = true)]
async fn the_preview_says_what_happens_to_the_control_plane_and_the_nodes() {
    let (cloud, plugin) = start().await;
    let zonal = cluster(json!({ "minMasterVersion": "1.32" }));
    let regional = with(&zonal, json!({ "location": REGION }));
    for (program, nodes, control_plane) in
        [(zonal, 2, "is zonal, so its API is down"), (regional, 6, "is regional, so its API stays up")]
    {
        let web = plugin.deploy(GKE_CLUSTER, &program).await;
        let preview = async |change| {
            plugin.take_log();
            web.preview(&with(&program, change)).await.unwrap();
            plugin.take_diagnostics()
        };
        cloud.take_requests().await;
        let harmless = preview(json!({ "resourceLabels": { "a": "b" } })).await;
        assert_eq!(harmless, "no node is recreated, and the control plane is not interrupted");
        let upgrade = preview(json!({ "minMasterVersion": "1.33" })).await;
        assert_mentions(
            &upgrade,
            &["upgrades the control plane from 1.32.9-gke.1130000 to 1.33", control_plane, "no node is recreated"],
        );
        let shielding = preview(json!({ "enableShieldedNodes": false })).await;
        assert_mentions(&shielding, &[&format!("recreates {nodes} nodes for enableShieldedNodes"), control_plane]);
        let machines = preview(json!({ "nodeConfig": { "machineType": "e2-small" } })).await;
        assert_mentions(&machines, &[&format!("default-pool: recreates {nodes} nodes for nodeConfig.machineType")]);
        let removal = preview(json!({ "removeDefaultNodePool": true })).await;
        assert_mentions(&removal, &[&format!("deletes default-pool with its {nodes} nodes")]);
        assert_mentions(&preview(json!({ "minMasterVersion": "1.34" })).await, &["one minor version"]);
        assert_eq!(cloud.take_mutations().await, [] as [Json; 0]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_update_leaves_what_has_no_property_and_what_others_have_added() {
    let (cloud, plugin) = start().await;
    let freeze = json!({ "freeze": { "startTime": "2030-01-01T00:00:00Z", "endTime": "2030-01-09T00:00:00Z" } });
    let foreign = json!({
        "binaryAuthorization": { "evaluationMode": "POLICY_BINDINGS", "policyBindings": [{ "name": "projects/shop/platforms/gke/policies/p" }] },
        "autoscaling": { "autoprovisioningRestrictionConfig": { "serviceAccountPermissionCheck": "ENABLED" } },
        "addonsConfig": { "wizSensorConfig": { "enabled": true } },
        "costManagementConfig": { "enabled": true },
    });
    add_cluster(&cloud, foreign.clone()).await;
    let mut web = plugin.resource(GKE_CLUSTER, "web");
    let imported = web.import("main").await.unwrap();
    let labels =
        json!({ "resourceLabels": { "owner": "audit" }, "labelFingerprint": cloud.get(ID).await["labelFingerprint"] });
    cloud.mutate(Method::POST, &format!("{ID}:setResourceLabels"), labels).await;
    let policy = json!({ "maintenancePolicy": { "window": { "maintenanceExclusions": freeze } } });
    cloud.mutate(Method::POST, &format!("{ID}:setMaintenancePolicy"), policy).await;

    let change = json!({
        "binaryAuthorization": { "evaluationMode": "POLICY_BINDINGS_AND_PROJECT_SINGLETON_POLICY_ENFORCE" },
        "clusterAutoscaling": { "autoscalingProfile": "OPTIMIZE_UTILIZATION" },
        "addonsConfig": { "gcsFuseCsiDriverConfig": { "enabled": true } },
        "maintenancePolicy": { "dailyMaintenanceWindow": { "startTime": "03:00" } },
        "resourceLabels": { "team": "shop" },
    });
    let program = with(&imported, change);
    web.up(&program).await.unwrap();
    assert_eq!(take_calls(&cloud).await.len(), 5);
    let live = cloud.get(ID).await;
    let kept = [
        "/binaryAuthorization/policyBindings",
        "/autoscaling/autoprovisioningRestrictionConfig",
        "/addonsConfig/wizSensorConfig",
        "/costManagementConfig",
    ];
    for field in kept {
        assert_eq!(live.pointer(field), foreign.pointer(field), "{field}");
    }
    assert_eq!(live["maintenancePolicy"]["window"]["maintenanceExclusions"], freeze);
    assert_eq!(live["resourceLabels"], json!({ "owner": "audit", "team": "shop" }));
    assert_eq!(web.refresh().await.unwrap(), Plan::default());
    web.assert_no_changes(&program).await;
}

#[tokio::test(start_paused = true)]
async fn the_providers_labels_come_and_go() {
    let (cloud, plugin) = start().await;
    let program = cluster(json!({ "resourceLabels": { "team": "shop" } }));
    let mut web = plugin.resource(GKE_CLUSTER, "web");
    for defaults in [json!({ "env": "dev", "team": "all" }), json!({ "env": "prod", "cost": "low" }), json!({})] {
        plugin.configure(&cloud, json!({ "defaultLabels": defaults })).await.unwrap();
        web.up(&program).await.unwrap();
        assert_eq!(cloud.get(ID).await["resourceLabels"], with(&defaults, json!({ "team": "shop" })));
        assert_eq!(web.outputs()["resourceLabels"], program["resourceLabels"]);
        assert_eq!(web.refresh().await.unwrap(), Plan::default());
        web.assert_no_changes(&program).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_cluster_without_addresses_gets_them_back() {
    let (cloud, plugin) = start().await;
    let reached = |has_addresses| {
        let endpoints = json!({ "dnsEndpointConfig": { "allowExternalTraffic": true }, "ipEndpointsConfig": { "enabled": has_addresses } });
        cluster(
            json!({ "controlPlaneEndpointsConfig": endpoints, "privateClusterConfig": { "enablePrivateEndpoint": false } }),
        )
    };
    let mut web = plugin.resource(GKE_CLUSTER, "web");
    for has_addresses in [false, true, false] {
        web.up(&reached(has_addresses)).await.unwrap();
        assert_eq!(cloud.get(ID).await["endpoint"] == "192.0.2.1", has_addresses);
        web.assert_no_changes(&reached(has_addresses)).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_new_label_undoes_nothing_that_somebody_has_changed_since_the_last_refresh() {
    let (cloud, plugin) = start().await;
    let program = cluster(json!({ "masterAuthorizedNetworksConfig": {}, "binaryAuthorization": { "enabled": false } }));
    let mut web = plugin.deploy(GKE_CLUSTER, &program).await;
    let networks = json!({ "enabled": true, "cidrBlocks": [{ "cidrBlock": "192.0.2.0/24" }] });
    let endpoints = json!({ "ipEndpointsConfig": { "enabled": true, "authorizedNetworksConfig": networks } });
    update_elsewhere(&cloud, json!({ "desiredControlPlaneEndpointsConfig": endpoints })).await;
    let enforcement = json!({ "evaluationMode": "PROJECT_SINGLETON_POLICY_ENFORCE" });
    update_elsewhere(&cloud, json!({ "desiredBinaryAuthorization": enforcement })).await;
    cloud.take_requests().await;
    web.up(&with(&program, json!({ "resourceLabels": { "a": "b" } }))).await.unwrap();
    assert_eq!(take_calls(&cloud).await, ["setResourceLabels"]);
}

#[tokio::test(start_paused = true)]
async fn dropping_the_maintenance_policy_keeps_somebody_elses_freeze() {
    let (cloud, plugin) = start().await;
    let daily = json!({ "maintenancePolicy": { "dailyMaintenanceWindow": { "startTime": "03:00" } } });
    let mut web = plugin.deploy(GKE_CLUSTER, &cluster(daily)).await;
    let freeze = json!({ "freeze": { "startTime": "2030-01-01T00:00:00Z", "endTime": "2030-01-09T00:00:00Z" } });
    let mut policy = cloud.get(ID).await["maintenancePolicy"].take();
    policy["window"] = json!({ "dailyMaintenanceWindow": { "startTime": "03:00" }, "maintenanceExclusions": freeze });
    cloud.mutate(Method::POST, &format!("{ID}:setMaintenancePolicy"), json!({ "maintenancePolicy": policy })).await;
    web.up(&cluster(json!({}))).await.unwrap();
    assert_eq!(cloud.get(ID).await["maintenancePolicy"]["window"], json!({ "maintenanceExclusions": freeze }));
}

#[tokio::test(start_paused = true)]
async fn the_only_provider_of_network_policy_need_not_be_named() {
    let (_cloud, plugin) = start().await;
    let enforcing = |policy| {
        cluster(json!({ "networkPolicy": policy, "addonsConfig": { "networkPolicyConfig": { "disabled": false } } }))
    };
    let web = plugin.deploy(GKE_CLUSTER, &enforcing(json!({ "enabled": true, "provider": "CALICO" }))).await;
    web.assert_no_changes(&enforcing(json!({ "enabled": true }))).await;
}

#[tokio::test(start_paused = true)]
async fn the_preview_says_that_private_nodes_move_the_pods_of_autopilot() {
    let (_cloud, plugin) = start().await;
    let program = cluster(json!({ "enableAutopilot": true, "location": REGION, "initialNodeCount": null }));
    let web = plugin.deploy(GKE_CLUSTER, &program).await;
    web.preview(&with(&program, json!({ "privateClusterConfig": { "enablePrivateNodes": true } }))).await.unwrap();
    assert_mentions(&plugin.take_diagnostics(), &["may move every pod to a new node"]);
}

#[tokio::test(start_paused = true)]
async fn a_revert_waits_for_the_operation_that_an_interrupted_run_has_left_and_then_undoes_it() {
    let admitting =
        |range| cluster(json!({ "masterAuthorizedNetworksConfig": { "cidrBlocks": [{ "cidrBlock": range }] } }));
    let on = |machine| json!({ "nodeConfig": { "machineType": machine } });
    let pool = |machine| with(&json!({ "cluster": ID, "name": "apart", "nodeCount": 1 }), on(machine));
    for (token, [first, next], field) in [
        (GKE_CLUSTER, ["10.0.0.0/8", "0.0.0.0/0"].map(admitting), "/masterAuthorizedNetworksConfig"),
        (GKE_CLUSTER, ["e2-small", "e2-micro"].map(|machine| cluster(on(machine))), "/nodeConfig/machineType"),
        (NODE_POOL, ["e2-small", "e2-micro"].map(pool), "/config/machineType"),
    ] {
        let (cloud, plugin) = start().await;
        if token == NODE_POOL {
            add_cluster(&cloud, json!({})).await;
        }
        let mut web = plugin.deploy(token, &first).await;
        let before = cloud.get(web.id()).await.pointer(field).unwrap().clone();
        cloud.inject(json!({ "method": "PUT", "fault": { "kind": "operation-slow", "seconds": 60 } })).await;
        web.timeout = 10.0;
        assert_mentions(&web.up(&next).await.unwrap_err(), &["timed out"]);
        web.timeout = 600.0;
        web.up(&first).await.unwrap();
        tokio::time::sleep(std::time::Duration::from_secs(60)).await;
        assert_eq!(cloud.get(web.id()).await.pointer(field), Some(&before), "{token}");
    }
}
