//! The simulator with a fleet's projects in it, and the network in front of it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use mig::commands::rollout::steer;
use mig::google::Address;
use mig::http::Transport;
use mig::runtime::explain;
use mig_sim::InProcess;
use serde_json::{Value as Json, json};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::program::{Group, Kind, SIZE, behavior_of};
use crate::support::only_reads;
use crate::world::TOKEN;

#[derive(Clone)]
pub struct World {
    cloud: InProcess,
    began: Instant,
    /// Until then, requests about this group get a 503.
    outage: Arc<Mutex<Option<(String, Instant)>>>,
    scripted: Arc<Mutex<Vec<Json>>>,
}

/// When a run is killed. The request has arrived, and its reply has not.
#[derive(Clone, Copy, Debug)]
pub enum Kill {
    AtRequest(usize),
    AtMutation(usize),
}

/// A group as Google has it.
#[derive(Clone)]
pub struct Snapshot {
    pub group: Json,
    pub vms: Vec<Json>,
}

impl World {
    pub async fn new(seed: u64) -> Self {
        let world =
            Self { cloud: InProcess::new(), began: Instant::now(), outage: Arc::default(), scripted: Arc::default() };
        let settings = json!({ "pace": "google", "seed": seed, "listLagSec": seed % 3 * 5 });
        assert_eq!(world.call("PATCH", "/sim/settings", settings).await.0, 200);
        world
    }

    /// In milliseconds, as the history counts.
    pub fn now(&self) -> u64 {
        self.began.elapsed().as_millis() as u64
    }

    pub async fn call(&self, method: &str, target: &str, body: Json) -> (u16, Json) {
        let body = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
        let reply = self.cloud.send(method, target, Some(TOKEN), &body).await.unwrap();
        (reply.status, serde_json::from_slice(&reply.body).unwrap_or_default())
    }

    pub async fn compute(&self, method: &str, path: &str, body: Json) -> (u16, Json) {
        self.call(method, &format!("/compute/beta/{path}"), body).await
    }

    /// Makes the group's template and health check, unless they exist.
    pub async fn prepare(&self, group: &Group) {
        let (name, global) = (&group.template, format!("projects/{}/global", group.project()));
        // A twin differs from its original in name alone.
        let mut items = vec![json!({ "key": "release", "value": name.trim_end_matches("-twin") })];
        items.extend(behavior_of(name).map(|behavior| json!({ "key": "sim-behavior", "value": behavior })));
        let properties = json!({
            "machineType": "e2-small", "metadata": { "items": items }, "networkInterfaces": [{ "network": "global/networks/default" }],
            "disks": [{ "boot": true, "initializeParams": { "sourceImage": "projects/debian-cloud/global/images/family/debian-12" } }],
        });
        let check = json!({ "name": "alive", "type": "TCP", "tcpHealthCheck": { "port": 80 } });
        self.compute("POST", &format!("{global}/healthChecks"), check).await;
        let (status, _) = self
            .compute("POST", &format!("{global}/instanceTemplates"), json!({ "name": name, "properties": properties }))
            .await;
        if status == 200 {
            sleep(Duration::from_secs(10)).await;
        }
        let mut answers = self.scripted.lock().unwrap().clone();
        answers.extend(name.starts_with("errors").then(|| json!({ "template": name, "values": [0.072] })));
        self.scripted.lock().unwrap().clone_from(&answers);
        answers.push(json!({ "values": [0.003] }));
        assert_eq!(self.call("PUT", "/sim/promql", answers.into()).await.0, 200);
    }

    pub async fn add_autoscaler_if_any(&self, group: &Group) {
        if group.kind == Kind::Autoscaled {
            let id = group.id();
            let (location, _) = id.split_once("/instanceGroupManagers/").unwrap();
            let body = json!({ "name": "scaler", "target": id, "autoscalingPolicy": { "minNumReplicas": SIZE, "maxNumReplicas": 20 } });
            assert_eq!(self.compute("POST", &format!("{location}/autoscalers"), body).await.0, 200);
        }
    }

    pub async fn snapshot(&self, group: &Group) -> Snapshot {
        let (_, vms) = self.call("GET", &format!("/sim/vms/{}", group.id()), Json::Null).await;
        let vms =
            vms["vms"].as_array().into_iter().flatten().filter(|vm| vm["targetStatus"] != "DELETED").cloned().collect();
        Snapshot { group: self.compute("GET", &group.id(), Json::Null).await.1, vms }
    }

    pub async fn history(&self, group: &Group) -> Vec<Json> {
        let (_, history) = self.call("GET", &format!("/sim/history/{}", group.id()), Json::Null).await;
        history["events"].as_array().cloned().unwrap_or_default()
    }

    pub fn begin_outage(&self, group: &Group, seconds: u64) {
        *self.outage.lock().unwrap() = Some((group.id(), Instant::now() + Duration::from_secs(seconds)));
    }

    /// The real `rollout` command.
    pub async fn command(&self, verb: &str, group: &Group) -> Result<String, String> {
        let session = crate::operator::session(self.transport(None, CancellationToken::new()));
        let (address, request) =
            (Address::parse(&group.id(), None).unwrap(), serde_json::from_value(json!(verb)).unwrap());
        steer(&session, &address, request, None).await.map_err(|error| explain(&error))
    }

    /// `killed` is cancelled when the moment to `kill` the run has come.
    pub fn transport(&self, kill: Option<Kill>, killed: CancellationToken) -> Transport {
        let (world, counts) = (self.clone(), Arc::new(Mutex::new((0, 0))));
        Transport::in_process(move |request| {
            let (world, counts, killed) = (world.clone(), counts.clone(), killed.clone());
            Box::pin(async move {
                let (method, url) = (request.method().as_str(), request.url());
                let is_cut_off =
                    |(group, until): &(String, Instant)| url.path().contains(group) && Instant::now() < *until;
                let has_outage = world.outage.lock().unwrap().as_ref().is_some_and(is_cut_off);
                if has_outage || killed.is_cancelled() {
                    return crate::world::response(503, crate::world::refusal(503));
                }
                let target = format!("{}?{}", url.path(), url.query().unwrap_or_default());
                let body = request.body().and_then(reqwest::Body::as_bytes).unwrap_or_default();
                let reply = world.cloud.send(method, &target, Some(TOKEN), body).await?;
                let (requests, mutations) = {
                    let mut counts = counts.lock().unwrap();
                    *counts = (
                        counts.0 + 1,
                        counts.1 + usize::from(!only_reads(&json!({ "method": method, "path": url.path() }))),
                    );
                    *counts
                };
                if matches!(kill, Some(Kill::AtRequest(at)) if at == requests)
                    || matches!(kill, Some(Kill::AtMutation(at)) if at == mutations)
                {
                    killed.cancel();
                }
                sleep(Duration::from_millis(50)).await;
                crate::world::response(reply.status, reply.body)
            })
        })
    }
}
