//! The List RPC, and the executable as someone runs it by hand.

use mig::plugin::proto::ListRequest;
use mig::plugin::proto::list_response::Response;
use tokio::process::Command;

use crate::support::*;

const NODE_POOL: &str = "gke-main-default-pool-7f5c625e-grp";

/// Five zonal groups, of which GKE owns one, and a regional one. Google gives out two on a page.
async fn add_groups(cloud: &Cloud) {
    let (here, there, region) = ("zones/us-central1-a", "zones/us-east1-b", "regions/us-central1");
    for (place, name) in [(here, "a"), (here, "b"), (here, "gke-tools-grp"), (there, "c"), (region, "d")] {
        let body = json!({ "name": name, "instanceTemplate": template("web-v1"), "targetSize": 0 });
        cloud.insert(&format!("{place}/instanceGroupManagers"), body).await;
    }
    let pool = json!({ "name": NODE_POOL, "instanceTemplate": template("web-v2"), "targetSize": 0 });
    cloud.insert(&format!("{there}/instanceGroupManagers"), pool).await;
    cloud.set(json!({ "pageSize": 2 })).await;
}

fn request(token: &str, query: Json) -> ListRequest {
    ListRequest { token: token.into(), query: bag(&query), ..ListRequest::default() }
}

/// The names on one page, and the token for the next.
async fn page(plugin: &Plugin, request: ListRequest) -> Result<(Vec<String>, Option<String>), String> {
    let mut stream = plugin.client().list(request).await.map_err(|status| status.message().to_owned())?.into_inner();
    let (mut names, mut next) = (Vec::new(), None);
    while let Some(reply) = stream.message().await.unwrap() {
        assert_eq!(next, None, "a continuation ends its page");
        match reply.response.unwrap() {
            Response::Result(result) => names.push(result.name),
            Response::Continuation(continuation) => next = Some(continuation.continuation_token),
            Response::Computed(_) => names.push("(computed)".into()),
        }
    }
    Ok((names, next))
}

#[tokio::test]
async fn a_query_selects_by_type_project_location_and_owner() {
    let (cloud, plugin) = start().await;
    add_groups(&cloud).await;
    for (token, query, expected) in [
        (ZONAL, json!({}), &["a", "b", "gke-tools-grp", "c"][..]),
        (ZONAL, json!({ "zone": "us-east1-b", "includeGke": true }), &["c", NODE_POOL]),
        (ZONAL, json!({ "project": "other" }), &[]),
        (ZONAL, json!({ "project": unknown() }), &["(computed)"]),
        (REGIONAL, json!({}), &["d"]),
        (HEALTH_CHECK, json!({}), &["alive", "ready"]),
        (TARGET_POOL, json!({}), &["pool-a", "pool-b"]),
        (TARGET_POOL, json!({ "region": "us-east1" }), &[]),
    ] {
        let (names, next) = page(&plugin, request(token, query.clone())).await.unwrap();
        assert_eq!(names, expected, "{token} {query}");
        assert_eq!(next, None);
    }
    let schema = mig::resources::schema();
    for (token, resource) in schema["resources"].as_object().unwrap() {
        let listed = page(&plugin, request(token, json!({}))).await;
        assert_eq!(listed.is_ok(), resource["listInputs"].is_object(), "{token}: {listed:?}");
    }
    assert_mentions(&page(&plugin, request(ZONAL, json!({ "zon": "a" }))).await.unwrap_err(), &["zon ", "zone"]);
}

#[tokio::test]
async fn pages_keep_to_their_size_and_the_limit_while_objects_go() {
    let (cloud, plugin) = start().await;
    add_groups(&cloud).await;
    let first = ListRequest { limit: 3, page_size: 2, ..request(ZONAL, json!({})) };
    let (names, next) = page(&plugin, first.clone()).await.unwrap();
    assert_eq!(names, ["a", "b"]);

    cloud.delete("projects/shop/zones/us-central1-a/instanceGroupManagers/a").await;
    let second = ListRequest { continuation_token: next.unwrap(), ..first.clone() };
    assert_eq!(page(&plugin, second).await.unwrap(), (vec!["gke-tools-grp".into()], None));
    let forged = ListRequest { continuation_token: "page two".into(), ..first };
    assert_mentions(&page(&plugin, forged).await.unwrap_err(), &["Start the list again"]);
}

