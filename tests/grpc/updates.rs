//! Updates that other providers have got wrong.

use crate::support::*;

fn policy(more: Json) -> Json {
    with(&json!({ "type": "PROACTIVE", "minimalAction": "REPLACE" }), more)
}

fn running(name: &str) -> Json {
    json!([{ "instanceTemplate": template(name) }])
}

async fn live_template(cloud: &Cloud, web: &Deployment) -> String {
    let group = cloud.get(web.id()).await;
    group["versions"][0]["instanceTemplate"].as_str().unwrap().rsplit('/').next().unwrap().to_owned()
}

/// The body of the one patch that an update in place sends.
async fn patch_for(cloud: &Cloud, web: &mut Deployment, program: &Json) -> Json {
    cloud.take_requests().await;
    web.up(program).await.unwrap();
    web.assert_no_changes(program).await;
    let [request] = cloud.take_mutations().await.try_into().unwrap();
    assert_eq!(request["method"], "PATCH");
    let mut body = request["body"].clone();
    body.as_object_mut().unwrap().remove("fingerprint");
    body
}

#[tokio::test(start_paused = true)]
async fn removing_the_last_stateful_disk_warns_and_makes_the_group_stateless() {
    let (cloud, plugin) = start().await;
    let mut web = plugin.deploy(ZONAL, &group(json!({ "statefulDisks": [{ "deviceName": "data" }] }))).await;
    assert_eq!(cloud.get(web.id()).await["status"]["stateful"]["hasStatefulConfig"], true);

    web.preview(&group(json!({}))).await.unwrap();
    assert_mentions(&plugin.take_diagnostics(), &["data", "no longer preserved"]);
    web.up(&group(json!({}))).await.unwrap();
    assert_eq!(cloud.get(web.id()).await["status"]["stateful"]["hasStatefulConfig"], false);
}

#[tokio::test(start_paused = true)]
async fn a_percentage_clears_the_fixed_number() {
    let (cloud, plugin) = start().await;
    let program = |surge| group(json!({ "targetSize": 10, "updatePolicy": policy(surge) }));
    let mut web = plugin.deploy(REGIONAL, &program(json!({ "maxSurgeFixed": 3 }))).await;
    let patch = patch_for(&cloud, &mut web, &program(json!({ "maxSurgePercent": 20 }))).await;
    assert_eq!(patch, json!({ "updatePolicy": { "maxSurge": { "fixed": null, "percent": 20 } } }));
}

#[tokio::test(start_paused = true)]
async fn zero_is_sent_in_a_new_block_too() {
    let (cloud, plugin) = start().await;
    let mut web = plugin.deploy(ZONAL, &group(json!({}))).await;
    let program = group(json!({ "autoHealingPolicies": { "healthCheck": "alive", "initialDelaySec": 0 } }));
    assert_eq!(patch_for(&cloud, &mut web, &program).await["autoHealingPolicies"][0]["initialDelaySec"], 0);
}

#[tokio::test(start_paused = true)]
async fn zero_is_sent_and_read_back() {
    let (cloud, plugin) = start().await;
    let program = |seconds| group(json!({ "updatePolicy": policy(json!({ "minReadySec": seconds })) }));
    let mut web = plugin.deploy(ZONAL, &program(60)).await;
    assert_eq!(patch_for(&cloud, &mut web, &program(0)).await, json!({ "updatePolicy": { "minReadySec": 0 } }));
    assert_eq!(web.outputs()["updatePolicy"]["minReadySec"], 0);
}

#[tokio::test(start_paused = true)]
async fn a_new_shape_is_sent_without_the_zones() {
    let (cloud, plugin) = start().await;
    let program = |shape| {
        group(json!({
            "distributionPolicyTargetShape": shape,
            "distributionPolicyZones": ["us-central1-b", "us-central1-a"],
            "updatePolicy": policy(json!({ "instanceRedistributionType": "NONE" })),
        }))
    };
    let mut web = plugin.deploy(REGIONAL, &program("EVEN")).await;
    let patch = patch_for(&cloud, &mut web, &program("BALANCED")).await;
    assert_eq!(patch, json!({ "distributionPolicy": { "targetShape": "BALANCED" } }));
}

#[tokio::test(start_paused = true)]
async fn a_change_that_no_refresh_has_seen_is_left_alone() {
    let (cloud, plugin) = start().await;
    let program = |tier| group(json!({ "description": "ours", "allInstancesConfig": { "labels": { "tier": tier } } }));
    let mut web = plugin.deploy(ZONAL, &program("web")).await;
    let labels = json!({ "properties": { "labels": { "team": "red" } } });
    cloud.patch(web.id(), json!({ "description": "theirs", "allInstancesConfig": labels })).await;

    web.up(&program("api")).await.unwrap();
    let live = cloud.get(web.id()).await;
    assert_eq!(live["description"], "theirs");
    assert_eq!(live["allInstancesConfig"]["properties"]["labels"], json!({ "team": "red", "tier": "api" }));
}

