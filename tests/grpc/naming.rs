//! Generated names, and the project and location that a resource takes from its provider.

use mig::plugin::proto::check_request::AutonamingOptions;
use mig::plugin::proto::check_request::autonaming_options::Mode;

use crate::support::*;

async fn name_under(mode: Mode, proposed: &str, settings: Json) -> Result<Json, String> {
    let (_cloud, plugin) = start().await;
    let mut web = plugin.resource(ZONAL, "web");
    web.autonaming = Some(AutonamingOptions { mode: mode.into(), proposed_name: proposed.into() });
    web.check(&group(settings)).await.map(|inputs| inputs["name"].clone())
}

#[tokio::test(start_paused = true)]
async fn each_autonaming_mode_is_honoured() {
    assert_eq!(name_under(Mode::Propose, "dev-web-a1", json!({})).await.unwrap(), "dev-web-a1");
    assert_eq!(name_under(Mode::Propose, "Dev_Web-A1", json!({})).await.unwrap(), "dev-web-a1");
    assert_eq!(name_under(Mode::Enforce, "dev-web", json!({})).await.unwrap(), "dev-web");
    assert_mentions(
        &name_under(Mode::Enforce, "Dev_Web", json!({})).await.unwrap_err(),
        &["pulumi:autonaming enforces"],
    );
    assert_mentions(&name_under(Mode::Disable, "", json!({})).await.unwrap_err(), &["name is required"]);
    for mode in [Mode::Propose, Mode::Enforce, Mode::Disable] {
        assert_eq!(name_under(mode, "other", json!({ "name": "mine" })).await.unwrap(), "mine");
    }
}

#[tokio::test(start_paused = true)]
async fn a_generated_name_is_valid_and_stays() {
    let (cloud, plugin) = start().await;
    let mut web = plugin.resource(ZONAL, &format!("9 Web::{}", "x".repeat(80)));
    web.up(&group(json!({}))).await.unwrap();
    let name = web.outputs()["name"].as_str().unwrap().to_owned();
    assert!(name.starts_with("mig-9-web-xxx") && name.len() == 63, "{name}");

    web.refresh().await.unwrap();
    web.up(&group(json!({ "description": "changed" }))).await.unwrap();
    assert_eq!(web.inputs()["name"], name);
    assert_eq!(cloud.groups().await, [web.id()]);
}

#[tokio::test(start_paused = true)]
async fn a_new_resource_needs_a_project_and_a_location() {
    let cloud = Cloud::start().await;
    let plugin = Plugin::start_with(&cloud, json!({ "project": null, "region": null, "zone": null }), &[]).await;
    let failures = plugin.resource(REGIONAL, "web").check(&group(json!({}))).await.unwrap_err();
    assert_mentions(&failures, &["pulumi config set mig:project", "pulumi config set mig:region"]);
}

#[tokio::test(start_paused = true)]
async fn the_resource_beats_the_configuration_which_beats_the_environment() {
    let cloud = Cloud::start().await;
    let environment = [("GCLOUD_PROJECT", "later"), ("GOOGLE_CLOUD_PROJECT", "earlier"), ("GOOGLE_ZONE", "us-east1-b")];
    let plugin = Plugin::start_with(&cloud, json!({ "project": null }), &environment).await;
    let web = plugin.resource(ZONAL, "web");
    let inputs = web.check(&group(json!({}))).await.unwrap();
    assert_eq!([&inputs["project"], &inputs["zone"]], ["earlier", ZONE]);
    assert_eq!(web.check(&group(json!({ "project": "own" }))).await.unwrap()["project"], "own");
}

#[tokio::test(start_paused = true)]
async fn an_existing_group_stays_put_when_the_provider_moves_and_its_replacement_is_refused() {
    let (cloud, plugin) = start().await;
    let mut web = plugin.deploy(ZONAL, &group(json!({}))).await;
    let id = web.id().to_owned();
    for moved in [json!({ "project": null, "zone": null }), json!({ "zone": "us-central1-b" })] {
        plugin.configure(&cloud, moved.clone()).await.unwrap();
        web.up(&group(json!({ "description": moved.to_string() }))).await.unwrap();
        assert_eq!(cloud.get(&id).await["description"], moved.to_string());
    }

    let error = web.plan(&group(json!({ "baseInstanceName": "other" }))).await.unwrap_err();
    assert_mentions(&error, &["zone us-central1-b in place of us-central1-a", "Set zone on the resource"]);
    assert!(web.plan(&group(json!({ "baseInstanceName": "other", "zone": ZONE }))).await.unwrap().replaces);
}

#[tokio::test(start_paused = true)]
async fn the_region_follows_from_the_providers_zone() {
    let cloud = Cloud::start().await;
    let plugin = Plugin::start_with(&cloud, json!({ "region": null, "zone": "europe-west1-b" }), &[]).await;
    assert_mentions(plugin.deploy(REGIONAL, &group(json!({}))).await.id(), &["/regions/europe-west1/"]);
}
