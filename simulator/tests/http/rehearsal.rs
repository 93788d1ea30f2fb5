//! What a rehearsal needs: the lenient mode, a planned failure and the timeline.

use serde_json::{Value, json};

use crate::support::*;

async fn lenient() -> Sim {
    let sim = Sim::start().await;
    sim.control("PATCH", "settings", json!({"lenient": true})).await.ok();
    sim
}

fn booting_from(image: &str) -> Value {
    json!({"disks": [{"boot": true, "initializeParams": {"sourceImage": image, "diskSizeGb": "5"}}]})
}

fn rolling(action: &str) -> Value {
    let policy = json!({"type": "PROACTIVE", "minimalAction": action, "maxSurge": {"fixed": 0}});
    json!({"autoHealingPolicies": healing(), "updatePolicy": policy})
}

async fn timeline(sim: &Sim) -> String {
    sim.bare("GET", "/sim/timeline").send().await.unwrap().text().await.unwrap()
}

async fn release(sim: &Sim, template: &str) {
    sim.patch(ZONAL_WEB, json!({"versions": versions(template)})).await.ok();
}

async fn until_a_vm_fails(sim: &Sim) {
    let has_failed = async || column(&sim.history(ZONAL_WEB).await, "/event").contains(&json!("unhealthy"));
    let wait = async { while !has_failed().await {} };
    tokio::time::timeout(std::time::Duration::from_secs(10), wait).await.unwrap();
}

#[tokio::test]
async fn by_default_nothing_is_invented() {
    let sim = Sim::start().await;
    sim.get("global/images/own").await.refused(404, "notFound");
    sim.get("global/networks/shop").await.refused(404, "notFound");
    sim.post("global/urlMaps", json!({"name": "front"})).await.refused(404, "notFound");
}

#[tokio::test]
async fn any_image_and_any_reference_exists() {
    let sim = lenient().await;
    sim.template("own", booting_from("projects/images/global/images/shop-v1")).await;
    sim.template("of-family", booting_from("global/images/family/shop")).await;
    assert_eq!(sim.get("global/images/family/shop").await.ok()["family"], "shop");
    // The name of a family is not taken for that of an image.
    sim.get("global/images/shop").await.refused(404, "notFound");

    let references = json!({
        "versions": versions("made-elsewhere"),
        "autoHealingPolicies": [{"healthCheck": "global/healthChecks/theirs"}],
        "targetPools": ["regions/us-central1/targetPools/theirs"],
    });
    sim.deploy(ZONAL, references).await;
    let template = sim.get("global/instanceTemplates/made-elsewhere").await.ok();
    assert_ne!(template["id"], sim.get("global/healthChecks/theirs").await.ok()["id"]);
    sim.get(REGIONAL_WEB).await.refused(404, "notFound");
}

#[tokio::test]
async fn a_stand_in_gives_way_to_the_real_object_and_stays_away_once_that_is_deleted() {
    let sim = lenient().await;
    sim.get("global/networks/shop").await.ok();
    sim.post("global/networks", json!({"name": "shop", "mtu": 1500})).await.ok();
    assert_eq!(sim.get("global/networks/shop").await.ok()["mtu"], 1500);
    sim.post("global/networks", json!({"name": "shop"})).await.refused(409, "alreadyExists");
    sim.delete("global/networks/shop").await.ok();
    sim.get("global/networks/shop").await.refused(404, "notFound");
}

#[tokio::test]
async fn a_plain_object_keeps_what_it_is_given() {
    let sim = lenient().await;
    let rule = "global/forwardingRules/front";
    let operation = sim.post("global/forwardingRules", json!({"name": "front", "labels": {"a": "1"}})).await.ok();
    assert_eq!(sim.wait(&operation).await.ok()["status"], "DONE");
    sim.post(&format!("{rule}/setTarget"), json!({"target": "proxy"})).await.ok();
    sim.post(&format!("{rule}/setLabels"), json!({"labels": {"b": "2"}})).await.ok();
    sim.patch(rule, json!({"portRange": "80"})).await.ok();

    let read = sim.get(rule).await.ok();
    let expected =
        json!({"target": "proxy", "labels": {"b": "2"}, "portRange": "80", "kind": "compute#forwardingRule"});
    assert_eq!(with(read.clone(), expected), read);
    assert!(text(&read["IPAddress"]).starts_with("203.0.113."));
    assert_eq!(sim.get("global/forwardingRules").await.ok()["items"], json!([read]));

    sim.post("global/targetHttpProxies", json!({"name": "front"})).await.ok();
    sim.post("targetHttpProxies/front/setUrlMap", json!({"urlMap": "second"})).await.ok();
    assert_eq!(sim.get("global/targetHttpProxies/front").await.ok()["urlMap"], "second");
    sim.post("global/urlMaps", json!([])).await.refused(400, "badRequest");
}

