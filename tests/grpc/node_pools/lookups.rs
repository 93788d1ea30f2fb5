//! The functions, and the endpoint that they reach.

use super::*;

const GET_CLUSTER: &str = "mig:container/getCluster:getCluster";
const GET_VERSIONS: &str = "mig:container/getEngineVersions:getEngineVersions";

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
