//! Bulk import: `discover`, then `pulumi import --file`; and List as `pulumi do` calls it.

use tokio::process::Command;

use crate::support::*;

const ZONAL_WEB: &str = "projects/shop/zones/us-central1-a/instanceGroupManagers/web";
const REGIONAL_WEB: &str = "projects/shop/regions/us-central1/instanceGroupManagers/web";

/// Two groups of one name that share a template, each with a template, a health check and an autoscaler of its kind.
async fn busy_project() -> Cloud {
    let cloud = Cloud::start().await;
    let in_region = |path: &str| format!("projects/{PROJECT}/regions/{REGION}/{path}");
    let properties = cloud.get(&template("web-v1")).await["properties"].take();
    cloud
        .insert(&format!("regions/{REGION}/instanceTemplates"), json!({ "name": "web", "properties": properties }))
        .await;
    let check = json!({ "name": "web", "type": "TCP", "tcpHealthCheck": { "port": 80 } });
    cloud.insert(&format!("regions/{REGION}/healthChecks"), check).await;
    for (id, canary, check) in [
        (ZONAL_WEB, template("web-v2"), "projects/shop/global/healthChecks/alive".into()),
        (REGIONAL_WEB, in_region("instanceTemplates/web"), in_region("healthChecks/web")),
    ] {
        let body = json!({
            "name": "web", "targetSize": 3, "autoHealingPolicies": [{ "healthCheck": check, "initialDelaySec": 60 }],
            "versions": [
                { "name": "stable", "instanceTemplate": template("web-v1") },
                { "name": "canary", "instanceTemplate": canary, "targetSize": { "fixed": 1 } },
            ],
        });
        cloud.mutate(reqwest::Method::POST, id.trim_end_matches("/web"), body).await;
        cloud.add_autoscaler(id, json!({ "minNumReplicas": 3, "maxNumReplicas": 6 })).await;
    }
    cloud
}

#[tokio::test]
async fn what_discover_finds_is_imported_and_then_shows_no_changes() {
    let cloud = busy_project().await;
    let stack = Stack::blank(&cloud);
    let mut discover = Command::new(PROVIDER);
    discover.env_clear().envs(stack.environment.clone()).current_dir(stack.folder());
    assert!(discover.args(["discover", "--project", PROJECT]).status().await.unwrap().success());

    stack.program(&json!({ "resources": {} }));
    let printed = stack.run(&["import", "--skip-preview", "--file", "import.json", "--out", "generated"]);
    assert!(!printed.contains("warning"), "{printed}");
    let mut ids: Vec<_> = stack.resources().iter().map(|one| one["id"].as_str().unwrap().to_owned()).collect();
    ids.sort();
    let expected = [
        "global/healthChecks/alive",
        "global/instanceTemplates/web-v1",
        "global/instanceTemplates/web-v2",
        "regions/us-central1/autoscalers/scaler",
        "regions/us-central1/healthChecks/web",
        "regions/us-central1/instanceGroupManagers/web",
        "regions/us-central1/instanceTemplates/web",
        "zones/us-central1-a/autoscalers/scaler",
        "zones/us-central1-a/instanceGroupManagers/web",
    ];
    assert_eq!(ids, expected.map(|path| format!("projects/{PROJECT}/{path}")));

    stack.write("Main.yaml", &stack.read("generated"));
    stack.assert_no_changes();
    cloud.autoscale(ZONAL_WEB, 5).await;
    stack.run(&["preview", "--refresh", "--diff", "--expect-no-changes"]);
    assert_eq!(cloud.take_mutations().await, [] as [Json; 0]);
}

#[tokio::test]
async fn pulumi_do_lists_groups_and_their_parts() {
    let cloud = busy_project().await;
    let stack = Stack::blank(&cloud);
    let printed = stack.run(&["do", "mig:compute:InstanceGroupManager", "list", "--project", PROJECT]);
    assert!(printed.contains(ZONAL_WEB) && !printed.contains(REGIONAL_WEB), "{printed}");

    cloud.add_empty_group(&format!("projects/{PROJECT}/zones/{ZONE}"), "db").await;
    let create = format!("projects/{PROJECT}/zones/{ZONE}/instanceGroupManagers/db/createInstances");
    let vm = json!({ "name": "db-1", "preservedState": { "metadata": { "role": "primary" } } });
    cloud.mutate(reqwest::Method::POST, &create, json!({ "instances": [vm] })).await;
    let printed = stack.run(&["do", "mig:compute:PerInstanceConfig", "list", "--instance-group-manager", "db"]);
    assert_mentions(&printed, &["shop/us-central1-a/db/db-1"]);
}
