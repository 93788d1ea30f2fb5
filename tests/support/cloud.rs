//! A simulator of the test's own, and direct access to it: what another user of the project would have.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use mig::http::Transport;
use mig_sim::{InProcess, Options, Simulator};
use reqwest::Method;
use serde_json::{Value as Json, json};
use tonic::codegen::http;

use super::{clock, eventually, with};

pub const PROJECT: &str = "shop";
pub const REGION: &str = "us-central1";
pub const ZONE: &str = "us-central1-a";
/// In a region of its own, so that its groups are in no other test's way.
pub const CLUSTER: &str = "projects/shop/locations/europe-west1-b/clusters/main";

/// Tells the test's own requests from the provider's in the log.
const TEST_TOKEN: &str = "token-of-the-test";

/// Of a request on the virtual clock.
const LATENCY: Duration = Duration::from_millis(1);

pub fn template(name: &str) -> String {
    format!("projects/{PROJECT}/global/instanceTemplates/{name}")
}

/// The v1 self link for a path from `projects/`.
pub fn link(path: &str) -> String {
    format!("https://www.googleapis.com/compute/v1/{path}")
}

/// The part of a link from `projects/` on.
pub fn path_of(link: &str) -> &str {
    &link[link.find("projects/").unwrap()..]
}

/// `request` is an entry of the simulator's log.
pub fn only_reads(request: &Json) -> bool {
    let verb = request["path"].as_str().unwrap().rsplit('/').next().unwrap();
    request["method"] == "GET" || ["wait", "getHealth", "query"].contains(&verb) || verb.starts_with("list")
}

/// Where the simulator serves a path from `projects/`.
fn route(path: &str) -> String {
    format!("{}/{path}", if path.contains("/locations/") { "container/v1beta1" } else { "compute/beta" })
}

pub struct Cloud {
    server: Server,
    http: reqwest::Client,
    requests_taken: AtomicUsize,
}

enum Server {
    Listening(Simulator),
    InProcess(InProcess),
}

async fn serve(simulator: InProcess, request: reqwest::Request) -> Option<reqwest::Response> {
    let has_credentials = request.headers().contains_key("authorization");
    assert!(request.url().authority() == "127.0.0.1:1" || !has_credentials, "credentials went to {}", request.url());
    tokio::time::sleep(LATENCY).await;
    let mut request = http::Request::try_from(request).unwrap();
    // A client adds this header only on the network. The check of the logged traffic tells the provider's requests by it.
    if request.headers().get("authorization").is_some_and(|token| !token.to_str().unwrap().ends_with(TEST_TOKEN)) {
        request.headers_mut().insert("user-agent", "pulumi-resource-mig/embedded".parse().unwrap());
    }
    let reply =
        simulator.serve(request.map(|body: reqwest::Body| body.as_bytes().unwrap_or_default().to_vec())).await?;
    let mut response = http::Response::builder().status(reply.status);
    if let Some(seconds) = reply.retry_after {
        response = response.header("retry-after", seconds);
    }
    Some(response.body(reply.body).unwrap().into())
}

impl Cloud {
    pub async fn start() -> Self {
        Self::at_speed(100.0).await
    }

    /// Holds the templates `web-v1` to `web-v3` (which differ in metadata, and have the disks `data` and `logs`), the
    /// health checks `alive` and `ready`, the target pools `pool-a` and `pool-b`, and the policies `fast` and `close`.
    pub async fn at_speed(speed: f64) -> Self {
        let cloud = Self::empty(speed).await;
        for name in ["web-v1", "web-v2", "web-v3"] {
            cloud.add_template(name, json!({})).await;
        }
        for name in ["alive", "ready"] {
            let check = json!({
                "name": name, "type": "HTTP", "httpHealthCheck": { "requestPath": "/healthz", "port": 8080 },
                "checkIntervalSec": 5, "timeoutSec": 5, "healthyThreshold": 2, "unhealthyThreshold": 10,
            });
            cloud.insert("global/healthChecks", check).await;
        }
        for name in ["pool-a", "pool-b"] {
            cloud.insert(&format!("regions/{REGION}/targetPools"), json!({ "name": name })).await;
        }
        for name in ["fast", "close"] {
            let policy = json!({ "name": name, "workloadPolicy": { "type": "HIGH_THROUGHPUT" } });
            cloud.insert(&format!("regions/{REGION}/resourcePolicies"), policy).await;
        }
        cloud
    }