/// Whether it succeeded, its standard output and its standard error.
async fn by_hand(cloud: &Cloud, endpoint: &str, arguments: &[&str]) -> (bool, String, String) {
    let mut command = Command::new(PROVIDER);
    command.args(arguments).env_clear().envs(cloud.containment());
    command.env("GOOGLE_OAUTH_ACCESS_TOKEN", "hush-token").env("GOOGLE_COMPUTE_CUSTOM_ENDPOINT", endpoint);
    let output = command.output().await.unwrap();
    (output.status.success(), String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

#[tokio::test]
async fn discover_leaves_out_what_gke_owns_unless_asked() {
    let cloud = Cloud::start().await;
    add_groups(&cloud).await;
    let groups = async |more: &[&str]| {
        let arguments = [&["discover", "--project", PROJECT, "--out", "-"], more].concat();
        let (succeeded, file, said) = by_hand(&cloud, &cloud.endpoint(), &arguments).await;
        assert!(succeeded, "{said}");
        let file: Json = serde_json::from_str(&file).unwrap();
        let entries = file["resources"].as_array().unwrap().iter();
        (entries.filter(|entry| entry["type"] == ZONAL || entry["type"] == REGIONAL).count(), file.to_string(), said)
    };
    let (count, file, said) = groups(&[]).await;
    assert!(count == 5 && !file.contains(NODE_POOL) && !file.contains("web-v2"), "{file}");
    assert_mentions(&said, &[NODE_POOL, "--include-gke"]);
    let (count, file, _) = groups(&["--include-gke"]).await;
    assert!(count == 6 && file.contains(NODE_POOL), "{file}");
    assert_eq!(cloud.take_mutations().await, [] as [Json; 0]);
}

#[tokio::test]
async fn discover_fails_rather_than_write_a_partial_file_or_overwrite_one() {
    let (cloud, folder) = (Cloud::empty(100.0).await, tempfile::tempdir().unwrap());
    let file = folder.path().join("import.json");
    let arguments = ["discover", "--project", PROJECT, "--out", file.to_str().unwrap()];
    let partial = json!({ "items": { "zones/us-east1-b": { "warning": { "code": "UNREACHABLE" } } } });
    let unlinked = json!({ "items": { "zones/us-east1-b": { "instanceGroupManagers": [7] } } });
    let refusal = json!({ "error": { "code": 403, "message": "hush-token may not list" } });
    for (status, reply, expected) in [
        (200, partial, "could not reach zones/us-east1-b"),
        (200, unlinked, "no valid selfLink"),
        (403, refusal, "[secret] may not list"),
    ] {
        let stub = Stub::start(move |_| (status, reply.to_string())).await;
        let (succeeded, _, said) = by_hand(&cloud, &format!("{}/compute/beta/", stub.url), &arguments).await;
        assert_mentions(&said, &["could not list the groups of project shop", expected]);
        assert!(!succeeded && !file.exists());
    }
    std::fs::write(&file, "edited").unwrap();
    assert_mentions(&by_hand(&cloud, &cloud.endpoint(), &arguments).await.2, &["Choose another file with --out"]);
    assert_eq!(std::fs::read_to_string(&file).unwrap(), "edited");
}

#[tokio::test]
async fn the_executable_explains_itself_and_its_misuse() {
    let cloud = Cloud::empty(100.0).await;
    for (arguments, succeeds, expected) in [
        (&["--help"][..], true, "discover"),
        (&["--version"], true, mig::VERSION),
        (&["discover", "--help"], true, "--include-gke"),
        (&["discover"], false, "Pass --project"),
        (&["discover", "--project", "../other"], false, "project must be"),
        (&["discovr", "--project", PROJECT], false, "See --help"),
    ] {
        let (succeeded, printed, said) = by_hand(&cloud, &cloud.endpoint(), arguments).await;
        assert_eq!(succeeded, succeeds, "{arguments:?}: {said}");
        assert_mentions(if succeeds { &printed } else { &said }, &[expected]);
    }
    assert_eq!(cloud.take_requests().await, [] as [Json; 0]);
}
