//! Rollout plans, locations, and the objects that groups refer to.

use serde_json::{Value, json};

use crate::support::*;

const PLANS: &str = "global/rolloutPlans";

fn wave(extra: Value) -> Value {
    let selectors = json!([{"locationSelector": {"includedLocations": ["us-central1-a"]}}]);
    with(json!({"selectors": selectors, "validation": {"type": "manual"}}), extra)
}

#[tokio::test]
async fn a_plan_numbers_its_waves_and_cannot_be_changed() {
    let sim = Sim::start().await;
    let waves = [wave(json!({})), wave(json!({"orchestrationOptions": {"maxConcurrentLocations": 2}}))];
    sim.post(PLANS, json!({"name": "plan", "waves": waves})).await.ok();
    let plan = sim.get(PLANS).await.ok()["items"][0].take();
    assert_eq!(column(&plan["waves"], "/number"), ["1", "2"]);
    assert_eq!(plan["waves"][1]["orchestrationOptions"]["maxConcurrentLocations"], "2");

    let path = format!("{PLANS}/plan");
    sim.patch(&path, json!({"description": "new"})).await.refused(404, "notFound");
    sim.delete(&path).await.ok();
    sim.get(&path).await.refused(404, "notFound");
}

#[tokio::test]
async fn an_invalid_wave_is_refused() {
    let sim = Sim::start().await;
    for (extra, reason) in [
        (json!({"selectors": []}), "required"),
        (json!({"validation": {"type": "time"}}), "required"),
        (json!({"validation": {"type": "MANUAL"}}), "invalid"),
        (json!({"validation": {"type": "time", "timeBasedValidationMetadata": {"waitDuration": "5m"}}}), "invalid"),
        (json!({"title": "first"}), "invalid"),
    ] {
        sim.post(PLANS, json!({"name": "plan", "waves": [wave(extra)]})).await.refused(400, reason);
    }
}

#[tokio::test]
async fn templates_and_health_checks_get_the_servers_defaults() {
    let sim = Sim::start().await;
    sim.template("bare", json!({"scheduling": {"nodeAffinities": [null]}})).await;
    let properties = sim.get("global/instanceTemplates/bare").await.ok()["properties"].take();
    assert_eq!(column(&properties["disks"], "/deviceName"), ["persistent-disk-0", "data"]);
    let network = format!("{BETA}global/networks/default");
    let interface = json!({"kind": "compute#networkInterface", "name": "nic0", "network": network});
    assert_eq!(properties["networkInterfaces"], json!([interface]));
    assert_eq!(
        properties["scheduling"],
        json!({
            "automaticRestart": true,
            "onHostMaintenance": "MIGRATE",
            "preemptible": false,
            "provisioningModel": "STANDARD",
        })
    );

    let check = sim.get("global/healthChecks/alive").await.ok();
    assert_eq!(check, with(check.clone(), json!({"checkIntervalSec": 5, "timeoutSec": 5, "unhealthyThreshold": 2})));
    sim.patch("global/healthChecks/alive", json!({"timeoutSec": 6})).await.refused(400, "invalid");
}

#[tokio::test]
async fn a_misspelt_behavior_is_refused() {
    let sim = Sim::start().await;
    let body = json!({"name": "typo", "properties": behavior("unhealthy-after:soon")});
    sim.post("global/instanceTemplates", body).await.refused(400, "invalid");
}

#[tokio::test]
async fn what_a_group_refers_to_must_be_in_its_region_and_cannot_be_deleted() {
    let sim = Sim::start().await;
    let (pool, policy) = ("regions/us-central1/targetPools/pool", "regions/us-central1/resourcePolicies/dense");
    sim.post("regions/us-central1/targetPools", json!({"name": "pool"})).await.ok();
    sim.post("regions/us-central1/resourcePolicies", json!({"name": "dense"})).await.ok();
    let properties = json!({"machineType": "e2-small", "disks": [{"source": "shared"}]});
    sim.post("regions/us-east1/instanceTemplates", json!({"name": "far", "properties": properties})).await.ok();
    let far = json!({"versions": [{"instanceTemplate": "regions/us-east1/instanceTemplates/far"}]});
    sim.post(ZONAL, group(far)).await.refused(400, "invalid");

    let uses = json!({
        "targetPools": [pool],
        "resourcePolicies": {"workloadPolicy": policy},
        "autoHealingPolicies": healing(),
    });
    sim.deploy(ZONAL, uses).await;
    for path in [pool, policy, "global/healthChecks/alive"] {
        sim.delete(path).await.refused(400, "resourceInUseByAnotherResource");
    }
}

#[tokio::test]
async fn an_active_autoscaler_bounds_a_regional_group_and_forbids_resizing_it() {
    const AUTOSCALERS: &str = "regions/us-central1/autoscalers";
    let sim = Sim::start().await;
    sim.deploy(REGIONAL, json!({})).await;
    sim.autoscaler("regions/us-central1").await.ok();
    let group = sim.get(REGIONAL_WEB).await.ok();
    assert_eq!(
        (&group["targetSize"], text(&group["status"]["autoscaler"])),
        (&json!(3), &*format!("{BETA}{AUTOSCALERS}/auto"))
    );

    let resize = format!("{REGIONAL_WEB}/resize?size=1");
    assert!(sim.post(&resize, json!({})).await.refused(412, "conditionNotMet").starts_with("Resizing of autoscaled"));
    sim.patch(&format!("{AUTOSCALERS}?autoscaler=auto"), json!({"autoscalingPolicy": {"mode": "OFF"}})).await.ok();
    sim.post(&resize, json!({})).await.ok();

    sim.delete(&format!("{AUTOSCALERS}/auto")).await.ok();
    let group = sim.get(REGIONAL_WEB).await.ok();
    assert_eq!((&group["targetSize"], group["status"].get("autoscaler")), (&json!(1), None));
}

#[tokio::test]
async fn a_stateful_group_cannot_be_autoscaled() {
    let sim = Sim::start().await;
    sim.deploy(ZONAL, json!({"statefulPolicy": {"preservedState": {"disks": {"data": {}}}}})).await;
    assert!(sim.autoscaler("zones/us-central1-a").await.refused(400, "invalid").contains("stateful"));
}

#[tokio::test]
async fn zones_and_regions_name_each_other() {
    let sim = Sim::start().await;
    assert_eq!(sim.get("zones/us-east1-d").await.ok()["region"], format!("{BETA}regions/us-east1"));
    let regions = sim.get("regions?filter=name=us-central1").await.ok();
    assert_eq!(column(&regions["items"], "/zones/3"), [format!("{BETA}zones/us-central1-f")]);
    sim.get("zones/us-east1-a").await.refused(404, "notFound");
}
