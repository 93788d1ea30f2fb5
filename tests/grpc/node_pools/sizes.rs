//! How many nodes a pool has, when something else changes that too.

use super::*;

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

#[tokio::test(start_paused = true)]
async fn ignore_node_count_changes_leaves_a_resize_alone_but_not_a_new_number_in_the_program() {
    let (cloud, plugin) = start().await;
    let mut web = plugin.deploy(NODE_POOL, &pool(json!({}))).await;
    cloud.patch(&groups_of(&web)[0], json!({ "targetSize": 5 })).await;
    let ignoring = pool(json!({ "ignoreNodeCountChanges": true }));
    web.up(&ignoring).await.unwrap();
    assert_eq!(web.refresh().await.unwrap(), Plan::default());
    web.assert_no_changes(&ignoring).await;
    assert_eq!(web.plan(&pool(json!({}))).await.unwrap().paths["nodeCount"], "UPDATE");

    let replaced = with(&ignoring, json!({ "nodeConfig": { "spot": true } }));
    web.up(&replaced).await.unwrap();
    web.assert_no_changes(&replaced).await;
    assert_eq!(vm_ids(&cloud, &web).await.len(), 5);
    web.up(&with(&replaced, json!({ "nodeCount": 3 }))).await.unwrap();
    assert_eq!(vm_ids(&cloud, &web).await.len(), 3);
}
