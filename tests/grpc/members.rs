//! Per-instance configs and resize requests: what they do to a group's VMs, and what they leave alone.

use futures_util::future::join_all;
use reqwest::Method;

use crate::support::*;

fn config(more: Json) -> Json {
    with(&json!({ "instanceGroupManager": "db", "name": "db-1", "preservedState": role("primary") }), more)
}

fn role(role: &str) -> Json {
    json!({ "metadata": { "role": role } })
}

fn db(size: u32) -> Json {
    group(json!({ "name": "db", "targetSize": size }))
}

async fn named_vm(cloud: &Cloud, group: &Deployment) -> Json {
    cloud.settle(group.id()).await;
    cloud.vms(group.id()).await.into_iter().find(|vm| vm["name"] == "db-1").unwrap_or_default()
}

/// The actions that have begun on the VM `db-1`.
async fn actions(cloud: &Cloud, group: &Deployment) -> Vec<Json> {
    let history = cloud.history(group.id()).await.into_iter();
    history.filter(|it| it["instance"] == "db-1" && it["event"] != "available").map(|it| it["event"].clone()).collect()
}

/// A group of no VMs but `db-1`, which runs.
async fn configured(cloud: &Cloud, plugin: &Plugin, program: &Json) -> (Deployment, Deployment) {
    let group = plugin.deploy(ZONAL, &db(0)).await;
    let config = plugin.deploy(CONFIG, program).await;
    cloud.settle(group.id()).await;
    (group, config)
}

#[tokio::test(start_paused = true)]
async fn a_change_that_needs_more_than_is_allowed_fails_and_names_the_action() {
    let (cloud, plugin) = start().await;
    let capped = |state| config(json!({ "mostDisruptiveAllowedAction": "REFRESH", "preservedState": state }));
    let (group, mut vm) = configured(&cloud, &plugin, &capped(role("primary"))).await;

    let address = capped(json!({ "internalIps": [{ "interfaceName": "nic0", "ipAddress": { "address": "fixed" } }] }));
    cloud.take_requests().await;
    assert_mentions(&vm.preview(&address).await.unwrap_err(), &["internalIps", "needs the action REPLACE"]);
    assert_mentions(&vm.up(&address).await.unwrap_err(), &["needs the action REPLACE"]);
    assert_eq!(cloud.take_mutations().await, [] as [Json; 0]);

    // Only Google knows which disk boots.
    let boot_disk = capped(json!({ "disks": [{ "deviceName": "persistent-disk-0", "source": "other" }] }));
    for _ in 0..2 {
        assert_mentions(&vm.up(&boot_disk).await.unwrap_err(), &["requires the action REPLACE"]);
    }
    assert_eq!(actions(&cloud, &group).await, ["create"]);

    vm.up(&with(&boot_disk, json!({ "mostDisruptiveAllowedAction": null }))).await.unwrap();
    assert_eq!(actions(&cloud, &group).await, ["create", "recreate"]);
}

#[tokio::test(start_paused = true)]
async fn a_config_that_is_made_again_attaches_to_the_vm_that_stayed() {
    let (cloud, plugin) = start().await;
    let (group, mut vm) = configured(&cloud, &plugin, &config(json!({}))).await;
    let (id, mut stale) = (named_vm(&cloud, &group).await["id"].take(), vm.clone());
    vm.destroy().await.unwrap();
    stale.refresh().await.unwrap();
    assert!(stale.saved.is_none(), "a config whose deletion is not yet applied is gone");

    vm.up(&config(json!({ "preservedState": role("replica") }))).await.unwrap();
    let member = named_vm(&cloud, &group).await;
    assert_eq!((&member["id"], &member["preservedStateFromConfig"]), (&id, &role("replica")));
    assert_eq!(cloud.vms(group.id()).await.len(), 1);
    assert_eq!(actions(&cloud, &group).await, ["create", "refresh"]);
}

