//! Updates: their order, their preview, and how they resume.

use super::*;

#[tokio::test(start_paused = true)]
async fn every_change_in_place_is_one_operation_and_a_pool_grows_last_and_shrinks_first() {
    let (cloud, plugin) = start().await;
    let gpu = json!({ "type": "nvidia-l4", "count": 1 });
    let first = json!({ "machineType": "g2-standard-8", "guestAccelerators": [gpu] });
    let mut web = plugin.deploy(NODE_POOL, &pool(json!({ "version": "1.32", "nodeConfig": first }))).await;
    let gpu = with(&gpu, json!({ "gpuDriverInstallationConfig": { "gpuDriverVersion": "LATEST" } }));
    let config = json!({
        "labels": { "a": "b" }, "taints": [{ "key": "k", "value": "v", "effect": "NO_EXECUTE" }], "tags": ["web"],
        "workloadMetadataConfig": { "mode": "GKE_METADATA" }, "resourceLabels": { "c": "d" },
        "machineType": "g2-standard-4", "diskSizeGb": 50, "guestAccelerators": [gpu],
        "imageType": "ubuntu_containerd",
    });
    let grown = pool(json!({
        "version": "1.33", "nodeCount": 3, "nodeLocations": ["europe-west1-b", "europe-west1-c"], "nodeConfig": config,
        "management": { "autoUpgrade": false }, "upgradeSettings": { "maxSurge": 3 },
    }));
    cloud.take_requests().await;
    web.up(&grown).await.unwrap();
    let expected = "upgradeSettings setManagement labels taints tags workloadMetadataConfig resourceLabels \
                    diskSizeGb+machineType accelerators imageType+nodeVersion locations setSize";
    assert_eq!(take_calls(&cloud).await.join(" "), expected);
    assert_eq!(vm_ids(&cloud, &web).await.len(), 6);
    web.assert_no_changes(&grown).await;

    web.up(&with(&grown, json!({ "nodeCount": 1, "version": "1.33.2" }))).await.unwrap();
    assert_eq!(take_calls(&cloud).await, ["setSize", "nodeVersion"]);
}

