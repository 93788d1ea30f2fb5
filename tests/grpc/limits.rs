//! Just within each stated limit things work, and past it they are refused by name and without a retry.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::support::*;

/// A provider whose endpoint gives these replies, and how many it has given.
async fn served_by(cloud: &Cloud, reply: fn(&str) -> String) -> (Plugin, Arc<AtomicUsize>) {
    let count = Arc::new(AtomicUsize::new(0));
    let counter = count.clone();
    let server = Stub::start(move |request| {
        counter.fetch_add(1, Ordering::Relaxed);
        (200, reply(request))
    })
    .await;
    (Plugin::start_with(cloud, json!({ "computeCustomEndpoint": server.url }), &[]).await, count)
}

#[tokio::test]
async fn the_size_of_inputs() {
    let (cloud, plugin) = start().await;
    let program = |bytes| group(json!({ "allInstancesConfig": { "metadata": { "script": "x".repeat(bytes) } } }));
    let mut web = plugin.resource(ZONAL, "web");
    let refusal = web.check(&program(2 << 20)).await.unwrap_err();
    assert_eq!(refusal, "inputs are above the limit of 2 MiB; shorten allInstancesConfig");

    // The largest inputs still come back as partial state.
    let forbidden = json!({ "kind": "status", "code": 403, "reason": "forbidden" });
    cloud.inject(json!({ "method": "POST", "fault": { "kind": "drop" } })).await;
    cloud.inject(json!({ "skip": 1, "times": 0, "fault": forbidden })).await;
    web.up(&program((2 << 20) - 1000)).await.unwrap_err();
    assert!(web.saved.is_some());
}

#[tokio::test]
async fn the_size_of_a_set() {
    let (_cloud, plugin) = start().await;
    let ports = |count| (1..=count).map(|port| json!({ "name": "http", "port": port })).collect::<Json>();
    let web = plugin.resource(ZONAL, "web");
    web.check(&group(json!({ "namedPorts": ports(1000) }))).await.unwrap();
    let refusal = web.check(&group(json!({ "namedPorts": ports(1001) }))).await.unwrap_err();
    assert_eq!(refusal, "namedPorts has more than the limit of 1000 elements");
}

#[tokio::test]
async fn the_nesting_of_inputs() {
    let (_cloud, plugin) = start().await;
    let program =
        |depth| group(json!({ "description": (1..depth).fold(json!("x"), |inner, _| json!({ "a": inner })) }));
    let web = plugin.resource(ZONAL, "web");
    assert_mentions(&web.check(&program(33)).await.unwrap_err(), &["description must be text"]);
    assert_mentions(&web.check(&program(34)).await.unwrap_err(), &["recursion limit"]);
    web.check(&group(json!({}))).await.unwrap();
}

#[tokio::test]
async fn the_size_and_nesting_of_a_reply() {
    let cloud = Cloud::empty(1.0).await;
    let large: fn(&str) -> String = |_| " ".repeat((64 << 20) + 1);
    let deep: fn(&str) -> String = |_| format!(r#"{{"name":"web","a":{}{}}}"#, "[".repeat(127), "]".repeat(127));
    for (reply, limit) in [(large, "limit of 64 MiB"), (deep, "limit of 127 levels")] {
        let (plugin, replies) = served_by(&cloud, reply).await;
        assert_mentions(&plugin.resource(ZONAL, "web").import("web").await.unwrap_err(), &[limit]);
        assert_eq!(replies.load(Ordering::Relaxed), 1);
    }
}

#[tokio::test]
async fn the_values_in_a_reply_and_the_items_in_a_list() {
    fn vms(count: usize, more: &str) -> String {
        format!(r#"{{"name":"web"{more},"managedInstances":[{}{{}}]}}"#, "{},".repeat(count))
    }
    let cloud = Cloud::empty(1.0).await;
    let dense: fn(&str) -> String = |request| vms(if request.contains("listManaged") { 20 << 20 } else { 0 }, "");
    let endless: fn(&str) -> String = |_| vms(70_000, r#","nextPageToken":"more""#);
    for (reply, limit) in [(dense, "limit of 1000000 values"), (endless, "limit of 200000 items")] {
        let (plugin, _) = served_by(&cloud, reply).await;
        let limited = std::process::Command::new("prlimit")
            .args([format!("--pid={}", plugin.process().child.id().unwrap()), format!("--as={}", 1 << 30)])
            .status();
        assert!(limited.unwrap().success());
        assert_mentions(&plugin.invoke("getManagedInstances", json!({ "name": "web" })).await.unwrap_err(), &[limit]);
    }
}

#[tokio::test]
async fn the_pages_of_a_list() {
    let cloud = Cloud::empty(1.0).await;
    let (plugin, replies) = served_by(&cloud, |_| json!({ "name": "web", "nextPageToken": "more" }).to_string()).await;
    // To confirm an insert, a refresh reads the object and then lists operations.
    let record = json!({ "version": 1, "unfinished": { "insert": "6f1c1c0e-5d0b-4c57-9a55-0d1f6c1f0a11" } });
    let mut web = plugin.resource(ZONAL, "web");
    let outputs = json!({ "__mig": record });
    web.saved = Some(Saved { id: "web".into(), inputs: group(json!({})), outputs, has_init_errors: true });
    assert_mentions(&web.refresh().await.unwrap_err(), &["limit of 1000 pages"]);
    assert_eq!(replies.load(Ordering::Relaxed), 1 + 1000);
}