#[tokio::test(start_paused = true)]
async fn no_later_up_deletes_a_named_vm_to_settle_the_size() {
    for state in [role("primary"), Json::Null] {
        let (cloud, plugin) = start().await;
        let mut group = plugin.deploy(ZONAL, &db(1)).await;
        plugin.deploy(CONFIG, &config(json!({ "preservedState": state }))).await;
        let size = async |group: &Deployment| cloud.get(group.id()).await["targetSize"].take();

        let described = with(&db(1), json!({ "description": "changed without a refresh" }));
        group.up(&described).await.unwrap();
        group.assert_no_changes(&described).await;
        assert_eq!(group.refresh().await.unwrap(), Plan::default());
        group.assert_no_changes(&described).await;

        plugin.take_log();
        group.up(&db(0)).await.unwrap();
        assert_mentions(&plugin.take_diagnostics(), &["targetSize is left as it is", "per-instance config"]);
        assert_eq!(size(&group).await, 2);

        group.up(&db(3)).await.unwrap();
        assert_eq!(size(&group).await, 3);
        assert!(cloud.history(group.id()).await.iter().all(|event| event["event"] != "delete"));
    }
}

#[tokio::test(start_paused = true)]
async fn many_configs_of_one_group_are_made_changed_and_deleted_at_once() {
    const COUNT: usize = 24;
    let (cloud, plugin) = start().await;
    let policy = json!({ "type": "OPPORTUNISTIC", "minimalAction": "REPLACE", "maxUnavailableFixed": COUNT });
    let group = plugin.deploy(ZONAL, &with(&db(0), json!({ "updatePolicy": policy }))).await;
    cloud.set(json!({ "pageSize": 10 })).await;
    let be_busy = async || {
        let refusal = json!({ "kind": "status", "code": 400, "reason": "resourceNotReady" });
        let failure = json!({ "kind": "operation-error", "code": "RESOURCE_NOT_READY" });
        cloud.inject(json!({ "method": "POST", "path": "/db/", "times": COUNT / 2, "fault": refusal })).await;
        cloud.inject(json!({ "times": COUNT / 2, "fault": failure })).await;
    };
    let mut vms: Vec<_> = (0..COUNT).map(|index| (plugin.resource(CONFIG, "vm"), format!("db-{index}"))).collect();
    for round in ["first", "second"] {
        be_busy().await;
        let state = |name: &str| role(&format!("{round} {name}"));
        let up = async |(vm, name): &mut (Deployment, String)| {
            let more = json!({ "name": name, "preservedState": state(name), "removeInstanceOnDestroy": true });
            vm.up(&config(more)).await.unwrap();
        };
        join_all(vms.iter_mut().map(up)).await;
        for (_, name) in &vms {
            let path = format!("compute/beta/{}/listManagedInstances?filter=name={name}", group.id());
            let (_, found) = cloud.call(Method::POST, &path, Json::Null).await;
            assert_eq!(found["managedInstances"][0]["preservedStateFromConfig"], state(name));
        }
        assert_eq!(cloud.get(group.id()).await["targetSize"], COUNT);
    }
    be_busy().await;
    join_all(vms.iter_mut().map(async |(vm, _)| vm.destroy().await.unwrap())).await;
    assert_eq!(cloud.vms(group.id()).await, [] as [Json; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_config_that_exists_is_neither_adopted_nor_overwritten() {
    let (cloud, plugin) = start().await;
    let (group, _theirs) = configured(&cloud, &plugin, &config(json!({}))).await;
    let mut ours = plugin.resource(CONFIG, "web");
    let refusal = ours.up(&config(json!({ "preservedState": role("replica") }))).await.unwrap_err();
    assert_mentions(&refusal, &["the name is taken", "pulumi import", &format!("{}/db-1", group.id())]);
    assert!(ours.saved.is_none());
    assert_eq!(named_vm(&cloud, &group).await["preservedStateFromConfig"], role("primary"));
}

/// These two methods take no request id, so a lost reply is settled by looking.
#[tokio::test(start_paused = true)]
async fn a_lost_request_or_reply_neither_skips_nor_repeats_an_action() {
    let faults =
        [json!({ "kind": "drop" }), json!({ "kind": "drop", "after": true }), json!({ "kind": "operation-lost" })];
    for fault in faults {
        let (cloud, plugin) = start().await;
        let program = config(json!({ "minimalAction": "RESTART", "removeInstanceStateOnDestroy": true }));
        let (group, mut vm) = configured(&cloud, &plugin, &program).await;
        let strike = async |method| cloud.inject(json!({ "path": method, "fault": fault })).await;

        strike("applyUpdatesToInstances").await;
        vm.up(&with(&program, json!({ "preservedState": role("replica") }))).await.unwrap();
        assert_eq!(named_vm(&cloud, &group).await["preservedStateFromConfig"], role("replica"), "{fault}");

        strike("deletePerInstanceConfigs").await;
        strike("applyUpdatesToInstances").await;
        vm.destroy().await.unwrap();
        assert_eq!(named_vm(&cloud, &group).await["preservedStateFromConfig"], Json::Null, "{fault}");
        assert_eq!(actions(&cloud, &group).await, ["create", "restart", "refresh"], "{fault}");
    }
}

fn unrepaired(made_from: &str) -> Json {
    let policy = json!({ "defaultActionOnFailure": "DO_NOTHING" });
    with(&db(0), json!({ "versions": [{ "instanceTemplate": made_from }], "instanceLifecyclePolicy": policy }))
}

fn two_more() -> Json {
    json!({ "instanceGroupManager": "db", "name": "more", "resizeBy": 2 })
}

#[tokio::test(start_paused = true)]
async fn the_vms_of_a_fulfilled_request_outlive_a_refresh_and_the_request() {
    let (cloud, plugin) = start().await;
    let mut group = plugin.deploy(ZONAL, &unrepaired("web-v1")).await;
    let mut request = plugin.deploy(RESIZE_REQUEST, &two_more()).await;
    cloud.settle(group.id()).await;
    assert_eq!(group.refresh().await.unwrap(), Plan::default());
    request.refresh().await.unwrap();
    assert_eq!(request.outputs()["state"], "SUCCEEDED");
    request.destroy().await.unwrap();
    assert_eq!(cloud.vms(group.id()).await.len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_queued_request_says_why_and_is_cancelled_before_it_is_deleted() {
    let (cloud, plugin) = start().await;
    cloud.add_faulty_template("scarce", "quota").await;
    let group = plugin.deploy(ZONAL, &unrepaired("scarce")).await;
    let mut request = plugin.deploy(RESIZE_REQUEST, &two_more()).await;
    eventually("an attempt has failed", async || cloud.get(request.id()).await["status"] != json!({})).await;
    request.refresh().await.unwrap();
    assert_eq!(request.outputs()["state"], "ACCEPTED");
    assert_eq!(request.outputs()["statuses"][0]["lastAttempts"][0]["errors"][0]["errors"][0]["code"], "QUOTA_EXCEEDED");

    let id = request.id().to_owned();
    request.destroy().await.unwrap();
    assert_eq!((cloud.get(&id).await, cloud.get(group.id()).await["targetSize"].take()), (Json::Null, json!(0)));
}

#[tokio::test(start_paused = true)]
async fn what_belongs_to_a_group_is_gone_with_it() {
    let (cloud, plugin) = start().await;
    let group = plugin.deploy(ZONAL, &unrepaired("web-v1")).await;
    let vm = plugin.deploy(CONFIG, &config(json!({ "removeInstanceOnDestroy": true }))).await;
    let request = plugin.deploy(RESIZE_REQUEST, &two_more()).await;
    cloud.delete(group.id()).await;
    for mut resource in [vm, request] {
        resource.clone().destroy().await.unwrap();
        resource.refresh().await.unwrap();
        assert!(resource.saved.is_none());
    }
}