#[tokio::test]
async fn a_planned_failure_strikes_the_next_release_and_no_other() {
    for action in ["REFRESH", "REPLACE"] {
        let sim = Sim::start().await;
        sim.template("three", json!({"labels": {"release": "three"}})).await;
        sim.control("PUT", "failure", json!({"behavior": "unhealthy"})).await.ok();
        sim.deploy(ZONAL, rolling(action)).await;
        assert!(timeline(&sim).await.contains("has met no release yet"));

        release(&sim, "two").await;
        until_a_vm_fails(&sim).await;
        release(&sim, "three").await;
        sim.stable(ZONAL_WEB).await;
        let history = sim.history(ZONAL_WEB).await;
        let mut failed = history.as_array().unwrap().iter().filter(|event| event["event"] == "unhealthy");
        assert!(failed.all(|event| event["template"] == "two"), "{history}");
    }
}

#[tokio::test]
async fn a_failure_that_is_planned_for_elsewhere_or_taken_back_does_not_strike() {
    let sim = Sim::start().await;
    sim.deploy(ZONAL, rolling("REPLACE")).await;
    sim.control("PUT", "failure", json!({"behavior": "quota", "in": "europe-west1"})).await.ok();
    release(&sim, "two").await;
    sim.stable(ZONAL_WEB).await;
    sim.control("PUT", "failure", json!({"behavior": "quota", "in": "us-central1-a"})).await.ok();
    sim.control("DELETE", "failure", json!({})).await.ok();
    release(&sim, "one").await;
    sim.stable(ZONAL_WEB).await;

    for (plan, cause) in
        [(json!({"behavior": "slow"}), "unhealthy"), (json!({"behavior": "alert", "in": "us"}), "'us'")]
    {
        assert!(sim.control("PUT", "failure", plan).await.refused(400, "badRequest").contains(cause));
    }
}

#[tokio::test]
async fn a_release_can_spoil_its_metrics_or_open_an_alert() {
    let sim = lenient().await;
    sim.template("three", json!({"labels": {"release": "three"}})).await;
    sim.deploy(ZONAL, rolling("REPLACE")).await;
    sim.control("PUT", "promql", json!([{"values": [0]}])).await.ok();
    let monitoring = async |path: &str| send(sim.bare("GET", path).bearer_auth("token")).await.ok();
    let value =
        async || monitoring("/prometheus/api/v1/query?query=errors").await["data"]["result"][0]["value"][1].take();
    let alerts = async || column(&monitoring("/monitoring/v3/projects/p/alerts").await["alerts"], "/state");
    assert_eq!(monitoring("/monitoring/v3/projects/p/alertPolicies/1").await["enabled"], true);

    for (behavior, template, expected) in [("metric:0.5", "two", ("0.5", 0)), ("alert", "three", ("0", 1))] {
        sim.control("PUT", "failure", json!({"behavior": behavior})).await.ok();
        release(&sim, template).await;
        sim.stable(ZONAL_WEB).await;
        assert_eq!((text(&value().await), alerts().await.len()), expected);
    }
}

#[tokio::test]
async fn the_timeline_shows_each_version_and_a_dip_within_a_minute() {
    let sim = Sim::at_speed(20.0).await;
    assert_eq!(timeline(&sim).await, "No VM has been made.\n");
    let all_at_once = json!({"type": "PROACTIVE", "minimalAction": "REPLACE", "maxSurge": {"fixed": 0}, "maxUnavailable": {"fixed": 20}});
    sim.deploy(ZONAL, json!({"targetSize": 20, "updatePolicy": all_at_once})).await;
    release(&sim, "two").await;
    sim.stable(ZONAL_WEB).await;
    let timeline = timeline(&sim).await;
    for line in [
        "A  template one, image cos-stable",
        "B  template two",
        "20 serving  A×20",
        " 0 serving  b×20",
        "20 serving  B×20",
    ] {
        assert!(timeline.contains(line), "{timeline}");
    }
}
