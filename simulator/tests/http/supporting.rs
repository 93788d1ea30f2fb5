//! What the simulator refuses of health checks, autoscalers, pools, policies, per-instance configs and resize requests.

use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn each_collection_refuses_unknown_fields_and_broken_rules() {
    let sim = Sim::start().await;
    sim.deploy(ZONAL, json!({})).await;
    let tcp = |probe: Value| json!({"type": "TCP", "tcpHealthCheck": probe});
    let scaling = |extra| json!({"target": ZONAL_WEB, "autoscalingPolicy": with(json!({"maxNumReplicas": 2}), extra)});
    let brief = json!({"a": {"schedule": "0 8 * * *", "durationSec": 60, "minRequiredReplicas": 1}});
    let hourly = json!({"schedule": {"hourlySchedule": {"hoursInCycle": 4, "startTime": "04:30"}}});
    let (checks, autoscalers) = ("global/healthChecks", "zones/us-central1-a/autoscalers");
    let (pools, policies) = ("regions/us-central1/targetPools", "regions/us-central1/resourcePolicies");
    let requests = format!("{ZONAL_WEB}/resizeRequests");
    for (collection, body, named) in [
        (checks, tcp(json!({"requestPath": "/"})), "requestPath"),
        (checks, tcp(json!({"port": 70000})), "tcpHealthCheck.port"),
        (checks, tcp(json!({"port": 80, "portSpecification": "USE_SERVING_PORT"})), "portSpecification"),
        (checks, with(tcp(json!({})), json!({"sourceRegions": ["us-east1"]})), "Exactly 3"),
        (autoscalers, scaling(json!({"maxReplicas": 2})), "maxReplicas"),
        (autoscalers, scaling(json!({"cpuUtilization": {"utilizationTarget": 60}})), "utilizationTarget"),
        (autoscalers, scaling(json!({"scalingSchedules": brief})), "durationSec"),
        (
            autoscalers,
            scaling(json!({"scaleInControl": {"maxScaledInReplicas": {"fixed": 1, "percent": 1}}})),
            "either",
        ),
        (pools, json!({"affinity": "NONE"}), "affinity"),
        (pools, json!({"failoverRatio": 0.5}), "backupPool"),
        (pools, json!({"instances": ["zones/us-east1-b/instances/far"]}), "region"),
        (policies, json!({"diskConsistencyGroupPolicy": {"enabled": true}}), "enabled"),
        (
            policies,
            json!({"diskConsistencyGroupPolicy": {}, "workloadPolicy": {"type": "HIGH_THROUGHPUT"}}),
            "one kind",
        ),
        (policies, json!({"snapshotSchedulePolicy": hourly}), "whole hour"),
        (&requests, json!({"resizeBy": 1}), "DO_NOTHING"),
        (&requests, json!({"resizeBy": 1, "requestedRunDuration": {"seconds": "5"}}), "requestedRunDuration"),
    ] {
        let message = sim.post(collection, with(body, json!({"name": "x"}))).await.refused(400, "invalid");
        assert!(message.contains(named), "{named}: {message}");
    }
}

#[tokio::test]
async fn a_config_is_for_a_member_and_takes_effect_only_when_applied() {
    let sim = Sim::start().await;
    sim.deploy(ZONAL, json!({"targetSize": 0})).await;
    let call = async |method: &str, body| sim.post(&format!("{ZONAL_WEB}/{method}"), body).await;
    let statuses = async || column(&call("listPerInstanceConfigs", json!({})).await.ok()["items"], "/status");
    let update = |extra| json!({"perInstanceConfigs": [with(json!({"name": "db", "preservedState": {"metadata": {"a": "1"}}}), extra)]});
    call("updatePerInstanceConfigs", update(json!({}))).await.refused(400, "invalid");
    call("createInstances", json!({"instances": [{"name": "db"}]})).await.ok();
    call("updatePerInstanceConfigs", update(json!({"fingerprint": "old="}))).await.refused(412, "conditionNotMet");
    sim.stable(ZONAL_WEB).await;

    for (method, body, before, after) in [
        ("updatePerInstanceConfigs", update(json!({})), "UNAPPLIED", &["EFFECTIVE"][..]),
        ("deletePerInstanceConfigs", json!({"names": ["db"]}), "UNAPPLIED_DELETION", &[]),
    ] {
        call(method, body).await.ok();
        assert_eq!(statuses().await, [before]);
        call("applyUpdatesToInstances", json!({"allInstances": true})).await.ok();
        sim.stable(ZONAL_WEB).await;
        assert_eq!(statuses().await, after);
    }
}

#[tokio::test]
async fn an_accepted_resize_request_freezes_the_size_and_must_be_cancelled_before_it_is_deleted() {
    let sim = Sim::start().await;
    sim.template("scarce", behavior("stockout")).await;
    let unrepaired = json!({"defaultActionOnFailure": "DO_NOTHING"});
    sim.deploy(ZONAL, json!({"targetSize": 0, "versions": versions("scarce"), "instanceLifecyclePolicy": unrepaired}))
        .await;
    sim.post(&format!("{ZONAL_WEB}/resizeRequests"), json!({"name": "more", "resizeBy": 2})).await.ok();
    let request = format!("{ZONAL_WEB}/resizeRequests/more");
    sim.patch(ZONAL_WEB, json!({"targetSize": 5})).await.refused(400, "badRequest");
    sim.delete(&request).await.refused(400, "invalid");

    sim.post(&format!("{request}/cancel"), json!({})).await.ok();
    sim.post(&format!("{request}/cancel"), json!({})).await.refused(400, "invalid");
    assert_eq!(sim.get(&request).await.ok()["state"], "CANCELLED");
    sim.delete(&request).await.ok();
}
