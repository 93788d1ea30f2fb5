//! Bad input fails in Check, offline, with its path and what would work.

use crate::support::*;

fn policy(more: Json) -> Json {
    json!({ "updatePolicy": with(&json!({ "type": "OPPORTUNISTIC", "minimalAction": "REPLACE" }), more) })
}

fn shaped(shape: &str, more: Json) -> Json {
    let settings = with(
        &policy(json!({ "instanceRedistributionType": "NONE" })),
        json!({ "distributionPolicyTargetShape": shape }),
    );
    with(&settings, more)
}

fn canary(more: Json) -> Json {
    let versions =
        json!([{ "instanceTemplate": "web-v1" }, { "instanceTemplate": "web-v2", "targetSize": { "fixed": 1 } }]);
    with(&json!({ "versions": versions }), more)
}

fn flexible(selections: Json, more: Json) -> Json {
    with(&shaped("BALANCED", json!({ "instanceFlexibilityPolicy": { "instanceSelections": selections } })), more)
}

/// Each program breaks one rule, so it must get one failure, which starts as given.
async fn assert_refused(token: &str, cases: Vec<(Json, &str)>) {
    let (cloud, plugin) = start().await;
    for (settings, start) in cases {
        let program = if token == PLAN { settings } else { group(settings) };
        let failures = plugin.resource(token, "web").check(&program).await.expect_err(start);
        assert!(failures.starts_with(start) && failures.lines().count() == 1, "{program}\n{failures}");
    }
    assert_eq!(cloud.take_requests().await, [] as [Json; 0]);
}

#[tokio::test(start_paused = true)]
async fn names_ranges_and_types() {
    let port = |name: &str, port: Json| json!({ "namedPorts": [{ "name": name, "port": port }] });
    let healing = |delay: Json| json!({ "autoHealingPolicies": { "healthCheck": "alive", "initialDelaySec": delay } });
    assert_refused(ZONAL, vec![
        (json!({ "name": "Bad_Name" }), "name must be 1 to 63 lower-case"),
        (json!({ "name": "x".repeat(64) }), "name must be 1 to 63"),
        (json!({ "baseInstanceName": "x".repeat(59) }), "baseInstanceName must be up to 58"),
        (json!({ "baseInstanceName": "web#" }), "baseInstanceName must be"),
        (json!({ "baseInstanceName": null }), "baseInstanceName is required"),
        (json!({ "versions": [] }), "versions is required: a list, each element an object with instanceTemplate"),
        (json!({ "zone": "us-central1" }), "zone must be a zone, such as us-central1-a"),
        (port("HTTP", json!(80)), "namedPorts[0].name must be"),
        (port("http", json!(0)), "namedPorts[0].port must be a whole number from 1 to 65535"),
        (port("http", json!(65536)), "namedPorts[0].port must be"),
        (port("http", json!(80.5)), "namedPorts[0].port must be"),
        (json!({ "targetSize": -1 }), "targetSize must be a whole number from 0"),
        (json!({ "targetSize": "three" }), "targetSize must be a whole number"),
        (healing(json!(3601)), "autoHealingPolicies.initialDelaySec must be a whole number from 0 to 3600"),
        (healing(Json::Null), "autoHealingPolicies.initialDelaySec is required"),
        (json!({ "standbyPolicy": { "initialDelaySec": 3601 } }), "standbyPolicy.initialDelaySec must be"),
        (policy(json!({ "minReadySec": 3601 })), "updatePolicy.minReadySec must be"),
        (policy(json!({ "maxSurgePercent": 101 })), "updatePolicy.maxSurgePercent must be a whole number from 0 to 100"),
        (policy(json!({ "type": "EAGER" })), "updatePolicy.type must be one of PROACTIVE, OPPORTUNISTIC"),
        (json!({ "targetPools": "pool-a" }), "targetPools must be a list"),
        (json!({ "targetPools": [template("web-v1")] }), "targetPools[0] must be a name, an id or a self link"),
        (json!({ "target_size": 3 }), "target_size is not a property; did you mean targetSize?"),
        (policy(json!({ "maxSurge": 3 })), "updatePolicy.maxSurge is not a property; did you mean maxSurgeFixed?"),
        (json!({ "selfLink": "x" }), "selfLink is set by Google"),
        (json!({ "targetSizePolicies": [{ "mode": "INDIVIDUAL" }, { "mode": "BULK" }] }), "targetSizePolicies takes one"),
        (
            json!({ "statefulInternalIps": [{}, { "interfaceName": "nic0", "deleteRule": "ON_PERMANENT_INSTANCE_DELETION" }] }),
            "statefulInternalIps[1].interfaceName repeats that of statefulInternalIps[0]",
        ),
    ])
    .await;
}

