//! Check refuses what Google is known to refuse, doubts what it may, and takes whatever means "none" to pulumi-gcp.

use crate::diffs::for_each_subject;
use crate::support::*;

/// Of each resource.
const CANDIDATES: usize = 60;

/// Refusals that are the provider's own: the program says two things, or something that no request could carry.
const OWN_RULES: &[&str] = &[
    "rollout needs a single version",
    "cannot be set together with the metadata entry startup-script",
    "or maxUnavailable must be at least 1",
];

#[tokio::test(start_paused = true)]
async fn check_and_the_simulator_refuse_the_same_generated_programs() {
    for_each_subject(async |subject, _, plugin| {
        let mut disagreements = std::collections::BTreeSet::new();
        for program in subject.candidates().take(CANDIDATES) {
            let mut web = plugin.resource(subject.token, "web");
            let is_valid = subject.is_valid(plugin, &program).await;
            let refusal = web.check(&program).await.err();
            let outcome = web.create_regardless(&program).await;
            match (refusal, &outcome) {
                (None, Err(error)) if is_valid => disagreements.extend([format!("only Google refuses: {error}")]),
                (Some(reasons), Ok(())) => {
                    let is_own = |reason: &&str| OWN_RULES.iter().any(|rule| reason.contains(rule));
                    disagreements.extend(
                        reasons
                            .lines()
                            .filter(|reason| !is_own(reason))
                            .map(|reason| format!("only Check refuses: {reason}")),
                    );
                }
                _ => {}
            }
            if web.saved.is_some() {
                web.destroy().await.unwrap();
            }
        }
        assert!(disagreements.is_empty(), "{}: {disagreements:#?}", subject.token);
    })
    .await;
}

fn with_disk(disk: Json, more: Json) -> Json {
    with(&machine(json!({ "disks": [machine(json!({}))["disks"][0], disk] })), more)
}

