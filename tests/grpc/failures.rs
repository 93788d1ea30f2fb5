//! Operations, and how their errors reach the user and the state.

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn every_mutation_has_a_request_id_of_its_own_and_is_followed_by_a_long_poll() {
    let cloud = Cloud::at_speed(10.0).await;
    let plugin = Plugin::start(&cloud).await;
    let mut web = plugin.deploy(ZONAL, &group(json!({ "name": "web" }))).await;
    let changes =
        json!({ "name": "web", "description": "new", "namedPorts": [{ "name": "http", "port": 80 }], "targetSize": 1 });
    web.up(&group(changes)).await.unwrap();
    web.destroy().await.unwrap();

    let requests = cloud.take_requests().await;
    let last_segment = |request: &Json| request["path"].as_str().unwrap().rsplit('/').next().unwrap().to_owned();
    let (mut verbs, mut ids) = (Vec::new(), std::collections::BTreeSet::new());
    for pair in requests.windows(2).filter(|pair| pair[0]["method"] != "GET" && last_segment(&pair[0]) != "wait") {
        verbs.push(last_segment(&pair[0]));
        ids.insert(pair[0]["query"]["requestId"].as_str().unwrap());
        assert!(
            pair[1]["path"]
                .as_str()
                .unwrap()
                .ends_with(&format!("/{}/wait", pair[0]["reply"]["name"].as_str().unwrap()))
        );
    }
    assert_eq!(verbs, ["instanceGroupManagers", "web", "setNamedPorts", "resize", "web"]);
    assert_eq!(ids.len(), 5);
}

#[tokio::test(start_paused = true)]
async fn an_update_sends_only_what_changed_under_the_live_fingerprint() {
    let (cloud, plugin) = start().await;
    let labels = |labels| group(json!({ "description": "same", "allInstancesConfig": { "labels": labels } }));
    let mut web = plugin.deploy(ZONAL, &labels(json!({ "kept": "1", "dropped": "2" }))).await;
    cloud.patch(web.id(), json!({ "targetSize": 1 })).await;
    let fingerprint = cloud.get(web.id()).await["fingerprint"].clone();
    cloud.take_requests().await;

    web.up(&labels(json!({ "kept": "1", "added": "3" }))).await.unwrap();
    let [patch] = cloud.take_mutations().await.try_into().unwrap();
    let change = json!({ "properties": { "labels": { "added": "3", "dropped": null } } });
    assert_eq!(patch["body"], json!({ "allInstancesConfig": change, "fingerprint": fingerprint }));
}

#[tokio::test(start_paused = true)]
async fn steps_that_google_orders_are_sent_in_that_order() {
    let (cloud, plugin) = start().await;
    let mut web =
        plugin.deploy(REGIONAL, &group(json!({ "targetSize": 3, "listManagedInstancesResults": "PAGINATED" }))).await;
    let policy = json!({ "type": "OPPORTUNISTIC", "minimalAction": "REPLACE", "instanceRedistributionType": "NONE" });
    let stateful =
        group(json!({ "targetSize": 0, "updatePolicy": policy, "statefulDisks": [{ "deviceName": "data" }] }));
    let stateless = with(&stateful, json!({ "statefulDisks": null, "versions": [{ "instanceTemplate": "web-v2" }] }));
    let parked = with(&stateless, json!({ "targetSize": 3, "targetStoppedSize": 3 }));
    cloud.take_requests().await;
    for (program, steps) in [
        (stateful, &["updatePolicy", "statefulPolicy targetSize", "listManagedInstancesResults"][..]),
        (stateless, &["statefulPolicy", "versions"]),
        (parked, &["targetSize targetStoppedSize"]),
    ] {
        web.up(&program).await.unwrap();
        let fields = |request: &Json| {
            let keys = request["body"].as_object().into_iter().flat_map(|body| body.keys());
            keys.filter(|key| *key != "fingerprint").cloned().collect::<Vec<_>>().join(" ")
        };
        assert_eq!(cloud.take_mutations().await.iter().map(fields).collect::<Vec<_>>(), steps);
    }
}

#[tokio::test(start_paused = true)]
async fn a_refused_create_names_the_object_the_action_and_googles_words_and_saves_nothing() {
    let (_cloud, plugin) = start().await;
    let mut web = plugin.resource(ZONAL, "web");
    let error =
        web.up(&group(json!({ "name": "web", "versions": [{ "instanceTemplate": "absent" }] }))).await.unwrap_err();
    assert_mentions(
        &error,
        &[
            "could not create group projects/shop/zones/us-central1-a/instanceGroupManagers/web",
            "The resource 'projects/shop/global/instanceTemplates/absent' was not found",
            "Check that the object Google names exists",
        ],
    );
    assert!(web.saved.is_none());
}

#[tokio::test(start_paused = true)]
async fn an_operations_error_and_warning_are_passed_on() {
    let (cloud, plugin) = start().await;
    let fault = |kind, code| json!({ "fault": { "kind": kind, "code": code, "message": "Google's own words" } });
    let mut web = plugin.resource(ZONAL, "web");
    cloud.inject(fault("operation-error", "QUOTA_EXCEEDED")).await;
    let error = web.up(&group(json!({}))).await.unwrap_err();
    let operation = cloud.take_mutations().await[0]["reply"]["name"].as_str().unwrap().to_owned();
    assert_mentions(&error, &[&operation, "QUOTA_EXCEEDED: Google's own words", "Ask for more of that quota"]);
    assert!(web.saved.is_none());

    cloud.inject(fault("operation-warning", "DEPRECATED_RESOURCE_USED")).await;
    web.up(&group(json!({}))).await.unwrap();
    assert_eq!(plugin.take_diagnostics(), "Google warns (DEPRECATED_RESOURCE_USED): Google's own words");
}

