//! Creating, finding and deleting a pool.

use mig::plugin::proto::ListRequest;
use mig::plugin::proto::list_response::Response;

use super::*;

async fn forbid_everything_after(cloud: &Cloud, fault: Json) {
    cloud.inject(json!({ "method": "POST", "fault": fault })).await;
    cloud
        .inject(json!({ "skip": 1, "times": 0, "fault": { "kind": "status", "code": 403, "reason": "forbidden" } }))
        .await;
}

#[tokio::test(start_paused = true)]
async fn a_regional_pool_has_a_group_in_each_zone_and_leaves_none_behind() {
    let (cloud, plugin) = start().await;
    let others = cloud.groups().await;
    let mut web =
        plugin.deploy(NODE_POOL, &pool(json!({ "cluster": "wide", "location": REGION, "version": "1.32" }))).await;
    assert_eq!(web.id(), format!("{REGIONAL_CLUSTER}/nodePools/work"));
    assert_eq!((&web.outputs()["version"], &web.outputs()["nodeCount"]), (&json!("1.32.9-gke.1130000"), &json!(2)));
    assert_eq!((groups_of(&web).len(), vm_ids(&cloud, &web).await.len()), (3, 6));
    let first = link(&groups_of(&web)[0]).replace("instanceGroupManagers", "instanceGroups");
    assert_eq!(web.outputs()["managedInstanceGroupUrls"][0], first);

    web.destroy().await.unwrap();
    assert_eq!(cloud.groups().await, others);
}

