//! Retries as the user and Google see them. The unit tests of `runtime` cover spans of a minute and more.

use futures_util::future::join_all;

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn two_hundred_throttled_groups_send_one_probe_at_a_time_and_all_get_made() {
    const GROUPS: usize = 200;
    const PROBES: usize = 3;
    let (cloud, plugin) = start().await;
    cloud.inject(json!({ "times": 0, "fault": { "kind": "status", "code": 403 } })).await;

    let create = async |index| {
        let mut web = plugin.resource(ZONAL, &format!("web-{index}"));
        web.timeout = 120.0;
        web.up(&group(json!({}))).await.unwrap();
    };
    let lift = async {
        // Each group may be refused once before the provider has heard of the limit, so only repeats count.
        let (mut seen, mut repeats) = (Vec::new(), Vec::new());
        eventually("the limit has been probed", async || {
            for request in cloud.take_requests().await {
                repeats.extend(request["atMs"].as_u64().filter(|_| seen.contains(&request["query"])));
                seen.push(request["query"].clone());
            }
            repeats.len() >= PROBES || seen.len() >= GROUPS + PROBES
        })
        .await;
        cloud.clear_faults().await;
        assert!(repeats.len() < 10, "repeats were sent at {repeats:?} ms");
        assert!(repeats[PROBES - 1] - repeats[0] >= 250, "repeats were sent at {repeats:?} ms");
    };
    tokio::join!(join_all((0..GROUPS).map(create)), lift);
    assert_eq!(cloud.groups().await.len(), GROUPS);
}

#[tokio::test(start_paused = true)]
async fn retry_after_is_obeyed_and_shown() {
    let (cloud, plugin) = start().await;
    cloud.inject(json!({ "fault": { "kind": "status", "code": 429, "retryAfter": 2 } })).await;
    plugin.deploy(ZONAL, &group(json!({ "name": "web" }))).await;
    let sent: Vec<_> = cloud.take_mutations().await.iter().map(|request| request["atMs"].as_u64().unwrap()).collect();
    assert!(sent[1] - sent[0] >= 2000, "{sent:?}");
    assert_mentions(&plugin.take_statuses().join("\n"), &["retrying: Google answered 429"]);
}

#[tokio::test(start_paused = true)]
async fn retries_end_at_the_deadline_with_the_real_cause() {
    let run = async |(fault, cause): (Json, &str)| {
        let (cloud, plugin) = start().await;
        cloud.inject(json!({ "times": 0, "fault": fault })).await;
        let mut web = plugin.resource(ZONAL, "web");
        web.timeout = 4.0;
        assert_mentions(&web.up(&group(json!({}))).await.unwrap_err(), &["timed out after 4s", cause]);
    };
    let cases = [
        (json!({ "kind": "status", "code": 429, "retryAfter": 60 }), "Google answered 429"),
        (json!({ "kind": "status", "code": 403 }), "403 rateLimitExceeded"),
        (json!({ "kind": "status", "code": 503 }), "currently unavailable"),
        (json!({ "kind": "drop" }), "the reply was lost"),
        (json!({ "kind": "garbage" }), "not the JSON"),
    ];
    join_all(cases.map(run)).await;
}
