//! A look-up when the network or the API misbehaves.

use std::time::{Duration, Instant};

use crate::support::yandex::{SAMPLE, endpoints, look_up, plugin, start};
use crate::support::*;

fn status(code: u16) -> Json {
    json!({ "kind": "status", "code": code })
}

#[tokio::test]
async fn a_passing_fault_at_any_request_leaves_the_result_whole() {
    let kinds = ["drop", "hang", "truncated", "garbage"].map(|kind| json!({ "kind": kind }));
    let faults = kinds.into_iter().chain([429, 500, 503, 504].map(status));
    let survive = async |fault: Json| {
        let cloud = Cloud::empty(100.0).await;
        cloud.set(json!({ "pageSize": 2 })).await;
        let config = json!({ "yandexToken": "y0_oauth", "requestTimeout": "500ms" });
        let plugin = plugin(&cloud, config.clone(), &[]).await;
        let whole = look_up(&plugin, SAMPLE).await.unwrap();
        // The exchange, the group and two pages.
        for skip in 0..4 {
            plugin.configure(&cloud, with(&endpoints(cloud.url()), config.clone())).await.unwrap();
            cloud.take_requests().await;
            cloud.inject(json!({ "path": "/yandex/", "skip": skip, "fault": fault })).await;
            assert_eq!(look_up(&plugin, SAMPLE).await.as_ref(), Ok(&whole), "{fault} at {skip}");
            assert!(cloud.take_requests().await.len() > 4, "{fault} did not strike at {skip}");
        }
    };
    futures_util::future::join_all(faults.map(survive)).await;
}

#[tokio::test]
async fn a_refusal_is_not_repeated_and_says_what_to_do() {
    let (cloud, plugin) = start().await;
    let message = look_up(&plugin, "web").await.unwrap_err();
    assert_mentions(&message, &["look up Yandex Cloud instance group web: Yandex Cloud answered 404", "not its name"]);
    cloud.take_requests().await;

    let elsewhere = json!({ "kind": "redirect", "location": format!("{}/yandex/elsewhere", cloud.url()) });
    for (fault, advice) in [(status(403), "compute.viewer"), (elsewhere, "Redirects are not followed")] {
        cloud.inject(json!({ "path": "/instances", "fault": fault })).await;
        let message = look_up(&plugin, SAMPLE).await.unwrap_err();
        assert!(message.contains(advice) && !message.contains("Google") && !message.contains("gcloud"), "{message}");
        assert_eq!(cloud.take_requests().await.len(), 2);
    }
}

#[tokio::test]
async fn retry_after_is_waited_out() {
    let (cloud, plugin) = start().await;
    cloud.inject(json!({ "fault": with(&status(429), json!({ "retryAfter": 1 })) })).await;
    let started = Instant::now();
    look_up(&plugin, SAMPLE).await.unwrap();
    assert!(started.elapsed() >= Duration::from_secs(1));
    assert_mentions(&plugin.take_statuses().join("\n"), &["Yandex Cloud answered 429"]);
}

#[tokio::test]
async fn cancel_ends_an_outage_with_its_cause() {
    let (cloud, plugin) = start().await;
    cloud.inject(json!({ "times": 0, "fault": with(&status(503), json!({ "retryAfter": 60 })) })).await;
    let cancel = async {
        eventually("the look-up waits", async || !plugin.take_statuses().is_empty()).await;
        plugin.client().cancel(()).await.unwrap();
    };
    let (outcome, ()) = tokio::join!(look_up(&plugin, SAMPLE), cancel);
    assert_mentions(&outcome.unwrap_err(), &["cancelled: Yandex Cloud answered 503"]);
}

#[tokio::test]
async fn a_reply_that_makes_no_sense_is_an_error() {
    let cloud = Cloud::empty(100.0).await;
    let group = |more| (200, with(&json!({ "id": "cl1" }), more).to_string());
    for (reply, problem) in [
        ((404, "<h1>No such page</h1>".to_owned()), "ends in /compute/v1/"),
        (group(json!({ "nextPageToken": "again" })), "limit of 1000 pages"),
        (group(json!({ "createdAt": "yesterday" })), "unexpected type for createdAt"),
        (group(json!({ "deployPolicy": { "startupDuration": 5 } })), "deployPolicies[0].startupDuration"),
        (group(json!({ "instanceTemplate": { "resourcesSpec": { "memory": "-1" } } })), "resources[0].memory"),
        (group(json!({ "loadBalancerSpec": "none" })), "unexpected type for loadBalancers[0]"),
        (group(json!({ "instances": [7] })), "unexpected type for instances[0]"),
    ] {
        let stub = Stub::start(move |_| reply.clone()).await;
        let message = look_up(&plugin(&cloud, endpoints(&stub.url), &[]).await, "cl1").await.unwrap_err();
        assert!(message.contains(problem) && !message.contains("Google"), "{message}");
    }
}
