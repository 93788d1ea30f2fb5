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

#[tokio::test]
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
        web.assert_no_changes(&moved).await;
    }
}

#[tokio::test]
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

#[tokio::test]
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

#[tokio::test]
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

#[tokio::test]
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
    plugin.process.kill().await.unwrap();

    let (next, left) = (Plugin::start(&cloud).await, cloud.groups().await.remove(0));
    let mut web = next.resource(ZONAL, "web");
    assert_mentions(&web.up(&program).await.unwrap_err(), &[&format!("pulumi import {ZONAL} 'web' {left}\n")]);
    assert!(web.saved.is_none() && cloud.groups().await.len() == 1);
    next.resource(ZONAL, "another").up(&fleet(json!({}))).await.unwrap();

    assert_eq!(web.import(&left).await.unwrap()["description"], "web");
    web.up(&with(&program, json!({ "waitForInstances": false, "targetSize": 1 }))).await.unwrap();
    assert_eq!(cloud.get(&left).await["description"], "web");
}

#[tokio::test]
async fn a_group_whose_create_has_ended_is_no_obstacle_to_another_of_its_urn() {
    let (cloud, plugin) = start().await;
    let retained = plugin.deploy(ZONAL, &fleet(json!({}))).await;
    assert_eq!(cloud.get(retained.id()).await["description"].as_str().unwrap_or_default(), "");
    Plugin::start(&cloud).await.deploy(ZONAL, &fleet(json!({}))).await;
    assert_eq!(cloud.groups().await.len(), 2);
}
