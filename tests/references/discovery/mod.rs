//! Every request that the provider sent in the other tests, and every reply of the simulator, against Google's
//! discovery documents.

mod document;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use self::document::{Document, Nulls};
use crate::support::*;
use crate::traffic::{is_with_yandex, logged};

static DOCUMENTS: LazyLock<Vec<Document>> = LazyLock::new(|| {
    ["compute.beta", "compute.v1", "container.v1", "container.v1beta1", "monitoring.v1", "monitoring.v3"]
        .map(Document::load)
        .into()
});

fn is_from_the_provider(exchange: &Json) -> bool {
    exchange["headers"]["user-agent"].as_str().is_some_and(|agent| agent.starts_with("pulumi-resource-mig/"))
}

fn method_of(exchange: &Json) -> Option<(&'static Document, &'static Json)> {
    let (verb, path) = (exchange["method"].as_str().unwrap(), exchange["path"].as_str().unwrap());
    DOCUMENTS.iter().find_map(|document| Some((document, document.method(verb, path)?)))
}

/// `exchange` is an entry of the simulator's log. The tests send bad requests of their own on purpose, so of those only
/// the reply is judged.
fn problems_of(exchange: &Json) -> Vec<String> {
    let mut problems = Vec::new();
    let status = exchange["status"].as_u64().filter(|_| exchange["corrupted"] != true);
    // The documents call a query's reply an opaque body. `make peers` holds its form against a real Prometheus.
    let is_query = exchange["path"].as_str().unwrap().ends_with("/prometheus/api/v1/query");
    let is_refused_query = is_query && exchange["reply"]["errorType"] == "bad_data";
    if status.is_some_and(|status| status != 200) && !is_googles_error(exchange) && !is_refused_query {
        problems.push(format!("reply is not an error in Google's form: {}", exchange["reply"]));
    }
    let Some((document, method)) = method_of(exchange) else {
        if is_from_the_provider(exchange) || status == Some(200) {
            problems.push(format!("{} {} is not a method", exchange["method"], exchange["path"]));
        }
        return problems;
    };
    if is_from_the_provider(exchange) {
        document.check_query(method, &exchange["query"], &mut problems);
        let nulls = if exchange["method"] == "PATCH" { Nulls::Allowed } else { Nulls::Refused };
        match method.get("request") {
            Some(schema) => document.check(schema, &exchange["body"], "body", nulls, &mut problems),
            None if exchange["body"].is_null() => {}
            None => problems.push("body is not taken".into()),
        }
    }
    if status == Some(200) && !is_query {
        document.check(&method["response"], &exchange["reply"], "reply", Nulls::Refused, &mut problems);
    }
    problems.into_iter().map(|problem| format!("{}: {problem}", method["id"].as_str().unwrap())).collect()
}

/// The documents do not describe errors. This is the form in Google's recorded replies.
fn is_googles_error(exchange: &Json) -> bool {
    let error = &exchange["reply"]["error"];
    let is_whole = |cause: &Json| ["domain", "reason", "message"].iter().all(|field| cause[field].is_string());
    error["code"] == exchange["status"]
        && error["message"].is_string()
        && error["errors"].as_array().is_some_and(|causes| !causes.is_empty() && causes.iter().all(is_whole))
}

