//! Every recorded group imports, passes Check and shows no diff.

use axum::Router;
use axum::http::{StatusCode, Uri};
use axum::routing::get;
use tokio::net::TcpListener;

use super::files;
use crate::support::*;

const KIND: &str = "compute#instanceGroupManager";

fn groups_within(node: &Json) -> Vec<Json> {
    match node {
        _ if node["kind"] == KIND => vec![node.clone()],
        Json::Object(members) => members.values().flat_map(groups_within).collect(),
        Json::Array(items) => items.iter().flat_map(groups_within).collect(),
        _ => Vec::new(),
    }
}

async fn not_found(uri: Uri) -> (StatusCode, axum::Json<Json>) {
    let message = format!("The resource '{}' was not found", path_of(uri.path()));
    let error = json!({ "code": 404, "message": message, "errors": [{ "reason": "notFound", "message": message }] });
    (StatusCode::NOT_FOUND, axum::Json(json!({ "error": error })))
}

/// An endpoint that answers with the group exactly as it was recorded, and with 404 for anything else.
async fn serve(group: &Json) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let endpoint = format!("http://{}/compute/beta/", listener.local_addr().unwrap());
    let (route, reply) =
        (format!("/compute/beta/{}", path_of(group["selfLink"].as_str().unwrap())), axum::Json(group.clone()));
    let routes = Router::new().route(&route, get(reply)).fallback(not_found);
    tokio::spawn(axum::serve(listener, routes).into_future());
    endpoint
}

async fn import(cloud: &Cloud, group: &Json) {
    let plugin = Plugin::start_with(cloud, json!({ "computeCustomEndpoint": serve(group).await }), &[]).await;
    let id = path_of(group["selfLink"].as_str().unwrap());
    let mut deployment = plugin.resource(if group["zone"].is_null() { REGIONAL } else { ZONAL }, "recorded");
    let program = deployment.import(id).await.unwrap_or_else(|error| panic!("{id}: {error}"));
    deployment.assert_no_changes(&program).await;
    assert_eq!(deployment.refresh().await.unwrap(), Plan::default(), "{id}");

    for field in ["name", "baseInstanceName", "namedPorts"] {
        assert_eq!(program[field], group[field], "{field} of {id}");
    }
    let template = |object: &Json| path_of(object["versions"][0]["instanceTemplate"].as_str().unwrap()).to_owned();
    assert_eq!(template(&program), template(group));
    let outputs = deployment.outputs();
    assert_eq!(outputs["targetSize"], group["targetSize"], "{id}");
    assert_eq!(outputs["updatePolicy"]["maxSurgeFixed"], group["updatePolicy"]["maxSurge"]["fixed"], "{id}");
    assert_eq!(outputs["statuses"][0]["isStable"], group["status"]["isStable"], "{id}");
}

#[tokio::test]
#[ignore = "needs MIG_RECORDINGS"]
async fn every_recorded_group_imports_with_no_diff() {
    let cloud = Cloud::empty(1.0).await;
    let mut count = 0;
    for recording in files::all() {
        let groups = groups_within(&recording.replies().into());
        assert_eq!(groups.len(), recording.mentions(KIND), "groups were overlooked in {}", recording.name);
        for group in &groups {
            import(&cloud, group).await;
        }
        count += groups.len();
    }
    println!("{count} recorded groups");
    assert!(count > 0, "the folder holds no group");
}
