//! The request log, settings, history and autoscaling routes.

use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn the_log_holds_each_request_with_its_reply_if_it_got_one() {
    let sim = Sim::start().await;
    sim.control("DELETE", "requests", json!({})).await.ok();
    let reply = sim.post(&format!("{ZONAL}?alt=json"), group(json!({}))).await.ok();
    sim.control("POST", "faults", json!({"fault": {"kind": "drop"}})).await.ok();
    sim.request("GET", ZONAL).send().await.unwrap_err();

    let log = sim.control("GET", "requests", json!({})).await.ok()["requests"].take();
    let expected = json!({
        "method": "POST",
        "path": format!("/compute/beta/projects/p/{ZONAL}"),
        "query": {"alt": "json"},
        "body": group(json!({})),
        "reply": reply,
    });
    assert_eq!(log[0], with(log[0].clone(), expected));
    assert_eq!(column(&log, "/status"), [json!(200), Value::Null]);
    assert_eq!(column(&log, "/headers/authorization"), ["Bearer token"; 2]);
}

#[tokio::test]
async fn a_missing_or_expired_token_gets_401() {
    let sim = Sim::start().await;
    send(sim.bare("GET", "/compute/v1/projects/p/zones")).await.refused(401, "required");
    sim.control("PATCH", "settings", json!({"expiredTokens": ["token"]})).await.ok();
    sim.get(ZONAL).await.refused(401, "authError");
    send(sim.bare("GET", "/compute/v1/projects/p/zones").bearer_auth("fresh")).await.ok();
}

#[tokio::test]
async fn requests_beyond_the_quota_get_403() {
    let sim = Sim::at_speed(1.0).await;
    sim.control("PATCH", "settings", json!({"requestsPerMinute": 1})).await.ok();
    sim.get(ZONAL).await.ok();
    assert!(sim.get(ZONAL).await.refused(403, "rateLimitExceeded").contains("per minute"));
    sim.control("PATCH", "settings", json!({"requestsPerMinute": null})).await.ok();
    sim.get(ZONAL).await.ok();
}

#[tokio::test]
async fn the_page_size_caps_every_list_and_survives_other_changes() {
    let sim = Sim::start().await;
    sim.deploy(ZONAL, json!({})).await;
    sim.control("PATCH", "settings", json!({"pageSize": 1})).await.ok();
    sim.control("PATCH", "settings", json!({"pageSize": 0})).await.refused(400, "badRequest");
    sim.control("PATCH", "settings", json!({"expiredTokens": ["old"]})).await.ok();
    assert_eq!(
        sim.control("GET", "settings", json!({})).await.ok(),
        json!({
            "repeatedRequestId": "first-operation",
            "requestsPerMinute": null,
            "expiredTokens": ["old"],
            "pageSize": 1,
            "lenient": false,
            "pace": "quick",
            "seed": 0,
            "listLagSec": 0,
            "fillsIn": false,
            "firstHealthReportSec": 0,
            "balancerLagSec": 0,
            "downVmAtBalancer": "absent",
            "newVmHealth": "unknown",
            "recreateKeepsId": false,
            "versionLeadSec": 0,
            "oneTemplateTwice": "accept",
            "scaleInOrder": "newest",
            "autoscaledSizePatch": "accept",
            "autoscalingChangesFingerprint": true,
        })
    );
    assert_eq!(column(&sim.get("global/instanceTemplates").await.ok()["items"], "/name"), ["one"]);
    assert_eq!(column(&sim.vms(ZONAL_WEB).await, "/name").len(), 1);
}

#[tokio::test]
async fn the_history_outlives_the_group() {
    let sim = Sim::start().await;
    sim.deploy(ZONAL, json!({"targetSize": 1, "baseInstanceName": "vm-#"})).await;
    sim.wait(&sim.delete(ZONAL_WEB).await.ok()).await.ok();
    let events = sim.history(ZONAL_WEB).await;
    assert_eq!(column(&events, "/event"), ["create", "available", "delete"]);
    assert_eq!(column(&events, "/cause"), ["resize", "resize", "delete"]);
    let expected = json!({"instance": "vm-1", "zone": "us-central1-a", "template": "one", "version": null});
    assert_eq!(events[0], with(events[0].clone(), expected));
}

#[tokio::test]
async fn an_autoscaler_moves_its_group_within_its_bounds() {
    let sim = Sim::start().await;
    sim.deploy(ZONAL, json!({})).await;
    let route = format!("autoscale/projects/p/{ZONAL_WEB}");
    sim.control("POST", &route, json!({"size": 5})).await.refused(400, "badRequest");
    sim.autoscaler("zones/us-central1-a").await.ok();
    sim.control("POST", &route, json!({"size": 7})).await.refused(400, "badRequest");
    sim.control("POST", &route, json!({"size": 5})).await.ok();
    assert_eq!(sim.stable(ZONAL_WEB).await["currentActions"]["none"], 5);
}