#[tokio::test(start_paused = true)]
async fn versions() {
    let version = |name: &str, size: Json| json!({ "name": name, "instanceTemplate": "web-v1", "targetSize": size });
    let (one, rest) = (json!({ "fixed": 1 }), Json::Null);
    let versions = |list: &[(&str, &Json)]| json!({ "versions": list.iter().map(|(name, size)| version(name, (*size).clone())).collect::<Json>() });
    let elsewhere = json!([{ "instanceTemplate": "regions/europe-west1/instanceTemplates/web" }]);
    assert_refused(
        REGIONAL,
        vec![
            (versions(&[("a", &rest), ("b", &one), ("c", &one)]), "versions takes one version, or two"),
            (versions(&[("a", &rest), ("b", &rest)]), "versions needs a targetSize on one"),
            (versions(&[("a", &one)]), "versions needs one version without a targetSize"),
            (versions(&[("a", &rest), ("a", &one)]), "versions[1].name is that of versions[0] too"),
            (
                versions(&[("a", &rest), ("b", &json!({ "fixed": 1, "percent": 20 }))]),
                "versions[1].targetSize.percent cannot be set together",
            ),
            (json!({ "versions": elsewhere }), "versions[0].instanceTemplate is in another region"),
            (
                shaped("BALANCED", canary(json!({}))),
                "versions can hold a second version only if distributionPolicyTargetShape is EVEN",
            ),
            (
                shaped("ANY", canary(json!({}))),
                "versions can hold a second version only if distributionPolicyTargetShape is EVEN",
            ),
            (
                canary(json!({ "standbyPolicy": { "mode": "SCALE_OUT_POOL" } })),
                "versions can hold a second version only if standbyPolicy",
            ),
        ],
    )
    .await;
}

#[tokio::test(start_paused = true)]
async fn update_policies() {
    let stateful = |policy: Json| with(&policy, json!({ "statefulDisks": [{ "deviceName": "data" }] }));
    assert_refused(
        REGIONAL,
        vec![
            (
                policy(json!({ "maxSurgeFixed": 0, "maxUnavailableFixed": 0 })),
                "updatePolicy.maxUnavailableFixed must be at least 3 when the surge is 0",
            ),
            (
                policy(json!({ "maxSurgePercent": 0, "maxUnavailablePercent": 0 })),
                "updatePolicy.maxUnavailableFixed must be at least 3",
            ),
            (policy(json!({ "maxSurgeFixed": 2 })), "updatePolicy.maxSurgeFixed must be 0, or at least 3"),
            (
                policy(json!({ "maxUnavailablePercent": 20 })),
                "updatePolicy.maxUnavailablePercent needs a group of at least 10",
            ),
            (
                policy(json!({ "maxSurgeFixed": 3, "maxSurgePercent": 20 })),
                "updatePolicy.maxSurgePercent cannot be set together with maxSurgeFixed",
            ),
            (
                policy(json!({ "replacementMethod": "RECREATE", "maxSurgeFixed": 3 })),
                "updatePolicy.maxSurgeFixed must be 0 when replacementMethod is RECREATE",
            ),
            (
                policy(json!({ "replacementMethod": "RECREATE", "maxUnavailableFixed": 0 })),
                "updatePolicy.maxUnavailableFixed must be at least 3 when replacementMethod",
            ),
            (
                policy(json!({ "type": "PROACTIVE", "minimalAction": "RESTART", "maxUnavailableFixed": 0 })),
                "updatePolicy.maxUnavailableFixed must be at least 3 when minimalAction",
            ),
            (
                policy(json!({ "mostDisruptiveAllowedAction": "RESTART" })),
                "updatePolicy.mostDisruptiveAllowedAction is below minimalAction",
            ),
            (stateful(json!({})), "updatePolicy.instanceRedistributionType must be NONE for a group with stateful"),
            (
                stateful(policy(json!({ "type": "PROACTIVE", "instanceRedistributionType": "NONE" }))),
                "updatePolicy.replacementMethod must be RECREATE, with a surge of 0",
            ),
        ],
    )
    .await;
}

