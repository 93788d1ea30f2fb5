//! The simulator on a paused clock, with the settings and routes that rehearse a release.

use std::time::Duration;

use mig_sim::InProcess;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use crate::support::{BETA, Reply, ZONAL, ZONAL_WEB, behavior, column, group, healing, text, versions, with};

const TOKEN: Option<&str> = Some("Bearer token");
const HOUR: Duration = Duration::from_secs(3600);

struct Sim(InProcess);

impl Sim {
    /// Holds the templates `one` and `two`, the health check `alive`, and the settled zonal group `web`.
    async fn with_group(extra: Value) -> Self {
        let sim = Self(InProcess::new());
        sim.template("one", json!({})).await.ok();
        sim.template("two", json!({})).await.ok();
        let check = json!({"name": "alive", "type": "HTTP", "httpHealthCheck": {}});
        sim.api("POST", "global/healthChecks", check).await.ok();
        sim.api("POST", ZONAL, group(extra)).await.ok();
        sleep(HOUR).await;
        sim
    }

    async fn send(&self, method: &str, target: &str, body: Value) -> Reply {
        let reply = self.0.send(method, target, TOKEN, body.to_string().as_bytes()).await.unwrap();
        Reply { status: reply.status, body: serde_json::from_slice(&reply.body).unwrap() }
    }

    async fn api(&self, method: &str, path: &str, body: Value) -> Reply {
        self.send(method, &format!("/compute/beta/projects/p/{path}"), body).await
    }

    async fn template(&self, name: &str, extra: Value) -> Reply {
        let image = "projects/cos-cloud/global/images/family/cos-stable";
        let properties = json!({
            "machineType": "e2-small",
            "disks": [{"boot": true, "initializeParams": {"sourceImage": image}}, {"deviceName": "data"}],
            "networkInterfaces": [{"network": "global/networks/default"}],
        });
        self.api("POST", "global/instanceTemplates", json!({"name": name, "properties": with(properties, extra)})).await
    }

    async fn set(&self, settings: Value) -> Reply {
        self.send("PATCH", "/sim/settings", settings).await
    }

    /// Calls a control route for the group `web`.
    async fn control(&self, method: &str, route: &str, body: Value) -> Reply {
        self.send(method, &format!("/sim/{route}/projects/p/{ZONAL_WEB}"), body).await
    }

    async fn history_after(&self, skip: usize) -> Value {
        let target = format!("/sim/history/projects/p/{ZONAL_WEB}?skip={skip}");
        self.send("GET", &target, json!({})).await.ok()["events"].take()
    }

    async fn group(&self) -> Value {
        self.api("GET", ZONAL_WEB, json!({})).await.ok()
    }

    async fn listed(&self) -> Value {
        self.api("POST", &format!("{ZONAL_WEB}/listManagedInstances"), json!({})).await.ok()["managedInstances"].take()
    }

    async fn add_autoscaler(&self) {
        let policy = json!({"minNumReplicas": 1, "maxNumReplicas": 6});
        let body = json!({"name": "auto", "target": ZONAL_WEB, "autoscalingPolicy": policy});
        self.api("POST", "zones/us-central1-a/autoscalers", body).await.ok();
    }
}

#[tokio::test(start_paused = true)]
async fn the_same_requests_at_the_same_times_get_the_same_bytes() {
    let run = async || {
        let sim = Sim::with_group(json!({"autoHealingPolicies": healing()})).await;
        sim.set(json!({"pace": "google", "seed": 7, "listLagSec": 2.5})).await.ok();
        let change = json!({"versions": versions("two"), "updatePolicy": {"type": "PROACTIVE"}});
        sim.api("PATCH", ZONAL_WEB, change).await.ok();
        let mut replies = Vec::new();
        for _ in 0..50 {
            sleep(Duration::from_secs(7)).await;
            for (method, verb) in [("GET", ""), ("POST", "/listManagedInstances")] {
                let target = format!("/compute/beta/projects/p/{ZONAL_WEB}{verb}");
                replies.push(sim.0.send(method, &target, TOKEN, b"").await.unwrap());
            }
        }
        assert_eq!(sim.group().await["creationTimestamp"], "2025-12-31T16:00:00.000-08:00");
        replies
    };
    assert_eq!(run().await, run().await);
}

