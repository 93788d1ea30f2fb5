//! Stages, gates, rollback, hotfixes and resuming.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode};

use super::*;

fn baking(seconds: u32) -> Json {
    staged(json!({ "stages": [{ "instances": 1, "bakeSec": seconds }, { "percent": 25, "bakeSec": seconds }] }))
}

#[tokio::test(start_paused = true)]
async fn a_release_moves_stage_by_stage_and_waits_out_each_bake() {
    for way in both_ways() {
        let program = |template| fleet(template, with(&way, baking(1)));
        let (cloud, plugin, mut web) = deployed(REGIONAL, &program("web-v1")).await;
        assert_eq!(phase(&web), "COMPLETE");
        web.up(&program("web-v2")).await.unwrap();

        let history = cloud.history(web.id()).await;
        let times: Vec<_> = moves(&history).iter().map(|event| event["atMs"].as_u64().unwrap()).collect();
        assert!(times.len() == 12 && times[1] - times[0] >= 1000 && times[3] - times[2] >= 1000, "{times:?}");
        assert_eq!(templates(&cloud, web.id()).await, json!({ "web-v2": 12 }));
        assert_eq!(cloud.get(web.id()).await["updatePolicy"]["type"], program("")["updatePolicy"]["type"]);
        let statuses = plugin.take_statuses().join("\n");
        assert_mentions(
            &statuses,
            &["stage 1/3: 1/12 updated, 1 healthy, baking, 1s left", "stage 2/3: 3/12 updated, 3 healthy, baking"],
        );
        let status = &web.outputs()["rolloutStatus"];
        assert_eq!(
            [&status["phase"], &status["stage"], &status["updated"]],
            [&json!("COMPLETE"), &json!(3), &json!(12)]
        );
        web.assert_no_changes(&program("web-v2")).await;
        assert_eq!(web.refresh().await.unwrap(), Plan::default());
        web.assert_no_changes(&program("web-v2")).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_preview_prints_the_stages_and_the_least_time() {
    let stages =
        json!({ "stages": [{ "instances": 1, "bakeSec": 300 }, { "percent": 25, "bakeSec": 600 }], "bakeSec": 300 });
    let (cloud, plugin, web) = deployed(ZONAL, &fleet("web-v1", staged(stages.clone()))).await;
    web.preview(&fleet(unknown().as_str().unwrap(), staged(stages))).await.unwrap();
    assert_eq!(
        plugin.take_diagnostics(),
        "replaces 12 of 12 VMs, up to 3 extra and 0 unavailable at a time (template changed)\n\
         in 3 stages, taking at least 20m: 1 VM, bake 5m; 3 VMs, bake 10m; all 12 VMs, bake 5m; a failure rolls back"
    );
    web.preview(&fleet("web-v2", json!({ "autoHealingPolicies": null }))).await.unwrap();
    assert_mentions(&plugin.take_diagnostics(), &["healthy only means running"]);
    assert_eq!(cloud.take_mutations().await, [] as [Json; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_preview_refuses_what_cannot_work() {
    let (_cloud, _plugin, web) = deployed(ZONAL, &fleet("web-v1", json!({}))).await;
    let canary =
        json!([{ "instanceTemplate": "web-v1" }, { "instanceTemplate": "web-v2", "targetSize": { "fixed": 1 } }]);
    for (settings, problem) in [
        (staged(json!({ "stages": [{ "percent": 50 }, { "percent": 25 }] })), "rollout.stages[1] has fewer VMs"),
        (staged(json!({ "stages": [{ "instances": 5 }, { "percent": 25 }] })), "rollout.stages[1] has fewer VMs"),
        (staged(json!({ "stages": [{ "bakeSec": 5 }] })), "needs instances or percent"),
        (staged(json!({ "plan": "slow" })), "rollout.stages cannot be set together with plan"),
        (json!({ "versions": canary }), "rollout needs a single version"),
        (json!({ "rollout": { "plan": "slow" } }), "maxUnavailableFixed must be above 0"),
        (json!({ "description": "copied [mig-release] {}" }), "remove that line"),
    ] {
        assert_mentions(&web.preview(&fleet("web-v1", settings)).await.unwrap_err(), &[problem]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_bad_release_is_rolled_back_refused_next_time_and_followed_by_a_fixed_one() {
    for way in both_ways() {
        let program = |template| fleet(template, way.clone());
        let (cloud, _plugin, mut web) = deployed(ZONAL, &program("web-v1")).await;
        let error = web.up(&program("unhealthy")).await.unwrap_err();
        let history = cloud.history(web.id()).await;
        let victim = moves(&history)[0]["instance"].as_str().unwrap();
        assert_mentions(
            &error,
            &["failed at stage 1 of 3", victim, "health check alive", "rolled back", "with web-v1"],
        );
        assert_eq!(moves_to(&cloud, web.id(), "unhealthy").await, 1);
        assert_eq!(templates(&cloud, web.id()).await, json!({ "web-v1": 12 }));
        assert_eq!(web.outputs()["versions"], json!([{ "instanceTemplate": link(&template("web-v1")) }]));
        assert_eq!(phase(&web), "ROLLED_BACK");

        web.refresh().await.unwrap();
        cloud.take_requests().await;
        assert_mentions(&web.preview(&program("unhealthy")).await.unwrap_err(), &["MIG_ROLLOUT=retry"]);
        assert_mentions(&web.up(&program("unhealthy")).await.unwrap_err(), &["has failed its gate before"]);
        let mut reverted = web.clone();
        reverted.up(&program("web-v1")).await.unwrap();
        reverted.assert_no_changes(&program("web-v1")).await;
        assert_eq!(cloud.take_mutations().await, [] as [Json; 0]);

        let _retrying = next_run(&cloud, &mut web, "retry").await;
        web.up(&program("unhealthy")).await.unwrap_err();
        assert_eq!(moves_to(&cloud, web.id(), "unhealthy").await, 2);
        web.up(&program("web-v2")).await.unwrap();
        assert_eq!(templates(&cloud, web.id()).await, json!({ "web-v2": 12 }));
    }
}

#[tokio::test(start_paused = true)]
async fn vms_that_cannot_be_made_or_that_sour_in_the_bake_fail_the_gate() {
    let (cloud, _plugin, mut web) = deployed(ZONAL, &fleet("web-v1", baking(5))).await;
    for (template, reason) in
        [("quota", "Quota 'CPUS' exceeded"), ("bad-image", "was not found"), ("sours", "health check alive")]
    {
        assert_mentions(
            &web.up(&fleet(template, baking(5))).await.unwrap_err(),
            &["stage 1 of 3", reason, "rolled back"],
        );
        assert_eq!(templates(&cloud, web.id()).await, json!({ "web-v1": 12 }));
    }
}

#[tokio::test(start_paused = true)]
async fn tolerated_failures_do_not_fail_the_gate_but_a_stall_does() {
    let patient = with(&staged(json!({ "maxUnhealthy": 1 })), json!({ "progressDeadlineSec": 3 }));
    let (cloud, _plugin, mut web) = deployed(ZONAL, &fleet("web-v1", patient.clone())).await;
    let error = web.up(&fleet("unhealthy", patient)).await.unwrap_err();
    assert_mentions(&error, &["nothing has advanced for 3s", "1 failed", "rolled back"]);
    assert_eq!(moves_to(&cloud, web.id(), "unhealthy").await, 1);
}

#[tokio::test(start_paused = true)]
async fn a_rollback_restores_every_property_of_the_release_and_keeps_its_secrets() {
    let settings = |key: &str, check: &str| {
        json!({
            "updatePolicy": policy("PROACTIVE", 0, 3), "allInstancesConfig": { "metadata": { "key": secret(key) } },
            "autoHealingPolicies": { "healthCheck": check, "initialDelaySec": 20 },
        })
    };
    let (cloud, _plugin, mut web) = deployed(ZONAL, &fleet("web-v1", settings("old-secret", "alive"))).await;
    let before = cloud.get(web.id()).await;
    let bad = fleet("unhealthy", settings("new-secret", "ready"));

    web.up(&with(&bad, staged(json!({ "onFailure": "HOLD" })))).await.unwrap_err();
    let patch = cloud.take_mutations().await.remove(0);
    assert!(patch["body"]["allInstancesConfig"].is_object());
    assert_eq!(patch["body"]["updatePolicy"], json!({ "type": "OPPORTUNISTIC" }), "in the same patch as the change");
    web.refresh().await.unwrap();
    assert!(!in_the_open(web.outputs()).to_string().contains("-secret"), "{}", web.outputs());

    let _retrying = next_run(&cloud, &mut web, "retry").await;
    web.up(&bad).await.unwrap_err();
    let after = cloud.get(web.id()).await;
    for field in ["versions", "allInstancesConfig", "autoHealingPolicies", "updatePolicy"] {
        assert_eq!(after[field], before[field]);
    }
    assert_eq!(moves(&cloud.history(web.id()).await).len(), 2, "one VM went there and back");
}

#[tokio::test(start_paused = true)]
async fn a_stateful_group_goes_one_vm_at_a_time_holds_and_can_be_reverted() {
    let policy = json!({ "type": "OPPORTUNISTIC", "minimalAction": "RESTART", "instanceRedistributionType": "NONE" });
    let program = |template| {
        let settings = json!({ "targetSize": 4, "updatePolicy": policy, "statefulDisks": [{ "deviceName": "data" }] });
        fleet(template, with(&settings, staged(json!({ "stages": [{ "instances": 2 }] }))))
    };
    let (cloud, _plugin, mut web) = deployed(REGIONAL, &program("web-v1")).await;
    assert_mentions(&web.up(&program("unhealthy")).await.unwrap_err(), &["The release is held"]);
    assert_eq!((phase(&web), templates(&cloud, web.id()).await), ("HELD", json!({ "web-v1": 3, "unhealthy": 1 })));

    web.refresh().await.unwrap();
    web.up(&program("web-v1")).await.unwrap();
    assert_eq!((phase(&web), templates(&cloud, web.id()).await), ("COMPLETE", json!({ "web-v1": 4 })));
    web.up(&program("web-v2")).await.unwrap();
    let named = cloud
        .take_mutations()
        .await
        .into_iter()
        .filter_map(|request| request["body"]["instances"].as_array().map(Vec::len));
    assert_eq!(named.collect::<Vec<_>>(), [1; 6]);
}

#[tokio::test(start_paused = true)]
async fn a_flexible_group_is_staged_too() {
    let policy = with(&policy("OPPORTUNISTIC", 0, 3), json!({ "instanceRedistributionType": "NONE" }));
    let selections = json!({ "instanceSelections": [{ "name": "any", "machineTypes": ["e2-small"] }] });
    let settings = json!({ "updatePolicy": policy, "distributionPolicyTargetShape": "BALANCED", "instanceFlexibilityPolicy": selections });
    let (cloud, _plugin, mut web) = deployed(REGIONAL, &fleet("web-v1", settings.clone())).await;
    web.up(&fleet("web-v2", settings)).await.unwrap();
    assert_eq!(templates(&cloud, web.id()).await, json!({ "web-v2": 12 }));
}

/// Answers 500 as often as `failures` says, and records each request's headers.
async fn check_url(failures: usize) -> (String, Arc<Mutex<Vec<HeaderMap>>>) {
    let (left, seen) = (Arc::new(AtomicUsize::new(failures)), Arc::new(Mutex::new(Vec::new())));
    let record = seen.clone();
    let answer = async move |headers: HeaderMap| {
        record.lock().unwrap().push(headers);
        let fails = left.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1)).is_ok();
        if fails { StatusCode::INTERNAL_SERVER_ERROR } else { StatusCode::NO_CONTENT }
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/errors", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
    (url, seen)
}

#[tokio::test]
async fn a_check_url_vetoes_a_healthy_release_but_not_for_a_blip_and_gets_no_credentials() {
    let (cloud, _plugin, mut web) = deployed(ZONAL, &fleet("web-v1", json!({}))).await;
    let ((broken, _), (blip, requests)) = (check_url(usize::MAX).await, check_url(2).await);
    let error = web.up(&fleet("web-v2", staged(json!({ "checkUrls": [broken] })))).await.unwrap_err();
    assert_mentions(&error, &["rollout.checkUrls[0] failed 3 times in a row: it answered 500", "rolled back"]);
    assert_eq!(moves_to(&cloud, web.id(), "web-v2").await, 1);

    web.up(&fleet("web-v3", staged(json!({ "checkUrls": [blip] })))).await.unwrap();
    let requests = requests.lock().unwrap();
    assert!(requests.len() >= 5, "two blips, then at least once in each stage");
    assert!(requests.iter().flat_map(HeaderMap::keys).all(|name| ["host", "accept"].contains(&name.as_str())));
}

#[tokio::test(start_paused = true)]
async fn a_hotfix_skips_the_bakes_in_the_middle_of_a_rollout_on_an_unhealthy_fleet() {
    for way in both_ways() {
        let (cloud, _plugin, mut web) = deployed(ZONAL, &fleet("web-v1", way.clone())).await;
        let half = staged(json!({ "stages": [{ "percent": 50 }], "onFailure": "HOLD", "maxUnhealthy": 2 }));
        web.up(&fleet("unhealthy", with(&way, half))).await.unwrap_err();
        assert_eq!(templates(&cloud, web.id()).await["unhealthy"], 3);

        let _hotfix = next_run(&cloud, &mut web, "skip-bake").await;
        web.up(&fleet("web-v2", with(&way, baking(3600)))).await.unwrap();
        assert_eq!(templates(&cloud, web.id()).await, json!({ "web-v2": 12 }));
    }
}

#[tokio::test(start_paused = true)]
async fn an_interrupted_rollout_never_goes_green_and_repeats_its_bake() {
    for (way, refreshes) in both_ways().into_iter().flat_map(|way| [(way.clone(), false), (way, true)]) {
        let stages = |seconds| staged(json!({ "stages": [{ "instances": 1 }, { "percent": 25, "bakeSec": seconds }] }));
        let program = |template, seconds| fleet(template, with(&way, stages(seconds)));
        let (cloud, mut plugin, mut web) = deployed(ZONAL, &program("web-v1", 3600)).await;
        let id = web.id().to_owned();
        let second_stage = eventually("three VMs have moved", async || moves_to(&cloud, &id, "web-v2").await == 3);
        assert!(interrupt(&mut web, &mut plugin, &program("web-v2", 3600), Interruption::Kill, second_stage).await);

        let plugin = next_run(&cloud, &mut web, "").await;
        if refreshes {
            web.refresh().await.unwrap();
            assert_eq!(phase(&web), "INTERRUPTED");
        }
        web.timeout = 2.0;
        assert_mentions(
            &web.up(&program("web-v2", 3600)).await.unwrap_err(),
            &["timed out", "stage 2/3", "baking, 1h left"],
        );
        assert_eq!((phase(&web), &web.outputs()["rolloutStatus"]["stage"]), ("BAKING", &json!(2)));
        web.refresh().await.unwrap();
        assert!(web.plan(&program("web-v2", 3600)).await.unwrap().changes);

        web.timeout = 30.0;
        plugin.take_log();
        // What failed to finish has not become the last good configuration.
        web.up(&program("unhealthy", 0)).await.unwrap_err();
        assert_eq!(templates(&cloud, &id).await, json!({ "web-v1": 12 }));
    }
}

#[tokio::test(start_paused = true)]
async fn a_refresh_finds_the_vms_that_a_killed_rollback_left_behind() {
    let way = json!({ "updatePolicy": policy("OPPORTUNISTIC", 0, 3) });
    let (cloud, mut plugin, mut web) = deployed(ZONAL, &fleet("web-v1", way.clone())).await;
    cloud.inject(json!({ "path": "applyUpdatesToInstances", "skip": 1, "fault": { "kind": "hang" } })).await;
    let has_fired = async || cloud.control(reqwest::Method::GET, "faults", Json::Null).await["faults"][0]["fired"] == 1;
    let rolling_back = eventually("the rollback names its VM", has_fired);
    assert!(interrupt(&mut web, &mut plugin, &fleet("unhealthy", way.clone()), Interruption::Kill, rolling_back).await);

    let _next = next_run(&cloud, &mut web, "").await;
    web.refresh().await.unwrap();
    web.up(&fleet("web-v1", way)).await.unwrap();
    assert_eq!(templates(&cloud, web.id()).await, json!({ "web-v1": 12 }));
}

#[tokio::test(start_paused = true)]
async fn a_release_holds_if_the_last_good_template_is_gone() {
    let way = json!({ "updatePolicy": policy("OPPORTUNISTIC", 0, 3) });
    let (cloud, mut plugin, mut web) = deployed(ZONAL, &fleet("web-v1", way.clone())).await;
    let (id, slow) = (web.id().to_owned(), fleet("web-v2", with(&way, baking(3600))));
    let begun = eventually("a VM has moved", async || moves_to(&cloud, &id, "web-v2").await == 1);
    assert!(interrupt(&mut web, &mut plugin, &slow, Interruption::CtrlC, begun).await);
    cloud.delete(&template("web-v1")).await;

    let _next = next_run(&cloud, &mut web, "").await;
    assert_mentions(&web.up(&slow).await.unwrap_err(), &["is held before stage 1", "web-v1, no longer exists"]);
    web.up(&fleet("web-v2", with(&way, staged(json!({ "onFailure": "HOLD" }))))).await.unwrap();
    assert_eq!(moves_to(&cloud, &id, "web-v2").await, 12);
}

#[tokio::test(start_paused = true)]
async fn a_lost_reply_to_naming_vms_moves_none_twice() {
    let way =
        json!({ "updatePolicy": with(&policy("OPPORTUNISTIC", 0, 3), json!({ "replacementMethod": "RECREATE" })) });
    let (cloud, _plugin, mut web) = deployed(ZONAL, &fleet("web-v1", way.clone())).await;
    for fault in
        [json!({ "kind": "drop", "after": true }), json!({ "kind": "drop" }), json!({ "kind": "operation-lost" })]
    {
        cloud.inject(json!({ "path": "applyUpdatesToInstances", "fault": fault })).await;
    }
    web.up(&fleet("web-v2", way)).await.unwrap();
    assert_eq!(moves_to(&cloud, web.id(), "web-v2").await, 12);
}

#[tokio::test(start_paused = true)]
async fn dropping_rollout_in_the_middle_finishes_the_release_as_a_plain_update() {
    let (cloud, mut plugin, mut web) = deployed(ZONAL, &fleet("web-v1", json!({}))).await;
    let id = web.id().to_owned();
    let begun = eventually("a VM has moved", async || moves_to(&cloud, &id, "web-v2").await == 1);
    assert!(interrupt(&mut web, &mut plugin, &fleet("web-v2", baking(3600)), Interruption::CtrlC, begun).await);
    let _next = next_run(&cloud, &mut web, "").await;
    let plain = fleet("web-v2", json!({ "rollout": null }));
    web.up(&plain).await.unwrap();
    assert_eq!(moves_to(&cloud, &id, "web-v2").await, 12);
    assert!(web.outputs()["rolloutStatus"].is_null());
    web.assert_no_changes(&plain).await;
}

#[tokio::test(start_paused = true)]
async fn an_import_in_an_open_release_keeps_its_secret() {
    let holds = staged(json!({ "onFailure": "HOLD" }));
    let (_cloud, plugin, mut web) = deployed(ZONAL, &fleet("web-v1", holds.clone())).await;
    let config = json!({ "allInstancesConfig": { "metadata": { "key": secret(MARKER) } } });
    assert_mentions(&web.up(&fleet("unhealthy", with(&holds, config))).await.unwrap_err(), &["The release is held"]);

    let mut imported = plugin.resource(ZONAL, "imported");
    let both = json!([imported.import(web.id()).await.unwrap(), imported.outputs()]);
    assert_eq!(revealed(&both)[0]["allInstancesConfig"]["metadata"]["key"], MARKER);
    assert!(!in_the_open(&both).to_string().contains(MARKER));
}

#[tokio::test(start_paused = true)]
async fn a_release_ends_when_its_group_is_deleted() {
    let bakes = staged(json!({ "stages": [{ "instances": 1, "bakeSec": 600 }] }));
    let (cloud, _plugin, mut web) = deployed(ZONAL, &fleet("web-v1", bakes.clone())).await;
    let (id, next) = (web.id().to_owned(), fleet("web-v2", bakes));
    let delete = async {
        eventually("it bakes", async || cloud.get(&id).await["description"].to_string().contains("BAKING")).await;
        cloud.delete(&id).await;
    };
    let (outcome, ()) = tokio::join!(web.up(&next), delete);
    assert_mentions(&outcome.unwrap_err(), &["no longer exists"]);
}

#[tokio::test(start_paused = true)]
async fn neither_forcing_the_template_again_nor_replacing_the_group_gets_past_an_approval() {
    let asking = staged(json!({ "stages": [{ "instances": 1, "requireApproval": true }] }));
    let (cloud, _plugin, mut web) = deployed(ZONAL, &fleet("web-v1", asking.clone())).await;
    let properties = cloud.get(&template("web-v1")).await["properties"].take();
    for name in ["forced", "forced-again"] {
        cloud.insert("global/instanceTemplates", json!({ "name": name, "properties": properties })).await;
        assert_mentions(
            &web.up(&fleet(name, asking.clone())).await.unwrap_err(),
            &["is on 1 of 12 VMs and awaits approval"],
        );
    }
    let replacing = with(&fleet("forced-again", asking), json!({ "baseInstanceName": "other" }));
    assert_mentions(&web.plan(&replacing).await.unwrap_err(), &["is unfinished", "every VM"]);
}
