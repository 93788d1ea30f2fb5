//! What is special to GKE's node pools. The fault, diff and secret suites cover the rest.

use mig::plugin::proto::ListRequest;
use mig::plugin::proto::list_response::Response;
use reqwest::Method;

use crate::support::*;

const REGIONAL_CLUSTER: &str = "projects/shop/locations/us-central1/clusters/wide";
const GET_CLUSTER: &str = "mig:container/getCluster:getCluster";
const GET_VERSIONS: &str = "mig:container/getEngineVersions:getEngineVersions";

async fn start_at(speed: f64) -> (Cloud, Plugin) {
    let cloud = Cloud::empty(speed).await;
    cloud.add_cluster(CLUSTER).await;
    cloud.add_cluster(REGIONAL_CLUSTER).await;
    let plugin = Plugin::start(&cloud).await;
    (cloud, plugin)
}

async fn start() -> (Cloud, Plugin) {
    start_at(1000.0).await
}

fn pool(more: Json) -> Json {
    with(&json!({ "cluster": CLUSTER, "name": "work", "nodeCount": 2 }), more)
}

fn pools() -> String {
    format!("{CLUSTER}/nodePools")
}

fn groups_of(web: &Deployment) -> Vec<String> {
    let links = web.outputs()["instanceGroupUrls"].as_array().unwrap();
    links.iter().map(|link| path_of(link.as_str().unwrap()).to_owned()).collect()
}

async fn vm_ids(cloud: &Cloud, web: &Deployment) -> Vec<Json> {
    let mut ids = Vec::new();
    for group in groups_of(web) {
        ids.extend(cloud.vms(&group).await.iter().map(|vm| vm["id"].clone()));
    }
    ids
}

/// The verb of each call, or the fields of an update.
async fn take_calls(cloud: &Cloud) -> Vec<String> {
    let name = |request: &Json| match request["path"].as_str().unwrap().split_once(':') {
        Some((_, verb)) => verb.to_owned(),
        None => Vec::from_iter(entries(&request["body"]).map(|(key, _)| &**key).filter(|key| *key != "etag")).join("+"),
    };
    cloud.take_mutations().await.iter().map(name).collect()
}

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
async fn every_change_in_place_is_one_operation_and_a_pool_grows_last_and_shrinks_first() {
    let (cloud, plugin) = start().await;
    let gpu = json!({ "type": "nvidia-l4", "count": 1 });
    let first = json!({ "machineType": "g2-standard-8", "guestAccelerators": [gpu] });
    let mut web = plugin.deploy(NODE_POOL, &pool(json!({ "version": "1.32", "nodeConfig": first }))).await;
    let gpu = with(&gpu, json!({ "gpuDriverInstallationConfig": { "gpuDriverVersion": "LATEST" } }));
    let config = json!({
        "labels": { "a": "b" }, "taints": [{ "key": "k", "value": "v", "effect": "NO_EXECUTE" }], "tags": ["web"],
        "workloadMetadataConfig": { "mode": "GKE_METADATA" }, "resourceLabels": { "c": "d" },
        "machineType": "g2-standard-4", "diskSizeGb": 50, "guestAccelerators": [gpu],
        "imageType": "ubuntu_containerd",
    });
    let grown = pool(json!({
        "version": "1.33", "nodeCount": 3, "nodeLocations": ["europe-west1-b", "europe-west1-c"], "nodeConfig": config,
        "management": { "autoUpgrade": false }, "upgradeSettings": { "maxSurge": 3 },
    }));
    cloud.take_requests().await;
    web.up(&grown).await.unwrap();
    let expected = "upgradeSettings setManagement labels taints tags workloadMetadataConfig resourceLabels \
                    diskSizeGb+machineType accelerators imageType+nodeVersion locations setSize";
    assert_eq!(take_calls(&cloud).await.join(" "), expected);
    assert_eq!(vm_ids(&cloud, &web).await.len(), 6);
    web.assert_no_changes(&grown).await;

    web.up(&with(&grown, json!({ "nodeCount": 1, "version": "1.33.2" }))).await.unwrap();
    assert_eq!(take_calls(&cloud).await, ["setSize", "nodeVersion"]);
}

