//! What the simulator refuses.

use serde_json::{Value, json};

use crate::support::*;

fn policy(policy: Value) -> Value {
    json!({"updatePolicy": policy})
}

fn shape(shape: &str, extra: Value) -> Value {
    let unbalanced = policy(json!({"instanceRedistributionType": "NONE"}));
    with(with(unbalanced, json!({"distributionPolicy": {"targetShape": shape}})), extra)
}

fn canary() -> Value {
    let second = json!({"instanceTemplate": "global/instanceTemplates/two", "name": "b", "targetSize": {"fixed": 1}});
    json!({"versions": [versions("one")[0], second]})
}

fn stateful(device: &str) -> Value {
    json!({"statefulPolicy": {"preservedState": {"disks": {device: {}}}}})
}

fn flexible(selection: Value) -> Value {
    json!({"instanceFlexibilityPolicy": {"instanceSelections": {"first": selection}}})
}

#[tokio::test]
async fn an_invalid_group_is_refused_with_the_reason() {
    let sim = Sim::start().await;
    sim.template("gpu", json!({"guestAccelerators": [{"acceleratorCount": 1}]})).await;
    sim.template("ipv6", json!({"networkInterfaces": [{"stackType": "IPV6_ONLY"}]})).await;
    let (zero, machines) = (json!({"fixed": 0}), json!({"machineTypes": ["n2"]}));
    let no_repairs = json!({"instanceLifecyclePolicy": {"defaultActionOnFailure": "DO_NOTHING"}});
    let cases = [
        (ZONAL, json!({"name": "Bad_Name"}), "'resource.name': 'Bad_Name'. Must be a match of regex"),
        (ZONAL, json!({"baseInstanceName": "vm#"}), "'resource.baseInstanceName'"),
        (ZONAL, json!({"targetSize": null}), "Required field 'resource.targetSize' not specified"),
        (ZONAL, json!({"targetSize": -1}), "greater than or equal to 0"),
        (ZONAL, json!({"targetSize": 1001}), "Exceeded limit 'MAX_INSTANCES_IN_INSTANCE_GROUP'"),
        (ZONAL, json!({"targetSize": true}), "Invalid value at 'resource.targetSize' (TYPE_INT32)"),
        (ZONAL, json!({"statefulDisks": []}), "Unknown name \"statefulDisks\""),
        (ZONAL, json!({"namedPorts": [{"name": "http", "port": 65536}]}), "less than or equal to 65535"),
        (ZONAL, json!({"targetPools": ["pool"]}), "The URL is malformed."),
        (ZONAL, json!({"versions": [versions("one")[0], versions("two")[0]]}), "Exactly one version"),
        (ZONAL, policy(json!({"type": "proactive"})), "one of OPPORTUNISTIC, PROACTIVE"),
        (ZONAL, policy(json!({"minReadySec": 3601})), "less than or equal to 3600"),
        (ZONAL, policy(json!({"maxSurge": zero, "maxUnavailable": zero})), "cannot both be 0"),
        (ZONAL, policy(json!({"maxSurge": {"fixed": 1, "percent": 5}})), "Only one of fixed and percent"),
        (ZONAL, policy(json!({"replacementMethod": "RECREATE"})), "maxSurge must be equal to 0 when replacement"),
        (ZONAL, policy(json!({"minimalAction": "RESTART", "maxUnavailable": zero})), "must be greater than 0 when"),
        (ZONAL, policy(json!({"mostDisruptiveAllowedAction": "RESTART"})), "less disruptive than"),
        (ZONAL, policy(json!({"instanceRedistributionType": "NONE"})), "Only regional groups"),
        (ZONAL, stateful("logs"), "No such disk"),
        (ZONAL, with(stateful("data"), policy(json!({"type": "PROACTIVE"}))), "requires replacement method RECREATE"),
        (ZONAL, flexible(machines.clone()), "supported only for RMIGs"),
        (ZONAL, json!({"instanceLifecyclePolicy": {"onRepair": {"allowChangingZone": "YES"}}}), "stateless regional"),
        (ZONAL, with(canary(), json!({"standbyPolicy": {"mode": "SCALE_OUT_POOL"}})), "single version"),
        (ZONAL, with(no_repairs, json!({"targetStoppedSize": 1})), "stopped or suspended"),
        (ZONAL, json!({"versions": versions("gpu"), "targetSuspendedSize": 1}), "cannot be suspended"),
        (ZONAL, json!({"versions": versions("ipv6"), "autoHealingPolicies": healing()}), "IPv6-only"),
        (REGIONAL, policy(json!({"maxSurge": {"fixed": 2}})), "either 0 or at least equal to the number of zones"),
        (REGIONAL, policy(json!({"maxUnavailable": {"percent": 50}})), "with size at least 10."),
        (REGIONAL, json!({"baseInstanceName": "vm-###"}), "several zones"),
        (REGIONAL, json!({"distributionPolicy": {"zones": [{"zone": "zones/us-east1-b"}]}}), "zone of region"),
        (REGIONAL, json!({"distributionPolicy": {"targetShape": "BALANCED"}}), "Must be NONE"),
        (REGIONAL, shape("ANY", canary()), "only one version"),
        (REGIONAL, stateful("data"), "redistribution type NONE"),
        (REGIONAL, shape("ANY", flexible(with(machines, json!({"minCpuPlatform": "x"})))), "forceUpdateOnRepair YES"),
        (REGIONAL, json!({"targetSizePolicy": {"mode": "BULK"}}), "ANY_SINGLE_ZONE"),
        ("zones/us-central1-z/instanceGroupManagers", json!({}), "Unknown zone."),
    ];
    for (collection, extra, expected) in cases {
        let Reply { status, body } = sim.post(collection, group(extra.clone())).await;
        assert!(status == 400 && text(&body["error"]["message"]).contains(expected), "{extra} gave {body}");
    }
}

