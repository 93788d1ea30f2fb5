//! Each setting's own call, what that does to the nodes, and how the setting is cleared.

use super::*;

fn config(more: Json) -> Json {
    json!({ "nodeConfig": more })
}

#[tokio::test(start_paused = true)]
async fn a_setting_comes_and_goes_by_its_own_call_and_the_preview_knows_whether_nodes_are_recreated() {
    let (cloud, plugin) = start().await;
    let (bare, on) = (pool(json!({})), json!({ "enabled": true }));
    let mut web = plugin.deploy(NODE_POOL, &bare).await;
    let tier = json!({ "networkPerformanceConfig": { "totalEgressBandwidthTier": "TIER_1" } });
    for (setting, member, recreates) in [
        (json!({ "nodeDrainConfigs": [{ "respectPdbDuringNodePoolDeletion": true }] }), "nodeDrainConfig", false),
        (json!({ "maintenancePolicies": [{ "exclusionUntilEndOfSupports": [on] }] }), "maintenancePolicy", false),
        (config(json!({ "resourceManagerTags": { "tagKeys/1": "tagValues/2" } })), "resourceManagerTags", false),
        (config(json!({ "taintConfig": { "architectureTaintBehavior": "NONE" } })), "taintConfig", false),
        (config(json!({ "gvnic": on })), "gvnic", true),
        (config(json!({ "loggingVariant": "MAX_THROUGHPUT" })), "loggingConfig", true),
        (config(json!({ "containerdConfig": { "writableCgroups": on } })), "containerdConfig", true),
        (config(json!({ "kubeletConfig": { "cpuCfsQuota": false } })), "kubeletConfig", true),
        (config(json!({ "linuxNodeConfig": { "sysctls": { "vm.swappiness": "0" } } })), "linuxNodeConfig", true),
        (config(json!({ "windowsNodeConfig": { "osversion": "OS_VERSION_LTSC2022" } })), "windowsNodeConfig", true),
        (json!({ "networkConfig": tier }), "nodeNetworkConfig", true),
    ] {
        let set = pool(setting);
        for (program, other) in [(&set, &bare), (&bare, &set)] {
            let before = vm_ids(&cloud, &web).await;
            plugin.take_log();
            web.preview(program).await.unwrap();
            let said = if recreates { "recreates 2 nodes for" } else { "no node is recreated" };
            assert_mentions(&plugin.take_diagnostics(), &[said]);

            cloud.take_requests().await;
            web.up(program).await.unwrap();
            assert_eq!(take_calls(&cloud).await, [member]);
            assert_eq!(vm_ids(&cloud, &web).await != before, recreates, "{member}");
            web.assert_no_changes(program).await;
            assert!(web.plan(other).await.unwrap().changes, "{member}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_feature_that_a_pool_may_inherit_stays_when_dropped_and_goes_when_turned_off() {
    let (cloud, plugin) = start().await;
    let mut web = plugin.deploy(NODE_POOL, &pool(json!({}))).await;
    cloud.take_requests().await;
    for feature in ["confidentialNodes", "gcfsConfig"] {
        for is_on in [true, false] {
            web.up(&pool(config(json!({ feature: { "enabled": is_on } })))).await.unwrap();
            assert_eq!(take_calls(&cloud).await, [feature]);
            assert_eq!(cloud.get(web.id()).await["config"][feature]["enabled"] == true, is_on);
            web.assert_no_changes(&pool(json!({}))).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn storage_pools_change_in_place_but_only_a_new_pool_can_do_without() {
    let (cloud, plugin) = start().await;
    let mut web = plugin.deploy(NODE_POOL, &pool(json!({}))).await;
    cloud.take_requests().await;
    web.up(&pool(config(json!({ "storagePools": ["projects/shop/zones/z/storagePools/fast"] })))).await.unwrap();
    assert_eq!(take_calls(&cloud).await, ["storagePools"]);
    assert!(web.plan(&pool(json!({}))).await.unwrap().replaces);
}

#[tokio::test(start_paused = true)]
async fn a_default_that_is_spelled_out_is_no_diff_and_no_call_beside_another_change() {
    let (cloud, plugin) = start().await;
    let mut web = plugin.deploy(NODE_POOL, &pool(json!({}))).await;
    let off = json!({ "enabled": false });
    let kubelet = json!({
        "cpuManagerPolicy": "none", "cpuCfsQuota": true, "cpuCfsQuotaPeriod": "", "podPidsLimit": 0,
        "insecureKubeletReadonlyPortEnabled": false,
    });
    let mut program = pool(json!({
        "nodeConfig": {
            "loggingVariant": "DEFAULT", "gvnic": off, "gcfsConfig": off, "fastSocket": off, "confidentialNodes": off,
            "flexStart": false, "enableConfidentialStorage": false, "ephemeralStorageConfig": { "localSsdCount": 0 },
            "kubeletConfig": kubelet, "linuxNodeConfig": { "cgroupMode": "CGROUP_MODE_UNSPECIFIED", "sysctls": {} },
            "bootDisk": { "sizeGb": 100, "diskType": "pd-balanced" }, "advancedMachineFeatures": { "threadsPerCore": 0 },
        },
        "networkConfig": { "enablePrivateNodes": false, "createPodRange": false, "subnetwork": "default" },
        "queuedProvisioning": off, "bestEffortProvisioning": off, "ignoreNodeCountChanges": false,
        "nodeDrainConfigs": [{ "respectPdbDuringNodePoolDeletion": false }],
        "maintenancePolicies": [{ "exclusionUntilEndOfSupports": [off] }],
    }));
    web.assert_no_changes(&program).await;

    program["nodeConfig"]["tags"] = json!(["web"]);
    cloud.take_requests().await;
    web.preview(&program).await.unwrap();
    assert_mentions(&plugin.take_diagnostics(), &["no node is recreated"]);
    web.up(&program).await.unwrap();
    assert_eq!(take_calls(&cloud).await, ["tags"]);
}

#[tokio::test(start_paused = true)]
async fn either_name_for_the_boot_disk_is_the_same_setting() {
    let (cloud, plugin) = start().await;
    let old = |size| pool(config(json!({ "diskSizeGb": size, "diskType": "hyperdisk-balanced" })));
    let new = |size| pool(config(json!({ "bootDisk": { "sizeGb": size, "diskType": "hyperdisk-balanced" } })));
    let mut web = plugin.deploy(NODE_POOL, &old(50)).await;
    cloud.take_requests().await;
    for (program, same) in [(new(60), old(60)), (old(70), new(70))] {
        web.up(&program).await.unwrap();
        assert_eq!(take_calls(&cloud).await, ["diskSizeGb"]);
        web.assert_no_changes(&program).await;
        web.assert_no_changes(&same).await;
    }
    web.up(&pool(config(json!({ "bootDisk": { "provisionedIops": 5000 } })))).await.unwrap();
    let disk = &cloud.get(web.id()).await["config"]["bootDisk"];
    assert_eq!((&disk["provisionedIops"], &disk["sizeGb"]), (&json!("5000"), &json!("70")));
}

#[tokio::test(start_paused = true)]
async fn an_update_keeps_the_rest_of_a_block_even_what_has_no_property() {
    let (cloud, plugin) = start().await;
    let mut web = plugin.deploy(NODE_POOL, &pool(json!({}))).await;
    let theirs = json!({ "reservedSystemCpus": "0", "cpuCfsQuota": false, "insecureKubeletReadonlyPortEnabled": true });
    cloud.mutate(Method::PUT, web.id(), json!({ "kubeletConfig": theirs })).await;
    web.up(&pool(config(json!({ "kubeletConfig": { "podPidsLimit": 2048 } })))).await.unwrap();
    let expected = with(&theirs, json!({ "podPidsLimit": "2048", "maxParallelImagePulls": 2 }));
    assert_eq!(cloud.get(web.id()).await["config"]["kubeletConfig"], expected);
}

#[tokio::test(start_paused = true)]
async fn gkes_own_image_is_no_diff_and_a_custom_one_is_an_upgrade() {
    let (cloud, plugin) = start().await;
    let mut web = plugin.deploy(NODE_POOL, &pool(json!({ "version": "1.32" }))).await;
    let generated = plugin.resource(NODE_POOL, "web").import(web.id()).await.unwrap();
    cloud.mutate(Method::PUT, web.id(), json!({ "nodeVersion": "1.33" })).await;
    let mut imported = plugin.resource(NODE_POOL, "web");
    imported.import(web.id()).await.unwrap();
    imported.assert_no_changes(&generated).await;

    let image = json!({ "image": "own", "imageProject": "shop" });
    cloud.take_requests().await;
    web.up(&pool(config(json!({ "nodeImageConfigs": [image] })))).await.unwrap();
    assert_eq!(take_calls(&cloud).await, ["image+imageProject+nodeVersion"]);
    assert_eq!(cloud.get(web.id()).await["config"]["nodeImageConfig"], image);
}

#[tokio::test(start_paused = true)]
async fn fast_socket_comes_after_gvnic_and_goes_before_it() {
    let (cloud, plugin) = start().await;
    let mut web = plugin.deploy(NODE_POOL, &pool(json!({}))).await;
    cloud.take_requests().await;
    web.up(&pool(config(json!({ "gvnic": { "enabled": true }, "fastSocket": { "enabled": true } })))).await.unwrap();
    web.up(&pool(json!({}))).await.unwrap();
    assert_eq!(take_calls(&cloud).await, ["gvnic", "fastSocket", "fastSocket", "gvnic"]);
}
