//! The simulator, the network in front of it, and the people and accidents that act on the group.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use mig::http::Transport;
use mig_sim::InProcess;
use serde_json::{Value as Json, json};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};

use crate::planted::Planted;
use crate::program::{CHECK_URL, Kind, NOT_READY, Program, TWIN, WARMS_UP, ZONES};
use crate::scenario::{Conditions, Edit, Event, Fault, Moment, Victim};
use crate::support::{PROJECT, REGION, ZONE, template, with};
use crate::trace::{Entry, OPERATOR, Request};

pub const TOKEN: &str = "Bearer token-of-the-simulation";
const MARKER: &str = "[mig-release] ";

#[derive(Clone)]
pub struct World {
    cloud: InProcess,
    pub group: String,
    pub planted: Option<Planted>,
    began: Instant,
    log: Arc<Mutex<Log>>,
    /// Rings at each new entry.
    news: Arc<Notify>,
}

#[derive(Default)]
struct Log {
    entries: Vec<(u64, Entry)>,
    history_taken: usize,
    outages: Vec<(&'static str, Fault, Instant)>,
    has_data: bool,
    last_good: &'static str,
    deleted_templates: Vec<Json>,
}

impl World {
    pub async fn new(seed: u64, conditions: &Conditions, first: &Program, planted: Option<Planted>) -> Self {
        let location = if first.is_regional { format!("regions/{REGION}") } else { format!("zones/{ZONE}") };
        let world = Self {
            cloud: InProcess::new(),
            group: format!("projects/{PROJECT}/{location}/instanceGroupManagers/web"),
            planted,
            began: Instant::now(),
            log: Arc::default(),
            news: Arc::default(),
        };
        let settings = with(&json!({ "pace": "google", "seed": seed }), conditions.settings.clone());
        assert_eq!(world.call("PATCH", "/sim/settings", settings).await.0, 200);
        world.add_templates(conditions.is_spot).await;
        for name in ["alive", "ready"] {
            world
                .insert("global/healthChecks", json!({ "name": name, "type": "TCP", "tcpHealthCheck": { "port": 80 } }))
                .await;
        }
        let wave = |zone: &str, validation| json!({ "selectors": [{ "locationSelector": { "includedLocations": [zone] } }], "validation": validation });
        let timed = json!({ "type": "time", "timeBasedValidationMetadata": { "waitDuration": "60s" } });
        let waves = [wave(ZONES[0], timed), wave(ZONES[1], json!({ "type": "manual" }))];
        world.insert("global/rolloutPlans", json!({ "name": "waves", "waves": waves })).await;
        world.script_monitoring(true).await;
        world
    }

    async fn add_templates(&self, is_spot: bool) {
        let bad_zone = format!("unhealthy-in:{}", ZONES[2]);
        // A bad template needs a boot or a creation to reach a VM, and to leave it.
        for (name, machine, image, metadata) in [
            ("v1", "e2-small", "debian-12", ("release", "1")),
            (TWIN, "e2-small", "debian-12", ("release", "1")),
            ("v2", "e2-small", "debian-12", ("release", "2")),
            ("v3", "e2-medium", "debian-12", ("release", "3")),
            ("v4", "e2-small", "debian-13", ("release", "4")),
            ("v5", "e2-small", "debian-11", ("release", "5")),
            ("script", "e2-small", "debian-12", ("startup-script", "serve")),
            ("errors", "n2-standard-2", "debian-12", ("release", "errors")),
            ("unhealthy", "n2-standard-4", "debian-12", ("sim-behavior", "unhealthy")),
            ("sours", "n2-standard-8", "debian-12", ("sim-behavior", "unhealthy-after:100")),
            ("bad-zone", "n2-standard-16", "debian-12", ("sim-behavior", &bad_zone)),
            (NOT_READY, "n2-standard-32", "debian-12", ("sim-behavior", "not-ready")),
            (WARMS_UP, "n2-standard-48", "debian-12", ("sim-behavior", "ready-after:180")),
            ("bad-image", "e2-small", "bad-image", ("sim-behavior", "bad-image")),
        ] {
            let image = match image {
                "bad-image" => "projects/cos-cloud/global/images/family/cos-stable".to_owned(),
                family => format!("projects/debian-cloud/global/images/family/{family}"),
            };
            let data = json!({ "deviceName": "data", "initializeParams": { "diskSizeGb": "10" } });
            let properties = json!({
                "machineType": machine,
                "metadata": { "items": [{ "key": metadata.0, "value": metadata.1 }] },
                "disks": [{ "boot": true, "initializeParams": { "sourceImage": image } }, data],
                "networkInterfaces": [{ "network": "global/networks/default" }],
                "scheduling": { "preemptible": is_spot, "automaticRestart": !is_spot, "onHostMaintenance": "TERMINATE" },
            });
            self.insert("global/instanceTemplates", json!({ "name": name, "properties": properties })).await;
        }
    }

