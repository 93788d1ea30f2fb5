//! What Check refuses.

use super::*;

#[tokio::test(start_paused = true)]
async fn check_refuses_what_cannot_work() {
    let (cloud, plugin) = start().await;
    let web = plugin.resource(NODE_POOL, &"long-".repeat(20));
    for (more, problem) in [
        (json!({ "nodeConfig": { "diskSizeGb": 20, "bootDisk": { "sizeGb": 30 } } }), "sizeGb is another name for"),
        (json!({ "nodeConfig": { "effectiveTaints": [] } }), "effectiveTaints is set by Google"),
        (json!({ "networkConfig": { "podIpv4CidrBlock": "10.0.0.0" } }), "must be an address range"),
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