#[tokio::test(start_paused = true)]
async fn a_wait_takes_the_operations_time_on_the_paused_clock() {
    let sim = Sim::with_group(json!({})).await;
    sim.set(json!({"pace": "google"})).await.ok();
    let started = Instant::now();
    let operation = sim.api("POST", &format!("{ZONAL_WEB}/resize?size=%33"), json!({})).await.ok();
    let wait = format!("{}/wait", text(&operation["selfLink"]).strip_prefix(BETA).unwrap());
    assert_eq!(sim.api("POST", &wait, json!({})).await.ok()["status"], "DONE");
    assert_eq!(started.elapsed(), Duration::from_secs(2));
    assert_eq!(sim.group().await["targetSize"], 3);
}

#[tokio::test(start_paused = true)]
async fn faults_and_tokens_work_as_over_http_and_nothing_is_logged() {
    let sim = Sim(InProcess::new());
    for fault in
        [json!({"kind": "drop"}), json!({"kind": "hang"}), json!({"kind": "status", "code": 429, "retryAfter": 9})]
    {
        sim.send("POST", "/sim/faults", json!({"fault": fault})).await.ok();
    }
    let get = |token| sim.0.send("GET", "/compute/v1/projects/p/zones", token, b"");
    assert_eq!(get(TOKEN).await, None);
    timeout(HOUR, get(TOKEN)).await.unwrap_err();
    let limited = get(TOKEN).await.unwrap();
    assert_eq!((limited.status, limited.retry_after), (429, Some(9)));
    assert_eq!(get(None).await.unwrap().status, 401);
    assert_eq!(get(TOKEN).await.unwrap().status, 200);
    sim.send("GET", "/no spaces", json!({})).await.refused(400, "badRequest");
    assert_eq!(sim.send("GET", "/sim/requests", json!({})).await.ok(), json!({"requests": []}));
}

#[tokio::test(start_paused = true)]
async fn settings_are_validated_and_null_restores_a_default() {
    let sim = Sim(InProcess::new());
    for bad in [
        json!({"pace": "slow"}),
        json!({"seed": 1.5}),
        json!({"listLagSec": -1}),
        json!({"versionLeadSec": 1e30}),
        json!({"firstHealthReportSec": "1"}),
    ] {
        sim.set(bad).await.refused(400, "badRequest");
    }
    sim.set(json!({"seed": -1})).await.ok();
    sim.set(json!({"seed": u64::MAX, "listLagSec": 1.1, "autoscalingChangesFingerprint": false})).await.ok();
    let settings = sim.set(json!({"autoscalingChangesFingerprint": null})).await.ok();
    let expected = json!({"seed": u64::MAX, "listLagSec": 1.1, "autoscalingChangesFingerprint": true});
    assert_eq!(settings, with(settings.clone(), expected));
}

#[tokio::test(start_paused = true)]
async fn only_the_list_lags() {
    let sim = Sim::with_group(json!({"targetSize": 0, "baseInstanceName": "vm-#"})).await;
    sim.set(json!({"listLagSec": 30})).await.ok();
    let shared = json!({"properties": {"labels": {"a": "b"}}});
    sim.api("PATCH", ZONAL_WEB, json!({"targetSize": 1, "allInstancesConfig": shared})).await.ok();
    sleep(Duration::from_secs(30)).await;
    assert_eq!(column(&sim.listed().await, "/currentAction"), ["CREATING"]);
    assert_eq!(sim.group().await["currentActions"]["none"], 1);
    let vm = json!({
        "instance": "vm-1",
        "zone": "us-central1-a",
        "template": "one",
        "version": null,
        "allInstancesConfig": shared,
        "targetStatus": "RUNNING",
        "currentAction": "NONE",
        "serving": true,
        "ready": true,
    });
    assert_eq!(sim.control("GET", "vms", json!({})).await.ok(), json!({"vms": [vm]}));
}

#[tokio::test(start_paused = true)]
async fn one_template_in_two_versions_can_be_refused() {
    let sim = Sim::with_group(json!({})).await;
    let canary = with(versions("one")[0].clone(), json!({"name": "again", "targetSize": {"fixed": 1}}));
    let change = json!({"versions": [versions("one")[0], canary]});
    sim.set(json!({"oneTemplateTwice": "refuse"})).await.ok();
    sim.api("PATCH", ZONAL_WEB, change.clone()).await.refused(400, "invalid");
    sim.set(json!({"oneTemplateTwice": "accept"})).await.ok();
    sim.api("PATCH", ZONAL_WEB, change).await.ok();
}

#[tokio::test(start_paused = true)]
async fn a_patch_of_an_autoscaled_size_can_be_refused() {
    let sim = Sim::with_group(json!({})).await;
    sim.add_autoscaler().await;
    sim.api("PATCH", ZONAL_WEB, json!({"targetSize": 3})).await.ok();
    sim.set(json!({"autoscaledSizePatch": "refuse"})).await.ok();
    sim.api("PATCH", ZONAL_WEB, json!({"targetSize": 4})).await.refused(412, "conditionNotMet");
    sim.api("PATCH", ZONAL_WEB, json!({"targetSize": 3, "description": "same size"})).await.ok();
}