    pub async fn empty(speed: f64) -> Self {
        let server = if clock::is_virtual() {
            Server::InProcess(InProcess::with_log(speed, clock::now()).unwrap())
        } else {
            Server::Listening(Simulator::start(Options { port: 0, speed }).await.unwrap())
        };
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Self { server, http, requests_taken: AtomicUsize::new(0) }
    }

    pub fn url(&self) -> &str {
        match &self.server {
            Server::Listening(simulator) => simulator.url(),
            Server::InProcess(_) => "http://127.0.0.1:1",
        }
    }

    pub fn transport(&self) -> Transport {
        let Server::InProcess(simulator) = &self.server else { return Transport::default() };
        let simulator = simulator.clone();
        Transport::in_process(move |request| Box::pin(serve(simulator.clone(), request)))
    }

    pub fn endpoint(&self) -> String {
        format!("{}/compute/beta/", self.url())
    }

    /// For a child process with no other environment: whatever it might aim elsewhere ends at the simulator.
    pub fn containment(&self) -> Vec<(&'static str, String)> {
        let metadata = ["GCE_METADATA_HOST", "GCE_METADATA_ROOT", "GCE_METADATA_IP"];
        let mut variables = metadata.map(|name| (name, self.url().replace("http://", ""))).to_vec();
        variables
            .extend(["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"].map(|name| (name, self.url().into())));
        variables.extend(["NO_PROXY", "no_proxy"].map(|name| (name, "127.0.0.1".into())));
        variables.push(("GOOGLE_CONTAINER_CUSTOM_ENDPOINT", format!("{}/container/v1beta1/", self.url())));
        variables.push(("GOOGLE_MONITORING_CUSTOM_ENDPOINT", format!("{}/monitoring/", self.url())));
        variables
    }

    /// `more` is laid over the template's properties.
    pub async fn add_template(&self, name: &str, more: Json) {
        let disk = |device| json!({ "deviceName": device, "initializeParams": { "diskSizeGb": "10" } });
        let image = "projects/debian-cloud/global/images/family/debian-12";
        let properties = json!({
            "machineType": "e2-small",
            "metadata": { "items": [{ "key": "release", "value": name }] },
            "disks": [{ "boot": true, "initializeParams": { "sourceImage": image } }, disk("data"), disk("logs")],
            "networkInterfaces": [{ "network": "global/networks/default", "accessConfigs": [{ "type": "ONE_TO_ONE_NAT" }] }],
        });
        self.insert("global/instanceTemplates", json!({ "name": name, "properties": with(&properties, more) })).await;
    }

    /// A template whose VMs misbehave in the given way.
    pub async fn add_faulty_template(&self, name: &str, behavior: &str) {
        self.add_template(name, json!({ "metadata": { "items": [{ "key": "sim-behavior", "value": behavior }] } }))
            .await;
    }

    /// `location` is a path from `projects/`.
    pub async fn add_empty_group(&self, location: &str, name: &str) {
        let group = json!({ "name": name, "instanceTemplate": template("web-v1"), "targetSize": 0 });
        self.mutate(Method::POST, &format!("{location}/instanceGroupManagers"), group).await;
    }

    /// An autoscaler called `scaler` for the group with this id.
    pub async fn add_autoscaler(&self, group: &str, policy: Json) {
        let (location, _) = group.split_once("/instanceGroupManagers/").unwrap();
        let body = json!({ "name": "scaler", "target": group, "autoscalingPolicy": policy });
        self.mutate(Method::POST, &format!("{location}/autoscalers"), body).await;
    }

    /// A global backend service called `front` for the group with this id.
    pub async fn add_backend_service(&self, group: &str, draining_sec: u32) {
        let service = json!({
            "name": "front", "healthChecks": ["global/healthChecks/ready"],
            "backends": [{ "group": group.replace("instanceGroupManagers", "instanceGroups") }],
            "connectionDraining": { "drainingTimeoutSec": draining_sec },
        });
        self.insert("global/backendServices", service).await;
    }

    pub async fn script_promql(&self, answers: Json) {
        self.control(Method::PUT, "promql", answers).await;
    }

    pub async fn put_alert_policy(&self, id: &str, policy: Json) {
        self.control(Method::PUT, &format!("alerts/projects/{PROJECT}/alertPolicies/{id}"), policy).await;
    }

    /// The cluster with this id. It has Workload Identity, and a `default-pool` without nodes.
    pub async fn add_cluster(&self, id: &str) {
        let (clusters, name) = id.rsplit_once('/').unwrap();
        let identity = json!({ "workloadPool": "shop.svc.id.goog" });
        let cluster =
            json!({ "name": name, "nodePools": [{ "name": "default-pool" }], "workloadIdentityConfig": identity });
        self.mutate(Method::POST, clusters, json!({ "cluster": cluster })).await;
    }

