//! A group that replaces another, and one that a killed run has left behind.

use crate::support::*;

fn fleet(more: Json) -> Json {
    let healing = json!({ "healthCheck": "alive", "initialDelaySec": 20 });
    with(&group(json!({ "targetSize": 3, "autoHealingPolicies": healing })), more)
}

/// The program, changed so that the group is replaced.
fn renamed(program: &Json, template: &str) -> Json {
    with(program, json!({ "baseInstanceName": "other", "versions": [{ "instanceTemplate": template }] }))
}

async fn size(cloud: &Cloud, web: &Deployment) -> Json {
    cloud.get(web.id()).await["targetSize"].take()
}

#[tokio::test(start_paused = true)]
async fn the_successor_of_an_autoscaled_group_starts_at_the_live_size() {
    for more in [json!({ "targetSize": 6 }), json!({ "targetSize": null }), json!({ "name": "web" })] {
        let (cloud, plugin) = start().await;
        let program = fleet(more);
        let mut web = plugin.deploy(REGIONAL, &program).await;
        cloud.add_autoscaler(web.id(), json!({ "minNumReplicas": 1, "maxNumReplicas": 50 })).await;
        cloud.autoscale(web.id(), 30).await;

        let moved = with(&program, json!({ "distributionPolicyZones": ["us-central1-a", "us-central1-b"] }));
        assert_eq!(web.preview(&moved).await.unwrap()["targetSize"], 30);
        assert_mentions(&plugin.take_diagnostics(), &["its 30 VMs are deleted", "starts with 30 VMs"]);
        web.up(&moved).await.unwrap();
        assert_eq!(size(&cloud, &web).await, 30);
        cloud.take_requests().await;
        web.assert_no_changes(&moved).await;
        assert_eq!(cloud.take_requests().await, [] as [Json; 0]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_successor_keeps_the_stopped_vms_unless_its_settings_rule_them_out() {
    let unrepaired = json!({ "instanceLifecyclePolicy": { "defaultActionOnFailure": "DO_NOTHING" } });
    for (more, stopped) in [(json!({}), 2), (unrepaired, 0)] {
        let (cloud, plugin) = start().await;
        let mut web = plugin.deploy(ZONAL, &group(json!({ "targetStoppedSize": 2 }))).await;
        web.up(&renamed(&group(more), "web-v1")).await.unwrap();
        assert_eq!(cloud.get(web.id()).await["targetStoppedSize"].as_u64().unwrap_or_default(), stopped);
    }
}

#[tokio::test(start_paused = true)]
async fn a_successor_keeps_its_size_until_the_autoscaler_has_moved_to_it() {
    let (cloud, plugin) = start().await;
    let web = plugin.deploy(ZONAL, &fleet(json!({}))).await;
    cloud.add_autoscaler(web.id(), json!({ "minNumReplicas": 1, "maxNumReplicas": 50 })).await;
    cloud.autoscale(web.id(), 30).await;
    let program = renamed(&fleet(json!({})), "web-v1");
    // The run stops with both groups there, and the autoscaler still on the old one.
    assert!(web.plan(&program).await.unwrap().replaces);
    let mut successor = plugin.deploy(ZONAL, &program).await;
    successor.refresh().await.unwrap();
    successor.up(&with(&program, json!({ "description": "other" }))).await.unwrap();
    assert_eq!(size(&cloud, &successor).await, 30);
}

#[tokio::test(start_paused = true)]
async fn a_successor_is_baked_and_a_release_that_has_failed_stays_refused() {
    let (cloud, plugin) = start().await;
    cloud.add_faulty_template("sours", "unhealthy-after:100").await;
    let program = fleet(json!({ "rollout": { "stages": [{ "instances": 1, "bakeSec": 5 }] } }));
    let mut web = plugin.deploy(ZONAL, &program).await;
    let id = web.id().to_owned();
    assert_mentions(
        &web.up(&renamed(&program, "sours")).await.unwrap_err(),
        &["failed during its bake", "is as it was"],
    );

    let release = with(&program, json!({ "versions": [{ "instanceTemplate": "sours" }] }));
    assert_mentions(&web.up(&release).await.unwrap_err(), &["refused from now on"]);
    cloud.take_requests().await;
    assert_mentions(
        &web.up(&renamed(&program, "sours")).await.unwrap_err(),
        &["has failed its gate before", "every VM"],
    );
    assert_eq!((cloud.take_mutations().await, cloud.groups().await), (Vec::new(), vec![id]));
}

#[tokio::test(start_paused = true)]
async fn a_config_that_adds_a_vm_to_a_successor_fails_if_that_never_serves() {
    for (template, serves) in [("web-v2", true), ("unhealthy", false)] {
        let (cloud, plugin) = start().await;
        cloud.add_faulty_template("unhealthy", "unhealthy").await;
        let program = fleet(json!({ "targetSize": null, "waitForInstances": true }));
        let mut web = plugin.deploy(ZONAL, &program).await;
        web.up(&renamed(&program, template)).await.unwrap();
        let config = json!({ "instanceGroupManager": web.outputs()["name"], "name": "db-0" });
        let outcome = plugin.resource(CONFIG, "db-0").up(&config).await;
        assert_eq!(outcome.is_ok(), serves, "{outcome:?}");
        assert_eq!(cloud.history(web.id()).await.iter().any(|event| event["event"] == "available"), serves);
    }
}

#[tokio::test(start_paused = true)]
async fn a_size_that_is_set_as_the_group_is_replaced_and_its_autoscaler_goes_is_applied_by_the_next_run() {
    let (cloud, plugin) = start().await;
    let mut web = plugin.deploy(ZONAL, &fleet(json!({}))).await;
    cloud.add_autoscaler(web.id(), json!({ "minNumReplicas": 8, "maxNumReplicas": 8 })).await;
    let program = renamed(&fleet(json!({ "targetSize": 2 })), "web-v1");
    web.up(&program).await.unwrap();
    assert_mentions(&plugin.take_diagnostics(), &["starts with 8 VMs", "the next `pulumi up` applies it"]);
    cloud.delete(&format!("projects/{PROJECT}/zones/{ZONE}/autoscalers/scaler")).await;
    web.up(&program).await.unwrap();
    assert_eq!(size(&cloud, &web).await, 2);
}

#[tokio::test(start_paused = true)]
async fn a_group_that_goes_first_hands_on_its_size_although_its_autoscaler_went_before_it() {
    let (cloud, plugin) = start().await;
    let program = fleet(json!({ "name": "web" }));
    let mut web = plugin.deploy(ZONAL, &program).await;
    cloud.add_autoscaler(web.id(), json!({ "minNumReplicas": 8, "maxNumReplicas": 8 })).await;
    let program = renamed(&program, "web-v1");
    assert!(web.plan(&program).await.unwrap().deletes_first);
    cloud.delete(&format!("projects/{PROJECT}/zones/{ZONE}/autoscalers/scaler")).await;
    web.destroy().await.unwrap();
    web.up(&program).await.unwrap();
    assert_eq!(size(&cloud, &web).await, 8);
}

#[tokio::test(start_paused = true)]
async fn configs_from_elsewhere_do_not_shrink_a_successor_below_the_programs_size() {
    let (cloud, plugin) = start().await;
    let mut web = plugin.deploy(ZONAL, &fleet(json!({}))).await;
    let names: Vec<_> = cloud.vms(web.id()).await.iter().map(|vm| json!({ "name": vm["name"] })).collect();
    let path = format!("{}/updatePerInstanceConfigs", web.id());
    cloud.mutate(reqwest::Method::POST, &path, json!({ "perInstanceConfigs": names })).await;
    web.ignore_changes = vec!["targetSize".into()];
    web.up(&renamed(&fleet(json!({})), "web-v1")).await.unwrap();
    assert_mentions(&plugin.take_diagnostics(), &["3 VMs with per-instance configs"]);
    assert_eq!(size(&cloud, &web).await, 3);
}

#[tokio::test(start_paused = true)]
async fn a_size_that_the_program_ignores_is_inherited_and_one_that_it_sets_is_not() {
    for (ignored, expected) in [(vec!["targetSize".to_owned()], 7), (Vec::new(), 3)] {
        let (cloud, plugin) = start().await;
        let mut web = plugin.deploy(ZONAL, &fleet(json!({}))).await;
        cloud.patch(web.id(), json!({ "targetSize": 7 })).await;
        web.ignore_changes = ignored;
        web.up(&renamed(&fleet(json!({})), "web-v1")).await.unwrap();
        assert_eq!(size(&cloud, &web).await, expected);
    }
}

fn guarded() -> [Json; 2] {
    [fleet(json!({ "rollout": { "bakeSec": 0 } })), fleet(json!({ "waitForInstances": true }))]
}

#[tokio::test(start_paused = true)]
async fn the_old_group_goes_only_when_the_new_one_serves() {
    for program in guarded() {
        let (cloud, plugin) = start().await;
        let mut web = plugin.deploy(ZONAL, &program).await;
        let old = web.id().to_owned();
        web.up(&renamed(&program, "web-v2")).await.unwrap();
        let times = async |group: &str, what: &str| {
            let events = cloud.history(group).await.into_iter().filter(|event| event["event"] == what);
            events.map(|event| event["atMs"].as_u64().unwrap()).collect::<Vec<_>>()
        };
        let (served, deleted) = (times(web.id(), "available").await, times(&old, "delete").await);
        assert!(served.len() == 3 && served.last() <= deleted.first(), "{served:?} {deleted:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_successor_that_never_serves_is_deleted_and_the_old_group_stays() {
    for (program, is_cancelled) in guarded().into_iter().zip([false, true]) {
        let (cloud, plugin) = start().await;
        cloud.add_faulty_template("broken", "unhealthy").await;
        let mut web = plugin.deploy(ZONAL, &program).await;
        let old = web.id().to_owned();
        cloud.settle(&old).await;
        let skip = cloud.history(&old).await.len();

        let broken =
            with(&renamed(&program, "broken"), json!({ "progressDeadlineSec": if is_cancelled { 60 } else { 1 } }));
        let cancel = async {
            if is_cancelled {
                eventually("the successor exists", async || cloud.groups().await.len() == 2).await;
                plugin.client().cancel(()).await.unwrap();
            }
        };
        let (outcome, ()) = tokio::join!(web.up(&broken), cancel);
        assert_mentions(&outcome.unwrap_err(), &["The new group was deleted again", "is as it was"]);
        assert_eq!((web.id(), web.replaced.len(), cloud.groups().await), (old.as_str(), 0, vec![old.clone()]));
        assert_eq!(cloud.history(&old).await.len(), skip);
    }
}

#[tokio::test(start_paused = true)]
async fn the_group_of_a_killed_run_is_named_and_neither_doubled_nor_adopted() {
    let (cloud, mut plugin) = start().await;
    cloud.add_faulty_template("slow", "slow:100000").await;
    let program =
        fleet(json!({ "waitForInstances": true, "description": "web", "versions": [{ "instanceTemplate": "slow" }] }));
    let mut web = plugin.resource(ZONAL, "web");
    tokio::select! {
        _ = web.up(&program) => panic!("it does not end by itself"),
        () = eventually("the group exists", async || cloud.groups().await.len() == 1) => {}
    }
    plugin.kill().await;

    let (next, left) = (Plugin::start(&cloud).await, cloud.groups().await.remove(0));
    let mut web = next.resource(ZONAL, "web");
    assert_mentions(
        &web.up(&program).await.unwrap_err(),
        &[&format!("pulumi import {ZONAL} 'web' {left} --protect=false\n")],
    );
    assert!(web.saved.is_none() && cloud.groups().await.len() == 1);
    next.resource(ZONAL, "another").up(&fleet(json!({}))).await.unwrap();

    assert_eq!(web.import(&left).await.unwrap()["description"], "web");
    web.up(&with(&program, json!({ "waitForInstances": false, "targetSize": 1 }))).await.unwrap();
    assert_eq!(cloud.get(&left).await["description"], "web");
}

#[tokio::test(start_paused = true)]
async fn a_group_whose_create_has_ended_is_no_obstacle_to_another_of_its_urn() {
    let (cloud, plugin) = start().await;
    let retained = plugin.deploy(ZONAL, &fleet(json!({}))).await;
    assert_eq!(cloud.get(retained.id()).await["description"].as_str().unwrap_or_default(), "");
    Plugin::start(&cloud).await.deploy(ZONAL, &fleet(json!({}))).await;
    assert_eq!(cloud.groups().await.len(), 2);
}