#[tokio::test(start_paused = true)]
async fn a_create_that_timed_out_is_taken_up_without_a_second_insert() {
    let (cloud, plugin) = start().await;
    cloud.inject(json!({ "fault": { "kind": "operation-slow", "seconds": 2.0 } })).await;
    let mut web = plugin.resource(NODE_POOL, "web");
    web.timeout = 0.5;
    assert_mentions(&web.up(&pool(json!({}))).await.unwrap_err(), &["timed out", "is in the stack's state"]);
    web.timeout = 30.0;
    web.up(&pool(json!({}))).await.unwrap();
    assert_eq!(take_calls(&cloud).await, ["nodePool"]);
    assert_eq!(groups_of(&web).len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_busy_cluster_is_waited_out_and_named_if_time_runs_out() {
    let (cloud, plugin) = start().await;
    let occupy = async |seconds| {
        cloud.inject(json!({ "fault": { "kind": "operation-slow", "seconds": seconds } })).await;
        let path = format!("container/v1/{}/default-pool:setManagement", pools());
        cloud.call(Method::POST, &path, json!({ "management": {} })).await.1["name"].as_str().unwrap().to_owned()
    };
    let mut web = plugin.resource(NODE_POOL, "web");
    for count in [1, 2] {
        let operation = occupy(0.5).await;
        web.up(&pool(json!({ "nodeCount": count }))).await.unwrap();
        assert_mentions(&plugin.take_statuses().join("\n"), &[&operation]);
    }
    occupy(0.5).await;
    web.destroy().await.unwrap();

    let operation = occupy(60.0).await;
    web.timeout = 0.5;
    assert_mentions(&web.up(&pool(json!({}))).await.unwrap_err(), &["timed out", &operation, "customTimeouts"]);
    assert!(web.saved.is_none());
}

#[tokio::test(start_paused = true)]
async fn create_never_adopts() {
    let (cloud, plugin) = start().await;
    let mut web = plugin.resource(NODE_POOL, "web");
    let refusal = web.up(&pool(json!({ "name": "default-pool" }))).await.unwrap_err();
    assert_mentions(&refusal, &["name is taken", &format!("pulumi import {NODE_POOL} 'web' {}/default-pool", pools())]);
    assert!(web.saved.is_none() && cloud.take_mutations().await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn an_unanswered_create_owns_only_a_pool_of_its_own_time_and_settings() {
    for (their_count, is_later) in [(1, false), (2, true)] {
        let (cloud, plugin) = start().await;
        forbid_everything_after(&cloud, json!({ "kind": "drop" })).await;
        let mut web = plugin.resource(NODE_POOL, "web");
        assert_mentions(&web.up(&pool(json!({}))).await.unwrap_err(), &["is in the stack's state"]);
        cloud.clear_faults().await;
        if is_later {
            let attempt = &mut web.saved.as_mut().unwrap().outputs["__mig"]["unfinished"]["insert"];
            let earlier = json!(clock::now() - jiff::SignedDuration::from_mins(1));
            *attempt = with(attempt, json!({ "sent": earlier, "ended": earlier }));
        }
        let theirs = plugin.deploy(NODE_POOL, &pool(json!({ "nodeCount": their_count }))).await;

        assert_mentions(&web.up(&pool(json!({}))).await.unwrap_err(), &["left alone", "pulumi import"]);
        assert_mentions(&web.destroy().await.unwrap_err(), &["left alone"]);
        assert_eq!(cloud.get(theirs.id()).await["status"], "RUNNING");
    }
}

#[tokio::test(start_paused = true)]
async fn a_pool_that_was_made_again_is_left_alone_but_new_groups_from_an_upgrade_are_the_same_pool() {
    let (cloud, plugin) = start().await;
    let mut web = plugin.deploy(NODE_POOL, &pool(json!({}))).await;
    cloud.delete(web.id()).await;
    let mut theirs = plugin.deploy(NODE_POOL, &pool(json!({ "upgradeSettings": { "maxSurge": 2 } }))).await;
    assert_mentions(&web.destroy().await.unwrap_err(), &["another object", "left alone"]);

    theirs.up(&pool(json!({ "upgradeSettings": { "strategy": "BLUE_GREEN" } }))).await.unwrap();
    cloud.mutate(Method::PUT, theirs.id(), json!({ "nodeVersion": "1.32" })).await;
    assert!(cloud.get(&groups_of(&theirs)[0]).await.is_null());
    theirs.destroy().await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_pool_whose_nodes_cannot_start_stays_in_state_with_the_reason() {
    let (cloud, plugin) = start().await;
    let program = pool(json!({ "nodeConfig": { "metadata": { "sim-behavior": "stockout" } } }));
    let mut web = plugin.resource(NODE_POOL, "web");
    assert_mentions(&web.up(&program).await.unwrap_err(), &["GCE_STOCKOUT", "is in the stack's state"]);
    assert_mentions(&web.up(&program).await.unwrap_err(), &["status ERROR", "GCE_STOCKOUT", "--replace"]);
    let id = web.id().to_owned();
    web.destroy().await.unwrap();
    assert!(cloud.get(&id).await.is_null());
}

#[tokio::test(start_paused = true)]
async fn a_pool_is_gone_with_its_cluster_and_cannot_be_made_without_one() {
    let (cloud, plugin) = start().await;
    let mut web = plugin.deploy(NODE_POOL, &pool(json!({}))).await;
    cloud.delete(CLUSTER).await;
    web.clone().destroy().await.unwrap();
    web.refresh().await.unwrap();
    assert_mentions(&web.up(&pool(json!({}))).await.unwrap_err(), &["Not found", "clusters/main"]);
    assert!(web.saved.is_none());
}

#[tokio::test(start_paused = true)]
async fn every_form_of_id_imports_and_pools_are_listed() {
    let (cloud, plugin) = start().await;
    plugin.configure(&cloud, json!({ "zone": "europe-west1-b" })).await.unwrap();
    let id = format!("{}/default-pool", pools());
    let self_link = cloud.get(&id).await["selfLink"].as_str().unwrap().to_owned();
    for form in [
        &id,
        &self_link,
        "shop/europe-west1-b/main/default-pool",
        "europe-west1-b/main/default-pool",
        "main/default-pool",
    ] {
        let mut web = plugin.resource(NODE_POOL, "web");
        let generated = web.import(form).await.expect(form).to_string();
        assert_eq!(web.id(), id);
        assert!(
            !["goog-gke", "version", "initialNodeCount", "nodeImage", "bootDisk"]
                .iter()
                .any(|noise| generated.contains(noise)),
            "{generated}"
        );
    }
    assert_mentions(
        &plugin.resource(NODE_POOL, "web").import(CLUSTER).await.unwrap_err(),
        &["PROJECT/LOCATION/CLUSTER/NAME"],
    );

    let request =
        ListRequest { token: NODE_POOL.into(), query: bag(&json!({ "cluster": "main" })), ..Default::default() };
    let first = plugin.client().list(request).await.unwrap().into_inner().message().await.unwrap().unwrap().response;
    assert!(matches!(&first, Some(Response::Result(one)) if one.id == id), "{first:?}");
}

#[tokio::test(start_paused = true)]
async fn a_cluster_that_is_being_repaired_is_waited_for() {
    let (cloud, plugin) = start().await;
    let message = "Cluster is currently being created, deleted, updated or repaired and cannot be updated.";
    let busy = json!({ "kind": "status", "code": 400, "reason": "failedPrecondition", "message": message });
    cloud.inject(json!({ "method": "POST", "path": "nodePools", "fault": busy })).await;
    plugin.deploy(NODE_POOL, &pool(json!({}))).await;
}
