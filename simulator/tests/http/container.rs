//! The GKE API.

use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::*;

const POOL: &str = "clusters/main/nodePools/default-pool";

async fn call(sim: &Sim, method: Method, path: &str, body: Value) -> Reply {
    let url = format!("{}/container/v1/projects/p/locations/us-central1/{path}", sim.url());
    send(client().request(method, url).bearer_auth("any").json(&body)).await
}

async fn get(sim: &Sim, path: &str) -> Value {
    call(sim, Method::GET, path, json!({})).await.ok()
}

async fn finish(sim: &Sim, started: Reply) {
    let path = format!("operations/{}", text(&started.ok()["name"]));
    for _ in 0..2000 {
        if get(sim, &path).await["status"] == "DONE" {
            return;
        }
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    panic!("{path} did not end");
}

async fn with_cluster() -> Sim {
    let sim = Sim::start().await;
    let cluster = json!({"cluster": {"name": "main", "initialNodeCount": 1}});
    finish(&sim, call(&sim, Method::POST, "clusters", cluster).await).await;
    sim
}

#[tokio::test]
async fn a_cluster_runs_one_operation_at_a_time_and_shows_a_change_at_its_end() {
    let sim = with_cluster().await;
    assert_eq!(get(&sim, "clusters/main").await["currentNodeCount"], 3);
    let slow = json!({"fault": {"kind": "operation-slow", "seconds": 1.0}});
    send(client().post(format!("{}/sim/faults", sim.url())).json(&slow)).await.ok();
    let started = call(&sim, Method::PUT, POOL, json!({"tags": {"tags": ["web"]}})).await;

    let busy = call(&sim, Method::DELETE, POOL, json!({})).await;
    assert_eq!(busy.body["error"]["details"][0]["reason"], "CLUSTER_ALREADY_HAS_OPERATION");
    assert!(busy.refused(400, "failedPrecondition").contains(text(&started.body["name"])));
    let pool = get(&sim, POOL).await;
    assert_eq!((&pool["status"], &pool["config"]["tags"]), (&json!("RECONCILING"), &Value::Null));

    finish(&sim, started).await;
    assert_eq!(get(&sim, POOL).await["config"]["tags"], json!(["web"]));
    call(&sim, Method::PUT, POOL, json!({"etag": pool["etag"], "tags": {}})).await.refused(409, "aborted");
}

#[tokio::test]
async fn a_bad_request_is_refused_and_starts_nothing() {
    let sim = with_cluster().await;
    let pool = |more| json!({"nodePool": with(json!({"name": "more"}), more)});
    for (method, body, problem) in [
        (Method::PUT, json!({}), "one kind of change"),
        (Method::PUT, json!({"machineType": "e2-small", "labels": {}}), "one kind of change"),
        (Method::PUT, json!({"nodeVersion": "1.34"}), "greater version than master"),
        (Method::PUT, json!({"nodeVersion": "1.3"}), "unsupported"),
        (Method::PUT, json!({"workloadMetadataConfig": {"mode": "GKE_METADATA"}}), "Workload Identity"),
        (Method::POST, pool(json!({"nodeCount": 1})), "Unknown name"),
        (Method::POST, pool(json!({"name": "default-pool"})), "Already exists"),
        (Method::POST, pool(json!({"locations": ["us-east1-b"]})), "not a zone of the cluster's region"),
        (Method::POST, pool(json!({"autoscaling": {"enabled": true, "minNodeCount": 2}})), "at least the minimum"),
        (Method::POST, pool(json!({"config": {"metadata": {"kube-env": "a"}}})), "managed by GKE"),
        (Method::POST, pool(json!({"config": {"resourceLabels": {"Team": "a"}}})), "format constraints"),
    ] {
        let path = if method == Method::PUT { POOL } else { "clusters/main/nodePools" };
        let reply = call(&sim, method, path, body).await.body;
        assert!(text(&reply["error"]["message"]).contains(problem), "{problem}: {reply}");
    }
    assert_eq!(column(&get(&sim, "operations").await["operations"], "/operationType"), ["CREATE_CLUSTER"]);
    assert_eq!(column(&get(&sim, "clusters/main").await["nodePools"], "/name"), ["default-pool"]);
}