#[tokio::test(start_paused = true)]
async fn distribution_flexibility_repairs_and_bulk() {
    let types = |name: &str, more: Json| with(&json!({ "name": name, "machineTypes": ["n2-standard-2"] }), more);
    let (simple, newer) = (json!([types("a", json!({}))]), types("a", json!({ "minCpuPlatform": "Intel Ice Lake" })));
    let repairs =
        |more: Json| json!({ "instanceLifecyclePolicy": with(&json!({ "forceUpdateOnRepair": "YES" }), more) });
    let moving = json!({ "onRepair": { "allowChangingZone": "YES" } });
    let bulk = |more: Json| with(&json!({ "targetSizePolicies": [{ "mode": "BULK" }] }), more);
    let own_disk = json!([types("a", json!({ "disks": [{ "deviceName": "data" }] }))]);
    let proactive = policy(json!({ "type": "PROACTIVE", "instanceRedistributionType": "NONE" }));
    let single_zone = json!({ "distributionPolicyTargetShape": "ANY_SINGLE_ZONE" });
    assert_refused(REGIONAL, vec![
        (json!({ "baseInstanceName": "web-###" }), "baseInstanceName cannot number VMs with # across several zones"),
        (json!({ "distributionPolicyTargetShape": "BALANCED" }), "updatePolicy.instanceRedistributionType must be NONE"),
        (single_zone.clone(), "updatePolicy.instanceRedistributionType must be NONE"),
        (json!({ "distributionPolicyZones": ["us-east1-b"] }), "distributionPolicyZones[0] must be a zone of us-central1"),
        (flexible(simple.clone(), json!({ "distributionPolicyTargetShape": "EVEN" })), "instanceFlexibilityPolicy needs a distributionPolicyTargetShape"),
        (flexible(simple.clone(), proactive), "instanceFlexibilityPolicy needs an updatePolicy.type of OPPORTUNISTIC"),
        (flexible(simple.clone(), json!({ "targetStoppedSize": 1 })), "instanceFlexibilityPolicy needs targetStoppedSize"),
        (flexible(json!([newer]), json!({})), "instanceLifecyclePolicy.forceUpdateOnRepair must be YES when a selection"),
        (flexible(json!([newer, types("b", json!({}))]), repairs(json!({}))), "instanceFlexibilityPolicy.instanceSelections[1].machineTypes repeats"),
        (
            flexible(own_disk, with(&repairs(json!({})), json!({ "statefulDisks": [{ "deviceName": "data" }] }))),
            "instanceFlexibilityPolicy.instanceSelections[0].disks[0] cannot be stateful",
        ),
        (
            flexible(json!([types("a", json!({ "disks": [{ "source": "d", "diskSizeGb": 10 }] }))]), repairs(json!({}))),
            "instanceFlexibilityPolicy.instanceSelections[0].disks[0].diskSizeGb cannot be set together with source",
        ),
        (repairs(moving.clone()), "instanceLifecyclePolicy.onRepair.allowChangingZone must be NO"),
        (shaped("ANY", json!({ "instanceLifecyclePolicy": moving })), "instanceLifecyclePolicy.forceUpdateOnRepair must be YES"),
        (
            with(&repairs(json!({ "defaultActionOnFailure": "DO_NOTHING" })), json!({ "targetSuspendedSize": 1 })),
            "instanceLifecyclePolicy.defaultActionOnFailure must be REPAIR",
        ),
        (bulk(json!({})), "targetSizePolicies[0].mode BULK needs a distributionPolicyTargetShape of ANY_SINGLE_ZONE"),
        (flexible(simple, bulk(single_zone)), "targetSizePolicies[0].mode BULK needs a group without an instanceFlexibilityPolicy"),
    ])
    .await;
    assert_refused(
        ZONAL,
        vec![
            (repairs(moving), "instanceLifecyclePolicy.onRepair.allowChangingZone must be NO"),
            (bulk(canary(json!({}))), "versions can hold a second version only if the target size mode is INDIVIDUAL"),
            (
                bulk(json!({ "targetStoppedSize": 1 })),
                "targetSizePolicies[0].mode BULK needs a group without a standby pool",
            ),
        ],
    )
    .await;
}