    pub async fn add_autoscaler_if_any(&self, program: &Program) {
        if program.kind == Kind::Autoscaled {
            let (location, _) = self.group.split_once("/instanceGroupManagers/").unwrap();
            let collection = format!("{}/autoscalers", location.splitn(3, '/').last().unwrap());
            let policy = json!({ "minNumReplicas": 0, "maxNumReplicas": 20 });
            self.insert(&collection, json!({ "name": "scaler", "target": self.group, "autoscalingPolicy": policy }))
                .await;
        }
    }

    pub async fn add_backend_service(&self, draining: u64) {
        let service = json!({
            "name": "front", "healthChecks": ["global/healthChecks/ready"],
            "backends": [{ "group": self.group.replace("instanceGroupManagers", "instanceGroups") }],
            "connectionDraining": { "drainingTimeoutSec": draining },
        });
        self.insert("global/backendServices", service).await;
    }

    /// If it `has_data`, it shows the errors of the template `errors`.
    async fn script_monitoring(&self, has_data: bool) {
        let answers = json!([{ "template": "errors", "values": [0.072] }, { "template": "", "values": [0.003] }]);
        assert_eq!(self.call("PUT", "/sim/promql", if has_data { answers } else { json!([]) }).await.0, 200);
        let policy = json!({ "displayName": "Errors", "template": "errors", "snoozed": !has_data });
        let route = format!("/sim/alerts/projects/{PROJECT}/alertPolicies/1");
        assert_eq!(self.call("PUT", &route, policy).await.0, 200);
        self.log().has_data = has_data;
    }

    async fn insert(&self, collection: &str, body: Json) {
        let (status, reply) = self.call("POST", &format!("/compute/beta/projects/{PROJECT}/{collection}"), body).await;
        assert_eq!(status, 200, "{reply}");
    }

    /// Directly, past any outage.
    pub async fn call(&self, method: &str, target: &str, body: Json) -> (u16, Json) {
        let body = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
        let reply = self.cloud.send(method, target, Some(TOKEN), &body).await.unwrap();
        (reply.status, serde_json::from_slice(&reply.body).unwrap_or_default())
    }

    pub async fn get(&self, path: &str) -> Json {
        self.call("GET", &format!("/compute/beta/{path}"), Json::Null).await.1
    }

    pub async fn live_group(&self) -> Json {
        self.get(&self.group).await
    }

    async fn control(&self, route: &str, body: Json) -> bool {
        self.call("POST", &format!("/sim/{route}/{}", self.group), body).await.0 == 200
    }

    pub async fn vms(&self) -> Vec<Json> {
        let (_, mut reply) = self.call("GET", &format!("/sim/vms/{}", self.group), Json::Null).await;
        reply["vms"].as_array_mut().map(std::mem::take).unwrap_or_default()
    }

    pub async fn inputs(&self, program: &Program) -> Json {
        let link = template(program.content.template);
        match program.by_number {
            true => program.inputs(&template(self.get(&link).await["id"].as_str().unwrap())),
            false => program.inputs(&link),
        }
    }

    fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap()
    }

    pub fn set_last_good(&self, template: &'static str) {
        self.log().last_good = template;
    }

    /// In the order of time, once `take_entries` has sorted them.
    pub fn note_now(&self, entry: Entry) {
        let at = self.began.elapsed().as_millis() as u64;
        self.log().entries.push((at, entry));
        self.news.notify_waiters();
    }

    /// After all that has happened to the VMs so far.
    pub async fn note(&self, entry: Entry) {
        self.take_history().await;
        self.note_now(entry);
    }

