//! The resources around a group: their ids, their rules, and what the generated programs do not reach.

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn each_has_pulumi_gcps_id_and_import_forms() {
    let cloud = Subject::cloud().await;
    let plugin = Plugin::start(&cloud).await;
    let (zonal, regional) = ("shop/us-central1-a", "shop/us-central1");
    for (token, short) in [
        (HEALTH_CHECK, "shop/x".to_owned()),
        (REGION_HEALTH_CHECK, format!("{regional}/x")),
        (AUTOSCALER, format!("{zonal}/x")),
        (REGION_AUTOSCALER, format!("{regional}/x")),
        (TARGET_POOL, format!("{regional}/x")),
        (RESOURCE_POLICY, format!("{regional}/x")),
        (CONFIG, format!("{zonal}/named/x")),
        (REGION_CONFIG, format!("{regional}/named/x")),
        (RESIZE_REQUEST, format!("{zonal}/queued/x")),
        (REGION_RESIZE_REQUEST, format!("{regional}/queued/x")),
    ] {
        let subject = subjects().into_iter().find(|subject| subject.token == token).unwrap();
        let path = format!("{}/x", subject.collection);
        let made = plugin.deploy(token, &with(&subject.before, json!({ "name": "x" }))).await;
        assert_eq!(made.id(), if [CONFIG, REGION_CONFIG].contains(&token) { &short } else { &path });

        let droppable = if token == HEALTH_CHECK { 1 } else { 2 };
        let shorter = (0..=droppable).map(|dropped| short.splitn(dropped + 1, '/').last().unwrap().to_owned());
        for id in shorter.chain([link(&path), path]) {
            let mut imported = plugin.resource(token, "web");
            imported.import(&id).await.expect(&id);
            assert_eq!(imported.id(), made.id());
        }
    }
}

#[tokio::test(start_paused = true)]
async fn what_google_refuses_is_refused_by_check() {
    let (_cloud, plugin) = start().await;
    let scaling = |more| {
        let policy = with(&json!({ "minReplicas": 1, "maxReplicas": 2 }), more);
        json!({ "target": "web", "autoscalingPolicy": policy })
    };
    let config = |more| with(&json!({ "instanceGroupManager": "db" }), more);
    let disk = json!({ "deviceName": "d", "source": "d", "mode": "READ_ONLY", "deleteRule": "ON_PERMANENT_INSTANCE_DELETION" });
    let serving = json!({ "port": 80, "portSpecification": "USE_SERVING_PORT" });
    for (token, program, expected) in [
        (HEALTH_CHECK, json!({}), &["httpHealthCheck or the block of another protocol"][..]),
        (HEALTH_CHECK, json!({ "tcpHealthCheck": {}, "sslHealthCheck": {} }), &["cannot be set together"]),
        (HEALTH_CHECK, json!({ "tcpHealthCheck": serving, "timeoutSec": 6 }), &["timeoutSec must not", "port needs"]),
        (HEALTH_CHECK, json!({ "grpcHealthCheck": { "grpcServiceName": "a" } }), &["grpcHealthCheck.port is required"]),
        (
            HEALTH_CHECK,
            json!({ "sslHealthCheck": {}, "sourceRegions": ["us-east1"] }),
            &["exactly three", "at least 30", "sslHealthCheck cannot"],
        ),
        (AUTOSCALER, scaling(json!({ "minReplicas": 3 })), &["maxReplicas must not be below"]),
        (AUTOSCALER, scaling(json!({ "cpuUtilization": { "target": 60 } })), &["such as 0.6"]),
        (AUTOSCALER, scaling(json!({ "metrics": [{ "name": "m", "target": -1 }] })), &["metrics[0].target must be"]),
        (TARGET_POOL, json!({ "failoverRatio": 0.5 }), &["backupPool is required"]),
        (TARGET_POOL, json!({ "healthChecks": "global/healthChecks/alive" }), &["httpHealthChecks/NAME"]),
        (RESOURCE_POLICY, json!({ "instanceSchedulePolicy": { "timeZone": "UTC" } }), &["or vmStopSchedule"]),
        (CONFIG, config(json!({ "minimalAction": "RESTART", "mostDisruptiveAllowedAction": "NONE" })), &["milder"]),
        (CONFIG, config(json!({ "preservedState": { "disks": [disk] } })), &["deleteRule must be NEVER"]),
        (
            RESIZE_REQUEST,
            config(json!({ "resizeBy": 1, "requestedRunDuration": { "seconds": 5 } })),
            &["600 to 604800"],
        ),
    ] {
        assert_mentions(&plugin.resource(token, "web").check(&program).await.unwrap_err(), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn an_empty_block_chooses_a_protocol_with_its_usual_port() {
    let (cloud, plugin) = start().await;
    let mut check = plugin.resource(HEALTH_CHECK, "web");
    for (block, protocol, port) in [("tcpHealthCheck", "TCP", 80), ("httpsHealthCheck", "HTTPS", 443)] {
        check.up(&json!({ block: {} })).await.unwrap();
        let stored = cloud.get(check.id()).await;
        assert_eq!((&stored["type"], &stored[block]["port"]), (&json!(protocol), &json!(port)));
        check.assert_no_changes(&json!({ block: {} })).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_pool_is_emptied_by_an_empty_list_and_not_by_leaving_it_out() {
    let (cloud, plugin) = start().await;
    let mut pool = plugin.deploy(TARGET_POOL, &json!({ "instances": ["us-central1-a/web-1"] })).await;
    assert_eq!(pool.outputs()["instances"], json!(["us-central1-a/web-1"]));
    pool.assert_no_changes(&json!({})).await;
    pool.up(&json!({ "instances": [] })).await.unwrap();
    assert_eq!(cloud.get(pool.id()).await["instances"], Json::Null);
}

/// The entries are from a stack that pulumi-gcp deployed, before and after a refresh.
#[tokio::test(start_paused = true)]
async fn state_that_pulumi_gcp_wrote_shows_no_diff() {
    let (cloud, plugin) = start().await;
    plugin.configure(&cloud, json!({ "project": "example-project" })).await.unwrap();
    let entries: Vec<Json> = serde_json::from_str(include_str!("../fixtures/pulumi-gcp-supporting.json")).unwrap();
    assert_eq!(entries.len(), 8);
    for entry in entries {
        let mut resource = plugin.resource(&entry["type"].as_str().unwrap().replace("gcp:", "mig:"), "web");
        let (id, inputs, outputs) =
            (entry["id"].as_str().unwrap().into(), entry["inputs"].clone(), entry["outputs"].clone());
        resource.saved = Some(Saved { id, inputs, outputs, has_init_errors: false });
        resource.assert_no_changes(&entry["program"]).await;
    }
}
