//! `waitForInstances`: when it returns, what it shows meanwhile, and what it says when it fails.

use std::time::Duration;

use tokio::time::Instant;

use crate::support::*;

fn fleet(template: &str, more: Json) -> Json {
    let usual = json!({
        "targetSize": 4, "waitForInstances": true, "versions": [{ "instanceTemplate": template }],
        "autoHealingPolicies": { "healthCheck": "alive", "initialDelaySec": 3600 },
        "updatePolicy": { "type": "PROACTIVE", "minimalAction": "REPLACE", "maxSurgeFixed": 2, "maxUnavailableFixed": 0 },
    });
    group(with(&usual, more))
}

async fn start_with_faulty_templates(speed: f64) -> (Cloud, Plugin) {
    let cloud = Cloud::at_speed(speed).await;
    for behavior in ["unhealthy", "quota", "bad-image"] {
        cloud.add_faulty_template(behavior, behavior).await;
    }
    let plugin = Plugin::start(&cloud).await;
    (cloud, plugin)
}

async fn assert_all_run(cloud: &Cloud, group: &str, template: &str) {
    let vms = cloud.vms(group).await;
    let runs = |vm: &Json| {
        vm["currentAction"] == "NONE" && vm["version"]["instanceTemplate"].as_str().unwrap().ends_with(template)
    };
    assert!(vms.len() == 4 && vms.iter().all(runs), "{vms:?}");
}

fn count(requests: &[Json], verb: &str) -> usize {
    requests.iter().filter(|request| request["path"].as_str().unwrap().ends_with(verb)).count()
}

#[tokio::test(start_paused = true)]
async fn a_proactive_update_returns_only_when_the_vms_run_the_new_template_and_shows_each_step_once() {
    let (cloud, plugin) = start_with_faulty_templates(2.0).await;
    let mut web = plugin.deploy(ZONAL, &fleet("web-v1", json!({}))).await;
    plugin.take_log();
    web.up(&fleet("web-v2", json!({}))).await.unwrap();
    assert_all_run(&cloud, web.id(), "web-v2").await;
    assert_eq!(web.outputs()["statuses"][0]["isStable"], true);

    let statuses = plugin.take_statuses();
    assert!(statuses.windows(2).all(|pair| pair[0] != pair[1]), "{statuses:?}");
    assert_mentions(&statuses.join("\n"), &["0/4 updated, 4 healthy, 2 creating", "2/4 updated"]);
    assert_eq!(statuses.last().unwrap(), "stable");
}

#[tokio::test(start_paused = true)]
async fn a_healthy_wait_polls_the_group_and_lists_little() {
    let (cloud, plugin) = start_with_faulty_templates(1.0).await;
    plugin.configure(&cloud, json!({ "pollInterval": null })).await.unwrap();
    let started = Instant::now();
    plugin.deploy(ZONAL, &fleet("web-v1", json!({ "name": "web" }))).await;
    let (requests, seconds) = (cloud.take_requests().await, started.elapsed().as_secs() as usize);
    assert!(count(&requests, "/web") <= seconds + 2 && count(&requests, "/listManagedInstances") <= 1 + seconds / 2);
    assert_eq!(count(&requests, "/listErrors"), 0);
}

#[tokio::test(start_paused = true)]
async fn a_wait_that_lists_vms_and_errors_still_sends_no_more_than_one_request_a_tick() {
    let (cloud, plugin) = start_with_faulty_templates(10.0).await;
    plugin.configure(&cloud, json!({ "pollInterval": "100ms" })).await.unwrap();
    let started = Instant::now();
    plugin
        .resource(ZONAL, "web")
        .up(&fleet("quota", json!({ "name": "web", "progressDeadlineSec": 4 })))
        .await
        .unwrap_err();
    let (ticks, requests) = (started.elapsed().as_millis() as usize / 100, cloud.take_requests().await);
    // The create takes three, and the last look at most as many.
    assert!(count(&requests, "/listErrors") > 1 && requests.len() <= ticks + 6, "{} in {ticks}", requests.len());
}