#[tokio::test(start_paused = true)]
async fn create_never_adopts() {
    let (_cloud, plugin) = start().await;
    let first = plugin.deploy(ZONAL, &group(json!({ "name": "web" }))).await;
    let mut second = plugin.resource(ZONAL, "twin");
    let error = second.up(&group(json!({ "name": "web" }))).await.unwrap_err();
    assert_mentions(&error, &["already exists", &format!("pulumi import {ZONAL} 'twin' {}", first.id())]);
    assert!(second.saved.is_none());
}

#[tokio::test(start_paused = true)]
async fn a_custom_timeout_ends_the_wait_and_leaves_the_group_in_state() {
    let (cloud, plugin) = start().await;
    cloud.add_faulty_template("stuck", "stockout").await;
    let waiting = |template| {
        group(json!({ "targetSize": 1, "waitForInstances": true, "versions": [{ "instanceTemplate": template }] }))
    };
    let mut web = plugin.resource(ZONAL, "web");
    web.timeout = 2.0;
    assert_mentions(&web.up(&waiting("stuck")).await.unwrap_err(), &["timed out after 2s", "customTimeouts"]);
    assert_eq!(cloud.groups().await, [web.id()]);

    web.refresh().await.unwrap();
    assert!(web.plan(&waiting("stuck")).await.unwrap().changes, "a refresh must not make a failed wait count as done");
    web.timeout = 30.0;
    web.up(&with(&waiting("web-v1"), json!({ "targetSize": 0 }))).await.unwrap();
    web.assert_no_changes(&with(&waiting("web-v1"), json!({ "targetSize": 0 }))).await;
}

#[tokio::test(start_paused = true)]
async fn a_group_that_was_deleted_elsewhere_is_gone_and_one_made_again_is_left_alone() {
    let (cloud, plugin) = start().await;
    let mut web = plugin.deploy(ZONAL, &group(json!({ "name": "web" }))).await;
    let changed = group(json!({ "name": "web", "description": "new" }));
    cloud.delete(web.id()).await;
    assert_mentions(&web.clone().up(&changed).await.unwrap_err(), &["no longer exists", "pulumi refresh"]);
    web.clone().destroy().await.unwrap();
    let mut refreshed = web.clone();
    refreshed.refresh().await.unwrap();
    assert!(refreshed.saved.is_none());

    let other = plugin.deploy(ZONAL, &group(json!({ "name": "web" }))).await;
    assert_mentions(&web.up(&changed).await.unwrap_err(), &["belongs to another object"]);
    assert_mentions(&web.destroy().await.unwrap_err(), &["belongs to another object"]);
    assert_eq!(cloud.get(other.id()).await["id"], other.outputs()["uniqueId"]);
}

#[tokio::test(start_paused = true)]
async fn a_404_that_is_not_about_the_group_does_not_drop_it() {
    let (cloud, plugin) = start().await;
    let mut web = plugin.deploy(ZONAL, &group(json!({}))).await;
    let fault = json!({ "kind": "status", "code": 404, "reason": "notFound", "message": "The resource 'projects/shop' was not found" });
    cloud.inject(json!({ "times": 0, "fault": fault })).await;
    assert_mentions(&web.refresh().await.unwrap_err(), &["could not read group", "'projects/shop' was not found"]);
    web.destroy().await.unwrap_err();
    assert!(web.saved.is_some());
}

#[tokio::test]
async fn each_request_and_retry_is_traced_without_the_token() {
    let (cloud, plugin) = start().await;
    let fault = json!({ "kind": "status", "code": 503, "message": "try later, token-of-the-provider" });
    cloud.inject(json!({ "method": "POST", "fault": fault })).await;
    plugin.deploy(ZONAL, &group(json!({ "name": "web" }))).await;
    let traces: Vec<_> =
        plugin.take_log().into_iter().filter(|entry| entry.severity == 0).map(|entry| entry.message).collect();
    assert_mentions(
        &traces[0],
        &["POST http://127.0.0.1:", "/instanceGroupManagers?requestId=", "status=503 duration_ms="],
    );
    assert_mentions(&traces[1], &["retry pause_ms=", "try later, [secret]"]);
    assert_eq!(traces.len(), cloud.take_requests().await.len() + 1);
}

#[tokio::test(start_paused = true)]
async fn a_refusal_by_an_organization_policy_is_reported_at_once() {
    let (cloud, plugin) = start().await;
    let mut web = plugin.deploy(ZONAL, &group(json!({}))).await;
    let message = "Constraint constraints/compute.vmExternalIpAccess violated for project 1.";
    let refusal = json!({ "kind": "status", "code": 412, "reason": "conditionNotMet", "message": message });
    cloud.inject(json!({ "method": "PATCH", "times": 0, "fault": refusal })).await;
    cloud.take_requests().await;
    let error = web.up(&group(json!({ "description": "new" }))).await.unwrap_err();
    assert_mentions(&error, &[message, "that organization policy"]);
    assert_eq!(cloud.take_mutations().await.len(), 1);
}
