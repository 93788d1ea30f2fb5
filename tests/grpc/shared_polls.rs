//! Many groups that wait in one location.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::time::Instant;

use axum::http::{Method, StatusCode, Uri};
use futures_util::future::join_all;

use crate::support::*;

const TICK_MS: usize = 50;
const COLLECTION: &str = "/instanceGroupManagers";

/// The VMs of the template `slow` take three seconds to create.
async fn start_slow() -> (Cloud, Plugin) {
    let cloud = Cloud::at_speed(10.0).await;
    for (name, behavior) in [("slow", "slow:30"), ("quota", "quota"), ("bad-image", "bad-image")] {
        cloud.add_faulty_template(name, behavior).await;
    }
    let plugin = Plugin::start_with(&cloud, json!({ "pollInterval": format!("{TICK_MS}ms") }), &[]).await;
    (cloud, plugin)
}

fn waiting(name: &str, template: &str) -> Json {
    let versions = json!([{ "instanceTemplate": template }]);
    group(json!({ "name": name, "targetSize": 1, "waitForInstances": true, "versions": versions }))
}

async fn deploy_many(plugin: &Plugin, size: usize) {
    let deploy = async |name: String| {
        let mut web = plugin.resource(ZONAL, &name);
        web.up(&waiting(&name, "slow")).await.unwrap();
        assert_eq!(web.outputs()["statuses"][0]["isStable"], true);
    };
    join_all((0..size).map(|index| deploy(format!("web-{index}")))).await;
}

fn gets<'a>(requests: &'a [Json], ending: &str) -> Vec<&'a Json> {
    let is_meant = |request: &&Json| request["method"] == "GET" && request["path"].as_str().unwrap().ends_with(ending);
    requests.iter().filter(is_meant).collect()
}

#[tokio::test]
async fn many_groups_share_one_list_a_tick_and_their_connections() {
    const GROUPS: usize = 60;
    let ((cloud, plugin), started) = (start_slow().await, Instant::now());
    deploy_many(&plugin, GROUPS).await;
    let (ticks, requests) = (started.elapsed().as_millis() as usize / TICK_MS, cloud.take_requests().await);

    assert!((1..=ticks).contains(&gets(&requests, COLLECTION).len()));
    // Alone, each group would read itself 60 times.
    let reads: usize = (0..GROUPS).map(|index| gets(&requests, &format!("/web-{index}")).len()).sum();
    assert!(reads <= 5 * GROUPS, "{reads} reads");
    let connections: BTreeSet<_> = requests.iter().map(|request| request["connection"].as_u64().unwrap()).collect();
    assert!(connections.len() <= 2 * GROUPS, "{} connections for {} requests", connections.len(), requests.len());
}

#[tokio::test(start_paused = true)]
async fn a_few_groups_list_only_themselves() {
    let (cloud, plugin) = start_slow().await;
    cloud.add_empty_group(&format!("projects/{PROJECT}/zones/{ZONE}"), "web-00").await;
    deploy_many(&plugin, 3).await;
    let requests = cloud.take_requests().await;
    let listed = gets(&requests, COLLECTION).into_iter().flat_map(|list| list["reply"]["items"].as_array().unwrap());
    let names: BTreeSet<_> = listed.map(|group| group["name"].as_str().unwrap()).collect();
    assert_eq!(names, ["web-0", "web-1", "web-2"].into());
}

#[tokio::test]
async fn groups_that_may_not_list_ask_once_and_then_poll_alone() {
    let (cloud, plugin) = start_slow().await;
    let denied = json!({ "error": { "code": 403, "message": "No.", "errors": [{ "reason": "forbidden" }] } });
    let server = ListsReplaced::start(&cloud, 403, denied).await;
    plugin.configure(&cloud, json!({ "computeCustomEndpoint": server.endpoint })).await.unwrap();
    deploy_many(&plugin, 3).await;
    assert_eq!(server.lists(), 1);
}

#[tokio::test]
async fn a_list_that_is_out_of_date_neither_ends_a_wait_nor_prolongs_it_for_ever() {
    let (cloud, plugin) = start_slow().await;
    let listed = |name, is_stable| json!({ "name": name, "status": { "isStable": is_stable } });
    let stale = json!({ "items": [listed("web-0", true), listed("web-1", false), listed("web-2", false)] });
    let server = ListsReplaced::start(&cloud, 200, stale).await;
    plugin.configure(&cloud, json!({ "computeCustomEndpoint": server.endpoint })).await.unwrap();
    deploy_many(&plugin, 4).await;
    assert!(server.lists() > 1);
}

#[tokio::test(start_paused = true)]
async fn among_many_groups_each_failure_is_still_explained_and_spares_the_others() {
    let (cloud, plugin) = start_slow().await;
    let fail = async |name, template, timeout, more| {
        let mut web = plugin.resource(ZONAL, name);
        web.timeout = timeout;
        web.up(&with(&waiting(name, template), more)).await.unwrap_err()
    };
    let id = format!("projects/{PROJECT}/zones/{ZONE}{COLLECTION}/gone");
    let remove = async {
        eventually("the group is being watched", async || !gets(&cloud.take_requests().await, "/gone").is_empty())
            .await;
        cloud.delete(&id).await;
    };
    let (incurable, stagnant, late, gone, ..) = tokio::join!(
        fail("broken", "bad-image", 30.0, json!({})),
        fail("stuck", "quota", 30.0, json!({ "progressDeadlineSec": 1 })),
        fail("late", "quota", 4.0, json!({})),
        fail("gone", "quota", 30.0, json!({})),
        remove,
        deploy_many(&plugin, 20),
    );
    assert_mentions(&incurable, &["cannot cure", "RESOURCE_NOT_FOUND on 1 VM"]);
    assert_mentions(&stagnant, &["nothing has advanced for 1s", "QUOTA_EXCEEDED on 1 VM"]);
    assert_mentions(&late, &["timed out after 4s", "QUOTA_EXCEEDED on 1 VM"]);
    assert_mentions(&gone, &["it no longer exists"]);
}

/// Passes every request on to the simulator, except for lists of groups, which all get one reply.
struct ListsReplaced {
    endpoint: String,
    lists: Arc<AtomicUsize>,
}

impl ListsReplaced {
    async fn start(cloud: &Cloud, status: u16, reply: Json) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let endpoint = format!("http://{}/compute/beta/", listener.local_addr().unwrap());
        let (lists, simulator) = (Arc::<AtomicUsize>::default(), cloud.url().to_owned());
        let (counter, http) =
            (lists.clone(), reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap());
        let handler = async move |method: Method, uri: Uri, body: String| {
            if method == Method::GET && uri.path().ends_with(COLLECTION) {
                counter.fetch_add(1, Ordering::Relaxed);
                return (StatusCode::from_u16(status).unwrap(), reply.to_string());
            }
            let passed = http.request(method, format!("{simulator}{uri}")).bearer_auth("passed-on").body(body);
            let response = passed.send().await.unwrap();
            (response.status(), response.text().await.unwrap())
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        Self { endpoint, lists }
    }

    fn lists(&self) -> usize {
        self.lists.load(Ordering::Relaxed)
    }
}