#[tokio::test(start_paused = true)]
async fn a_restart_from_the_console_is_neither_a_diff_nor_repeated() {
    const STAMP: &str = "0/2026-01-01 10:00:00.000000+00:00";
    for (name, refreshes) in [(None, true), (None, false), (Some("main"), true), (Some("main"), false)] {
        let (cloud, plugin) = start().await;
        let main = json!({ "instanceTemplate": template("web-v1"), "name": name });
        let program = group(json!({ "targetSize": 2, "versions": [main], "updatePolicy": policy(json!({})) }));
        let mut web = plugin.deploy(ZONAL, &program).await;
        cloud.patch(web.id(), json!({ "versions": [with(&main, json!({ "name": STAMP }))] })).await;
        cloud.settle(web.id()).await;
        let history = cloud.history(web.id()).await;
        if refreshes {
            assert_eq!(web.refresh().await.unwrap(), Plan::default());
        }
        web.assert_no_changes(&program).await;

        let canary = json!({ "instanceTemplate": template("web-v2"), "name": "canary", "targetSize": { "fixed": 0 } });
        for change in [json!({ "description": "new" }), json!({ "versions": [canary, main] }), json!({})] {
            web.up(&with(&program, change.clone())).await.unwrap();
            cloud.settle(web.id()).await;
            assert_eq!(cloud.history(web.id()).await, history, "{name:?}, {change}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_size_that_an_autoscaler_chose_is_neither_a_diff_nor_undone() {
    for token in [ZONAL, REGIONAL] {
        let (cloud, plugin) = start().await;
        let program = group(json!({ "targetSize": 2 }));
        let mut web = plugin.deploy(token, &program).await;
        cloud.add_autoscaler(web.id(), json!({ "maxNumReplicas": 10 })).await;
        cloud.autoscale(web.id(), 6).await;

        assert_eq!(web.refresh().await.unwrap(), Plan::default());
        web.assert_no_changes(&program).await;
        let patch = patch_for(&cloud, &mut web, &with(&program, json!({ "description": "new" }))).await;
        assert_eq!(patch, json!({ "description": "new" }));
        assert_eq!(cloud.get(web.id()).await["targetSize"], 6);
    }
}

#[tokio::test(start_paused = true)]
async fn a_template_change_that_fails_with_412_is_applied_by_the_rerun() {
    let (cloud, plugin) = start().await;
    let mut web = plugin.deploy(ZONAL, &group(json!({}))).await;
    let program = group(json!({ "versions": running("web-v2") }));
    cloud.inject(json!({ "method": "PATCH", "times": 0, "fault": { "kind": "status", "code": 412 } })).await;
    web.timeout = 3.0;
    assert_mentions(&web.up(&program).await.unwrap_err(), &["412"]);
    assert_eq!(web.plan(&program).await.unwrap().lines(), ["versions[0].instanceTemplate UPDATE"]);

    cloud.clear_faults().await;
    web.timeout = 30.0;
    web.up(&program).await.unwrap();
    assert_eq!(live_template(&cloud, &web).await, "web-v2");
}

/// The state is as release 0.1.0 wrote it. Every later release has to pass with it unchanged.
#[tokio::test(start_paused = true)]
async fn a_new_provider_version_shows_no_diff() {
    let (_cloud, plugin) = start().await;
    let state: Json = serde_json::from_str(include_str!("../fixtures/state-0.1.0.json")).unwrap();
    let mut web = plugin.resource(REGIONAL, "web");
    let (id, inputs, outputs) =
        (state["id"].as_str().unwrap().into(), state["inputs"].clone(), state["outputs"].clone());
    web.saved = Some(Saved { id, inputs, outputs, has_init_errors: false });
    web.assert_no_changes(&state["program"]).await;
}

#[tokio::test(start_paused = true)]
async fn an_ignored_release_outlasts_later_updates() {
    let (cloud, plugin) = start().await;
    let mut web = plugin.deploy(ZONAL, &group(json!({}))).await;
    web.ignore_changes = vec!["versions".into()];
    cloud.patch(web.id(), json!({ "versions": running("web-v3") })).await;
    for description in ["one", "two"] {
        let patch = patch_for(&cloud, &mut web, &group(json!({ "description": description }))).await;
        assert_eq!(patch, json!({ "description": description }));
        assert_eq!(live_template(&cloud, &web).await, "web-v3");
    }
}

#[tokio::test(start_paused = true)]
async fn reverting_the_program_removes_a_health_check_whose_wait_failed() {
    for refreshes in [false, true] {
        let (cloud, plugin) = start().await;
        cloud.add_faulty_template("sick", "unhealthy").await;
        let program = group(json!({ "targetSize": 1, "versions": running("sick"), "waitForInstances": true }));
        let mut web = plugin.deploy(ZONAL, &program).await;
        let healing = json!({ "autoHealingPolicies": { "healthCheck": "alive", "initialDelaySec": 3600 } });
        web.timeout = 3.0;
        web.up(&with(&program, healing)).await.unwrap_err();
        assert!(cloud.get(web.id()).await["autoHealingPolicies"].is_array());

        web.timeout = 30.0;
        if refreshes {
            web.refresh().await.unwrap();
        }
        web.up(&program).await.unwrap();
        assert_eq!(cloud.get(web.id()).await["autoHealingPolicies"], Json::Null);
    }
}
