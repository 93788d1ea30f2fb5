//! The project that a scenario runs in, and the share of it that the scenario owns: every name with its prefix.

use std::panic::{AssertUnwindSafe, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use reqwest::Method;
use tokio::signal::unix::{SignalKind, signal};

use crate::cleanup;
use crate::support::*;

/// How the name of everything that any run makes begins.
pub const MARK: &str = "mig-live-";

const ENDPOINT: &str = "GOOGLE_COMPUTE_CUSTOM_ENDPOINT";
const CONTAINER_ENDPOINT: &str = "GOOGLE_CONTAINER_CUSTOM_ENDPOINT";
const TOKEN: &str = "GOOGLE_OAUTH_ACCESS_TOKEN";
const NETWORK_VARIABLES: [&str; 7] =
    ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy", "GCE_METADATA_HOST"];

/// Keeps the scenarios that are still queued from starting.
static INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub struct Project {
    pub id: String,
    pub zone: String,
    pub prefix: String,
    /// The id of a GKE cluster to which scenarios may add node pools.
    pub cluster: Option<String>,
    subnetwork: String,
    endpoint: String,
    container_endpoint: String,
    token: String,
    http: reqwest::Client,
}

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Runs a scenario in the user's project.
pub async fn live(scenario: impl AsyncFnOnce(&Project)) {
    Project::from_environment().run(scenario).await;
}

impl Project {
    /// Neither the project nor the credentials have a default, so that nothing is spent by accident.
    pub fn from_environment() -> Self {
        let id = variable("MIG_LIVE_PROJECT").expect("name the project: make live MIG_LIVE_PROJECT=ID");
        let token = variable(TOKEN).unwrap_or_else(|| panic!("set {TOKEN} to `gcloud auth print-access-token`"));
        let endpoint = variable(ENDPOINT).unwrap_or("https://compute.googleapis.com/compute/beta/".into());
        let cluster = variable("MIG_LIVE_CLUSTER").map(|cluster| {
            let (location, name) = cluster.split_once('/').expect("MIG_LIVE_CLUSTER is LOCATION/NAME");
            format!("projects/{id}/locations/{location}/clusters/{name}")
        });
        let usual = Self::new(id, endpoint, token, reqwest::Client::new());
        Self {
            zone: variable("MIG_LIVE_ZONE").unwrap_or(usual.zone),
            subnetwork: variable("MIG_LIVE_SUBNETWORK").unwrap_or(usual.subnetwork),
            container_endpoint: variable(CONTAINER_ENDPOINT).unwrap_or(usual.container_endpoint),
            cluster,
            ..usual
        }
    }

    pub fn new(id: String, endpoint: String, token: String, http: reqwest::Client) -> Self {
        let prefix = format!("{MARK}{:08x}-", fastrand::u32(..));
        let container_endpoint = "https://container.googleapis.com/v1beta1/".into();
        Self {
            id,
            zone: ZONE.into(),
            prefix,
            cluster: None,
            subnetwork: "default".into(),
            endpoint,
            container_endpoint,
            token,
            http,
        }
    }

    /// Whether the scenario passes, fails or is interrupted, what it made is deleted afterwards.
    pub async fn run(&self, scenario: impl AsyncFnOnce(&Self)) {
        assert!(!INTERRUPTED.load(Ordering::Relaxed), "not started, because of Ctrl-C");
        // With a handler this process outlives Ctrl-C, which still stops `pulumi` and so fails the scenario.
        let mut interrupts = signal(SignalKind::interrupt()).unwrap();
        let interrupt = interrupts.recv().map(|_| INTERRUPTED.store(true, Ordering::Relaxed)).shared();
        let outcome = tokio::select! {
            outcome = AssertUnwindSafe(scenario(self)).catch_unwind() => outcome,
            () = interrupt.clone() => Err(Box::new("interrupted") as _),
        };
        cleanup::sweep(self, &self.prefix).await;
        // The scenario can fail before the signal has been noticed.
        interrupt.now_or_never();
        outcome.unwrap_or_else(|failure| resume_unwind(failure));
    }

    pub fn region(&self) -> &str {
        self.zone.rsplit_once('-').expect("a zone is its region and a letter").0
    }

    pub fn name(&self, ending: &str) -> String {
        format!("{}{ending}", self.prefix)
    }

    pub fn stack(&self) -> Stack {
        let mut variables = vec![
            ("GOOGLE_PROJECT", self.id.clone()),
            ("GOOGLE_REGION", self.region().into()),
            ("GOOGLE_ZONE", self.zone.clone()),
            (TOKEN, self.token.clone()),
            (ENDPOINT, self.endpoint.clone()),
            (CONTAINER_ENDPOINT, self.container_endpoint.clone()),
        ];
        variables.extend(NETWORK_VARIABLES.into_iter().filter_map(|name| Some((name, variable(name)?))));
        Stack::with_variables(variables, "name: live\nruntime: yaml\n")
    }

    /// For the smallest VMs, with no external address and no service account. Returns its path.
    pub async fn add_template(&self, ending: &str) -> String {
        self.add_template_with(ending, json!({})).await
    }

    /// `more` is laid over the template's properties.
    pub async fn add_template_with(&self, ending: &str, more: Json) -> String {
        let image = "projects/debian-cloud/global/images/family/debian-12";
        let disk = json!({ "sourceImage": image, "diskType": "pd-standard", "diskSizeGb": "10" });
        let subnetwork = format!("projects/{}/regions/{}/subnetworks/{}", self.id, self.region(), self.subnetwork);
        let properties = json!({
            "machineType": "e2-micro",
            "metadata": { "items": [{ "key": "release", "value": ending }] },
            "disks": [{ "boot": true, "autoDelete": true, "initializeParams": disk }],
            "networkInterfaces": [{ "subnetwork": subnetwork }],
        });
        self.insert("global/instanceTemplates", ending, json!({ "properties": with(&properties, more) })).await
    }

    /// A zonal group without VMs, and without repairs unless `repairs`. Returns its path.
    pub async fn add_empty_group(&self, template: &str, repairs: bool) -> String {
        let group = json!({
            "baseInstanceName": self.name("vm"), "instanceTemplate": template, "targetSize": 0,
            "instanceLifecyclePolicy": { "defaultActionOnFailure": if repairs { "REPAIR" } else { "DO_NOTHING" } },
        });
        self.insert(&format!("zones/{}/instanceGroupManagers", self.zone), "group", group).await
    }

    /// `collection` is a path within the project. Returns the object's path.
    pub async fn insert(&self, collection: &str, ending: &str, body: Json) -> String {
        let (collection, name) = (format!("projects/{}/{collection}", self.id), self.name(ending));
        self.mutate(Method::POST, &collection, with(&body, json!({ "name": name }))).await.unwrap();
        format!("{collection}/{name}")
    }

    /// The object at a path from `projects/`, or null if there is none.
    pub async fn get(&self, path: &str) -> Json {
        self.call(Method::GET, path, Json::Null).await.unwrap()
    }

    /// Sends a change, and waits for its operation.
    pub async fn mutate(&self, method: Method, path: &str, body: Json) -> Result<(), String> {
        let mut operation = self.call(method, path, body).await?;
        while operation["status"] != "DONE" {
            let link = operation["selfLink"].as_str().ok_or(format!("{path} was not found"))?;
            tokio::time::sleep(Duration::from_millis(100)).await;
            operation = match path.split_once("/clusters/").zip(operation["name"].as_str()) {
                Some(((location, _), name)) => {
                    tokio::time::sleep(Duration::from_secs(2)).await;
                    self.call(Method::GET, &format!("{location}/operations/{name}"), Json::Null).await?
                }
                None => self.call(Method::POST, &format!("{}/wait", path_of(link)), json!({})).await?,
            };
        }
        operation.get("error").map_or(Ok(()), |error| Err(format!("{path}: {error}")))
    }

    /// A 404 is null.
    pub async fn call(&self, method: Method, path: &str, body: Json) -> Result<Json, String> {
        let endpoint = if path.contains("/locations/") { &self.container_endpoint } else { &self.endpoint };
        let request = self.http.request(method, format!("{endpoint}{path}")).bearer_auth(&self.token);
        let request = if body.is_null() { request } else { request.json(&body) };
        let failed = |error: reqwest::Error| format!("{path}: {error}");
        let response = request.timeout(Duration::from_secs(180)).send().await.map_err(failed)?;
        match response.status().as_u16() {
            200 => response.json().await.map_err(failed),
            404 => Ok(Json::Null),
            status => Err(format!("{path}: {status} {}", response.text().await.map_err(failed)?)),
        }
    }
}