#[tokio::test(start_paused = true)]
async fn an_update_that_fails_between_two_operations_goes_on_from_there_or_is_reverted() {
    let (cloud, plugin) = start().await;
    let old = pool(json!({ "nodeConfig": { "diskSizeGb": 20 } }));
    let new = pool(json!({ "nodeConfig": { "diskSizeGb": 30, "labels": { "a": "b" } } }));
    for (next, expected) in [(&new, "diskSizeGb"), (&old, "labels")] {
        let mut web = plugin.deploy(NODE_POOL, &old).await;
        cloud.inject(json!({ "skip": 1, "fault": { "kind": "operation-error" } })).await;
        web.up(&new).await.unwrap_err();
        let config = &web.outputs()["nodeConfig"];
        assert_eq!((&config["labels"]["a"], &config["diskSizeGb"]), (&json!("b"), &json!(20)));

        cloud.take_requests().await;
        web.up(next).await.unwrap();
        assert_eq!(take_calls(&cloud).await, [expected]);
        web.assert_no_changes(next).await;
        web.destroy().await.unwrap();
    }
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
async fn the_preview_counts_the_nodes_that_are_then_recreated() {
    let (cloud, plugin) = start().await;
    let mut program = pool(json!({ "cluster": REGIONAL_CLUSTER, "version": "1.32" }));
    let mut web = plugin.deploy(NODE_POOL, &program).await;
    let blue_green = json!({ "upgradeSettings": { "strategy": "BLUE_GREEN" }, "nodeConfig": { "diskSizeGb": 20 } });
    for (change, said, kept) in [
        (json!({ "nodeConfig": { "labels": { "a": "b" } } }), "no node is recreated", 6),
        (json!({ "version": "1.33" }), "recreates 6 nodes for version, 1 at a time (maxSurge 1, maxUnavailable 0)", 0),
        (json!({ "nodeCount": 3 }), "no node is recreated\nadds 3 nodes (6 → 9)", 6),
        (
            json!({ "nodeLocations": ["us-central1-b"] }),
            "removes 6 nodes (9 → 3)\ndeletes every node in us-central1-c, us-central1-f",
            3,
        ),
        (blue_green, "recreates 3 nodes for nodeConfig.diskSizeGb, by a surge upgrade", 0),
        (
            json!({ "version": "1.32", "nodeCount": 1, "nodeConfig": { "diskType": "pd-ssd" } }),
            "recreates 1 node 2 times over",
            0,
        ),
    ] {
        program = with(&program, change);
        let (before, groups) = (vm_ids(&cloud, &web).await, web.outputs()["instanceGroupUrls"].clone());
        plugin.take_log();
        let predicted = web.preview(&program).await.unwrap();
        let shown = plugin.take_diagnostics();
        assert_mentions(&shown, &[said]);
        assert_eq!(shown.contains("downgrades"), said.contains("times over"), "{shown}");

        web.up(&program).await.unwrap();
        assert_eq!(vm_ids(&cloud, &web).await.iter().filter(|id| before.contains(id)).count(), kept, "{said}");
        assert_eq!(predicted["instanceGroupUrls"] == unknown(), web.outputs()["instanceGroupUrls"] != groups, "{said}");
    }

    web.plan(&with(&program, json!({ "nodeConfig": { "spot": true } }))).await.unwrap();
    assert_mentions(&plugin.take_diagnostics(), &["nodeConfig.spot replaces the node pool", "its 1 node first"]);
}

#[tokio::test(start_paused = true)]
async fn the_status_line_follows_an_upgrade_through_the_groups() {
    let (_cloud, plugin) = start_at(4.0).await;
    let mut web = plugin.deploy(NODE_POOL, &pool(json!({ "version": "1.32", "nodeCount": 3 }))).await;
    web.up(&pool(json!({ "version": "1.33", "nodeCount": 3 }))).await.unwrap();
    let statuses = plugin.take_statuses().join("\n");
    assert!(statuses.ends_with("upgrade nodes: ended"), "{statuses}");
    assert_mentions(
        &statuses,
        &["create node pool: 3 nodes in 1 group: 0 ready, 3 creating", "upgrade nodes: 3 nodes", "outdated"],
    );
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
async fn node_count_yields_to_the_autoscaler_until_the_program_turns_it_off() {
    let (cloud, plugin) = start().await;
    let scaled = pool(json!({ "autoscaling": { "maxNodeCount": 9 } }));
    let mut web = plugin.deploy(NODE_POOL, &scaled).await;
    cloud.patch(&groups_of(&web)[0], json!({ "targetSize": 5 })).await;
    assert_eq!(web.refresh().await.unwrap(), Plan::default());
    web.assert_no_changes(&scaled).await;

    cloud.take_requests().await;
    web.up(&with(&scaled, json!({ "nodeCount": 3 }))).await.unwrap();
    assert_mentions(&plugin.take_diagnostics(), &["nodeCount is left as it is: the cluster autoscaler"]);
    let fixed = pool(json!({ "nodeCount": 3 }));
    assert_eq!(web.plan(&fixed).await.unwrap().lines(), ["autoscaling DELETE", "nodeCount UPDATE"]);
    web.up(&fixed).await.unwrap();
    assert_eq!(take_calls(&cloud).await, ["setAutoscaling", "setSize"]);

    // Nor does it fight one that somebody else has turned on since state last looked.
    let limits = json!({ "autoscaling": { "enabled": true, "maxNodeCount": 9 } });
    cloud.mutate(Method::POST, &format!("{}:setAutoscaling", web.id()), limits).await;
    web.up(&pool(json!({ "nodeCount": 1 }))).await.unwrap();
    assert_eq!((take_calls(&cloud).await.len(), &web.outputs()["nodeCount"]), (0, &json!(3)));
}

#[tokio::test(start_paused = true)]
async fn a_resize_elsewhere_does_not_replace_a_pool_for_its_initial_count() {
    let (cloud, plugin) = start().await;
    let program = pool(json!({ "nodeCount": null, "initialNodeCount": 1 }));
    let mut web = plugin.deploy(NODE_POOL, &program).await;
    cloud.mutate(Method::POST, &format!("{}:setSize", web.id()), json!({ "nodeCount": 4 })).await;
    web.refresh().await.unwrap();
    assert_eq!(web.outputs()["initialNodeCount"], 4);
    web.assert_no_changes(&program).await;
}

#[tokio::test(start_paused = true)]
async fn what_gke_adds_is_no_diff_survives_a_removal_and_is_not_sent_back() {
    let (cloud, plugin) = start().await;
    let fixed =
        json!({ "sandboxConfig": { "type": "gvisor" }, "metadata": { "a": "b" }, "oauthScopes": ["compute-ro"] });
    let own = json!({ "labels": { "a": "b" }, "resourceLabels": { "a": "b" }, "taints": [{ "key": "a", "value": "b", "effect": "NO_EXECUTE" }] });
    let mut web = plugin.deploy(NODE_POOL, &pool(json!({ "nodeConfig": with(&fixed, own) }))).await;
    cloud.take_requests().await;
    let bare = pool(json!({ "nodeConfig": fixed }));
    web.up(&bare).await.unwrap();
    web.assert_no_changes(&bare).await;

    let sent =
        Json::from(cloud.take_mutations().await.iter().map(|request| request["body"].clone()).collect::<Vec<_>>());
    assert!(sent.as_array().unwrap().len() == 3 && !sent.to_string().contains("gke"), "{sent}");
    let config = &web.outputs()["nodeConfig"];
    assert_eq!(config["labels"], json!({ "sandbox.gke.io/runtime": "gvisor" }));
    assert_eq!(
        (&config["taints"][0]["value"], &config["metadata"]["disable-legacy-endpoints"]),
        (&json!("gvisor"), &json!("true"))
    );
}

#[tokio::test(start_paused = true)]
async fn an_update_keeps_a_label_that_appeared_while_it_waited() {
    let (cloud, plugin) = start().await;
    let mut web = plugin.deploy(NODE_POOL, &pool(json!({}))).await;
    cloud.inject(json!({ "method": "PUT", "fault": { "kind": "status", "code": 429, "retryAfter": 1 } })).await;
    let (id, program) = (web.id().to_owned(), pool(json!({ "nodeConfig": { "labels": { "ours": "1" } } })));
    let meddle = async {
        eventually("the update is held", async || {
            cloud.control(Method::GET, "faults", Json::Null).await["faults"][0]["fired"] == 1
        })
        .await;
        cloud.mutate(Method::PUT, &id, json!({ "labels": { "labels": { "theirs": "2" } } })).await;
    };
    tokio::join!(web.up(&program), meddle).0.unwrap();
    assert_eq!(cloud.get(&id).await["config"]["labels"], json!({ "ours": "1", "theirs": "2" }));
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
            !["goog-gke", "version", "initialNodeCount"].iter().any(|noise| generated.contains(noise)),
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
async fn check_refuses_what_cannot_work() {
    let (cloud, plugin) = start().await;
    let web = plugin.resource(NODE_POOL, &"long-".repeat(20));
    for (more, problem) in [
        (json!({ "nodeConfig": { "diskSizeGb": 20, "bootDisk": { "sizeGb": 30 } } }), "sizeGb is another name for"),
        (json!({ "nodeConfig": { "effectiveTaints": [] } }), "effectiveTaints is set by Google"),
        (json!({ "networkConfig": { "podIpv4CidrBlock": "10.0.0.0" } }), "must be a range such as"),
        (json!({ "nodeConfig": { "machinType": "a" } }), "did you mean machineType"),
        (json!({ "version": 1.30 }), "version must be a version in quotes"),
        (json!({ "name": "a".repeat(41) }), "name must be 1 to 40"),
        (json!({ "location": ZONE }), "location is not that in the id of the cluster"),
        (json!({ "nodeLocations": [ZONE] }), "nodeLocations[0] must be a zone in the region"),
        (json!({ "initialNodeCount": 1 }), "initialNodeCount differs from nodeCount"),
        (
            json!({ "autoscaling": { "minNodeCount": 2, "maxNodeCount": 1 } }),
            "maxNodeCount must be at least minNodeCount",
        ),
        (json!({ "autoscaling": { "maxNodeCount": 2, "totalMaxNodeCount": 4 } }), "keep one kind"),
        (json!({ "upgradeSettings": { "maxSurge": 0 } }), "or maxUnavailable must be at least 1"),
    ] {
        assert_mentions(&web.check(&pool(more)).await.unwrap_err(), &[problem]);
    }
    assert_eq!(web.check(&pool(json!({ "name": null }))).await.unwrap()["name"].as_str().unwrap().len(), 40);

    plugin.configure(&cloud, json!({ "zone": null })).await.unwrap();
    assert_mentions(
        &web.check(&pool(json!({ "cluster": "main" }))).await.unwrap_err(),
        &["location is required", "mig:zone"],
    );
    assert_eq!(web.preview(&pool(json!({ "cluster": unknown() }))).await.unwrap()["location"], unknown());
}

#[tokio::test(start_paused = true)]
async fn an_endpoint_that_ends_in_v1_reaches_the_beta_api_and_links_stay_in_v1() {
    let (cloud, plugin) = start().await;
    for ending in ["v1", "v1/", "v1beta1", "v1beta1/"] {
        let endpoint = format!("{}/container/{ending}", cloud.url());
        plugin.configure(&cloud, json!({ "containerCustomEndpoint": endpoint })).await.unwrap();
        cloud.take_requests().await;
        let found = plugin.invoke_token(GET_CLUSTER, json!({ "name": "wide", "location": REGION })).await.unwrap();
        assert_eq!(found["selfLink"], format!("https://container.googleapis.com/v1/{REGIONAL_CLUSTER}"));
        assert_eq!(cloud.take_requests().await[0]["path"], format!("/container/v1beta1/{REGIONAL_CLUSTER}"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_bad_container_endpoint_concerns_only_those_who_use_it() {
    let (cloud, plugin) = start().await;
    plugin.configure(&cloud, json!({ "containerCustomEndpoint": "not a URL" })).await.unwrap();
    plugin.invoke("getZones", json!({})).await.unwrap();
    let refusal = plugin.invoke_token(GET_VERSIONS, json!({})).await.unwrap_err();
    assert_mentions(&refusal, &["mig:containerCustomEndpoint must be"]);
}

#[tokio::test(start_paused = true)]
async fn a_cluster_with_its_pools() {
    let (_cloud, plugin) = start().await;
    let web = plugin.deploy(NODE_POOL, &pool(json!({ "autoscaling": { "maxNodeCount": 4 } }))).await;
    let found =
        plugin.invoke_token(GET_CLUSTER, json!({ "name": "main", "location": "europe-west1-b" })).await.unwrap();
    let expected = json!({
        "id": CLUSTER, "project": PROJECT, "endpoint": "192.0.2.1", "masterVersion": "1.33.5-gke.1201000",
        "network": "projects/shop/global/networks/default", "nodeLocations": [], "enableAutopilot": false,
    });
    assert_eq!(found, with(&found, expected));
    assert!(found["masterAuths"][0]["clusterCaCertificate"].as_str().unwrap().len() > 20);
    let ours = &found["nodePools"][1];
    assert_eq!((&ours["nodeCount"], &ours["autoscalings"][0]["maxNodeCount"]), (&json!(2), &json!(4)));
    for links in ["instanceGroupUrls", "managedInstanceGroupUrls"] {
        assert_eq!(ours[links], web.outputs()[links]);
    }
    let missing = plugin.invoke_token(GET_CLUSTER, json!({ "name": "main" })).await.unwrap_err();
    assert_mentions(&missing, &["locations/us-central1-a/clusters/main", "does not exist"]);
}

#[tokio::test(start_paused = true)]
async fn the_versions_that_match_a_prefix() {
    let (_cloud, plugin) = start().await;
    let found = plugin.invoke_token(GET_VERSIONS, json!({ "versionPrefix": "1.33." })).await.unwrap();
    let (newer, older) = ("1.33.5-gke.1201000", "1.33.2-gke.1240000");
    let expected = json!({
        "validNodeVersions": [newer, older], "latestMasterVersion": newer, "location": ZONE,
        "releaseChannelLatestVersion": { "RAPID": newer, "REGULAR": newer, "STABLE": older },
    });
    assert_eq!(found, with(&found, expected));
    assert_eq!(found["releaseChannelDefaultVersion"]["STABLE"], "1.32.9-gke.1130000");
    let none = plugin.invoke_token(GET_VERSIONS, json!({ "versionPrefix": "9." })).await.unwrap();
    assert_eq!((&none["latestNodeVersion"], &none["validMasterVersions"]), (&json!(""), &json!([])));
}

#[tokio::test(start_paused = true)]
async fn another_model_count_or_partition_of_gpus_replaces_the_pool() {
    let (_cloud, plugin) = start().await;
    let with_gpus = |gpus: Json| pool(json!({ "nodeConfig": { "guestAccelerators": gpus } }));
    let gpu = json!({ "type": "nvidia-tesla-a100", "count": 1 });
    let (web, plain) = (plugin.deploy(NODE_POOL, &with_gpus(json!([gpu]))).await, pool(json!({ "name": "plain" })));
    for change in [json!({ "count": 2 }), json!({ "type": "nvidia-l4" }), json!({ "gpuPartitionSize": "1g.5gb" })] {
        assert!(web.plan(&with_gpus(json!([with(&gpu, change)]))).await.unwrap().replaces);
    }
    let without = plugin.deploy(NODE_POOL, &plain).await;
    let named = |gpus| with(&with_gpus(gpus), json!({ "name": "plain" }));
    assert!(without.plan(&named(json!([gpu]))).await.unwrap().replaces);
    without.assert_no_changes(&named(json!([{ "type": "", "count": 0 }]))).await;
}

#[tokio::test(start_paused = true)]
async fn blue_green_is_for_a_new_version_and_other_changes_surge() {
    let (_cloud, plugin) = start().await;
    let first = pool(json!({ "version": "1.32", "upgradeSettings": { "strategy": "BLUE_GREEN" } }));
    let mut web = plugin.deploy(NODE_POOL, &first).await;
    let labelled = with(&first, json!({ "nodeConfig": { "resourceLabels": { "a": "b" } } }));
    for (program, words, keeps_groups) in [
        (labelled.clone(), "recreates 2 nodes for nodeConfig.resourceLabels, by a surge upgrade", true),
        (with(&labelled, json!({ "version": "1.33" })), "recreates 2 nodes for version, with a whole new set", false),
    ] {
        let groups = groups_of(&web);
        web.preview(&program).await.unwrap();
        assert_mentions(&plugin.take_diagnostics(), &[words]);
        web.up(&program).await.unwrap();
        assert_eq!(groups_of(&web) == groups, keeps_groups);
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_new_pool_is_sent_the_default_scopes() {
    let (cloud, plugin) = start().await;
    cloud.take_requests().await;
    plugin.deploy(NODE_POOL, &pool(json!({}))).await;
    let scopes = cloud.take_mutations().await[0]["body"]["nodePool"]["config"]["oauthScopes"].take();
    assert!(scopes.as_array().unwrap().len() == 6 && scopes.to_string().contains("auth/devstorage.read_only"));

    let narrow = pool(json!({ "name": "narrow", "nodeConfig": { "oauthScopes": ["logging-write"] } }));
    plugin.deploy(NODE_POOL, &narrow).await.assert_no_changes(&pool(json!({ "name": "narrow" }))).await;
}

#[tokio::test(start_paused = true)]
async fn a_cluster_that_is_being_repaired_is_waited_for() {
    let (cloud, plugin) = start().await;
    let message = "Cluster is currently being created, deleted, updated or repaired and cannot be updated.";
    let busy = json!({ "kind": "status", "code": 400, "reason": "failedPrecondition", "message": message });
    cloud.inject(json!({ "method": "POST", "path": "nodePools", "fault": busy })).await;
    plugin.deploy(NODE_POOL, &pool(json!({}))).await;
}

#[tokio::test(start_paused = true)]
async fn the_successor_of_an_autoscaled_pool_starts_at_the_live_size() {
    for name in [json!("work"), Json::Null] {
        let (cloud, plugin) = start().await;
        let autoscaling = json!({ "minNodeCount": 1, "maxNodeCount": 20 });
        let program =
            pool(json!({ "name": name, "nodeCount": null, "initialNodeCount": 1, "autoscaling": autoscaling }));
        let mut web = plugin.deploy(NODE_POOL, &program).await;
        cloud.mutate(Method::POST, &format!("{}/resize?size=12", groups_of(&web)[0]), Json::Null).await;

        let spot = with(&program, json!({ "nodeConfig": { "spot": true } }));
        web.up(&spot).await.unwrap();
        assert_mentions(&plugin.take_diagnostics(), &["its 12 nodes", "starts with 12 nodes in each zone"]);
        assert_eq!(vm_ids(&cloud, &web).await.len(), 12);
        web.refresh().await.unwrap();
        web.assert_no_changes(&spot).await;
    }
}
