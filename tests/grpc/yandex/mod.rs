//! `getComputeInstanceGroup`: its result and its arguments.

mod credentials;
mod faults;

use crate::support::yandex::{FUNCTION, SAMPLE, add_group, full_group, look_up, start};
use crate::support::*;

#[tokio::test]
async fn every_field_reaches_the_result_in_pulumi_yandexs_form() {
    let (cloud, plugin) = start().await;
    add_group(&cloud, "cl1full", full_group()).await;
    let expected: Json = serde_json::from_str(include_str!("../../fixtures/yandex/result.json")).unwrap();
    assert_eq!(look_up(&plugin, "cl1full").await.unwrap(), expected);
}

#[tokio::test]
async fn what_the_api_leaves_out_is_a_zero_or_an_empty_list() {
    let (cloud, plugin) = start().await;
    let bare = json!({
        "instanceTemplate": { "schedulingPolicy": {}, "networkSettings": {} }, "scalePolicy": { "fixedScale": {} },
        "deployPolicy": null, "healthChecksSpec": null, "loadBalancerSpec": null, "loadBalancerState": null,
        "labels": null, "variables": null, "description": null,
    });
    add_group(&cloud, "cl1bare", bare).await;
    let found = look_up(&plugin, "cl1bare").await.unwrap();
    let zeros = json!({
        "scalePolicies": [{ "fixedScales": [{ "size": 0 }], "autoScales": [], "testAutoScales": [] }],
        "deployPolicies": [], "healthChecks": [], "loadBalancers": [], "loadBalancerStates": [], "instances": [],
        "labels": {}, "variables": {}, "description": "", "maxCheckingHealthDuration": 0, "deletionProtection": false,
    });
    assert_eq!(found, with(&found, zeros));
    let template = &found["instanceTemplates"][0];
    let zeros = json!({
        "schedulingPolicies": [{ "preemptible": false }], "networkSettings": [{ "type": "TYPE_UNSPECIFIED" }],
        "bootDisks": [], "placementPolicy": null,
    });
    assert_eq!(*template, with(template, zeros));
}

#[tokio::test]
async fn every_instance_is_listed_once_through_all_pages() {
    let (cloud, plugin) = start().await;
    for (size, page_cap, pages) in [(1000, None, 1), (1001, None, 2), (7, Some(2), 4)] {
        cloud.set(json!({ "pageSize": page_cap })).await;
        add_group(&cloud, "cl1big", json!({ "scalePolicy": { "autoScale": { "initialSize": size.to_string() } } }))
            .await;
        let found = look_up(&plugin, "cl1big").await.unwrap();
        let names = found["instances"].as_array().unwrap().iter().map(|vm| vm["name"].clone());
        assert!(names.eq((1..=size).map(|number| json!(format!("web-{number}")))), "{size}");
        assert_eq!(cloud.take_requests().await.len(), 1 + pages, "{size}");
    }
}

#[tokio::test]
async fn a_bad_argument_is_refused_before_any_request() {
    let (cloud, plugin) = start().await;
    for (arguments, problem) in [
        (json!({}), "instanceGroupId is required"),
        (json!({ "instanceGroupId": " " }), "instanceGroupId is required"),
        (json!({ "instanceGroupID": SAMPLE }), "did you mean instanceGroupId?"),
        (json!({ "instanceGroupId": [SAMPLE] }), "must be a group's id"),
        (json!({ "instanceGroupId": ".." }), "must be a group's id"),
        (json!({ "instanceGroupId": format!("{SAMPLE}/instances") }), "must be a group's id"),
        (json!({ "instanceGroupId": "a".repeat(51) }), "must be a group's id"),
    ] {
        assert_mentions(&plugin.invoke_token(FUNCTION, arguments).await.unwrap_err(), &[problem]);
    }
    assert_eq!(plugin.invoke_token(FUNCTION, json!({ "instanceGroupId": unknown() })).await.unwrap(), json!({}));
    assert_eq!(cloud.take_requests().await, [] as [Json; 0]);
    assert_eq!(look_up(&plugin, &format!(" {SAMPLE}\r\n")).await.unwrap()["instanceGroupId"], SAMPLE);
}

#[tokio::test]
async fn a_secret_id_stays_secret() {
    let (_cloud, plugin) = start().await;
    let found = plugin.invoke_token(FUNCTION, json!({ "instanceGroupId": secret(SAMPLE) })).await.unwrap();
    assert!(is_secret(&found["instanceGroupId"]));
    let message = plugin.invoke_token(FUNCTION, json!({ "instanceGroupId": secret("cl1hush") })).await.unwrap_err();
    assert!(message.contains("[secret] not found") && !message.contains("hush"), "{message}");
}
