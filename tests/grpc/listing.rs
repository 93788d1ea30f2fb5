//! The List RPC, and the executable as someone runs it by hand.

use mig::plugin::proto::ListRequest;
use mig::plugin::proto::list_response::Response;
use tokio::process::Command;

use crate::support::*;

const NODE_POOL: &str = "gke-main-default-pool-7f5c625e-grp";
/// A group of the user's own, with a name that GKE might have given.
const LOOK_ALIKE: &str = "gke-build-tools-20260101-grp";

/// Five zonal groups, of which GKE owns one, and a regional one. Google gives out two on a page.
async fn add_groups(cloud: &Cloud) {
    let (here, there, region) = ("zones/us-central1-a", "zones/us-east1-b", "regions/us-central1");
    for (place, name) in [(here, "a"), (here, "b"), (here, LOOK_ALIKE), (there, "c"), (region, "d")] {
        let body = json!({ "name": name, "instanceTemplate": template("web-v1"), "targetSize": 0 });
        cloud.insert(&format!("{place}/instanceGroupManagers"), body).await;
    }
    add_node_pool(cloud, NODE_POOL, "nodes", json!({ "labels": { "goog-gke-node": "" } })).await;
    cloud.set(json!({ "pageSize": 2 })).await;
}

async fn add_node_pool(cloud: &Cloud, name: &str, template_name: &str, marks: Json) {
    cloud.add_template(template_name, marks).await;
    let pool = json!({ "name": name, "instanceTemplate": template(template_name), "targetSize": 0 });
    cloud.insert("zones/us-east1-b/instanceGroupManagers", pool).await;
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

#[tokio::test(start_paused = true)]
async fn a_query_selects_by_type_project_location_and_owner() {
    let (cloud, plugin) = start().await;
    add_groups(&cloud).await;
    for (token, query, expected) in [
        (ZONAL, json!({}), &["a", "b", LOOK_ALIKE, "c"][..]),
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
    let resources = schema["resources"].as_object().unwrap();
    for (token, resource) in resources.iter().filter(|(token, _)| token.starts_with("mig:compute/") && *token != FLEET)
    {
        let group = if resource["listInputs"]["properties"]["zone"].is_object() { "a" } else { "d" };
        let required = resource["listInputs"]["required"].as_array().into_iter().flatten();
        let query = required.map(|key| (key.as_str().unwrap(), group)).collect();
        page(&plugin, request(token, query)).await.expect(token);
    }
    assert_mentions(&page(&plugin, request(ZONAL, json!({ "zon": "a" }))).await.unwrap_err(), &["zon ", "zone"]);
}

#[tokio::test(start_paused = true)]
async fn the_parts_of_a_group_are_listed_under_the_ids_that_they_have_in_state() {
    let (_cloud, plugin) = start().await;
    let idle = json!({ "targetSize": 0, "instanceLifecyclePolicy": { "defaultActionOnFailure": "DO_NOTHING" } });
    let unbalanced = json!({
        "distributionPolicyTargetShape": "ANY_SINGLE_ZONE",
        "updatePolicy": { "type": "OPPORTUNISTIC", "minimalAction": "REPLACE", "instanceRedistributionType": "NONE" },
    });
    let (config, resize) = (json!({ "preservedState": { "metadata": { "a": "b" } } }), json!({ "resizeBy": 1 }));
    for (name, token, key, part, owner, more) in [
        ("a", CONFIG, "instanceGroupManager", &config, ZONAL, &json!({})),
        ("b", RESIZE_REQUEST, "instanceGroupManager", &resize, ZONAL, &json!({})),
        ("c", REGION_CONFIG, "regionInstanceGroupManager", &config, REGIONAL, &unbalanced),
        ("d", REGION_RESIZE_REQUEST, "instanceGroupManager", &resize, REGIONAL, &unbalanced),
    ] {
        plugin.deploy(owner, &with(&group(with(&idle, more.clone())), json!({ "name": name }))).await;
        let made = plugin.deploy(token, &with(part, json!({ key: name, "name": "part" }))).await;
        let mut stream = plugin.client().list(request(token, json!({ key: name }))).await.unwrap().into_inner();
        let only = stream.message().await.unwrap().unwrap().response.unwrap();
        assert!(matches!(&only, Response::Result(one) if one.id == made.id() && one.name == "part"), "{only:?}");
        assert_eq!(stream.message().await.unwrap(), None);

        assert_mentions(&page(&plugin, request(token, json!({}))).await.unwrap_err(), &[key, "required"]);
        let mistyped = page(&plugin, request(token, json!({ key: "absent" }))).await;
        assert_mentions(&mistyped.unwrap_err(), &["absent", "not found"]);
    }
}

#[tokio::test(start_paused = true)]
async fn pages_keep_to_their_size_and_the_limit_while_objects_go() {
    let (cloud, plugin) = start().await;
    add_groups(&cloud).await;
    let first = ListRequest { limit: 3, page_size: 2, ..request(ZONAL, json!({})) };
    let (names, next) = page(&plugin, first.clone()).await.unwrap();
    assert_eq!(names, ["a", "b"]);

    cloud.delete("projects/shop/zones/us-central1-a/instanceGroupManagers/a").await;
    let second = ListRequest { continuation_token: next.unwrap(), ..first.clone() };
    assert_eq!(page(&plugin, second).await.unwrap(), (vec![LOOK_ALIKE.into()], None));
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
    assert!(count == 5 && !file.contains(NODE_POOL) && !file.contains("nodes"), "{file}");
    assert_mentions(&said, &[NODE_POOL, "--include-gke"]);
    let (count, file, _) = groups(&["--include-gke"]).await;
    assert!(count == 6 && file.contains(NODE_POOL), "{file}");
    assert_eq!(cloud.take_mutations().await, [] as [Json; 0]);
}

#[tokio::test]
async fn a_template_tells_gkes_groups_from_their_namesakes_if_it_can_be_read() {
    let cloud = Cloud::start().await;
    add_groups(&cloud).await;
    let autopilot = "gk3-main-pool-1-0a1b2c3d-grp";
    add_node_pool(&cloud, autopilot, "auto", json!({ "metadata": { "items": [{ "key": "kube-env", "value": "" }] } }))
        .await;
    add_node_pool(&cloud, "copied", "copy", json!({ "labels": { "goog-gke-node": "" } })).await;
    let (endpoint, arguments) = (cloud.endpoint(), ["discover", "--project", PROJECT, "--out", "-"]);
    let (_, file, said) = by_hand(&cloud, &endpoint, &arguments).await;
    assert_mentions(&file, &[LOOK_ALIKE, "copied"]);
    assert_mentions(&said, &[&format!("{NODE_POOL}, which GKE owns"), &format!("{autopilot}, which GKE owns")]);

    cloud.inject(json!({ "path": "/instanceTemplates/", "times": 0, "fault": { "kind": "status", "code": 403, "reason": "forbidden" } })).await;
    let (succeeded, file, said) = by_hand(&cloud, &endpoint, &arguments).await;
    assert!(succeeded && file.contains("copied") && !file.contains("-grp"), "{file}{said}");
    assert_mentions(&said, &[&format!("{LOOK_ALIKE}, which is named like GKE's")]);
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

#[tokio::test(start_paused = true)]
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