#[tokio::test(start_paused = true)]
async fn a_missing_image_is_shown_in_googles_words_and_fails_the_run_early() {
    let (cloud, plugin) = start_with_faulty_templates(1.0).await;
    plugin.configure(&cloud, json!({ "pollInterval": null })).await.unwrap();
    let (mut web, started) = (plugin.resource(ZONAL, "web"), Instant::now());
    let error = web.up(&fleet("bad-image", json!({}))).await.unwrap_err();
    assert!(started.elapsed() < Duration::from_secs(10));
    assert_mentions(
        &error,
        &[
            "an error that trying again cannot cure",
            "RESOURCE_NOT_FOUND on 4 VMs (web-",
            "and 1 more): The resource 'projects/debian-cloud/global/images/family/debian-12' was not found",
            "Correct what Google names in the template",
        ],
    );
    assert_eq!(cloud.groups().await, [web.id()]);

    web.up(&fleet(
        "web-v1",
        json!({ "updatePolicy": with(&fleet("", json!({}))["updatePolicy"], json!({ "maxSurgeFixed": 4 })) }),
    ))
    .await
    .unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_quota_error_is_shown_once_and_waited_out_until_the_progress_deadline() {
    let (_cloud, plugin) = start_with_faulty_templates(100.0).await;
    let (mut web, started) = (plugin.resource(ZONAL, "web"), Instant::now());
    let error = web.up(&fleet("quota", json!({ "progressDeadlineSec": 2 }))).await.unwrap_err();
    assert!(started.elapsed() >= Duration::from_secs(2));
    assert_mentions(&error, &["nothing has advanced for 2s", "QUOTA_EXCEEDED on 4 VMs", "Raise or free that quota"]);
    let log = plugin.take_log();
    let warnings: Vec<_> = log.iter().filter(|entry| entry.severity == 2).collect();
    assert!(warnings.len() == 1 && warnings[0].message.contains("Quota 'CPUS' exceeded"), "{warnings:?}");
    assert!(
        log.iter().any(|entry| entry.ephemeral && entry.message.starts_with("4 VMs failed: Quota 'CPUS' exceeded"))
    );
}

#[tokio::test(start_paused = true)]
async fn errors_from_before_this_run_are_not_shown() {
    let (cloud, plugin) = start_with_faulty_templates(100.0).await;
    let mut web = plugin.deploy(ZONAL, &fleet("bad-image", json!({ "waitForInstances": false }))).await;
    eventually("each VM has failed", async || {
        cloud.get(&format!("{}/listErrors", web.id())).await["items"].as_array().is_some_and(|errors| errors.len() >= 4)
    })
    .await;
    cloud.take_requests().await;
    let error = web.up(&fleet("quota", json!({ "progressDeadlineSec": 1 }))).await.unwrap_err();
    assert!(error.contains("QUOTA_EXCEEDED") && !error.contains("RESOURCE_NOT_FOUND"), "{error}");
    let replies = cloud.take_requests().await.into_iter().map(|request| request["reply"].to_string());
    assert!(
        replies
            .filter(|reply| reply.contains("instanceActionDetails"))
            .all(|reply| reply.contains("RESOURCE_NOT_FOUND"))
    );
}

#[tokio::test(start_paused = true)]
async fn unhealthy_vms_are_named_with_their_state_and_the_check_and_the_next_release_goes_out_at_once() {
    let (cloud, plugin) = start_with_faulty_templates(100.0).await;
    let mut web = plugin.deploy(ZONAL, &fleet("web-v1", json!({}))).await;
    let unique_id = web.outputs()["uniqueId"].clone();
    web.timeout = 2.0;
    let error = web.up(&fleet("unhealthy", json!({}))).await.unwrap_err();
    let vms = cloud.vms(web.id()).await;
    let stuck: Vec<_> =
        vms.iter().filter(|vm| vm["currentAction"] == "VERIFYING").map(|vm| vm["name"].as_str().unwrap()).collect();
    assert_eq!(stuck.len(), 2);
    assert_mentions(&error, &stuck);
    assert_mentions(
        &error,
        &["timed out after 2s", "verifying, UNHEALTHY", "health check alive", "get-serial-port-output"],
    );
    assert!(!web.plan(&fleet("unhealthy", json!({}))).await.unwrap().replaces);
    web.preview(&fleet("web-v3", json!({}))).await.unwrap();
    assert_mentions(&plugin.take_diagnostics(), &["replaces 4 of 4 VMs"]);

    cloud.take_requests().await;
    web.timeout = 30.0;
    web.up(&fleet("web-v3", json!({}))).await.unwrap();
    assert_eq!(cloud.take_requests().await[1]["method"], "PATCH", "only a read comes before the change");
    assert_all_run(&cloud, web.id(), "web-v3").await;
    assert_eq!(web.outputs()["uniqueId"], unique_id);
}

#[tokio::test(start_paused = true)]
async fn neither_refresh_nor_destroy_waits_for_health() {
    let (cloud, plugin) = start_with_faulty_templates(100.0).await;
    let mut web = plugin.resource(ZONAL, "web");
    web.up(&fleet("unhealthy", json!({ "progressDeadlineSec": 1 }))).await.unwrap_err();
    cloud.take_requests().await;
    web.refresh().await.unwrap();
    assert_eq!(cloud.take_requests().await.len(), 1);
    web.destroy().await.unwrap();
    assert_eq!(cloud.groups().await, [] as [&str; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_wait_for_updated_explains_why_an_opportunistic_group_stays_behind() {
    let (_cloud, plugin) = start().await;
    let mut web = plugin.deploy(ZONAL, &fleet("web-v1", json!({}))).await;
    let policy = json!({ "type": "OPPORTUNISTIC", "minimalAction": "REPLACE" });
    let settings = json!({ "updatePolicy": policy, "waitForInstancesStatus": "UPDATED", "progressDeadlineSec": 1 });
    let error = web.up(&fleet("web-v2", settings)).await.unwrap_err();
    assert_mentions(
        &error,
        &["0/4 updated", "an OPPORTUNISTIC group updates no VM by itself", "4 VMs will stay behind"],
    );
}

#[tokio::test(start_paused = true)]
async fn a_wait_goes_on_when_its_vms_may_not_be_listed() {
    let (cloud, plugin) = start_with_faulty_templates(2.0).await;
    let denied = json!({ "kind": "status", "code": 403, "reason": "forbidden", "message": "No." });
    cloud.inject(json!({ "path": "/list", "times": 0, "fault": denied })).await;
    plugin.deploy(ZONAL, &fleet("web-v1", json!({}))).await;
    assert!(plugin.take_statuses().iter().any(|status| ["4 creating", "4 verifying"].contains(&status.as_str())));
}

#[tokio::test(start_paused = true)]
async fn get_managed_instances_returns_every_vm_through_all_pages() {
    let (cloud, plugin) = start_with_faulty_templates(100.0).await;
    let versions = json!([{ "instanceTemplate": "web-v1", "name": "stable" }, { "instanceTemplate": "quota", "targetSize": { "fixed": 1 } }]);
    let program = |name| {
        fleet(
            "",
            json!({ "name": name, "targetSize": 7, "versions": versions, "waitForInstances": false, "updatePolicy": null }),
        )
    };
    let (zonal, regional) =
        (plugin.deploy(ZONAL, &program("one")).await, plugin.deploy(REGIONAL, &program("many")).await);
    eventually("the VMs that can run do", async || cloud.get(regional.id()).await["currentActions"]["none"] == 6).await;
    cloud.set(json!({ "pageSize": 3 })).await;

    for (arguments, web, zones) in [
        (json!({ "name": "one" }), &zonal, 1),
        (json!({ "name": "many" }), &regional, 3),
        (json!({ "name": "many", "region": REGION }), &regional, 3),
        (json!({ "selfLink": regional.outputs()["selfLink"] }), &regional, 3),
    ] {
        let found = plugin.invoke("getManagedInstances", arguments).await.unwrap();
        let vms = found["instances"].as_array().unwrap();
        assert_eq!((found["id"].as_str(), vms.len()), (Some(web.id()), 7));
        assert_eq!(vms.iter().map(|vm| vm["zone"].to_string()).collect::<std::collections::BTreeSet<_>>().len(), zones);
        let (good, failed): (Vec<_>, Vec<_>) = vms.iter().partition(|vm| vm["lastError"] == "");
        let fields = |vm: &Json| ["status", "currentAction", "version", "health"].map(|field| vm[field].clone());
        assert_eq!(fields(good[0]), ["RUNNING", "NONE", "stable", "HEALTHY"]);
        assert_eq!(good[0]["instanceTemplate"], link(&template("web-v1")));
        assert_eq!((failed.len(), fields(failed[0])), (1, ["", "CREATING", "", ""].map(Json::from)));
        assert_mentions(failed[0]["lastError"].as_str().unwrap(), &["QUOTA_EXCEEDED: ", "Quota 'CPUS' exceeded"]);
    }
    let missing = plugin.invoke("getManagedInstances", json!({ "name": "many", "zone": ZONE })).await.unwrap_err();
    assert_mentions(&missing, &["it does not exist"]);
}

#[tokio::test(start_paused = true)]
async fn the_wait_for_a_bulk_group_names_why_none_of_its_vms_can_be_made() {
    let (_cloud, plugin) = start_with_faulty_templates(100.0).await;
    let bulk = json!({ "targetSizePolicies": [{ "mode": "BULK" }], "progressDeadlineSec": 1 });
    let error = plugin.resource(ZONAL, "web").up(&fleet("quota", bulk)).await.unwrap_err();
    assert_mentions(&error, &["QUOTA_EXCEEDED on the group: Quota 'CPUS' exceeded", "Raise or free that quota"]);
    assert!(plugin.take_statuses().iter().any(|status| status.starts_with("QUOTA_EXCEEDED")));
}
