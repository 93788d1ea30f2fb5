//! What is special to GKE's node pools. The fault, diff and secret suites cover the rest.

mod additions;
mod changes;
mod checks;
mod lifecycle;
mod lookups;
mod old_state;
mod settings;
mod sizes;

use reqwest::Method;

use crate::support::*;

const REGIONAL_CLUSTER: &str = "projects/shop/locations/us-central1/clusters/wide";

async fn start_at(speed: f64) -> (Cloud, Plugin) {
    let cloud = Cloud::empty(speed).await;
    cloud.add_cluster(CLUSTER).await;
    cloud.add_cluster(REGIONAL_CLUSTER).await;
    let plugin = Plugin::start(&cloud).await;
    (cloud, plugin)
}

async fn start() -> (Cloud, Plugin) {
    start_at(1000.0).await
}

fn pool(more: Json) -> Json {
    with(&json!({ "cluster": CLUSTER, "name": "work", "nodeCount": 2 }), more)
}

fn pools() -> String {
    format!("{CLUSTER}/nodePools")
}

fn groups_of(web: &Deployment) -> Vec<String> {
    let links = web.outputs()["instanceGroupUrls"].as_array().unwrap();
    links.iter().map(|link| path_of(link.as_str().unwrap()).to_owned()).collect()
}

async fn vm_ids(cloud: &Cloud, web: &Deployment) -> Vec<Json> {
    let mut ids = Vec::new();
    for group in groups_of(web) {
        ids.extend(cloud.vms(&group).await.iter().map(|vm| vm["id"].clone()));
    }
    ids
}

/// The verb of each call, or the fields of an update.
async fn take_calls(cloud: &Cloud) -> Vec<String> {
    let name = |request: &Json| match request["path"].as_str().unwrap().split_once(':') {
        Some((_, verb)) => verb.to_owned(),
        None => Vec::from_iter(entries(&request["body"]).map(|(key, _)| &**key).filter(|key| *key != "etag")).join("+"),
    };
    cloud.take_mutations().await.iter().map(name).collect()
}
