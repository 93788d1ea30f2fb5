//! Deletion protection, and the settings that a replacement would lose.

use super::*;

fn with_foreign_settings() -> Json {
    json!({ "costManagementConfig": { "enabled": true }, "networkConfig": { "dnsConfig": { "clusterDns": "CLOUD_DNS" } } })
}

/// As after `pulumi import` and a run with protection off. The next run has a provider of its own.
async fn taken_in(cloud: &Cloud, plugin: &Plugin) -> Deployment {
    let mut main = plugin.resource(GKE_CLUSTER, "web");
    main.import(ID).await.unwrap();
    main.up(&cluster(json!({}))).await.unwrap();
    plugin.configure(cloud, json!({})).await.unwrap();
    main
}

#[tokio::test(start_paused = true)]
async fn a_cluster_is_protected_until_a_run_has_said_otherwise() {
    let (cloud, plugin) = start().await;
    let program = cluster(json!({ "deletionProtection": null, "name": null }));
    let mut made = plugin.deploy(GKE_CLUSTER, &program).await;
    let mut imported = plugin.resource(GKE_CLUSTER, "imported");
    imported.import(made.id()).await.unwrap();
    cloud.take_requests().await;
    for main in [&mut made, &mut imported] {
        assert_eq!(main.outputs()["deletionProtection"], true);
        assert_mentions(&main.destroy().await.unwrap_err(), &["deletionProtection is on"]);
        for protection in [Json::Null, json!(false)] {
            let moved = with(&program, json!({ "network": "other", "deletionProtection": protection }));
            assert_mentions(&main.preview(&moved).await.unwrap_err(), &["network replaces it", "deletionProtection"]);
            main.up(&moved).await.unwrap_err();
        }
        main.preview(&with(&program, json!({ "network": unknown() }))).await.unwrap();
        assert_mentions(&plugin.take_diagnostics(), &["may have deleted the NodePools"]);
    }
    assert_eq!(cloud.take_mutations().await, [] as [Json; 0]);

    made.up(&with(&program, json!({ "deletionProtection": false }))).await.unwrap();
    made.destroy().await.unwrap();
    assert_eq!(take_calls(&cloud).await, ["delete"]);
}

#[tokio::test(start_paused = true)]
async fn protection_refuses_a_replacement_by_option_and_lets_a_refresh_show_drift() {
    let (cloud, plugin) = start().await;
    let pools = json!([{ "name": "one" }, { "name": "two" }]);
    let program = json!({ "name": "main", "nodePools": pools });
    let mut main = plugin.deploy(GKE_CLUSTER, &program).await;
    // For `replaceOnChanges` the engine follows the Diff with the Check of a new resource.
    let labelled = with(&program, json!({ "resourceLabels": { "a": "b" } }));
    main.plan(&labelled).await.unwrap();
    assert_mentions(
        &plugin.resource(GKE_CLUSTER, "web").check(&labelled).await.unwrap_err(),
        &["deletionProtection is on"],
    );

    cloud.delete(&format!("{ID}/nodePools/two")).await;
    assert!(main.refresh().await.unwrap().changes);
    assert_mentions(&main.plan(&program).await.unwrap_err(), &["nodePools[1] replaces it"]);
}

#[tokio::test(start_paused = true)]
async fn a_replacement_names_the_settings_that_it_loses_and_none_of_gkes_own() {
    let (cloud, plugin) = start().await;
    add_cluster(&cloud, json!({})).await;
    let main = taken_in(&cloud, &plugin).await;
    let warning = async |main: &Deployment| {
        plugin.take_log();
        main.preview(&cluster(json!({ "description": "new" }))).await.unwrap();
        plugin.take_diagnostics()
    };
    let plain = warning(&main).await;
    assert_mentions(&plain, &["description replaces the cluster", "its 2 nodes", "every workload"]);
    assert!(!plain.contains("lack"), "{plain}");

    // State does not know of this one.
    update_elsewhere(&cloud, json!({ "desiredFleet": { "project": PROJECT } })).await;
    assert_mentions(&warning(&main).await, &["will lack fleet,"]);

    cloud.delete(ID).await;
    add_cluster(&cloud, with_foreign_settings()).await;
    let main = taken_in(&cloud, &plugin).await;
    cloud.inject(json!({ "times": 0, "fault": forbidden() })).await;
    assert_mentions(&warning(&main).await, &["will lack costManagementConfig, dnsConfig,", "could not be read"]);
}

