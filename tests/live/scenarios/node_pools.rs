//! A node pool, in a cluster that the user lends.

use super::{deploy, import_and_destroy};
use crate::project::live;
use crate::support::*;

/// One node in each zone, with a taint that keeps the cluster's workloads off it.
#[tokio::test]
async fn node_pool() {
    live(async |project| {
        let cluster = project.cluster.as_ref().expect("name a cluster: make live MIG_LIVE_CLUSTER=LOCATION/NAME");
        let stack = project.stack();
        let taints = json!([{ "key": "mig-live", "value": "", "effect": "NO_EXECUTE" }]);
        let config =
            json!({ "machineType": "e2-small", "diskSizeGb": 30, "diskType": "pd-standard", "taints": taints });
        let created = json!({ "cluster": cluster, "name": project.name("pool"), "nodeCount": 1, "nodeConfig": config });
        let id = deploy(&stack, NODE_POOL, &created);

        let config =
            with(&config, json!({ "diskSizeGb": 40, "labels": { "made-by": "mig-live" }, "tags": ["mig-live"] }));
        let limits = json!({ "minNodeCount": 1, "maxNodeCount": 2 });
        deploy(&stack, NODE_POOL, &with(&created, json!({ "nodeConfig": config, "autoscaling": limits })));
        let pool = project.get(&id).await;
        assert_eq!((&pool["config"]["diskSizeGb"], &pool["autoscaling"]["maxNodeCount"]), (&json!(40), &json!(2)));

        deploy(&stack, NODE_POOL, &with(&created, json!({ "nodeCount": 0, "nodeConfig": { "taints": taints } })));
        let pool = project.get(&id).await;
        assert!(pool["config"]["labels"]["made-by"].is_null() && pool["autoscaling"]["enabled"] != true, "{pool}");
        assert_eq!(project.get(path_of(pool["instanceGroupUrls"][0].as_str().unwrap())).await["targetSize"], 0);
        import_and_destroy(project, &stack, NODE_POOL, &id).await;
    })
    .await;
}