#[tokio::test(start_paused = true)]
async fn what_google_is_known_to_refuse_is_caught_by_check_and_by_the_simulator() {
    let (cloud, plugin) = start().await;
    cloud.add_empty_group(&format!("projects/{PROJECT}/zones/{ZONE}"), "web").await;
    let scheduling = |more| machine(json!({ "scheduling": more }));
    let metric = json!({ "name": "queue", "singleInstanceAssignment": 5, "type": "GAUGE" });
    let policy = json!({ "minReplicas": 1, "maxReplicas": 2, "metrics": [metric] });
    for (token, program, ours, googles) in [
        (
            TEMPLATE,
            with_disk(json!({ "diskType": "local-ssd" }), json!({})),
            "must be SCRATCH",
            "local SSD as persistent",
        ),
        (
            TEMPLATE,
            scheduling(json!({ "preemptible": true, "provisioningModel": "STANDARD" })),
            "must be SPOT",
            "only allowed",
        ),
        (
            TEMPLATE,
            scheduling(json!({ "instanceTerminationAction": "STOP" })),
            "needs maxRunDuration",
            "termination action",
        ),
        (TEMPLATE, machine(json!({ "machineType": "n4-standard-2" })), "hyperdisk-balanced", "cannot be used by"),
        (TEMPLATE, machine(json!({ "machineType": "c3-standard-4" })), "pd-balanced", "cannot be used by"),
        (
            AUTOSCALER,
            json!({ "target": "web", "autoscalingPolicy": policy }),
            "type cannot be set",
            "utilizationTargetType",
        ),
    ] {
        let mut web = plugin.resource(token, "web");
        assert_mentions(&web.check(&program).await.unwrap_err(), &[ours]);
        assert_mentions(&web.create_regardless(&program).await.unwrap_err(), &[googles]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_rule_on_weak_evidence_is_a_warning() {
    let (_cloud, plugin) = start().await;
    let restarts = json!({ "type": "OPPORTUNISTIC", "minimalAction": "RESTART", "maxUnavailableFixed": 0 });
    for (token, program) in [
        (ZONAL, group(json!({ "updatePolicy": restarts }))),
        (HEALTH_CHECK, json!({ "tcpHealthCheck": { "portSpecification": "USE_NAMED_PORT" } })),
        (RESOURCE_POLICY, json!({ "workloadPolicy": { "type": "HIGH_AVAILABILITY", "maxTopologyDistance": "BLOCK" } })),
        (NODE_POOL, json!({ "cluster": CLUSTER, "nodeConfig": { "spot": true, "preemptible": true } })),
        (NODE_POOL, json!({ "cluster": CLUSTER, "upgradeSettings": { "strategy": "BLUE_GREEN", "maxSurge": 1 } })),
    ] {
        plugin.resource(token, "web").check(&program).await.unwrap();
        assert_mentions(&plugin.take_diagnostics(), &["or Google may refuse it"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_workload_policy_that_changes_under_vms_is_a_warning() {
    let (_cloud, plugin) = start().await;
    let placed = |policy: &str| group(json!({ "targetSize": 1, "resourcePolicies": { "workloadPolicy": policy } }));
    let web = plugin.deploy(ZONAL, &placed("fast")).await;
    web.preview(&placed("close")).await.unwrap();
    assert_mentions(&plugin.take_diagnostics(), &["should change only while the group has no VMs"]);
}

#[tokio::test(start_paused = true)]
async fn a_small_regional_group_takes_a_canary_by_percent() {
    let (cloud, plugin) = start().await;
    let versions =
        json!([{ "instanceTemplate": "web-v1" }, { "instanceTemplate": "web-v2", "targetSize": { "percent": 50 } }]);
    let web = plugin.deploy(REGIONAL, &group(json!({ "targetSize": 4, "versions": versions }))).await;
    assert_eq!(cloud.get(web.id()).await["versions"][1]["targetSize"]["calculated"], 2);
}

#[tokio::test(start_paused = true)]
async fn a_group_heals_by_a_legacy_check_and_releases_under_it() {
    let (cloud, plugin) = start().await;
    for kind in ["httpHealthChecks", "httpsHealthChecks"] {
        let healing =
            json!({ "healthCheck": link(&format!("projects/{PROJECT}/global/{kind}/old")), "initialDelaySec": 9 });
        let program = group(json!({ "targetSize": 1, "autoHealingPolicies": healing, "rollout": { "bakeSec": 0 } }));
        let mut web = plugin.deploy(ZONAL, &program).await;
        web.assert_no_changes(&program).await;
        web.up(&with(&program, json!({ "versions": [{ "instanceTemplate": "web-v2" }] }))).await.unwrap();
        assert_mentions(&cloud.get(web.id()).await["autoHealingPolicies"].to_string(), &[kind]);
    }
}

#[tokio::test(start_paused = true)]
async fn spelling_out_none_or_a_default_makes_the_same_object_and_no_difference() {
    let cloud = Subject::cloud().await;
    let plugin = Plugin::start(&cloud).await;
    let n2 = json!({ "machineType": "n2-standard-2" });
    let scratch = |more| with_disk(with(&json!({ "type": "SCRATCH" }), more), n2.clone());
    let spot = |more| machine(json!({ "scheduling": with(&json!({ "provisioningModel": "SPOT" }), more) }));
    let boot = |more| machine(json!({ "disks": [with(&machine(json!({}))["disks"][0], more)] }));
    let scopes = |scopes| machine(json!({ "serviceAccount": { "scopes": scopes } }));
    let gclouds =
        ["storage-ro", "logging-write", "monitoring-write", "pubsub", "service-management", "service-control", "trace"];
    let pool = |more| with(&json!({ "cluster": CLUSTER }), more);
    let placement = |more| json!({ "groupPlacementPolicy": with(&json!({ "collocation": "COLLOCATED" }), more) });
    for (token, short, spelt_out) in [
        (TEMPLATE, scratch(json!({})), scratch(json!({ "diskSizeGb": 375 }))),
        (TEMPLATE, spot(json!({})), spot(json!({ "instanceTerminationAction": "STOP" }))),
        (TEMPLATE, boot(json!({})), boot(json!({ "boot": false }))),
        (TEMPLATE, machine(json!({})), machine(json!({ "guestAccelerators": [{ "type": "", "count": 0 }] }))),
        (TEMPLATE, machine(json!({})), machine(json!({ "minCpuPlatform": "AUTOMATIC" }))),
        (TEMPLATE, scopes(json!(["default"])), scopes(json!(gclouds))),
        (HEALTH_CHECK, json!({ "tcpHealthCheck": {} }), json!({ "tcpHealthCheck": { "port": 0 }, "timeoutSec": 0 })),
        (TARGET_POOL, json!({}), json!({ "failoverRatio": 0 })),
        (RESOURCE_POLICY, placement(json!({})), placement(json!({ "vmCount": 0, "maxDistance": 0 }))),
        (
            NODE_POOL,
            pool(json!({})),
            pool(json!({ "maxPodsPerNode": 0, "nodeConfig": { "oauthScopes": ["gke-default"] } })),
        ),
    ] {
        for (first, second) in [(&short, &spelt_out), (&spelt_out, &short)] {
            plugin.deploy(token, first).await.assert_no_changes(second).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_import_keeps_what_google_chose_and_still_sees_what_a_program_drops() {
    let cloud = Subject::cloud().await;
    let plugin = Plugin::start(&cloud).await;
    let spot = machine(json!({ "scheduling": { "provisioningModel": "SPOT" }, "tags": ["web"] }));
    let a2 = json!({ "cluster": CLUSTER, "nodeConfig": { "machineType": "a2-highgpu-1g", "spot": true } });
    let dropped = [json!({ "tags": null }), json!({ "nodeConfig": { "machineType": "a2-highgpu-1g" } })];
    for ((token, program, chosen), dropped) in
        [(TEMPLATE, spot, "STOP"), (NODE_POOL, a2, "a100")].into_iter().zip(dropped)
    {
        let web = plugin.deploy(token, &program).await;
        assert_mentions(&cloud.get(web.id()).await.to_string(), &[chosen]);
        let mut imported = plugin.resource(token, "web");
        imported.import(web.id()).await.unwrap();
        imported.assert_no_changes(&program).await;
        assert!(imported.plan(&with(&program, dropped)).await.unwrap().replaces);
    }
}

#[tokio::test(start_paused = true)]
async fn a_template_that_was_made_with_a_first_disk_that_does_not_boot_is_not_replaced() {
    let (_cloud, plugin) = start().await;
    let program = machine(json!({ "disks": [with(&machine(json!({}))["disks"][0], json!({ "boot": false }))] }));
    let mut web = plugin.deploy(TEMPLATE, &program).await;
    web.saved.as_mut().unwrap().outputs["disks"][0]["boot"] = json!(false);
    web.assert_no_changes(&program).await;
}