#[tokio::test(start_paused = true)]
async fn state_from_pulumi_gcp_is_protected_and_tells_of_its_settings() {
    let (cloud, plugin) = start().await;
    let fixture: Json = include_str!("../../fixtures/pulumi-gcp/derived/resources.json").parse().unwrap();
    let entry =
        fixture.as_array().unwrap().iter().find(|entry| entry["type"] == "gcp:container/cluster:Cluster").unwrap();
    let taken_over = |inputs: Json, outputs: Json| {
        let (inputs, outputs) = (with(&entry["inputs"], inputs), with(&entry["outputs"], outputs));
        let saved = Saved { id: entry["id"].as_str().unwrap().into(), inputs, outputs, has_init_errors: false };
        Deployment { saved: Some(saved), ..plugin.resource(GKE_CLUSTER, "web") }
    };
    cloud.inject(json!({ "times": 0, "fault": forbidden() })).await;
    let defaulted = json!({ "__defaults": ["deletionProtection"], "deletionProtection": true });
    assert_mentions(&taken_over(defaulted, json!({})).destroy().await.unwrap_err(), &["deletionProtection is on"]);

    let program = with(
        &entry["inputs"],
        json!({ "description": "new", "project": "example-project", "enableCiliumClusterwideNetworkPolicy": null }),
    );
    taken_over(json!({}), json!({})).preview(&program).await.unwrap();
    assert!(!plugin.take_diagnostics().contains("will lack"));
    let settings = json!({ "enableL4IlbSubsetting": true, "securityPostureConfig": { "mode": "ENTERPRISE" } });
    taken_over(json!({}), settings).preview(&program).await.unwrap();
    assert_mentions(&plugin.take_diagnostics(), &["will lack enableL4IlbSubsetting, securityPostureConfig,"]);
}

/// Under `--replace` the engine checks a new resource, and sends no Diff.
#[tokio::test(start_paused = true)]
async fn a_forced_replacement_stops_before_it_deletes_such_settings() {
    let (cloud, plugin) = start().await;
    add_cluster(&cloud, with_foreign_settings()).await;
    let mut main = taken_in(&cloud, &plugin).await;
    let mut successor = plugin.resource(GKE_CLUSTER, "web");
    let program = cluster(json!({ "name": null }));
    successor.check(&program).await.unwrap();
    assert_mentions(&main.destroy().await.unwrap_err(), &["costManagementConfig, dnsConfig"]);
    successor.up(&program).await.unwrap();
    assert_mentions(&main.destroy().await.unwrap_err(), &["costManagementConfig, dnsConfig"]);
    assert_eq!(cloud.get(ID).await["status"], "RUNNING");

    plugin.configure(&cloud, json!({})).await.unwrap();
    main.destroy().await.unwrap();
    assert_eq!(cloud.get(ID).await, Json::Null);
}

/// The references hold the list in the docs against pulumi-gcp's SDK.
#[tokio::test(start_paused = true)]
async fn each_of_pulumi_gcps_other_properties_is_refused_by_name() {
    let (_cloud, plugin) = start().await;
    let rows = listed_differences("Properties");
    let row = rows.iter().find(|row| row[0] == "Cluster" && row[4].starts_with("Not offered")).unwrap();
    let program = cluster(row[1].split(", ").map(|name| (name, true)).collect());
    let refusal = plugin.resource(GKE_CLUSTER, "web").check(&program).await.unwrap_err();
    for name in row[1].split(", ") {
        assert_mentions(&refusal, &[&format!("{name} is a property of pulumi-gcp's that mig does not offer")]);
    }
}
