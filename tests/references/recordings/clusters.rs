//! The recorded life of a GKE cluster: the simulator answers as Google did, and the provider reads what Google said.

use super::files::{self, Exchange};
use super::node_pools::serve;
use crate::support::*;

/// These differ from one run to the next, or with what GKE offers at the time. They must still be present.
const INCIDENTAL: [&str; 23] = [
    "/clusterIpv4Cidr",
    "/controlPlaneEndpointsConfig/dnsEndpointConfig/endpoint",
    "/controlPlaneEndpointsConfig/ipEndpointsConfig/privateEndpoint",
    "/controlPlaneEndpointsConfig/ipEndpointsConfig/publicEndpoint",
    "/createTime",
    "/currentMasterVersion",
    "/currentNodeVersion",
    "/endpoint",
    "/etag",
    "/id",
    "/initialClusterVersion",
    "/instanceGroupUrls/0",
    "/ipAllocationPolicy/clusterIpv4Cidr",
    "/ipAllocationPolicy/clusterIpv4CidrBlock",
    "/ipAllocationPolicy/clusterSecondaryRangeName",
    "/labelFingerprint",
    "/maintenancePolicy/resourceVersion",
    "/masterAuth/clusterCaCertificate",
    "/privateClusterConfig/privateEndpoint",
    "/privateClusterConfig/publicEndpoint",
    "/startTime",
    // The recording of a pool covers these.
    "/nodeConfig",
    "/nodePools/0",
];

fn exchanges() -> Vec<Exchange> {
    let recordings = files::named_by("MIG_MORE_RECORDINGS");
    let logs = recordings.iter().filter(|recording| recording.name.starts_with("gke-cluster-"));
    let all: Vec<_> = logs.flat_map(files::Recording::exchanges).collect();
    assert!(all.iter().any(is_cluster), "the folder holds no HTTP log of a cluster");
    all
}

fn is_cluster(exchange: &Exchange) -> bool {
    exchange.method == "GET" && exchange.reply["currentMasterVersion"].is_string()
}

/// An operation has a name of its own, and its links have the project's number.
fn comparable(document: &Json) -> Json {
    let numbered = regex_lite::Regex::new(r"/projects/\d+/").unwrap();
    let document = masked(numbered.replace_all(&document.to_string(), "/projects/1/").parse().unwrap(), &INCIDENTAL);
    if document["operationType"].is_string() { masked(document, &["/name", "/selfLink"]) } else { document }
}

#[tokio::test]
#[ignore = "needs MIG_MORE_RECORDINGS"]
async fn the_simulator_gives_the_recorded_operations_and_clusters() {
    let (cloud, mut problems, mut compared) = (Cloud::empty(1000.0).await, Vec::new(), 0);
    for exchange in exchanges().iter().filter(|one| one.path.contains("/clusters")) {
        let path = format!("container/v1beta1/{}", exchange.path);
        let (_, reply) = cloud.call(exchange.method.parse().unwrap(), &path, exchange.body.clone()).await;
        let found = differing_fields(&comparable(&exchange.reply), &comparable(&reply));
        problems.extend(found.iter().map(|(field, [google, ours])| format!("{path}: {field} is {google}, not {ours}")));
        compared += 1;
        if let Some(name) = reply["name"].as_str().filter(|_| exchange.method != "GET") {
            let operation = format!("{}/operations/{name}", exchange.path.split_once("/clusters").unwrap().0);
            eventually("the operation is done", async || cloud.get(&operation).await["status"] == "DONE").await;
        }
    }
    println!("{compared} recorded operations and clusters");
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

#[tokio::test]
#[ignore = "needs MIG_MORE_RECORDINGS"]
async fn every_recorded_cluster_imports_with_no_diff_and_names_only_the_setting_that_was_chosen() {
    let (cloud, exchanges) = (Cloud::empty(1.0).await, exchanges());
    for cluster in exchanges.iter().filter(|one| is_cluster(one)) {
        let reads = exchanges.iter().filter(|one| one.method == "GET");
        let url = serve(reads.chain([cluster]).map(|one| (one.path.clone(), one.reply.clone())).collect()).await;
        let endpoints = json!({ "computeCustomEndpoint": url, "containerCustomEndpoint": url });
        let plugin = Plugin::start_with(&cloud, endpoints, &[]).await;

        let mut deployment = plugin.resource(GKE_CLUSTER, "recorded");
        let program = deployment.import(cluster.reply["selfLink"].as_str().unwrap()).await.unwrap();
        deployment.assert_no_changes(&program).await;
        assert_eq!(deployment.refresh().await.unwrap(), Plan::default());
        assert_eq!(program["resourceLabels"], cluster.reply["resourceLabels"]);
        let is_encrypted =
            cluster.reply["networkConfig"]["inTransitEncryptionConfig"] != "IN_TRANSIT_ENCRYPTION_DISABLED";
        let chosen = Vec::from_iter(is_encrypted.then_some("inTransitEncryptionConfig"));
        assert_eq!(deployment.outputs()["unmanagedSettings"], json!(chosen));

        let elsewhere = Cloud::empty(1000.0).await;
        let plugin = Plugin::start(&elsewhere).await;
        plugin.deploy(GKE_CLUSTER, &program).await.assert_no_changes(&program).await;
    }
}