    async fn take_history(&self) {
        let route = format!("/sim/history/{}?skip={}", self.group, self.log().history_taken);
        let (_, mut history) = self.call("GET", &route, Json::Null).await;
        let mut log = self.log();
        for event in history["events"].as_array_mut().map(std::mem::take).unwrap_or_default() {
            log.history_taken += 1;
            log.entries.push((event["atMs"].as_u64().unwrap(), Entry::Vm(event)));
        }
    }

    pub async fn take_entries(&self) -> Vec<(u64, Entry)> {
        self.take_history().await;
        let mut entries = std::mem::take(&mut self.log().entries);
        entries.sort_by_key(|(at, _)| *at);
        entries
    }

    /// Never returns if the moment does not come.
    pub async fn reach(&self, moment: Moment, run: usize) {
        let delay = match moment {
            Moment::Second(second) => return sleep(Duration::from_secs(second)).await,
            Moment::Mutation(_) => 0,
            Moment::Status(_, delay) | Moment::Closed(delay) => delay,
        };
        let (mut read, mut mutations) = (0, 0);
        loop {
            let news = self.news.notified();
            let has_come =
                self.log().entries.iter().skip(read).inspect(|_| read += 1).any(|(_, entry)| match (moment, entry) {
                    (Moment::Mutation(count), Entry::Request(request)) => {
                        mutations += usize::from(request.run == run && request.landed);
                        mutations == count
                    }
                    (Moment::Closed(_), Entry::Request(request)) => {
                        let clears = request.body["description"].is_string() && journal_of(&request.group).is_null();
                        request.run == run && request.landed && clears
                    }
                    (Moment::Status(words, _), Entry::Said { run: speaker, text }) => {
                        *speaker == run && text.contains(words)
                    }
                    _ => false,
                });
            if has_come {
                return sleep(Duration::from_secs(delay)).await;
            }
            news.await;
        }
    }

    /// The network as the run of this number has it.
    pub fn transport(&self, run: usize) -> Transport {
        let world = self.clone();
        Transport::in_process(move |request| {
            let world = world.clone();
            Box::pin(async move { world.serve(run, request).await })
        })
    }

    /// One request of the provider's. `None` is a broken connection.
    pub async fn serve(&self, run: usize, request: reqwest::Request) -> Option<reqwest::Response> {
        let (method, url) = (request.method().as_str(), request.url());
        if url.as_str() == CHECK_URL {
            let passed = !self.vms().await.iter().any(|vm| vm["template"] == "errors" && vm["serving"] == true);
            self.note_now(Entry::CheckAsked { passed });
            return response(if passed { 204 } else { 500 }, Vec::new());
        }
        let target = format!("{}?{}", url.path(), url.query().unwrap_or_default());
        let verb = if method == "PATCH" { "patch" } else { url.path().rsplit('/').next().unwrap() };
        let is_mutation =
            method != "GET" && verb != "wait" && !verb.starts_with("list") && url.path().contains(&self.group);
        let sent = request.body().and_then(reqwest::Body::as_bytes).unwrap_or_default();
        let mut body: Json = serde_json::from_slice(sent).unwrap_or_default();
        if let Some(planted) = self.planted.filter(|_| is_mutation) {
            planted.spoil_request(self, verb, &mut body).await;
        }

        let fault = self.fault_for(&format!("{method} {target}"), &body);
        let mut vms_before = Vec::new();
        if is_mutation {
            self.take_history().await;
            vms_before = self.vms().await;
        }
        let reply = match fault {
            Some(Fault::Status(status)) => Some((status, refusal(status))),
            Some(Fault::Conflict) => Some((412, refusal(412))),
            Some(Fault::DropRequest | Fault::Hang) => None,
            Some(Fault::DropReply) | None => {
                let bytes = if body.is_null() { sent.to_vec() } else { body.to_string().into_bytes() };
                self.cloud.send(method, &target, Some(TOKEN), &bytes).await.map(|reply| (reply.status, reply.body))
            }
        };
        if is_mutation {
            let landed = reply.as_ref().is_some_and(|(status, operation)| *status == 200 && self.is_new(operation));
            let group = self.live_group().await;
            let request = Box::new(Request { run, verb: verb.into(), body, landed, vms_before, group });
            if run != OPERATOR {
                self.note_now(Entry::Request(request));
            } else if landed {
                self.note_now(Entry::Steered(request));
            }
            // The reply takes time, in which the run can be killed.
            sleep(Duration::from_millis(100)).await;
        }
        if fault == Some(Fault::Hang) {
            std::future::pending::<()>().await;
        }
        let (status, mut bytes) = reply.filter(|_| fault != Some(Fault::DropReply))?;
        if status == 200 && ["query", "alerts"].contains(&verb) {
            self.note_measurement(&String::from_utf8_lossy(&bytes));
        }
        self.planted.inspect(|planted| planted.spoil_reply(&mut bytes));
        response(status, bytes)
    }