#[tokio::test]
async fn a_patch_cannot_change_what_is_fixed_for_a_groups_life() {
    let sim = Sim::start().await;
    sim.template("moved", json!({"networkInterfaces": [{"network": "global/networks/other"}]})).await;
    let before = sim.deploy(REGIONAL, shape("ANY_SINGLE_ZONE", json!({}))).await;
    for (patch, expected) in [
        (json!({"name": "other"}), "name cannot be changed"),
        (json!({"distributionPolicy": {"zones": [{"zone": "zones/us-central1-a"}]}}), "cannot be changed"),
        (json!({"targetSizePolicy": {"mode": "BULK"}}), "mode cannot be changed"),
        (json!({"versions": versions("moved")}), "Networks specified in new and old network interfaces"),
    ] {
        let message = sim.patch(REGIONAL_WEB, patch).await.refused(400, "invalid");
        assert!(message.contains(expected), "{message}");
    }
    assert_eq!(sim.get(REGIONAL_WEB).await.ok(), before);
}

#[tokio::test]
async fn a_dangling_reference_is_named() {
    let sim = Sim::start().await;
    let (pool, placement) = ("regions/us-central1/targetPools/gone", "regions/us-central1/resourcePolicies/gone");
    for (extra, path) in [
        (json!({"versions": versions("gone")}), "global/instanceTemplates/gone"),
        (json!({"autoHealingPolicies": [{"healthCheck": "global/healthChecks/gone"}]}), "global/healthChecks/gone"),
        (json!({"targetPools": [pool]}), pool),
        (json!({"resourcePolicies": {"workloadPolicy": placement}}), placement),
    ] {
        let message = sim.post(ZONAL, group(extra)).await.refused(404, "notFound");
        assert_eq!(message, format!("The resource 'projects/p/{path}' was not found"));
    }
}

#[tokio::test]
async fn a_stateful_group_may_substitute_while_it_is_opportunistic() {
    let sim = Sim::start().await;
    let group = sim.deploy(ZONAL, with(stateful("data"), policy(json!({"maxSurge": {"fixed": 3}})))).await;
    assert_eq!(group["statefulPolicy"]["preservedState"], json!({"disks": {"data": {"autoDelete": "NEVER"}}}));

    sim.patch(ZONAL_WEB, json!({"statefulPolicy": {"preservedState": {"disks": {"data": null}}}})).await.ok();
    let group = sim.get(ZONAL_WEB).await.ok();
    assert_eq!((group.get("statefulPolicy"), &group["status"]["stateful"]["hasStatefulConfig"]), (None, &json!(false)));
}

#[tokio::test]
async fn a_value_of_any_type_in_any_field_gets_an_answer() {
    let sim = Sim::start().await;
    let whole = sim.deploy(REGIONAL, with(canary(), json!({"autoHealingPolicies": healing()}))).await;
    let values = [json!(null), json!(-1), json!("é"), json!([{}]), json!([[1]]), json!({"zones": [{}]}), json!({})];
    for field in whole.as_object().unwrap().keys() {
        for value in &values {
            let status = sim.patch(REGIONAL_WEB, json!({field: value})).await.status;
            assert!(matches!(status, 200 | 400 | 412), "{field}: {value} gave {status}");
        }
    }
    for body in ["{", "[]", "null", "7"] {
        assert_eq!(send(sim.request("POST", ZONAL).body(body)).await.status, 400, "{body}");
    }
}
