//! The pools in a cluster: its own, the default one, and those of others.

use super::*;

fn with_pools(pools: Json) -> Json {
    cluster(json!({ "initialNodeCount": null, "nodePools": pools }))
}

#[tokio::test(start_paused = true)]
async fn pools_that_others_add_are_no_difference_and_are_left_alone() {
    let (cloud, plugin) = start().await;
    let (web, unnamed) = (json!({ "name": "web", "nodeCount": 1 }), json!({ "namePrefix": "batch-", "nodeCount": 1 }));
    let program = with_pools(json!([web, unnamed]));
    let mut main = plugin.deploy(GKE_CLUSTER, &program).await;
    plugin.deploy(NODE_POOL, &json!({ "cluster": ID, "name": "apart", "version": "1.32" })).await;
    let provisioned = json!({ "name": "nap-e2-small-1", "autoscaling": { "enabled": true, "maxNodeCount": 9 } });
    cloud.mutate(Method::POST, &format!("{ID}/nodePools"), json!({ "nodePool": provisioned })).await;
    assert_eq!(main.refresh().await.unwrap(), Plan::default());
    assert_eq!(main.outputs()["nodePools"].as_array().unwrap().len(), 4);
    main.assert_no_changes(&program).await;
    main.assert_no_changes(&with_pools(json!([unnamed, web]))).await;

    cloud.take_requests().await;
    let labelled = with(&web, json!({ "nodeConfig": { "labels": { "tier": "web" } } }));
    let changed = with_pools(json!([labelled, with(&unnamed, json!({ "nodeCount": 2 }))]));
    main.preview(&changed).await.unwrap();
    assert_mentions(&plugin.take_diagnostics(), &["batch-0: adds 1 node"]);
    main.up(&changed).await.unwrap();
    assert_eq!(take_calls(&cloud).await, ["web:labels", "batch-0:setSize"]);
    assert_eq!(pool_names(&cloud).await, ["apart", "batch-0", "nap-e2-small-1", "web"]);
    main.assert_no_changes(&changed).await;

    let spot = with(&web, json!({ "nodeConfig": { "spot": true } }));
    for pools in [json!([web]), json!([web, unnamed, { "name": "third" }]), json!([spot, unnamed])] {
        assert!(main.plan(&with_pools(pools)).await.unwrap().replaces);
    }
}

#[tokio::test(start_paused = true)]
async fn an_autoscaled_pool_keeps_its_size_and_a_pool_keeps_its_own_zones() {
    let (cloud, plugin) = start().await;
    let pool = json!({ "name": "web", "nodeCount": 1, "autoscaling": { "maxNodeCount": 5 }, "nodeLocations": [ZONE] });
    let program = with_pools(json!([pool]));
    let mut main = plugin.deploy(GKE_CLUSTER, &program).await;
    cloud.mutate(Method::POST, &format!("{ID}/nodePools/web:setSize"), json!({ "nodeCount": 4 })).await;
    assert_eq!(main.refresh().await.unwrap(), Plan::default());

    let wider = with(&program, json!({ "nodeLocations": ["us-central1-b"] }));
    main.up(&wider).await.unwrap();
    let live = cloud.get(ID).await;
    assert_eq!((&live["currentNodeCount"], &live["nodePools"][0]["locations"]), (&json!(4), &json!([ZONE])));
    main.assert_no_changes(&wider).await;
}

#[tokio::test(start_paused = true)]
async fn a_pool_that_pulumi_gcp_named_is_recognized() {
    let (cloud, plugin) = start().await;
    let pools = ["a-other", "batch-20260101000000000000000001", "terraform-20260101000000000000000002"];
    add_cluster(&cloud, json!({ "initialNodeCount": null, "nodePools": pools.map(|name| json!({ "name": name })) }))
        .await;
    let mut main = plugin.resource(GKE_CLUSTER, "web");
    main.import("main").await.unwrap();
    main.assert_no_changes(&with_pools(json!([{ "nodeCount": 0 }, { "namePrefix": "batch-" }]))).await;
}

#[tokio::test(start_paused = true)]
async fn the_default_pool_is_removed_once_and_its_settings_then_count_for_nothing() {
    let (cloud, plugin) = start().await;
    let program = cluster(json!({ "removeDefaultNodePool": true, "nodeConfig": { "machineType": "e2-small" } }));
    let mut main = plugin.deploy(GKE_CLUSTER, &program).await;
    assert_eq!(take_calls(&cloud).await, ["cluster", "default-pool:delete"]);
    let other = json!({ "initialNodeCount": 1, "nodeConfig": { "spot": true }, "nodeVersion": "1.32" });
    main.assert_no_changes(&with(&program, other)).await;

    // Many programs give their own pool that name.
    plugin.deploy(NODE_POOL, &json!({ "cluster": ID, "name": "default-pool", "nodeCount": 1 })).await;
    assert_eq!(main.refresh().await.unwrap(), Plan::default());
    let labelled = with(&program, json!({ "resourceLabels": { "a": "b" } }));
    cloud.inject(json!({ "method": "POST", "fault": forbidden() })).await;
    main.up(&labelled).await.unwrap_err();
    main.up(&labelled).await.unwrap();
    assert_eq!(cloud.get(&format!("{ID}/nodePools/default-pool")).await["config"]["machineType"], "e2-medium");
}