    /// A reply without data is neither a pass nor a failure.
    fn note_measurement(&self, reply: &str) {
        let has_failed = reply.contains("0.072") || reply.contains("OPEN");
        if has_failed || reply.contains("0.003") || (reply == "{}" && self.log().has_data) {
            self.note_now(Entry::CheckAsked { passed: !has_failed });
        }
    }

    /// A repeated request gets the operation of the first.
    fn is_new(&self, operation: &[u8]) -> bool {
        let operation: Json = serde_json::from_slice(operation).unwrap();
        let taken: jiff::Timestamp = operation["insertTime"].as_str().unwrap().parse().unwrap();
        let epoch: jiff::Timestamp = "2026-01-01T00:00:00Z".parse().unwrap();
        taken.duration_since(epoch).as_millis() + 50 >= self.began.elapsed().as_millis() as i128
    }

    fn fault_for(&self, request: &str, body: &Json) -> Option<Fault> {
        let strikes = |(words, fault, until): &&(&str, Fault, Instant)| match fault {
            _ if Instant::now() >= *until => false,
            Fault::Conflict => body["fingerprint"].is_string(),
            _ => request.contains(words),
        };
        self.log().outages.iter().find(strikes).map(|(_, fault, _)| *fault)
    }

    /// An event that cannot apply just now does not happen.
    pub async fn cause(&self, event: Event) {
        // The oracle tells a surge's deletion from an operator's by its time.
        sleep(Duration::from_millis(1)).await;
        self.take_history().await;
        let mut instance = None;
        let happened = match event {
            Event::Scale(size) => self.control("autoscale", json!({ "size": size })).await,
            Event::Vm(what, victim) => {
                instance = self.choose(victim).await;
                self.harm(what, instance.as_deref().unwrap_or_default()).await
            }
            Event::Obstacle(obstacle, seconds) => {
                let world = self.clone();
                tokio::spawn(async move {
                    sleep(Duration::from_secs(seconds)).await;
                    world.control("capacity", json!({ "obstacle": null })).await;
                });
                self.control("capacity", json!({ "obstacle": obstacle })).await
            }
            Event::Outage(words, fault, seconds) => {
                self.log().outages.push((words, fault, Instant::now() + Duration::from_secs(seconds)));
                true
            }
            Event::NoData(seconds) => {
                let world = self.clone();
                tokio::spawn(async move {
                    sleep(Duration::from_secs(seconds)).await;
                    world.script_monitoring(true).await;
                });
                self.script_monitoring(false).await;
                true
            }
            Event::Operator(edit) => self.edit(edit).await,
            Event::Command(verb) => return crate::operator::run(self, verb).await,
        };
        if happened {
            self.note_now(Entry::Outside { event, instance, group: self.live_group().await });
        }
    }

    async fn choose(&self, victim: Victim) -> Option<String> {
        let release = journal_of(&self.live_group().await)["release"].as_str().map(|id| format!("mig-{id}"));
        let has_release =
            |vm: &Json| release.as_ref().zip(vm["version"].as_str()).is_some_and(|(end, name)| name.ends_with(end));
        let fits = |vm: &&Json| vm["targetStatus"] == "RUNNING" && has_release(vm) == (victim == Victim::Released);
        self.vms().await.iter().rfind(fits).map(|vm| vm["instance"].as_str().unwrap().to_owned())
    }

    async fn harm(&self, what: &str, instance: &str) -> bool {
        if what != "delete" {
            return self.control("vm", json!({ "instance": instance, "event": what })).await;
        }
        let Some(vm) = self.vms().await.into_iter().find(|vm| vm["instance"] == instance) else { return false };
        let link = format!("projects/{PROJECT}/zones/{}/instances/{instance}", vm["zone"].as_str().unwrap());
        self.call("POST", &format!("/compute/beta/{}/deleteInstances", self.group), json!({ "instances": [link] }))
            .await
            .0
            == 200
    }