#[tokio::test(start_paused = true)]
async fn an_update_that_fails_between_two_operations_goes_on_from_there_or_is_reverted() {
    let (cloud, plugin) = start().await;
    let old = pool(json!({ "nodeConfig": { "diskSizeGb": 20 } }));
    let new = pool(json!({ "nodeConfig": { "diskSizeGb": 30, "labels": { "a": "b" } } }));
    for (next, expected) in [(&new, "diskSizeGb"), (&old, "labels")] {
        let mut web = plugin.deploy(NODE_POOL, &old).await;
        cloud.inject(json!({ "skip": 1, "fault": { "kind": "operation-error" } })).await;
        web.up(&new).await.unwrap_err();
        let config = &web.outputs()["nodeConfig"];
        assert_eq!((&config["labels"]["a"], &config["diskSizeGb"]), (&json!("b"), &json!(20)));

        cloud.take_requests().await;
        web.up(next).await.unwrap();
        assert_eq!(take_calls(&cloud).await, [expected]);
        web.assert_no_changes(next).await;
        web.destroy().await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn the_preview_counts_the_nodes_that_are_then_recreated() {
    let (cloud, plugin) = start().await;
    let mut program = pool(json!({ "cluster": REGIONAL_CLUSTER, "version": "1.32" }));
    let mut web = plugin.deploy(NODE_POOL, &program).await;
    let blue_green = json!({ "upgradeSettings": { "strategy": "BLUE_GREEN" }, "nodeConfig": { "diskSizeGb": 20 } });
    for (change, said, kept) in [
        (json!({ "nodeConfig": { "labels": { "a": "b" } } }), "no node is recreated", 6),
        (json!({ "version": "1.33" }), "recreates 6 nodes for version, 1 at a time (maxSurge 1, maxUnavailable 0)", 0),
        (json!({ "nodeCount": 3 }), "no node is recreated\nadds 3 nodes (6 → 9)", 6),
        (
            json!({ "nodeLocations": ["us-central1-b"] }),
            "removes 6 nodes (9 → 3)\ndeletes every node in us-central1-c, us-central1-f",
            3,
        ),
        (blue_green, "recreates 3 nodes for nodeConfig.diskSizeGb, by a surge upgrade", 0),
        (
            json!({ "version": "1.32", "nodeCount": 1, "nodeConfig": { "diskType": "pd-ssd" } }),
            "recreates 1 node 2 times over",
            0,
        ),
    ] {
        program = with(&program, change);
        let (before, groups) = (vm_ids(&cloud, &web).await, web.outputs()["instanceGroupUrls"].clone());
        plugin.take_log();
        let predicted = web.preview(&program).await.unwrap();
        let shown = plugin.take_diagnostics();
        assert_mentions(&shown, &[said]);
        assert_eq!(shown.contains("downgrades"), said.contains("times over"), "{shown}");

        web.up(&program).await.unwrap();
        assert_eq!(vm_ids(&cloud, &web).await.iter().filter(|id| before.contains(id)).count(), kept, "{said}");
        assert_eq!(predicted["instanceGroupUrls"] == unknown(), web.outputs()["instanceGroupUrls"] != groups, "{said}");
    }

    web.plan(&with(&program, json!({ "nodeConfig": { "spot": true } }))).await.unwrap();
    assert_mentions(&plugin.take_diagnostics(), &["nodeConfig.spot replaces the node pool", "its 1 node first"]);
}

#[tokio::test(start_paused = true)]
async fn the_status_line_follows_an_upgrade_through_the_groups() {
    let (_cloud, plugin) = start_at(4.0).await;
    let mut web = plugin.deploy(NODE_POOL, &pool(json!({ "version": "1.32", "nodeCount": 3 }))).await;
    web.up(&pool(json!({ "version": "1.33", "nodeCount": 3 }))).await.unwrap();
    let statuses = plugin.take_statuses().join("\n");
    assert!(statuses.ends_with("upgrade nodes: ended"), "{statuses}");
    assert_mentions(
        &statuses,
        &["create node pool: 3 nodes in 1 group: 0 ready, 3 creating", "upgrade nodes: 3 nodes", "outdated"],
    );
}

#[tokio::test(start_paused = true)]
async fn an_update_keeps_a_label_that_appeared_while_it_waited() {
    let (cloud, plugin) = start().await;
    let mut web = plugin.deploy(NODE_POOL, &pool(json!({}))).await;
    cloud.inject(json!({ "method": "PUT", "fault": { "kind": "status", "code": 429, "retryAfter": 1 } })).await;
    let (id, program) = (web.id().to_owned(), pool(json!({ "nodeConfig": { "labels": { "ours": "1" } } })));
    let meddle = async {
        eventually("the update is held", async || {
            cloud.control(Method::GET, "faults", Json::Null).await["faults"][0]["fired"] == 1
        })
        .await;
        cloud.mutate(Method::PUT, &id, json!({ "labels": { "labels": { "theirs": "2" } } })).await;
    };
    tokio::join!(web.up(&program), meddle).0.unwrap();
    assert_eq!(cloud.get(&id).await["config"]["labels"], json!({ "ours": "1", "theirs": "2" }));
}

#[tokio::test(start_paused = true)]
async fn another_model_count_or_partition_of_gpus_replaces_the_pool() {
    let (_cloud, plugin) = start().await;
    let with_gpus = |gpus: Json| pool(json!({ "nodeConfig": { "guestAccelerators": gpus } }));
    let gpu = json!({ "type": "nvidia-tesla-a100", "count": 1 });
    let (web, plain) = (plugin.deploy(NODE_POOL, &with_gpus(json!([gpu]))).await, pool(json!({ "name": "plain" })));
    for change in [json!({ "count": 2 }), json!({ "type": "nvidia-l4" }), json!({ "gpuPartitionSize": "1g.5gb" })] {
        assert!(web.plan(&with_gpus(json!([with(&gpu, change)]))).await.unwrap().replaces);
    }
    let without = plugin.deploy(NODE_POOL, &plain).await;
    let named = |gpus| with(&with_gpus(gpus), json!({ "name": "plain" }));
    assert!(without.plan(&named(json!([gpu]))).await.unwrap().replaces);
    without.assert_no_changes(&named(json!([{ "type": "", "count": 0 }]))).await;
}

#[tokio::test(start_paused = true)]
async fn blue_green_is_for_a_new_version_and_other_changes_surge() {
    let (_cloud, plugin) = start().await;
    let first = pool(json!({ "version": "1.32", "upgradeSettings": { "strategy": "BLUE_GREEN" } }));
    let mut web = plugin.deploy(NODE_POOL, &first).await;
    let labelled = with(&first, json!({ "nodeConfig": { "resourceLabels": { "a": "b" } } }));
    for (program, words, keeps_groups) in [
        (labelled.clone(), "recreates 2 nodes for nodeConfig.resourceLabels, by a surge upgrade", true),
        (with(&labelled, json!({ "version": "1.33" })), "recreates 2 nodes for version, with a whole new set", false),
    ] {
        let groups = groups_of(&web);
        web.preview(&program).await.unwrap();
        assert_mentions(&plugin.take_diagnostics(), &[words]);
        web.up(&program).await.unwrap();
        assert_eq!(groups_of(&web) == groups, keeps_groups);
    }
}
