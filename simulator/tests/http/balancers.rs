//! Backend services, what they say of VMs, and how they hold their deletion.

use std::time::Duration;

use mig_sim::InProcess;
use serde_json::{Value, json};

use crate::support::*;

const SERVICES: &str = "global/backendServices";
const INSTANCE_GROUP: &str = "zones/us-central1-a/instanceGroups/web";

async fn call(sim: &InProcess, method: &str, path: &str, body: Value) -> (u16, Value) {
    let path = if path.starts_with('/') { path.to_owned() } else { format!("/compute/beta/projects/p/{path}") };
    let reply = sim.send(method, &path, Some("Bearer any"), body.to_string().as_bytes()).await.unwrap();
    (reply.status, serde_json::from_slice(&reply.body).unwrap())
}

fn service(extra: Value) -> Value {
    let backends = json!([{"group": INSTANCE_GROUP}]);
    with(json!({"name": "front", "backends": backends, "healthChecks": ["global/httpHealthChecks/ready"]}), extra)
}

/// One VM with this behaviour, behind a service that drains for 100 s.
async fn behind_service(behavior_name: &str) -> InProcess {
    let sim = InProcess::new();
    let disks = json!([{"boot": true, "initializeParams": {"sourceImage": "projects/debian-cloud/global/images/family/debian-12"}}]);
    let properties = json!({"machineType": "e2-small", "disks": disks, "networkInterfaces": [{"network": "global/networks/default"}]});
    for (collection, body) in [
        ("global/instanceTemplates", json!({"name": "one", "properties": with(properties, behavior(behavior_name))})),
        (ZONAL, json!({"name": "web", "targetSize": 1, "versions": versions("one")})),
        (SERVICES, service(json!({"connectionDraining": {"drainingTimeoutSec": 100}}))),
    ] {
        let (status, reply) = call(&sim, "POST", collection, body).await;
        assert_eq!(status, 200, "{reply}");
    }
    sim
}

async fn health_after(sim: &InProcess, seconds: u64) -> Value {
    tokio::time::sleep(Duration::from_secs(seconds)).await;
    let (_, reply) = call(sim, "POST", &format!("{SERVICES}/front/getHealth"), json!({"group": INSTANCE_GROUP})).await;
    reply["healthStatus"][0]["healthState"].clone()
}

#[tokio::test(start_paused = true)]
async fn a_vm_is_absent_until_it_runs_and_then_as_ready_as_its_template_says() {
    for (behavior, early, late) in [
        ("not-ready", "UNHEALTHY", "UNHEALTHY"),
        ("ready-after:30", "UNHEALTHY", "HEALTHY"),
        ("not-ready-after:30", "HEALTHY", "UNHEALTHY"),
        ("unhealthy-after:30", "HEALTHY", "UNHEALTHY"),
    ] {
        let sim = behind_service(behavior).await;
        let states = [health_after(&sim, 0).await, health_after(&sim, 10).await, health_after(&sim, 30).await];
        assert_eq!(states, [Value::Null, json!(early), json!(late)], "{behavior}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_vm_drains_before_it_is_gone_and_may_be_reported_healthy_for_a_while() {
    let sim = behind_service("ready-after:0").await;
    call(&sim, "PATCH", "/sim/settings", json!({"balancerLagSec": 5, "downVmAtBalancer": "unhealthy"})).await;
    assert_eq!(health_after(&sim, 10).await, "HEALTHY");
    call(&sim, "POST", &format!("{ZONAL_WEB}/resize?size=0"), json!({})).await;
    let states = [health_after(&sim, 4).await, health_after(&sim, 95).await, health_after(&sim, 2).await];
    assert_eq!(states, [json!("HEALTHY"), json!("UNHEALTHY"), Value::Null]);
}

#[tokio::test(start_paused = true)]
async fn a_service_keeps_its_group_from_being_deleted_and_refuses_what_google_would() {
    let sim = behind_service("not-ready").await;
    let other = |extra| service(with(json!({"name": "other"}), extra));
    let front = format!("{SERVICES}/front");
    for (method, path, body, status, words) in [
        ("DELETE", ZONAL_WEB, json!({}), 400, "already being used by"),
        ("POST", SERVICES, other(json!({"healthChecks": []})), 400, "exactly one health check"),
        ("POST", SERVICES, other(json!({"backends": [{"group": format!("{INSTANCE_GROUP}2")}]})), 404, "web2"),
        ("POST", SERVICES, other(json!({"connectionDraining": {"drainingTimeoutSec": 3601}})), 400, "0 to 3600"),
        ("POST", "regions/us-east1/backendServices", other(json!({})), 400, "in its region"),
        ("PUT", &front, service(json!({"fingerprint": "AAAA"})), 412, "fingerprint"),
        ("POST", &format!("{front}/getHealth"), json!({"group": format!("{INSTANCE_GROUP}2")}), 400, "not a backend"),
    ] {
        let (got, reply) = call(&sim, method, path, body).await;
        assert!(got == status && text(&reply["error"]["message"]).contains(words), "{method} {path}: {reply}");
    }
}
