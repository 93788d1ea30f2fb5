//! What pulumi-gcp leaves behind: its configuration, and a create that it was interrupted in. The state is derived, since
//! no such run was recorded.

use mig::plugin::proto::{DiffRequest, ProviderHandshakeRequest};
use reqwest::Method;

use crate::support::*;

const GROUPS: &str = "projects/shop/zones/us-central1-a/instanceGroupManagers";

/// Starts an insert that meets `fault`, and gives the state that names its operation.
async fn interrupted(cloud: &Cloud, plugin: &Plugin, fault: Json) -> Deployment {
    cloud.inject(json!({ "method": "POST", "path": "/instanceGroupManagers", "fault": fault })).await;
    let (status, operation) = cloud.call(Method::POST, &format!("compute/beta/{GROUPS}"), body()).await;
    assert_eq!(status, 200, "{operation}");
    let inputs = group(json!({ "name": "web", "__defaults": ["name"] }));
    let outputs = group(json!({ "name": "web", "project": PROJECT, "zone": ZONE, "operation": operation["name"] }));
    let mut deployment = plugin.resource(ZONAL, "web");
    deployment.saved = Some(Saved { id: format!("{GROUPS}/web"), inputs, outputs, has_init_errors: false });
    deployment
}

fn body() -> Json {
    json!({ "name": "web", "instanceTemplate": template("web-v1"), "targetSize": 0 })
}

#[tokio::test(start_paused = true)]
async fn a_refresh_waits_for_the_operation_and_then_forgets_it() {
    let (cloud, plugin) = start().await;
    let mut web = interrupted(&cloud, &plugin, json!({ "kind": "operation-slow", "seconds": 1 })).await;
    let operation = format!("projects/shop/zones/{ZONE}/operations/{}", web.outputs()["operation"].as_str().unwrap());
    web.assert_no_changes(&group(json!({}))).await;
    assert_eq!(web.refresh().await.unwrap(), Plan::default());
    assert_eq!(cloud.get(&operation).await["status"], "DONE");
    assert_eq!(web.outputs()["operation"], "");
    assert_eq!(web.outputs()["uniqueId"], cloud.get(web.id()).await["id"]);
}

#[tokio::test(start_paused = true)]
async fn an_operation_that_google_has_forgotten_holds_nothing_up() {
    let (cloud, plugin) = start().await;
    let mut web = interrupted(&cloud, &plugin, json!({ "kind": "operation-lost" })).await;
    eventually("the group exists", async || cloud.get(web.id()).await.is_object()).await;
    web.up(&group(json!({ "description": "new" }))).await.unwrap();
    assert_eq!(cloud.get(web.id()).await["description"], "new");
    assert_eq!(web.outputs()["operation"], "");
}

#[tokio::test(start_paused = true)]
async fn a_create_that_found_its_name_taken_gives_no_claim_on_that_group() {
    let (cloud, plugin) = start().await;
    let fault = json!({ "kind": "operation-error", "code": "RESOURCE_ALREADY_EXISTS" });
    let mut web = interrupted(&cloud, &plugin, fault).await;
    cloud.mutate(Method::POST, GROUPS, body()).await;
    let saved = web.saved.clone();
    web.refresh().await.unwrap();
    assert!(web.saved.is_none());

    web.saved = saved;
    web.destroy().await.unwrap();
    assert_eq!(cloud.groups().await, [format!("{GROUPS}/web")]);
}

#[tokio::test]
async fn only_another_providers_identity_is_warned_of_and_only_once() {
    let cloud = Cloud::empty(100.0).await;
    let plugin = Plugin::launch(&cloud, &[], |_| Vec::new()).await;
    plugin
        .client()
        .handshake(ProviderHandshakeRequest { engine_address: plugin.process().engine_address.clone() })
        .await
        .unwrap();
    let warnings = async || {
        let old_inputs = bag(&json!({ "credentials": "hush.json", "version": "10.2.0" }));
        let request = DiffRequest { old_inputs, news: bag(&json!({})), ..DiffRequest::default() };
        assert!(plugin.client().diff_config(request).await.unwrap().into_inner().replaces.is_empty());
        plugin.take_diagnostics()
    };
    assert_eq!(warnings().await, "", "before Configure, the old configuration is the provider's own");
    plugin.configure(&cloud, json!({})).await.unwrap();
    let said = warnings().await;
    assert!(said.contains("Set mig:credentials") && !said.contains("hush"), "{said}");
    assert_eq!(warnings().await, "");
}
