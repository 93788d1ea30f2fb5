//! Deletes what scenarios made. It goes by name and not through the provider, which may be what failed.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;
use reqwest::Method;

use crate::project::{MARK, Project};
use crate::support::*;

/// Every collection that a scenario adds to, each before those that it refers to. What lies below a group
/// goes with it.
const COLLECTIONS: [&str; 8] = [
    "zones/ZONE/autoscalers",
    "zones/ZONE/instanceGroupManagers",
    "regions/REGION/instanceGroupManagers",
    "global/instanceTemplates",
    "global/rolloutPlans",
    "global/healthChecks",
    "regions/REGION/targetPools",
    "regions/REGION/resourcePolicies",
];

/// An object that is still being made or changed can refuse to go at first.
const ATTEMPTS: u32 = 6;

pub async fn sweep(project: &Project, prefix: &str) {
    let mut failures = Vec::new();
    for attempt in 0..ATTEMPTS {
        tokio::time::sleep(Duration::from_secs((1 << attempt) - 1)).await;
        failures.clear();
        if let Some(cluster) = &project.cluster {
            failures.extend(empty(project, &format!("{cluster}/nodePools"), prefix).await);
        }
        for collection in COLLECTIONS {
            let collection = collection.replace("ZONE", &project.zone).replace("REGION", project.region());
            failures.extend(empty(project, &format!("projects/{}/{collection}", project.id), prefix).await);
        }
        if failures.is_empty() {
            return;
        }
    }
    panic!("objects named {prefix}* may remain; run `make live-clean`:\n{}", failures.join("\n"));
}

/// Returns what went wrong.
async fn empty(project: &Project, collection: &str, prefix: &str) -> Vec<String> {
    // GKE's list takes no filter.
    let (query, field) = match collection.ends_with("/nodePools") {
        true => (String::new(), "nodePools"),
        false => (format!("?filter=name eq {prefix}.*"), "items"),
    };
    let list = match project.call(Method::GET, &format!("{collection}{query}"), Json::Null).await {
        Ok(list) => list,
        Err(failure) => return vec![failure],
    };
    let mut failures = Vec::from_iter(list.get("nextPageToken").map(|_| format!("{collection} has more")));
    let names = list[field].as_array().into_iter().flatten().filter_map(|item| item["name"].as_str());
    for name in names.filter(|name| name.starts_with(prefix)) {
        let path = format!("{collection}/{name}");
        if collection.ends_with("/instanceGroupManagers") {
            failures.extend(cancel_resize_requests(project, &path).await.err());
        }
        failures.extend(project.mutate(Method::DELETE, &path, Json::Null).await.err());
    }
    failures
}

/// A queued request freezes its group's size, and could yet make costly VMs.
async fn cancel_resize_requests(project: &Project, group: &str) -> Result<(), String> {
    let list = project.call(Method::GET, &format!("{group}/resizeRequests"), Json::Null).await?;
    let queued = list["items"].as_array().into_iter().flatten().filter(|request| request["state"] == "ACCEPTED");
    for name in queued.filter_map(|request| request["name"].as_str()) {
        project.mutate(Method::POST, &format!("{group}/resizeRequests/{name}/cancel"), json!({})).await?;
    }
    Ok(())
}

#[tokio::test]
#[ignore = "`make live-clean` runs it"]
async fn remove_what_any_run_left() {
    sweep(&Project::from_environment(), MARK).await;
}

#[tokio::test]
async fn a_failed_scenario_leaves_nothing_of_its_own_and_all_else() {
    let cloud = Cloud::start().await;
    let http = reqwest::Client::builder().no_proxy().build().unwrap();
    let project = Project::new(PROJECT.into(), cloud.endpoint(), "any-token".into(), http);
    let add_group = async |name: &str, template: &str| {
        let body = json!({ "name": name, "targetSize": 1, "instanceTemplate": template });
        cloud.insert(&format!("zones/{ZONE}/instanceGroupManagers"), body).await;
    };
    add_group(&format!("{MARK}of-another-run"), &template("web-v1")).await;
    let before = cloud.groups().await;

    let scenario = async |project: &Project| {
        add_group(&project.name("web"), &project.add_template("one").await).await;
        let stockout = json!({ "metadata": { "items": [{ "key": "sim-behavior", "value": "stockout" }] } });
        let waiting = project.add_empty_group(&project.add_template_with("scarce", stockout).await, false).await;
        let request = json!({ "name": "more", "resizeBy": 1 });
        project.mutate(Method::POST, &format!("{waiting}/resizeRequests"), request).await.unwrap();
        cloud.inject(json!({ "method": "DELETE", "fault": { "kind": "status", "code": 503 } })).await;
        panic!("on purpose");
    };
    let failure = AssertUnwindSafe(project.run(scenario)).catch_unwind().await.unwrap_err();
    assert_eq!(failure.downcast_ref(), Some(&"on purpose"));
    assert_eq!(cloud.groups().await, before);
    let is_cancel = |request: &Json| request["path"].as_str().unwrap().ends_with("/resizeRequests/more/cancel");
    assert!(cloud.take_mutations().await.iter().any(is_cancel));
    assert!(cloud.get(&template(&project.name("one"))).await.is_null());
    assert!(cloud.get(&template("web-v1")).await.is_object());
}
