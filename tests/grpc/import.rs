//! Import: the ids that it takes, and the inputs that become code.

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn every_id_form_of_pulumi_gcp_and_a_self_link_find_the_object() {
    let (_cloud, plugin) = start().await;
    let named = group(json!({ "name": "web" }));
    let plan = json!({ "name": "web", "waves": [{ "selectors": [{ "locationSelector": { "includedLocations": [ZONE] } }], "validation": { "type": "manual" } }] });
    for (token, program, short_forms) in [
        (ZONAL, &named, &["shop/us-central1-a/web", "shop/web", "web"][..]),
        (REGIONAL, &named, &["shop/us-central1/web", "us-central1/web", "web"]),
        (PLAN, &plan, &["shop/web", " web\n"]),
    ] {
        let id = plugin.deploy(token, program).await.id().to_owned();
        let beta = format!("https://compute.googleapis.com/compute/beta/{id}");
        for typed in short_forms.iter().copied().chain([id.as_str(), &link(&id), &beta]) {
            let mut imported = plugin.resource(token, "adopted");
            let generated = imported.import(typed).await.expect(typed);
            assert_eq!(imported.id(), id);
            imported.assert_no_changes(&generated).await;
            imported.assert_no_changes(program).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_bad_id_is_answered_with_the_good_forms() {
    let (cloud, plugin) = start().await;
    for id in ["", "a/b/c/d", "projects/shop/regions/us-central1/instanceGroupManagers/web", &template("web-v1")] {
        let error = plugin.resource(ZONAL, "web").import(id).await.unwrap_err();
        assert_mentions(&error, &["projects/PROJECT/zones/ZONE/instanceGroupManagers/NAME, PROJECT/ZONE/NAME"]);
    }
    assert_eq!(cloud.take_requests().await, [] as [Json; 0]);
    assert_eq!(plugin.resource(ZONAL, "web").import("missing").await.unwrap_err(), "it does not exist");

    plugin.configure(&cloud, json!({ "zone": null })).await.unwrap();
    assert_mentions(
        &plugin.resource(ZONAL, "web").import("shop/web").await.unwrap_err(),
        &["pulumi config set mig:zone"],
    );
}

#[tokio::test(start_paused = true)]
async fn generated_inputs_hold_no_default_and_no_output() {
    let (cloud, plugin) = start().await;
    let body = json!({ "name": "web", "instanceTemplate": template("web-v1"), "targetSize": 2 });
    let common = json!({
        "name": "web", "project": PROJECT, "baseInstanceName": "web", "targetSize": 2,
        "versions": [{ "instanceTemplate": link(&template("web-v1")) }],
    });
    cloud.insert(&format!("zones/{ZONE}/instanceGroupManagers"), body.clone()).await;
    assert_eq!(plugin.resource(ZONAL, "web").import("web").await.unwrap(), with(&common, json!({ "zone": ZONE })));

    let zones = json!({ "zones": [{ "zone": "zones/us-central1-a" }, { "zone": "zones/us-central1-b" }] });
    let own = json!({ "distributionPolicy": zones, "updatePolicy": { "maxSurge": { "fixed": 4 } } });
    cloud.insert(&format!("regions/{REGION}/instanceGroupManagers"), with(&body, own)).await;
    let own = json!({
        "region": REGION, "distributionPolicyZones": ["us-central1-a", "us-central1-b"],
        "updatePolicy": { "type": "OPPORTUNISTIC", "minimalAction": "REPLACE", "maxSurgeFixed": 4 },
    });
    assert_eq!(plugin.resource(REGIONAL, "web").import("web").await.unwrap(), with(&common, own));
}

#[tokio::test(start_paused = true)]
async fn what_google_does_not_return_is_taken_on_trust_after_an_import() {
    let (cloud, plugin) = start().await;
    let program = group(
        json!({ "name": "web", "params": { "resourceManagerTags": { "tagKeys/1": "tagValues/2" } }, "waitForInstances": true }),
    );
    plugin.deploy(ZONAL, &program).await;
    let mut imported = plugin.resource(ZONAL, "adopted");
    imported.import("web").await.unwrap();
    imported.assert_no_changes(&program).await;

    cloud.take_requests().await;
    let changed = with(&program, json!({ "description": "new" }));
    imported.up(&changed).await.unwrap();
    assert!(cloud.take_mutations().await.iter().all(|request| request["body"]["params"].is_null()));
    imported.assert_no_changes(&changed).await;
    assert!(imported.plan(&with(&changed, json!({ "params": null }))).await.unwrap().replaces);
}
