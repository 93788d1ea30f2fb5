//! The recorded life of a GKE node pool: the simulator answers as Google did, and the provider reads what Google said.

use std::collections::BTreeMap;

use axum::http::Uri;
use tokio::net::TcpListener;

use super::files::{self, Exchange};
use crate::support::*;

/// These differ from one run to the next, or with what GKE offers at the time. They must still be present.
const INCIDENTAL: [&str; 8] = [
    "/networkConfig/podRange",
    "/networkConfig/podIpv4CidrBlock",
    "/etag",
    "/version",
    "/instanceGroupUrls/0",
    "/startTime",
    "/name",
    "/selfLink",
];

fn exchanges() -> Vec<Exchange> {
    let all: Vec<_> = files::all().iter().flat_map(files::Recording::cassette).collect();
    assert!(all.iter().any(is_pool), "the folder holds no cassette with a node pool");
    all
}

fn is_pool(exchange: &Exchange) -> bool {
    exchange.method == "GET" && exchange.path.contains("/nodePools/") && exchange.reply.is_object()
}

/// An operation's links have the project's number.
fn comparable(document: &Json) -> Json {
    let numbered = regex_lite::Regex::new(r"/projects/\d+/").unwrap();
    // GKE began to return this field after the cassette was recorded.
    let text = pruned(document, &|key, _| key == "nodeImageConfig").to_string();
    masked(numbered.replace_all(&text, "/projects/1/").parse().unwrap(), &INCIDENTAL)
}

#[tokio::test]
#[ignore = "needs MIG_RECORDINGS"]
async fn the_simulator_gives_the_recorded_operations_and_pools() {
    let (cloud, mut problems, mut compared) = (Cloud::empty(1000.0).await, Vec::new(), 0);
    for exchange in exchanges().iter().filter(|one| one.path.contains("/clusters")) {
        let path = format!("container/v1beta1/{}", exchange.path);
        let (status, reply) = cloud.call(exchange.method.parse().unwrap(), &path, exchange.body.clone()).await;
        assert_eq!(status, if exchange.reply.is_null() { 404 } else { 200 }, "{} {path}: {reply}", exchange.method);
        if exchange.method != "GET" {
            let (location, _) = exchange.path.split_once("/clusters").unwrap();
            let operation = format!("{location}/operations/{}", reply["name"].as_str().unwrap());
            eventually("the operation is done", async || cloud.get(&operation).await["status"] == "DONE").await;
        }
        if is_pool(exchange) || exchange.method != "GET" {
            let found = differing_fields(&comparable(&exchange.reply), &comparable(&reply));
            problems
                .extend(found.iter().map(|(field, [google, ours])| format!("{path}: {field} is {google}, not {ours}")));
            compared += 1;
        }
    }
    println!("{compared} recorded operations and pools");
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

/// Answers each path with its recorded reply.
pub async fn serve(replies: BTreeMap<String, Json>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let answer = async move |uri: Uri| axum::Json(replies[path_of(uri.path())].clone());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
    url
}

#[tokio::test]
#[ignore = "needs MIG_RECORDINGS"]
async fn every_recorded_pool_imports_with_no_diff_and_shows_in_its_cluster() {
    let (cloud, exchanges) = (Cloud::empty(1.0).await, exchanges());
    for pool in exchanges.iter().filter(|one| is_pool(one)) {
        let reads = exchanges.iter().filter(|one| one.method == "GET" && one.reply.is_object());
        let url = serve(reads.chain([pool]).map(|one| (one.path.clone(), one.reply.clone())).collect()).await;
        let endpoints = json!({ "computeCustomEndpoint": url, "containerCustomEndpoint": url });
        let plugin = Plugin::start_with(&cloud, endpoints, &[]).await;

        let mut deployment = plugin.resource(NODE_POOL, "recorded");
        let program = deployment.import(pool.reply["selfLink"].as_str().unwrap()).await.unwrap();
        deployment.assert_no_changes(&program).await;
        assert_eq!(deployment.refresh().await.unwrap(), Plan::default());
        assert_eq!(program["nodeConfig"]["taints"], pool.reply["config"]["taints"]);
        assert_eq!(program["autoscaling"]["maxNodeCount"], pool.reply["autoscaling"]["maxNodeCount"]);
        let outputs = deployment.outputs();
        assert_eq!(outputs["instanceGroupUrls"], pool.reply["instanceGroupUrls"]);

        let cluster =
            json!({ "project": outputs["project"], "location": outputs["location"], "name": outputs["cluster"] });
        let found = plugin.invoke_token("mig:container/getCluster:getCluster", cluster).await.unwrap();
        assert_eq!(found["nodePools"][1]["managedInstanceGroupUrls"], outputs["managedInstanceGroupUrls"]);
        assert_eq!(found["masterVersion"], outputs["version"]);
        assert!(found["masterAuths"][0]["clusterCaCertificate"].as_str().unwrap().starts_with("LS0t"));
    }
}
