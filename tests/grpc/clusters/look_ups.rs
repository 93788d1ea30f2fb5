//! `getCluster`, the client's key, and the functions for registry addresses.

use super::*;

const GET_CLUSTER: &str = "mig:container/getCluster:getCluster";

#[tokio::test(start_paused = true)]
async fn the_clients_key_is_secret_wherever_it_shows() {
    let (cloud, plugin) = start().await;
    let program = cluster(json!({ "masterAuth": { "clientCertificateConfig": { "issueClientCertificate": true } } }));
    let mut main = plugin.deploy(GKE_CLUSTER, &program).await;
    let key = cloud.get(ID).await["masterAuth"]["clientKey"].as_str().unwrap().to_owned();
    let labelled = with(&program, json!({ "resourceLabels": { "a": "b" } }));
    let mut shown = vec![main.outputs().clone(), main.preview(&labelled).await.unwrap()];

    cloud.inject(json!({ "method": "POST", "fault": { "kind": "status", "code": 400, "message": key } })).await;
    assert!(!main.up(&labelled).await.unwrap_err().contains(&key));
    shown.push(main.outputs().clone());
    main.up(&labelled).await.unwrap();
    shown.push(main.outputs().clone());
    main.refresh().await.unwrap();
    shown.push(json!([main.inputs(), main.outputs()]));
    let generated = main.import(ID).await.unwrap();
    shown.push(json!([generated, main.outputs()]));
    shown.push(plugin.invoke_token(GET_CLUSTER, json!({ "name": "main" })).await.unwrap());
    for tree in shown {
        assert!(tree.to_string().contains(&key) && !in_the_open(&tree).to_string().contains(&key), "{tree}");
    }
}

#[tokio::test(start_paused = true)]
async fn get_cluster_returns_all_that_the_resource_has() {
    let (cloud, plugin) = start().await;
    let window = json!({ "dailyMaintenanceWindow": { "startTime": "03:00" } });
    let more = json!({ "maintenancePolicy": window, "resourceLabels": { "a": "b" }, "releaseChannel": { "channel": "UNSPECIFIED" } });
    let main = plugin.deploy(GKE_CLUSTER, &cluster(more)).await;
    let found = plugin.invoke_token(GET_CLUSTER, json!({ "name": "main" })).await.unwrap();
    for name in entries(main.outputs()).map(|(name, _)| name).filter(|name| *name != "__mig") {
        let spellings = [name.clone(), format!("{name}s"), format!("{}ies", name.trim_end_matches('y'))];
        assert!(spellings.iter().any(|spelling| !found[spelling].is_null()), "{name}");
    }
    assert_eq!(found["maintenancePolicies"][0]["dailyMaintenanceWindows"][0]["duration"], "PT4H0M0S");
    assert_eq!((&found["resourceLabels"], &found["networkingMode"]), (&json!({ "a": "b" }), &json!("VPC_NATIVE")));

    // These were its result before it had the rest. A secret anywhere would make all of them secret in a program.
    let live = cloud.get(ID).await;
    let earlier = json!({
        "id": ID, "name": "main", "project": PROJECT, "location": ZONE, "selfLink": "https://container.googleapis.com/v1/projects/shop/zones/us-central1-a/clusters/main",
        "description": "",
        "endpoint": "192.0.2.1", "masterVersion": "1.33.5-gke.1201000", "nodeVersion": "1.33.5-gke.1201000",
        "releaseChannels": [], "workloadIdentityConfigs": [], "nodeLocations": [], "enableAutopilot": false,
        "network": "projects/shop/global/networks/default", "subnetwork": "projects/shop/regions/us-central1/subnetworks/default",
        "clusterIpv4Cidr": "10.76.0.0/14", "servicesIpv4Cidr": "34.118.224.0/20",
    });
    assert_eq!(found, with(&found, earlier));
    assert_eq!(found["masterAuths"][0]["clusterCaCertificate"], live["masterAuth"]["clusterCaCertificate"]);
    assert!(!has_secret(&found));
}

#[tokio::test(start_paused = true)]
async fn registry_addresses_are_built_without_a_request() {
    let (cloud, plugin) = start().await;
    let repository = "mig:container/getRegistryRepository:getRegistryRepository";
    let found = plugin.invoke_token(repository, json!({})).await.unwrap();
    assert_eq!(found, json!({ "id": "gcr.io/shop", "repositoryUrl": "gcr.io/shop", "project": PROJECT }));
    for (arguments, url) in [
        (json!({ "region": "eu", "project": "example.com:shop" }), "eu.gcr.io/example.com/shop/app"),
        (json!({ "tag": "v2", "digest": "sha256:ab" }), "gcr.io/shop/app:v2"),
        (json!({ "tag": "", "digest": "sha256:ab", "region": "" }), "gcr.io/shop/app@sha256:ab"),
    ] {
        let arguments = with(&arguments, json!({ "name": "app" }));
        let found = plugin.invoke_token("mig:container/getRegistryImage:getRegistryImage", arguments).await.unwrap();
        assert_eq!((&found["imageUrl"], &found["id"]), (&json!(url), &json!(url)));
    }
    assert_eq!(cloud.take_requests().await, [] as [Json; 0]);

    let refusal = plugin.resource(REGISTRY, "images").check(&json!({})).await.unwrap_err();
    assert_mentions(&refusal, &["shut down in March 2025", "Artifact Registry"]);
}