    async fn edit(&self, edit: Edit) -> bool {
        let group = self.live_group().await;
        let (text, line) = group["description"].as_str().unwrap_or_default().split_once(MARKER).unwrap_or_default();
        let patch = match edit {
            Edit::Label => json!({ "allInstancesConfig": { "properties": { "labels": { "operator": "yes" } } } }),
            _ if journal_of(&group).is_null() => return false,
            Edit::DeleteTemplate => return self.delete_template(&journal_of(&group)["lastGood"]["templates"][0]).await,
            Edit::FlipType if group["updatePolicy"]["type"] == "PROACTIVE" => {
                json!({ "updatePolicy": { "type": "OPPORTUNISTIC" } })
            }
            Edit::FlipType => json!({ "updatePolicy": { "type": "PROACTIVE" } }),
            Edit::OldTemplate => json!({ "versions": [{ "instanceTemplate": template(self.log().last_good) }] }),
            Edit::EraseJournal => json!({ "description": text.strip_suffix('\n').unwrap_or(text) }),
            Edit::DamageJournal => json!({ "description": format!("{text}{MARKER}{}", &line[..line.len() / 2]) }),
            Edit::Request(request) => {
                json!({ "description": format!("{text}{MARKER}{}", with(&journal_of(&group), json!({ "request": request }))) })
            }
        };
        let (status, _) = self.call("PATCH", &format!("/compute/beta/{}", self.group), patch).await;
        status == 200 && self.live_group().await["fingerprint"] != group["fingerprint"]
    }

    /// Google refuses if the group refers to it.
    async fn delete_template(&self, path: &Json) -> bool {
        let path = path.as_str().unwrap();
        let template = self.get(path).await;
        let is_deleted = self.call("DELETE", &format!("/compute/beta/{path}"), Json::Null).await.0 == 200;
        let mut again = json!({ "name": template["name"], "properties": template["properties"] });
        // Google reports STANDARD for a preemptible VM, and refuses to be sent it.
        again["properties"]["scheduling"].as_object_mut().map(|scheduling| scheduling.remove("provisioningModel"));
        self.log().deleted_templates.extend(is_deleted.then_some(again));
        is_deleted
    }

    pub async fn restore_templates(&self) {
        let deleted = std::mem::take(&mut self.log().deleted_templates);
        for template in deleted {
            sleep(Duration::from_secs(10)).await;
            self.insert("global/instanceTemplates", template).await;
            sleep(Duration::from_secs(10)).await;
        }
    }

    /// Ends every fault, and gives the VMs time to recover.
    pub async fn calm_down(&self, program: &Program) {
        self.log().outages.clear();
        self.script_monitoring(true).await;
        self.control("capacity", json!({ "obstacle": null })).await;
        self.note(Entry::Recovered("every fault".into())).await;
        if self.control("autoscale", json!({ "size": program.size.max(1) })).await {
            let (event, group) = (Event::Scale(program.size.max(1)), self.live_group().await);
            self.note_now(Entry::Outside { event, instance: None, group });
        }
        for _ in 0..2 {
            for vm in self.vms().await {
                for event in ["cure", "start"] {
                    self.control("vm", json!({ "instance": vm["instance"], "event": event })).await;
                }
            }
            sleep(Duration::from_secs(500)).await;
        }
        self.note(Entry::Calm).await;
    }
}

/// The journal on a group, as plain JSON. Null if there is none, or if it is damaged.
pub fn journal_of(group: &Json) -> Json {
    let line = group["description"].as_str().and_then(|description| description.split_once(MARKER));
    line.and_then(|(_, line)| serde_json::from_str(line).ok()).unwrap_or_default()
}

pub fn refusal(status: u16) -> Vec<u8> {
    let (reason, message) = match status {
        412 => ("conditionNotMet", "Invalid fingerprint."),
        429 => ("rateLimitExceeded", "Rate Limit Exceeded"),
        _ => ("backendError", "The service is currently unavailable."),
    };
    json!({ "error": { "code": status, "message": message, "errors": [{ "reason": reason }] } })
        .to_string()
        .into_bytes()
}

pub fn response(status: u16, body: Vec<u8>) -> Option<reqwest::Response> {
    Some(axum::http::Response::builder().status(status).body(body).unwrap().into())
}