#[test]
fn all_logged_traffic_fits() {
    let (mut problems, mut methods) = (BTreeMap::new(), BTreeSet::new());
    let (mut exchanges, mut requests, mut unanswered, mut corrupted) = (0, 0, 0, 0);
    for (log, exchange) in logged(|line| !is_with_yandex(line) && !line.contains(r#""path":"/prometheus/"#)) {
        problems.extend(problems_of(&exchange).into_iter().map(|problem| (problem, log.clone())));
        exchanges += 1;
        unanswered += usize::from(exchange["status"].is_null());
        corrupted += usize::from(exchange["corrupted"] == true);
        if is_from_the_provider(&exchange) {
            requests += 1;
            methods.extend(method_of(&exchange).and_then(|(_, method)| method["id"].as_str()));
        }
    }
    println!(
        "{exchanges} exchanges, of which {requests} are the provider's, to {} methods. {unanswered} had no reply, and \
         {corrupted} a reply that an injected fault had corrupted.",
        methods.len()
    );
    assert!(problems.is_empty(), "each with a log that has it: {problems:#?}");
    assert!(methods.contains("compute.instanceGroupManagers.insert"), "the logs lack the provider's traffic");
}

#[tokio::test]
async fn the_traffic_of_every_gate_fits() {
    let cloud = Cloud::start().await;
    let plugin = Plugin::start_with(&cloud, json!({ "pollInterval": "50ms" }), &[]).await;
    let pool = json!({ "name": "checked", "healthChecks": ["global/httpHealthChecks/ready"] });
    cloud.insert(&format!("regions/{REGION}/targetPools"), pool).await;
    cloud.script_promql(json!([{ "values": [0] }])).await;
    cloud.put_alert_policy("1", json!({ "open": true, "snoozed": true })).await;
    let checks = json!([
        { "name": "errors", "prometheus": { "query": "up", "max": 1 } },
        { "name": "pages", "alerts": { "policies": ["1"] }, "dryRun": true },
    ]);
    let program = |name| {
        let rollout = json!({ "loadBalancerHealth": true, "checks": checks });
        let versions = json!([{ "instanceTemplate": template(name) }]);
        group(json!({ "targetSize": 1, "targetPools": ["checked"], "versions": versions, "rollout": rollout }))
    };
    let mut web = plugin.deploy(ZONAL, &program("web-v1")).await;
    cloud.add_backend_service(web.id(), 0).await;
    web.up(&program("web-v2")).await.unwrap();

    let exchanges = cloud.take_requests().await;
    assert_eq!(Vec::from_iter(exchanges.iter().flat_map(problems_of)), [""; 0]);
    let methods =
        format!("{:?}", BTreeSet::from_iter(exchanges.iter().map(|one| method_of(one).unwrap().1["id"].as_str())));
    let of_balancers = ["backendServices.aggregatedList", "backendServices.getHealth", "targetPools.getHealth"];
    assert_mentions(&methods, &of_balancers);
    assert_mentions(&methods, &["prometheus.api.v1.query", "alertPolicies.get", "alerts.list", "snoozes.list"]);
}

#[tokio::test]
async fn each_kind_of_mistake_is_found() {
    let (cloud, plugin) = start().await;
    plugin.deploy(ZONAL, &group(json!({ "name": "web" }))).await;
    let [insert] = cloud.take_mutations().await.try_into().unwrap();
    assert_eq!(problems_of(&insert), [""; 0]);

    let resize = format!("{}/web/resize", insert["path"].as_str().unwrap());
    let disks = |disk| json!({ "instanceFlexibilityPolicy": { "instanceSelections": { "a": { "disks": [disk] } } } });
    let v1 = insert["path"].as_str().unwrap().replace("/beta/", "/v1/");
    for (mistake, expected) in [
        (json!({ "path": "/compute/beta/projects/shop/zones/z/groups" }), "is not a method"),
        (json!({ "method": "PUT" }), "is not a method"),
        (json!({ "query": { "requestID": "1" } }), "?requestID is not a parameter"),
        (json!({ "path": resize, "body": null }), "?size is required"),
        (json!({ "path": resize, "body": null, "query": { "size": "two" } }), "?size must be integer"),
        (json!({ "path": resize, "query": { "size": "2" } }), "body is not taken"),
        (json!({ "body": { "versions": [{ "template": "t" }] } }), "body.versions[].template is not a field"),
        (json!({ "path": v1, "body": { "updatePolicy": { "minReadySec": 1 } } }), "minReadySec is not a field"),
        (json!({ "body": { "targetSize": "2" } }), "body.targetSize must be integer"),
        (json!({ "body": { "description": null } }), "body.description must be string"),
        (json!({ "body": disks(json!({ "diskSizeGb": 10 })) }), "diskSizeGb must be string (int64)"),
        (json!({ "body": { "updatePolicy": { "type": "EAGER" } } }), "body.updatePolicy.type has no value"),
        (json!({ "reply": { "targetId": 7 } }), "reply.targetId must be string (uint64)"),
        (json!({ "reply": { "status": "FINISHED" } }), "reply.status has no value"),
        (json!({ "reply": null }), "reply must be object"),
        (json!({ "status": 404, "reply": { "error": "gone" } }), "not an error in Google's form"),
        (json!({ "corrupted": true, "reply": null, "body": { "size": 2 } }), "body.size is not a field"),
    ] {
        let found = problems_of(&with(&insert, mistake));
        assert!(matches!(&found[..], [only] if only.contains(expected)), "{expected}: {found:?}");
    }
}

#[tokio::test]
async fn gkes_traffic_is_held_to_its_own_document() {
    let (cloud, plugin) = start().await;
    cloud.add_cluster(CLUSTER).await;
    plugin.deploy(NODE_POOL, &json!({ "cluster": CLUSTER })).await;
    let [insert] = cloud.take_mutations().await.try_into().unwrap();
    assert_eq!(problems_of(&insert), [""; 0]);
    let mistaken = with(&insert, json!({ "body": { "nodePool": { "nodeCount": 1 } } }));
    assert_mentions(&problems_of(&mistaken).concat(), &["nodePools.create: body.nodePool.nodeCount is not a field"]);
}

#[tokio::test]
async fn the_traffic_of_every_input_of_a_node_pool_fits() {
    assert_every_input_fits(NODE_POOL, "").await;
}

#[tokio::test]
async fn the_traffic_of_every_input_of_a_cluster_fits() {
    assert_every_input_fits(GKE_CLUSTER, "/update").await;
}

/// `changes` points to the members of an update in its body.
async fn assert_every_input_fits(token: &'static str, changes: &str) {
    let subject = subjects().into_iter().find(|subject| subject.token == token).unwrap();
    let cloud = Subject::cloud().await;
    let plugin = Plugin::start(&cloud).await;
    let every_input = subject.every_input(&plugin).await.into_iter().map(|(program, _)| program);
    let mut web = plugin.resource(token, "web");
    for program in subject.programs(&plugin, 60).await.into_iter().chain(every_input) {
        // A value that stays live may clash with the next program.
        if web.preview(&program).await.is_ok() {
            web.up(&program).await.unwrap();
        }
    }
    let exchanges = cloud.take_requests().await;
    assert_eq!(Vec::from_iter(exchanges.iter().flat_map(problems_of)), [""; 0]);
    let updates = exchanges.iter().filter(|one| is_from_the_provider(one) && one["method"] == "PUT");
    let members = BTreeSet::from_iter(
        updates.filter_map(|one| one["body"].pointer(changes)).flat_map(entries).map(|(name, _)| name),
    );
    assert!(members.len() >= 20, "only {members:?} were updated");
}