    /// `collection` is a path within the project.
    pub async fn insert(&self, collection: &str, body: Json) {
        self.mutate(Method::POST, &format!("projects/{PROJECT}/{collection}"), body).await;
    }

    pub async fn patch(&self, id: &str, body: Json) {
        self.mutate(Method::PATCH, id, body).await;
    }

    pub async fn delete(&self, id: &str) {
        self.mutate(Method::DELETE, id, Json::Null).await;
    }

    /// Sends a change that must succeed, and waits for its operation.
    pub async fn mutate(&self, method: Method, path: &str, body: Json) {
        let (status, mut operation) = self.call(method, &route(path), body).await;
        assert_eq!(status, 200, "{path}: {operation}");
        while operation["status"] != "DONE" {
            operation = match operation["selfLink"].as_str().unwrap().split_once("/compute/") {
                Some((_, path)) => self.call(Method::POST, &format!("compute/{path}/wait"), Json::Null).await.1,
                None => {
                    let (location, _) = path.split_once("/clusters").unwrap();
                    self.get(&format!("{location}/operations/{}", operation["name"].as_str().unwrap())).await
                }
            };
        }
        assert!(operation["error"].is_null(), "{operation}");
    }

    /// The object or list at a path from `projects/`, or null if there is none.
    pub async fn get(&self, path: &str) -> Json {
        match self.call(Method::GET, &route(path), Json::Null).await {
            (200, object) => object,
            (404, _) => Json::Null,
            other => panic!("{path}: {other:?}"),
        }
    }

    /// The ids of all groups in the project.
    pub async fn groups(&self) -> Vec<String> {
        let all = self.get(&format!("projects/{PROJECT}/aggregated/instanceGroupManagers")).await;
        let scopes = all["items"].as_object().into_iter().flat_map(|scopes| scopes.values());
        let groups = scopes.filter_map(|scope| scope["instanceGroupManagers"].as_array()).flatten();
        groups.map(|group| group["selfLink"].as_str().unwrap().split_once("/beta/").unwrap().1.to_owned()).collect()
    }

    pub async fn vms(&self, group: &str) -> Vec<Json> {
        let (_, list) =
            self.call(Method::POST, &format!("compute/beta/{group}/listManagedInstances"), Json::Null).await;
        list["managedInstances"].as_array().cloned().unwrap_or_default()
    }

    pub async fn settle(&self, group: &str) {
        eventually("the group is stable", async || self.get(group).await["status"]["isStable"] == true).await;
    }

    pub async fn history(&self, group: &str) -> Vec<Json> {
        self.control(Method::GET, &format!("history/{group}"), Json::Null).await["events"].as_array().unwrap().clone()
    }

    pub async fn autoscale(&self, group: &str, size: u32) {
        self.control(Method::POST, &format!("autoscale/{group}"), json!({ "size": size })).await;
    }

    pub async fn inject(&self, rule: Json) {
        self.control(Method::POST, "faults", rule).await;
    }

    pub async fn clear_faults(&self) {
        self.control(Method::DELETE, "faults", Json::Null).await;
    }

    pub async fn set(&self, settings: Json) {
        self.control(Method::PATCH, "settings", settings).await;
    }

    /// What the provider has sent since the last call of this or of `take_mutations`.
    pub async fn take_requests(&self) -> Vec<Json> {
        let route = format!("requests?skip={}", self.requests_taken.load(Ordering::Relaxed));
        let log = self.control(Method::GET, &route, Json::Null).await;
        let new = log["requests"].as_array().unwrap();
        self.requests_taken.fetch_add(new.len(), Ordering::Relaxed);
        new.iter()
            .filter(|request| request["headers"]["authorization"] != format!("Bearer {TEST_TOKEN}"))
            .cloned()
            .collect()
    }

    pub async fn take_mutations(&self) -> Vec<Json> {
        self.take_requests().await.into_iter().filter(|request| !only_reads(request)).collect()
    }

    pub async fn control(&self, method: Method, route: &str, body: Json) -> Json {
        let (status, reply) = self.call(method, &format!("sim/{route}"), body).await;
        assert!(status < 300, "{route}: {status} {reply}");
        reply
    }

    pub async fn call(&self, method: Method, path: &str, body: Json) -> (u16, Json) {
        let request = self.http.request(method, format!("{}/{path}", self.url())).bearer_auth(TEST_TOKEN);
        let request = if body.is_null() { request } else { request.json(&body) };
        let response = self.transport().send(&self.http, request.build().unwrap()).await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap_or_default())
    }
}
