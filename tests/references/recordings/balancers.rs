//! Recorded backend services: the simulator answers as Google did, and the provider reads what Google answered.

use std::collections::BTreeSet;
use std::time::Duration;

use mig::commands::session::Session;
use mig::google::compute::Balancer;
use mig::google::{Address, Client};
use mig::resources::configuration::Configuration;
use mig::runtime::Reporter;
use reqwest::Method;

use super::files::{self, Recording};
use super::replay::{replay, target};
use crate::support::*;

fn recordings() -> Vec<Recording> {
    files::named_by("MIG_MORE_RECORDINGS")
}

/// The plain replies of this kind.
fn replies(kind: &str) -> Vec<Json> {
    let plain = recordings().into_iter().filter(|recording| recording.name.ends_with(".json"));
    let replies: Vec<_> =
        plain.flat_map(|recording| recording.replies()).filter(|reply| reply["kind"] == kind).collect();
    assert!(!replies.is_empty(), "the folder holds no {kind}");
    replies
}

#[tokio::test]
#[ignore = "needs MIG_MORE_RECORDINGS"]
async fn recorded_inserts_and_updates_give_the_recorded_services() {
    let (mut count, mut problems) = (0, Vec::new());
    for recording in recordings().iter().filter(|recording| recording.name.starts_with("backend-service-")) {
        let (cloud, exchanges) = (Cloud::start().await, recording.exchanges());
        // The recorded backend is an unmanaged group, for which a managed one stands in.
        cloud.add_empty_group(&format!("projects/{PROJECT}/zones/{ZONE}"), "instancegroupid").await;
        for (index, write) in exchanges.iter().enumerate() {
            let is_replayed =
                |target: &String| target.contains("/backendServices/") || target.contains("/healthChecks/");
            let Some(target) = target(write).filter(is_replayed) else { continue };
            let read = exchanges[index..].iter().find(|later| later.method == "GET" && later.path == target);
            problems.extend(replay(&cloud, write, &target, &read.expect("each write is read back").reply).await);
            count += usize::from(target.contains("/backendServices/"));
        }
    }
    println!("{count} recorded inserts and updates of backend services");
    assert!(problems.is_empty(), "{}", problems.join("\n"));
    assert!(count > 0, "the folder holds no HTTP log of a backend service");
}

#[tokio::test]
#[ignore = "needs MIG_MORE_RECORDINGS"]
async fn the_simulators_health_reply_has_the_fields_that_every_recorded_one_has() {
    let (cloud, plugin) = start().await;
    let web = plugin.deploy(ZONAL, &group(json!({ "targetSize": 1, "waitForInstances": true }))).await;
    cloud.add_backend_service(web.id(), 0).await;
    let path = format!("compute/v1/projects/{PROJECT}/global/backendServices/front/getHealth");
    let (_, ours) = cloud.call(Method::POST, &path, json!({ "group": web.outputs()["instanceGroup"] })).await;

    let fields = |reply: &Json| {
        BTreeSet::from_iter(entries(reply).chain(entries(&reply["healthStatus"][0])).map(|(name, _)| name.clone()))
    };
    let common = replies(ours["kind"].as_str().unwrap()).iter().map(fields).reduce(|all, more| &all & &more);
    assert_eq!(Some(fields(&ours)), common);
}

#[tokio::test]
#[ignore = "needs MIG_MORE_RECORDINGS"]
async fn the_provider_finds_a_groups_service_in_the_recorded_list_and_reads_each_recorded_health_reply() {
    let list = replies("compute#backendServiceAggregatedList").remove(0);
    let service = list["items"]["global"]["backendServices"][0].clone();
    let backend = Address::parse(service["backends"][0]["group"].as_str().unwrap(), None).unwrap();
    let group = backend.sibling("instanceGroupManagers", &backend.name);
    for health in replies("compute#backendServiceGroupHealth") {
        let [list, reply] = [&list, &health].map(Json::to_string);
        let stub =
            Stub::start(move |request| (200, if request.contains("/getHealth") { &reply } else { &list }.clone()))
                .await;
        let given = json!({ "accessToken": "token", "computeCustomEndpoint": format!("{}/compute/beta/", stub.url) });
        let config = Configuration::read(&given.into(), &|_| None).ok().unwrap().google().unwrap();
        let client = Client::new(config, Default::default(), jiff::Timestamp::now);
        let api = Session::with(client, None, Reporter::new(|_, _| {}), Duration::from_secs(20)).api;

        let [found] = Balancer::backend_services_of(&api, &group).await.unwrap().try_into().unwrap();
        assert_eq!(found.address.name, service["name"]);
        let of_entry = |entry: &Json| {
            (
                entry["instance"].as_str().unwrap().rsplit('/').next().unwrap().to_owned(),
                entry["healthState"] == "HEALTHY",
            )
        };
        let expected = health["healthStatus"].as_array().unwrap().iter().map(of_entry).collect();
        assert_eq!(found.health_of_group(&api, &group).await.unwrap(), expected);
    }
}
