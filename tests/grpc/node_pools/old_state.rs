//! State from before a pool had all its properties. The fixture's README says how it was captured.

use super::*;

/// Makes a pool of the fixture in the simulator. Returns it with its old state, and the program of that state.
async fn restore(cloud: &Cloud, plugin: &Plugin, name: &str) -> (Deployment, Json) {
    let fixture: Json = include_str!("../../fixtures/node-pools-0.1.0/pools.json").parse().unwrap();
    let (old, id) = (&fixture[name], format!("{}/{name}", pools()));
    cloud.mutate(Method::POST, &pools(), json!({ "nodePool": old["nodePool"] })).await;
    let mut outputs = old["outputs"].clone();
    outputs["instanceGroupUrls"] = cloud.get(&id).await["instanceGroupUrls"].take();
    let mut web = plugin.resource(NODE_POOL, name);
    web.saved = Some(Saved { id, inputs: old["inputs"].clone(), outputs, has_init_errors: false });
    cloud.take_requests().await;
    (web, old["inputs"].clone())
}

/// The program of the pool `taken-over`, with all that it could not say then.
fn in_full(program: &Json) -> Json {
    let config = json!({
        "gvnic": { "enabled": true }, "loggingVariant": "MAX_THROUGHPUT", "bootDisk": { "sizeGb": 50 },
        "kubeletConfig": { "cpuManagerPolicy": "static", "cpuCfsQuota": false },
        "advancedMachineFeatures": { "threadsPerCore": 1 }, "ephemeralStorageLocalSsdConfig": { "localSsdCount": 1 },
    });
    with(
        program,
        json!({
            "nodeConfig": with(&program["nodeConfig"], config),
            "networkConfig": { "createPodRange": true, "podRange": "own-pods", "podIpv4CidrBlock": "/20" },
            "placementPolicy": { "type": "COMPACT" },
        }),
    )
}

#[tokio::test(start_paused = true)]
async fn an_upgrade_alone_shows_no_diff_and_asks_nothing() {
    let (cloud, plugin) = start().await;
    for name in ["made", "taken-over"] {
        let (mut web, program) = restore(&cloud, &plugin, name).await;
        web.assert_no_changes(&program).await;
        assert_eq!(cloud.take_requests().await, [] as [Json; 0]);
        assert_eq!(web.refresh().await.unwrap(), Plan::default());
        web.assert_no_changes(&program).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_program_may_spell_out_what_the_pool_has_before_or_after_a_refresh() {
    let (cloud, plugin) = start().await;
    let (made, mut plain) = restore(&cloud, &plugin, "made").await;
    plain["nodeConfig"]["loggingVariant"] = json!("DEFAULT");
    plain["nodeConfig"]["kubeletConfig"] = json!({ "insecureKubeletReadonlyPortEnabled": "FALSE" });
    let (taken_over, program) = restore(&cloud, &plugin, "taken-over").await;
    for (web, program) in [(made, plain), (taken_over, in_full(&program))] {
        for refreshes_first in [false, true] {
            let mut web = web.clone();
            if refreshes_first {
                web.refresh().await.unwrap();
            }
            web.assert_no_changes(&program).await;
            // The engine now saves the program's inputs beside the old outputs.
            web.up(&program).await.unwrap();
            web.assert_no_changes(&program).await;
            assert_eq!(web.refresh().await.unwrap(), Plan::default());
        }
    }
    assert_eq!(cloud.take_mutations().await, [] as [Json; 0]);
}

#[tokio::test(start_paused = true)]
async fn an_update_sends_only_what_the_pool_lacks_or_the_program_has_dropped() {
    let (cloud, plugin) = start().await;
    let (mut web, program) = restore(&cloud, &plugin, "taken-over").await;
    let mut program = in_full(&program);
    let mut spelled_out = web.clone();
    spelled_out.up(&program).await.unwrap();

    program["nodeConfig"]["resourceManagerTags"] = json!({ "tagKeys/1": "tagValues/2" });
    assert_eq!(web.plan(&program).await.unwrap().lines(), ["nodeConfig.resourceManagerTags ADD"]);
    web.preview(&program).await.unwrap();
    assert_mentions(&plugin.take_diagnostics(), &["no node is recreated"]);
    web.up(&program).await.unwrap();
    assert_eq!(take_calls(&cloud).await, ["resourceManagerTags"]);

    program["nodeConfig"]["gvnic"] = Json::Null;
    spelled_out.preview(&program).await.unwrap();
    assert_mentions(&plugin.take_diagnostics(), &["recreates 1 node for nodeConfig.gvnic"]);
    spelled_out.up(&program).await.unwrap();
    assert_eq!(take_calls(&cloud).await, ["gvnic"]);
}

#[tokio::test(start_paused = true)]
async fn a_replacement_is_planned_only_from_the_live_pool() {
    let (cloud, plugin) = start().await;
    let (web, program) = restore(&cloud, &plugin, "taken-over").await;
    let mut other = in_full(&program);
    other["networkConfig"]["podRange"] = json!("other-pods");
    assert_eq!(web.plan(&other).await.unwrap().lines(), ["networkConfig.podRange UPDATE_REPLACE"]);

    cloud.inject(json!({ "times": 0, "fault": { "kind": "status", "code": 403, "reason": "forbidden" } })).await;
    assert_mentions(&web.plan(&in_full(&program)).await.unwrap_err(), &["placementPolicy", "pulumi refresh"]);
}

#[tokio::test(start_paused = true)]
async fn the_zeros_in_pulumi_gcps_outputs_are_no_diff() {
    let (_cloud, plugin) = start().await;
    let entries: Vec<Json> =
        serde_json::from_str(include_str!("../../fixtures/pulumi-gcp/derived/resources.json")).unwrap();
    let entry = entries.iter().find(|entry| entry["type"] == "gcp:container/nodePool:NodePool").unwrap();
    let mut program = pruned(&entry["inputs"], &|key, _| key == "__defaults");
    let (id, inputs, outputs) =
        (entry["id"].as_str().unwrap().into(), entry["inputs"].clone(), entry["outputs"].clone());
    let mut web = plugin.resource(NODE_POOL, "nodes");
    web.saved = Some(Saved { id, inputs, outputs, has_init_errors: false });
    web.assert_no_changes(&program).await;

    program["nodeConfig"]["loggingVariant"] = json!("DEFAULT");
    program["nodeConfig"]["bootDisk"] = json!({ "sizeGb": 100 });
    program["networkConfig"] = json!({ "enablePrivateNodes": false, "podRange": "gke-main-pods-75f1423e" });
    web.assert_no_changes(&program).await;
}
