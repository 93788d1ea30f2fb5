//! What is special to GKE's clusters. The fault, diff and secret suites cover the rest.

mod look_ups;
mod pools;
mod replacements;
mod updates;

use reqwest::Method;

use crate::support::*;

const ID: &str = "projects/shop/locations/us-central1-a/clusters/main";

async fn start() -> (Cloud, Plugin) {
    let cloud = Cloud::empty(1000.0).await;
    let plugin = Plugin::start(&cloud).await;
    (cloud, plugin)
}

/// The cluster `ID`, with two nodes.
fn cluster(more: Json) -> Json {
    with(&json!({ "name": "main", "initialNodeCount": 2, "deletionProtection": false }), more)
}

fn forbidden() -> Json {
    json!({ "kind": "status", "code": 403, "reason": "forbidden" })
}

/// Makes the cluster `ID` as another client would.
async fn add_cluster(cloud: &Cloud, more: Json) {
    let body = with(&json!({ "name": "main", "initialNodeCount": 2 }), more);
    cloud.mutate(Method::POST, ID.trim_end_matches("/main"), json!({ "cluster": body })).await;
}

async fn update_elsewhere(cloud: &Cloud, update: Json) {
    cloud.mutate(Method::PUT, ID, json!({ "update": update })).await;
}

async fn pool_names(cloud: &Cloud) -> Vec<String> {
    let pools = cloud.get(ID).await["nodePools"].as_array().cloned().unwrap_or_default();
    pools.iter().map(|pool| pool["name"].as_str().unwrap().to_owned()).collect()
}

/// Of each mutation that GKE accepted: its verb or its members, after the name of the pool that it is for.
async fn take_calls(cloud: &Cloud) -> Vec<String> {
    let name = |request: &Json| {
        let path = request["path"].as_str().unwrap();
        let (path, verb) = path.split_once(':').map_or((path, None), |(path, verb)| (path, Some(verb)));
        let body = request["body"].get("update").unwrap_or(&request["body"]);
        let members = Vec::from_iter(entries(body).map(|(key, _)| &**key).filter(|key| *key != "etag")).join("+");
        let call = if request["method"] == "DELETE" { "delete" } else { verb.unwrap_or(&members) };
        path.split_once("/nodePools/").map_or(call.to_owned(), |(_, pool)| format!("{pool}:{call}"))
    };
    cloud.take_mutations().await.iter().filter(|request| request["status"] == 200).map(name).collect()
}