#[tokio::test(start_paused = true)]
async fn a_create_that_fails_at_any_request_is_finished_by_the_next_run() {
    let addons = json!({ "gcePersistentDiskCsiDriverConfig": { "enabled": false } });
    let program = cluster(json!({ "removeDefaultNodePool": true, "addonsConfig": addons }));
    let (cloud, plugin) = start().await;
    plugin.deploy(GKE_CLUSTER, &program).await;
    let requests = cloud.take_requests().await.len();
    for (skip, is_refreshed) in (0..requests).flat_map(|skip| [(skip, false), (skip, true)]) {
        let (cloud, plugin) = start().await;
        let mut main = plugin.resource(GKE_CLUSTER, "web");
        cloud.inject(json!({ "skip": skip, "times": 0, "fault": forbidden() })).await;
        main.up(&program).await.unwrap_err();
        cloud.clear_faults().await;
        if is_refreshed && main.saved.is_some() {
            main.refresh().await.unwrap();
        }
        main.up(&program).await.unwrap();
        assert_eq!(pool_names(&cloud).await, [""; 0], "request {skip}");
        assert_eq!(cloud.get(ID).await["addonsConfig"]["gcePersistentDiskCsiDriverConfig"], json!({}));
        main.assert_no_changes(&program).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_create_that_stays_unconfirmed_is_taken_up_and_not_replaced() {
    let (cloud, plugin) = start().await;
    let program = with(&with_pools(json!([{ "nodeCount": 1 }])), json!({ "deletionProtection": null }));
    let mut main = plugin.resource(GKE_CLUSTER, "web");
    cloud.inject(json!({ "method": "POST", "fault": { "kind": "drop", "after": true } })).await;
    cloud.inject(json!({ "skip": 1, "times": 0, "fault": forbidden() })).await;
    main.up(&program).await.unwrap_err();
    cloud.clear_faults().await;
    cloud.take_requests().await;
    main.up(&program).await.unwrap();
    assert_eq!((take_calls(&cloud).await, pool_names(&cloud).await), (vec![], vec!["pool-0".to_owned()]));
    main.assert_no_changes(&program).await;
}

#[tokio::test(start_paused = true)]
async fn a_killed_create_is_not_adopted_and_an_import_deletes_no_pool() {
    let (cloud, plugin) = start().await;
    add_cluster(&cloud, json!({})).await;
    let program = cluster(json!({ "removeDefaultNodePool": true }));
    let mut main = plugin.resource(GKE_CLUSTER, "web");
    assert_mentions(&main.up(&program).await.unwrap_err(), &["the name is taken", "pulumi import"]);
    assert!(main.saved.is_none() && take_calls(&cloud).await.is_empty());
    main.import(ID).await.unwrap();
    main.up(&with(&program, json!({ "resourceLabels": { "a": "b" } }))).await.unwrap();
    assert_eq!(take_calls(&cloud).await, ["setResourceLabels"]);
    main.up(&with(&program, json!({ "removeDefaultNodePool": false }))).await.unwrap();
    main.up(&program).await.unwrap();
    assert_eq!(take_calls(&cloud).await, ["setResourceLabels", "default-pool:delete"]);
}

#[tokio::test(start_paused = true)]
async fn the_metadata_of_another_resources_pool_stays_out_of_state() {
    for name in ["apart", "default-pool"] {
        let (_cloud, plugin) = start().await;
        let program = cluster(json!({ "removeDefaultNodePool": true }));
        let mut main = plugin.deploy(GKE_CLUSTER, &program).await;
        let config = json!({ "machineType": "e2-small", "metadata": { "token": "hush" } });
        plugin.deploy(NODE_POOL, &json!({ "cluster": ID, "name": name, "nodeConfig": config })).await;
        for _ in 0..2 {
            main.refresh().await.unwrap();
            let outputs = main.outputs().to_string();
            assert!(outputs.contains("e2-small") && !outputs.contains("hush"), "{outputs}");
        }
        main.assert_no_changes(&program).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_pool_gets_its_own_zones_back_after_a_kill_that_left_it_with_the_clusters() {
    let (cloud, plugin) = start().await;
    let program = with_pools(json!([{ "name": "web", "nodeLocations": [ZONE] }]));
    let mut main = plugin.deploy(GKE_CLUSTER, &program).await;
    update_elsewhere(&cloud, json!({ "desiredLocations": [ZONE, "us-central1-b"] })).await;
    main.up(&with(&program, json!({ "nodeLocations": ["us-central1-b"] }))).await.unwrap();
    assert_eq!(cloud.get(ID).await["nodePools"][0]["locations"], json!([ZONE]));
}

#[tokio::test(start_paused = true)]
async fn a_change_to_a_pool_leaves_what_somebody_has_changed_in_it_since_the_last_refresh() {
    let (cloud, plugin) = start().await;
    let pool = json!({ "name": "web", "management": { "autoRepair": true } });
    let mut main = plugin.deploy(GKE_CLUSTER, &with_pools(json!([pool]))).await;
    let apart = with(&pool, json!({ "cluster": ID, "name": "apart" }));
    let mut other = plugin.deploy(NODE_POOL, &apart).await;
    for name in ["web", "apart"] {
        let management = json!({ "management": { "autoRepair": true, "autoUpgrade": false } });
        cloud.mutate(Method::POST, &format!("{ID}/nodePools/{name}:setManagement"), management).await;
    }
    cloud.take_requests().await;
    let labels = json!({ "nodeConfig": { "labels": { "a": "b" } } });
    main.up(&with_pools(json!([with(&pool, labels.clone())]))).await.unwrap();
    other.up(&with(&apart, labels)).await.unwrap();
    assert_eq!(take_calls(&cloud).await, ["web:labels", "apart:labels"]);
}

#[tokio::test(start_paused = true)]
async fn a_create_whose_reply_is_lost_keeps_its_cluster_whatever_it_sets() {
    let subject = subjects().into_iter().find(|subject| subject.token == GKE_CLUSTER).unwrap();
    let (cloud, plugin) = start().await;
    plugin.configure(&cloud, json!({ "defaultLabels": { "env": "dev" } })).await.unwrap();
    for program in subject.programs(&plugin, 40).await {
        cloud.inject(json!({ "method": "POST", "fault": { "kind": "drop", "after": true } })).await;
        let mut main = plugin.deploy(GKE_CLUSTER, &program).await;
        assert_eq!(subject.objects(&cloud, &[]).await, [main.id()]);
        main.assert_no_changes(&program).await;
        main.destroy().await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn nothing_that_autopilot_chooses_is_a_difference() {
    let (cloud, plugin) = start().await;
    let program = cluster(json!({ "enableAutopilot": true, "location": REGION, "initialNodeCount": null }));
    let mut main = plugin.deploy(GKE_CLUSTER, &program).await;
    assert_eq!(
        (&main.outputs()["datapathProvider"], &main.outputs()["unmanagedSettings"]),
        (&json!("ADVANCED_DATAPATH"), &json!([]))
    );
    assert_eq!(main.refresh().await.unwrap(), Plan::default());
    main.assert_no_changes(&with(&program, json!({ "clusterAutoscaling": { "autoscalingProfile": "BALANCED" } })))
        .await;

    let mut imported = plugin.resource(GKE_CLUSTER, "imported");
    let generated = imported.import(main.id()).await.unwrap();
    imported.assert_no_changes(&program).await;
    plugin.deploy(GKE_CLUSTER, &with(&generated, json!({ "name": "copy" }))).await;

    cloud.take_requests().await;
    main.up(&with(&program, json!({ "addonsConfig": { "gkeBackupAgentConfig": { "enabled": true } } }))).await.unwrap();
    assert_eq!(take_calls(&cloud).await, ["desiredAddonsConfig"]);
    let contrary = json!({ "nodePools": [{ "name": "web" }], "enableShieldedNodes": false, "location": ZONE });
    let refusal = plugin.resource(GKE_CLUSTER, "other").check(&with(&program, contrary)).await.unwrap_err();
    assert_mentions(&refusal, &["nodePools cannot", "enableShieldedNodes cannot", "location must be a region"]);
}

#[tokio::test(start_paused = true)]
async fn a_pool_that_is_dropped_or_gone_is_named() {
    let (cloud, plugin) = start().await;
    let [a, b] = ["a", "b"].map(|name| json!({ "name": name, "nodeCount": 1 }));
    let mut main = plugin.deploy(GKE_CLUSTER, &with_pools(json!([a, b]))).await;
    main.preview(&with_pools(json!([b]))).await.unwrap();
    assert_mentions(&plugin.take_diagnostics(), &["nodePools replaces the cluster", "nodePools loses a"]);

    cloud.delete(&format!("{ID}/nodePools/b")).await;
    let resized = with_pools(json!([a, with(&b, json!({ "nodeCount": 3 }))]));
    assert_mentions(&main.up(&resized).await.unwrap_err(), &["its pool b is gone"]);
    main.preview(&resized).await.unwrap();
    assert_mentions(&plugin.take_diagnostics(), &["nodePools has b, which the cluster lacks"]);
    main.up(&with_pools(json!([a]))).await.unwrap();
    assert_eq!(pool_names(&cloud).await, ["a"]);
}
