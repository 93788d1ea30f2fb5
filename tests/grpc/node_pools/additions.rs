//! The labels, taints and scopes that GKE adds by itself.

use super::*;

#[tokio::test(start_paused = true)]
async fn what_gke_adds_is_no_diff_survives_a_removal_and_is_not_sent_back() {
    let (cloud, plugin) = start().await;
    let fixed =
        json!({ "sandboxConfig": { "type": "gvisor" }, "metadata": { "a": "b" }, "oauthScopes": ["compute-ro"] });
    let own = json!({ "labels": { "a": "b" }, "resourceLabels": { "a": "b" }, "taints": [{ "key": "a", "value": "b", "effect": "NO_EXECUTE" }] });
    let mut web = plugin.deploy(NODE_POOL, &pool(json!({ "nodeConfig": with(&fixed, own) }))).await;
    cloud.take_requests().await;
    let bare = pool(json!({ "nodeConfig": fixed }));
    web.up(&bare).await.unwrap();
    web.assert_no_changes(&bare).await;

    let sent =
        Json::from(cloud.take_mutations().await.iter().map(|request| request["body"].clone()).collect::<Vec<_>>());
    assert!(sent.as_array().unwrap().len() == 3 && !sent.to_string().contains("gke"), "{sent}");
    let config = &web.outputs()["nodeConfig"];
    assert_eq!(config["labels"], json!({ "sandbox.gke.io/runtime": "gvisor" }));
    assert_eq!(
        (&config["taints"][0]["value"], &config["metadata"]["disable-legacy-endpoints"]),
        (&json!("gvisor"), &json!("true"))
    );
}

#[tokio::test(start_paused = true)]
async fn only_a_new_pool_is_sent_the_default_scopes() {
    let (cloud, plugin) = start().await;
    cloud.take_requests().await;
    plugin.deploy(NODE_POOL, &pool(json!({}))).await;
    let scopes = cloud.take_mutations().await[0]["body"]["nodePool"]["config"]["oauthScopes"].take();
    assert!(scopes.as_array().unwrap().len() == 6 && scopes.to_string().contains("auth/devstorage.read_only"));

    let narrow = pool(json!({ "name": "narrow", "nodeConfig": { "oauthScopes": ["logging-write"] } }));
    plugin.deploy(NODE_POOL, &narrow).await.assert_no_changes(&pool(json!({ "name": "narrow" }))).await;
}

#[tokio::test(start_paused = true)]
async fn what_the_program_drops_is_removed_although_gke_adds_the_like() {
    let (cloud, plugin) = start().await;
    let taint = |key, value| json!({ "key": key, "value": value, "effect": "NO_SCHEDULE" });
    let gpus = json!({ "machineType": "g2-standard-4" });
    let scope = "https://www.googleapis.com/auth/cloud-platform";
    for (before, after, field, left) in [
        (json!({ "taints": [taint("kubernetes.io/arch", "arm64")] }), Json::Null, "taints", Json::Null),
        (
            json!({ "taints": [taint("nvidia.com/gpu", "present"), taint("a", "b")] }),
            json!({ "taints": [taint("a", "b")] }),
            "taints",
            json!([taint("a", "b")]),
        ),
        (
            with(&gpus, json!({ "taints": [taint("nvidia.com/gpu", "ours")] })),
            gpus,
            "taints",
            json!([taint("nvidia.com/gpu", "present")]),
        ),
        (json!({ "labels": { "a": "b" } }), json!({ "labels": {} }), "labels", Json::Null),
        (
            json!({ "resourceLabels": { "goog-gke-team": "shop" } }),
            json!({}),
            "resourceLabels",
            json!({ "goog-gke-node-pool-provisioning-model": "on-demand" }),
        ),
        (
            json!({ "oauthScopes": [scope, "monitoring"] }),
            json!({ "oauthScopes": [scope] }),
            "oauthScopes",
            json!([scope]),
        ),
    ] {
        let mut web = plugin.deploy(NODE_POOL, &pool(json!({ "nodeConfig": before }))).await;
        web.refresh().await.unwrap();
        let program = pool(json!({ "nodeConfig": after }));
        web.up(&program).await.unwrap();
        assert_eq!(cloud.get(web.id()).await["config"][field], left, "{before}");
        web.refresh().await.unwrap();
        web.assert_no_changes(&program).await;
        web.destroy().await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn a_refresh_or_an_import_does_not_make_gkes_entries_the_programs() {
    let (cloud, plugin) = start().await;
    let program =
        |team| pool(json!({ "nodeConfig": { "oauthScopes": ["compute-ro"], "resourceLabels": { "team": team } } }));
    let mut web = plugin.deploy(NODE_POOL, &program("shop")).await;
    cloud.mutate(Method::PUT, web.id(), json!({ "resourceLabels": { "labels": { "team": "till" } } })).await;
    web.refresh().await.unwrap();
    web.assert_no_changes(&program("till")).await;

    let mut imported = plugin.resource(NODE_POOL, "web");
    imported.import(web.id()).await.unwrap();
    imported.assert_no_changes(&program("till")).await;

    // As pulumi-gcp's refresh leaves the inputs.
    let saved = web.saved.as_mut().unwrap();
    saved.inputs["__defaults"] = json!([]);
    saved.inputs["nodeConfig"]["oauthScopes"] = saved.outputs["nodeConfig"]["oauthScopes"].clone();
    web.assert_no_changes(&program("till")).await;
    web.refresh().await.unwrap();
    web.assert_no_changes(&program("till")).await;
}

#[tokio::test(start_paused = true)]
async fn effective_taints_hold_gkes_too_and_are_as_secret_as_the_programs() {
    let (_cloud, plugin) = start().await;
    let program = |value: Json| {
        let taints = json!([{ "key": "team", "value": value, "effect": "NO_EXECUTE" }]);
        pool(json!({ "nodeConfig": { "machineType": "g2-standard-4", "taints": taints } }))
    };
    let mut web = plugin.deploy(NODE_POOL, &program(json!("shop"))).await;
    assert_mentions(&web.outputs()["nodeConfig"]["effectiveTaints"].to_string(), &["shop", "nvidia.com/gpu"]);

    let hidden = program(secret(MARKER));
    assert_eq!(web.preview(&hidden).await.unwrap()["nodeConfig"]["effectiveTaints"], secret(unknown()));
    web.up(&hidden).await.unwrap();
    assert!(!in_the_open(web.outputs()).to_string().contains(MARKER));
    web.refresh().await.unwrap();
    assert!(!in_the_open(web.outputs()).to_string().contains(MARKER));
    assert_mentions(&web.outputs()["nodeConfig"]["effectiveTaints"].to_string(), &[MARKER]);
}