#[tokio::test(start_paused = true)]
async fn autoscaling_may_leave_the_fingerprint_alone_but_a_client_never_does() {
    for changes in [true, false] {
        let sim = Sim::with_group(json!({})).await;
        sim.add_autoscaler().await;
        sim.set(json!({"autoscalingChangesFingerprint": changes})).await.ok();
        let first = sim.group().await["fingerprint"].take();
        sim.control("POST", "autoscale", json!({"size": 5})).await.ok();
        let second = sim.group().await["fingerprint"].take();
        assert_eq!(first != second, changes);
        sim.api("PATCH", ZONAL_WEB, json!({"targetSize": 4})).await.ok();
        assert_ne!(sim.group().await["fingerprint"], second);
    }
}

#[tokio::test(start_paused = true)]
async fn the_stateful_policy_applies_in_place_under_either_update_type() {
    for kind in ["PROACTIVE", "OPPORTUNISTIC"] {
        let policy = json!({"type": kind, "replacementMethod": "RECREATE", "maxSurge": {"fixed": 0}});
        let sim = Sim::with_group(json!({"updatePolicy": policy})).await;
        let state = json!({"disks": {"data": {"autoDelete": "NEVER"}}});
        sim.api("PATCH", ZONAL_WEB, json!({"statefulPolicy": {"preservedState": state}})).await.ok();
        assert_eq!(column(&sim.listed().await, "/preservedStateFromPolicy"), [state.clone(), state]);
        sleep(HOUR).await;
        assert_eq!(sim.history_after(4).await, json!([]));
    }
}

#[tokio::test(start_paused = true)]
async fn the_zone_of_unhealthy_in_must_exist() {
    let sim = Sim(InProcess::new());
    sim.template("good", behavior("unhealthy-in:us-central1-b")).await.ok();
    sim.template("bad", behavior("unhealthy-in:nowhere")).await.refused(400, "invalid");
}

#[tokio::test(start_paused = true)]
async fn a_preemption_shows_in_the_list_the_history_and_an_operation() {
    let sim = Sim::with_group(json!({"targetSize": 1, "autoHealingPolicies": healing()})).await;
    let vm = sim.listed().await[0].take();
    let preempt = json!({"instance": vm["name"], "event": "preempt"});
    sim.control("POST", "vm", preempt.clone()).await.ok();
    assert!(sim.control("POST", "vm", preempt).await.refused(400, "badRequest").contains("not running"));
    sim.control("POST", "vm", json!({"instance": "other", "event": "stop"})).await.refused(404, "notFound");

    for status in ["STOPPING", "TERMINATED"] {
        let shown = sim.listed().await[0].take();
        let expected = json!({"instanceStatus": status, "currentAction": "NONE"});
        assert_eq!(shown, with(shown.clone(), expected));
        assert_eq!(shown.get("instanceHealth"), None);
        sleep(Duration::from_millis(500)).await;
    }
    let event = sim.history_after(2).await[0].take();
    let expected = json!({"event": "preempted", "cause": "outside", "targetStatus": "RUNNING"});
    assert_eq!(event, with(event.clone(), expected));

    let path = "zones/us-central1-a/operations?filter=operationType%3D%22compute.instances.preempted%22";
    let operations = sim.api("GET", path, json!({})).await.ok()["items"].take();
    assert_eq!(column(&operations, "/targetLink"), [vm["instance"].clone()]);
    assert_eq!(column(&operations, "/status"), ["DONE"]);
}

#[tokio::test(start_paused = true)]
async fn a_group_without_capacity_creates_nothing_until_it_has_some() {
    let sim = Sim::with_group(json!({"targetSize": 0})).await;
    for bad in [json!({}), json!({"obstacle": "badimage"})] {
        sim.control("POST", "capacity", bad).await.refused(400, "badRequest");
    }
    sim.control("POST", "capacity", json!({"obstacle": "quota"})).await.ok();
    sim.api("PATCH", ZONAL_WEB, json!({"targetSize": 1})).await.ok();
    sleep(HOUR).await;
    assert_eq!(column(&sim.listed().await, "/lastAttempt/errors/errors/0/code"), ["QUOTA_EXCEEDED"]);
    sim.control("POST", "capacity", json!({"obstacle": null})).await.ok();
    sleep(HOUR).await;
    assert_eq!(sim.group().await["status"]["isStable"], true);
}