#[tokio::test(start_paused = true)]
async fn rollout_plans() {
    let plan = |validation: Json| json!({ "waves": [{ "selectors": [{}], "validation": validation }] });
    assert_refused(
        PLAN,
        vec![
            (json!({}), "waves is required"),
            (plan(json!({ "type": "soon" })), "waves[0].validation.type must be one of manual, time"),
            (plan(json!({ "type": "time" })), "waves[0].validation.timeBasedValidationMetadata is required"),
            (
                plan(json!({ "type": "time", "timeBasedValidationMetadata": { "waitDuration": "60" } })),
                "waves[0].validation.timeBasedValidationMetadata.waitDuration must be a span of time with its unit",
            ),
        ],
    )
    .await;
}

#[tokio::test(start_paused = true)]
async fn every_problem_is_reported_at_once() {
    let (_cloud, plugin) = start().await;
    let zones = ["a", "b", "c", "f"].map(|zone| format!("us-central1-{zone}"));
    let settings = json!({ "name": "Web", "targetSize": -1, "colour": "red", "distributionPolicyZones": zones });
    let program = group(with(&policy(json!({ "maxSurgeFixed": 3, "maxUnavailableFixed": 3 })), settings));
    let failures = plugin.resource(REGIONAL, "web").check(&program).await.unwrap_err();
    let limits = ["maxSurgeFixed must be 0, or at least 4", "maxUnavailableFixed must be 0, or at least 4"];
    assert_mentions(
        &failures,
        &["name must be", "targetSize must be", "colour is not a property", limits[0], limits[1]],
    );
    assert_eq!(failures.lines().count(), 5);
}

#[tokio::test(start_paused = true)]
async fn an_unconfirmed_rule_only_warns() {
    let (_cloud, plugin) = start().await;
    let web = plugin.resource(ZONAL, "web");
    web.check(&group(policy(json!({ "maxSurgePercent": 20 })))).await.unwrap();
    assert_mentions(
        &plugin.take_diagnostics(),
        &["updatePolicy.maxSurgePercent is documented only for a group of at least 10"],
    );
    web.check(&group(json!({ "targetSize": 1001 }))).await.unwrap();
    assert_mentions(&plugin.take_diagnostics(), &["targetSize is above Google's usual limit of 1000"]);
    web.check(&group(json!({ "targetSize": 1001, "listManagedInstancesResults": "PAGINATED" }))).await.unwrap();
    assert_eq!(plugin.take_diagnostics(), "");
}

#[tokio::test(start_paused = true)]
async fn what_google_was_recorded_to_accept_passes() {
    let (_cloud, plugin) = start().await;
    let limits = policy(json!({ "minimalAction": "RESTART", "maxSurgeFixed": 3, "maxUnavailableFixed": 3 }));
    plugin.deploy(ZONAL, &group(with(&limits, json!({ "statefulDisks": [{ "deviceName": "data" }] })))).await;
}

#[tokio::test(start_paused = true)]
async fn a_rule_that_meets_an_unknown_is_skipped() {
    let (_cloud, plugin) = start().await;
    let web = plugin.resource(REGIONAL, "web");
    for settings in [
        with(&policy(json!({ "maxSurgeFixed": 2 })), json!({ "distributionPolicyZones": unknown() })),
        with(
            &policy(json!({ "maxSurgeFixed": 1 })),
            json!({ "distributionPolicyZones": [unknown(), "us-central1-a"] }),
        ),
        with(&policy(json!({ "maxSurgePercent": 20 })), json!({ "targetSize": unknown() })),
        json!({ "statefulDisks": [{ "deviceName": "data" }], "updatePolicy": unknown() }),
        json!({ "versions": [unknown(), { "instanceTemplate": unknown() }] }),
    ] {
        web.check(&group(settings)).await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn a_preview_judges_a_change_together_with_the_live_values_that_stay() {
    let (cloud, plugin) = start().await;
    let mut web = plugin.deploy(REGIONAL, &group(json!({ "targetSize": 3 }))).await;
    cloud.take_requests().await;
    for (settings, problem) in [
        (policy(json!({ "maxSurgeFixed": 2 })), "maxSurgeFixed must be 0, or at least 3"),
        (policy(json!({ "maxSurgePercent": 20 })), "maxSurgePercent needs a group of at least 10"),
        (json!({ "statefulDisks": [{ "deviceName": "data" }] }), "instanceRedistributionType must be NONE"),
    ] {
        assert_mentions(&web.preview(&group(settings.clone())).await.unwrap_err(), &[problem]);
        assert_mentions(&web.up(&group(settings)).await.unwrap_err(), &[problem]);
    }
    assert_eq!(cloud.take_requests().await, [] as [Json; 0]);
}
