//! What a template may hold, and the images that it may name.

use serde_json::{Value, json};

use crate::support::*;

const TEMPLATES: &str = "global/instanceTemplates";

fn booting(parameters: Value) -> Value {
    json!({"disks": [{"boot": true, "initializeParams": parameters}]})
}

#[tokio::test]
async fn an_invalid_template_is_refused() {
    let sim = Sim::start().await;
    let valid = sim.get("global/instanceTemplates/one").await.ok()["properties"].take();
    sim.post(TEMPLATES, json!({"name": "copy", "properties": valid})).await.ok();
    let debian = "projects/debian-cloud/global/images/family/debian-12";
    for (change, words) in [
        (json!({"machineKind": "e2-small"}), "Unknown name"),
        (json!({"machineType": ""}), "must provide a machine type"),
        (json!({"machineType": "zones/us-central1-a/machineTypes/e2-small"}), "not an url"),
        (json!({"disks": []}), "at least one AttachedDisk"),
        (json!({"disks": [{"deviceName": "a"}, {"deviceName": "a"}]}), "unique"),
        (json!({"disks": [{"source": "a", "initializeParams": {"diskType": "pd-ssd"}}]}), "both"),
        (booting(json!({"sourceImage": "debian-cloud/debian-12"})), "malformed"),
        (booting(json!({"sourceImage": "global/images/absent"})), "cannot be found"),
        (booting(json!({"sourceImage": debian, "diskSizeGb": 9})), "smaller than the chosen image"),
        (json!({"networkInterfaces": [{"network": "default"}]}), "malformed"),
        (json!({"networkInterfaces": [{"vlan": 0}]}), "between 2 and 255"),
        (json!({"networkInterfaces": [{"accessConfigs": [{}, {}]}]}), "At most one"),
        (json!({"labels": {"Team": "a"}}), "format constraints"),
        (json!({"tags": {"items": ["Web"]}}), "regex"),
        (json!({"metadata": {"items": [{"key": "a"}, {"key": "a"}]}}), "duplicate"),
        (json!({"scheduling": {"preemptible": true, "automaticRestart": true}}), "AutomaticRestart"),
        (json!({"scheduling": {"maxRunDuration": {"seconds": 60}}}), "termination action"),
    ] {
        let reply = sim.post(TEMPLATES, json!({"name": "bad", "properties": with(valid.clone(), change)})).await;
        let message = reply.refused(400, "invalid");
        assert!(message.contains(words), "{message}");
    }
}

#[tokio::test]
async fn partner_metadata_is_in_the_full_view_alone() {
    let sim = Sim::start().await;
    let partners = json!({"test.compute.googleapis.com": {"entries": {"a": {"b": 1}}}});
    sim.template("partnered", json!({"partnerMetadata": partners})).await;
    for (query, expected) in [("", Value::Null), ("?view=FULL", partners)] {
        let template = sim.get(&format!("{TEMPLATES}/partnered{query}")).await.ok();
        assert_eq!(template["properties"]["partnerMetadata"], expected);
    }
}

#[tokio::test]
async fn a_family_is_its_newest_image_that_is_not_deprecated() {
    let sim = Sim::start().await;
    sim.get("global/images/family/app").await.refused(404, "notFound");
    for (name, state) in [("app-1", "ACTIVE"), ("app-2", "ACTIVE"), ("app-3", "DEPRECATED")] {
        sim.post("global/images", json!({"name": name, "family": "app", "deprecated": {"state": state}})).await.ok();
    }
    assert_eq!(sim.get("global/images/family/app").await.ok()["name"], "app-2");
}
