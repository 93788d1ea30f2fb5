//! Operations and request ids.

use serde_json::json;

use crate::support::*;

const OPERATIONS: &str = "zones/us-central1-a/operations";
const ID: &str = "0c6ef1a2-51d4-4f0b-9a77-3b2f6d1e8c45";

#[tokio::test]
async fn an_operation_runs_until_a_wait_sees_it_done() {
    let sim = Sim::start().await;
    let started = sim.post(REGIONAL, group(json!({}))).await.ok();
    let expected = json!({
        "status": "RUNNING",
        "operationType": "compute.instanceGroupManagers.insert",
        "region": format!("{BETA}regions/us-central1"),
        "targetLink": format!("{BETA}{REGIONAL_WEB}"),
        "targetId": sim.get(REGIONAL_WEB).await.ok()["id"],
    });
    assert_eq!(started, with(started.clone(), expected));
    let done = sim.wait(&started).await.ok();
    assert_eq!(done, with(started, json!({"status": "DONE", "progress": 100, "endTime": done["endTime"]})));
}

#[tokio::test]
async fn a_repeated_request_id_returns_the_first_operation_and_does_nothing() {
    let sim = Sim::start().await;
    sim.deploy(ZONAL, json!({})).await;
    let first = sim.post(&format!("{ZONAL_WEB}/resize?size=3&requestId={ID}"), json!({})).await.ok();
    let second = sim.post(&format!("{ZONAL_WEB}/resize?size=9&requestId={ID}"), json!({})).await.ok();
    assert_eq!((&second["name"], text(&second["clientOperationId"])), (&first["name"], ID));
    assert_eq!(sim.get(ZONAL_WEB).await.ok()["targetSize"], 3);
}

#[tokio::test]
async fn a_repeat_can_be_a_conflict_and_the_list_still_finds_the_first_operation() {
    let sim = Sim::start().await;
    sim.control("PATCH", "settings", json!({"repeatedRequestId": "conflict"})).await.ok();
    sim.post(ZONAL, group(json!({"name": "other"}))).await.ok();
    let insert = format!("{ZONAL}?requestId={ID}");
    let first = sim.post(&insert, group(json!({}))).await.ok();
    sim.post(&insert, group(json!({}))).await.refused(409, "alreadyExists");

    for field in ["clientOperationId", "targetLink", "targetId", "name"] {
        for filter in [format!("{field} = {}", first[field]), format!("{field} eq {}", text(&first[field]))] {
            let found = send(sim.request("GET", OPERATIONS).query(&[("filter", &filter)])).await.ok();
            assert_eq!(column(&found["items"], "/id"), [first["id"].clone()], "{filter}");
        }
    }
}

#[tokio::test]
async fn a_request_id_must_be_a_uuid_other_than_zero() {
    let sim = Sim::start().await;
    for id in ["7", "00000000-0000-0000-0000-000000000000"] {
        sim.post(&format!("{ZONAL}?requestId={id}"), group(json!({}))).await.refused(400, "invalid");
    }
}
