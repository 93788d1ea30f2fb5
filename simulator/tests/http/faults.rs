//! Injected faults.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::*;

/// A simulator in which `fault` strikes the next POST.
async fn struck_by(fault: Value) -> Sim {
    let sim = Sim::start().await;
    sim.control("POST", "faults", json!({"method": "POST", "fault": fault})).await.ok();
    sim
}

fn insert(sim: &Sim) -> reqwest::RequestBuilder {
    sim.request("POST", ZONAL).json(&group(json!({})))
}

async fn group_exists(sim: &Sim) -> bool {
    sim.get(ZONAL_WEB).await.status == 200
}

#[tokio::test]
async fn a_rule_skips_then_fires_on_matching_requests_only() {
    let sim = Sim::start().await;
    let fault = json!({"kind": "status", "code": 503});
    sim.control("POST", "faults", json!({"path": "/zones/", "skip": 1, "times": 2, "fault": fault})).await.ok();
    let mut statuses = Vec::new();
    for path in [ZONAL, REGIONAL, ZONAL, ZONAL, ZONAL] {
        statuses.push(sim.get(path).await.status);
    }
    assert_eq!(statuses, [200, 200, 503, 503, 200]);
    assert_eq!(column(&sim.control("GET", "faults", json!({})).await.ok()["faults"], "/fired"), [2]);
}

#[tokio::test]
async fn an_endless_rule_lasts_until_the_faults_are_cleared() {
    let sim = Sim::start().await;
    sim.control("POST", "faults", json!({"times": 0, "fault": {"kind": "status", "code": 500}})).await.ok();
    assert_eq!([sim.get(ZONAL).await.status, sim.get(ZONAL).await.status], [500, 500]);
    sim.control("DELETE", "faults", json!({})).await.ok();
    sim.get(ZONAL).await.ok();
}

#[tokio::test]
async fn a_status_has_googles_usual_reason_and_may_ask_for_a_pause() {
    for (code, reason) in
        [(401, "authError"), (403, "rateLimitExceeded"), (412, "conditionNotMet"), (503, "backendError")]
    {
        let sim = struck_by(json!({"kind": "status", "code": code})).await;
        send(insert(&sim)).await.refused(code, reason);
    }
    let sim = struck_by(json!({"kind": "status", "code": 429, "retryAfter": 20})).await;
    assert_eq!(insert(&sim).send().await.unwrap().headers()["retry-after"], "20");
}

#[tokio::test]
async fn a_failed_request_takes_effect_only_if_the_fault_comes_after() {
    for after in [false, true] {
        let sim = struck_by(json!({"kind": "status", "code": 502, "after": after})).await;
        assert_eq!((send(insert(&sim)).await.status, group_exists(&sim).await), (502, after));

        let sim = struck_by(json!({"kind": "drop", "after": after})).await;
        assert!(insert(&sim).send().await.is_err_and(|error| error.is_request()));
        assert_eq!(group_exists(&sim).await, after);

        let sim = struck_by(json!({"kind": "hang", "after": after})).await;
        assert!(insert(&sim).timeout(Duration::from_millis(500)).send().await.is_err_and(|error| error.is_timeout()));
        assert_eq!(group_exists(&sim).await, after);
    }
}

#[tokio::test]
async fn an_unreadable_reply_hides_a_request_that_took_effect() {
    for (kind, start) in [("truncated", "{\""), ("garbage", "<!DOCTYPE html>")] {
        let sim = struck_by(json!({"kind": kind})).await;
        let body = insert(&sim).send().await.unwrap().error_for_status().unwrap().text().await.unwrap();
        assert!(body.starts_with(start) && serde_json::from_str::<Value>(&body).is_err(), "{body}");
        assert!(group_exists(&sim).await);
    }
}

#[tokio::test]
async fn a_redirect_takes_the_place_of_the_request() {
    let sim = struck_by(json!({"kind": "redirect", "location": "/elsewhere"})).await;
    let response = insert(&sim).send().await.unwrap();
    assert_eq!((response.status().as_u16(), response.headers()["location"].as_bytes()), (307, &b"/elsewhere"[..]));
    assert!(!group_exists(&sim).await);
}

#[tokio::test]
async fn an_operation_error_waits_for_an_accepted_mutation_and_undoes_it() {
    let sim = struck_by(json!({"kind": "operation-error", "code": "QUOTA_EXCEEDED", "message": "No room."})).await;
    sim.post(ZONAL, json!({})).await.refused(400, "required");
    let done = sim.wait(&send(insert(&sim)).await.ok()).await.ok();
    assert_eq!(done["error"], json!({"errors": [{"code": "QUOTA_EXCEEDED", "message": "No room."}]}));
    assert_eq!((text(&done["status"]), &done["httpErrorStatusCode"]), ("DONE", &json!(403)));
    assert!(!group_exists(&sim).await);
}

#[tokio::test]
async fn an_operation_warning_is_no_failure() {
    let sim = struck_by(json!({"kind": "operation-warning"})).await;
    let done = sim.wait(&send(insert(&sim)).await.ok()).await.ok();
    assert_eq!((text(&done["warnings"][0]["code"]), done.get("error")), ("DEPRECATED_RESOURCE_USED", None));
    assert!(group_exists(&sim).await);
}

#[tokio::test]
async fn a_lost_operation_cannot_be_found_though_its_mutation_took_effect() {
    let sim = struck_by(json!({"kind": "operation-lost"})).await;
    sim.wait(&send(insert(&sim)).await.ok()).await.refused(404, "notFound");
    assert_eq!(sim.get("zones/us-central1-a/operations").await.ok().get("items"), None);
    assert!(group_exists(&sim).await);
}

#[tokio::test]
async fn a_slow_operation_takes_real_seconds() {
    let sim = struck_by(json!({"kind": "operation-slow", "seconds": 0.3})).await;
    let started = Instant::now();
    assert_eq!(sim.wait(&send(insert(&sim)).await.ok()).await.ok()["status"], "DONE");
    assert!(started.elapsed() >= Duration::from_millis(299));
}

#[tokio::test]
async fn a_wait_gives_up_after_two_simulated_minutes() {
    let sim = struck_by(json!({"kind": "operation-slow", "seconds": 3600})).await;
    assert_eq!(sim.wait(&send(insert(&sim)).await.ok()).await.ok()["status"], "RUNNING");
}

#[tokio::test]
async fn a_fault_that_makes_no_sense_is_refused() {
    let sim = Sim::start().await;
    for fault in [
        json!({"kind": "explode"}),
        json!({"kind": "drop", "afterwards": true}),
        json!({"kind": "status", "code": 7}),
        json!({"kind": "operation-slow", "seconds": -1}),
        json!({"kind": "redirect", "location": "two\nlines"}),
    ] {
        sim.control("POST", "faults", json!({"fault": fault})).await.refused(400, "badRequest");
    }
}
