//! A simulator with a small client.

use std::time::{Duration, Instant};

use mig_sim::{Options, Simulator};
use reqwest::redirect::Policy;
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};

pub const ZONAL: &str = "zones/us-central1-a/instanceGroupManagers";
pub const REGIONAL: &str = "regions/us-central1/instanceGroupManagers";
/// The groups that [`group`] describes.
pub const ZONAL_WEB: &str = "zones/us-central1-a/instanceGroupManagers/web";
pub const REGIONAL_WEB: &str = "regions/us-central1/instanceGroupManagers/web";
pub const BETA: &str = "https://www.googleapis.com/compute/beta/projects/p/";

pub struct Sim {
    simulator: Simulator,
    client: Client,
}

pub struct Reply {
    pub status: u16,
    pub body: Value,
}

impl Reply {
    #[track_caller]
    pub fn ok(self) -> Value {
        assert_eq!(self.status, 200, "{}", self.body);
        self.body
    }

    /// Asserts the status and reason, and returns the message.
    #[track_caller]
    pub fn refused(self, status: u16, reason: &str) -> String {
        let error = &self.body["error"];
        assert_eq!((self.status, error["errors"][0]["reason"].as_str()), (status, Some(reason)), "{}", self.body);
        text(&error["message"]).to_owned()
    }
}

pub async fn send(request: RequestBuilder) -> Reply {
    let response = request.send().await.unwrap();
    Reply { status: response.status().as_u16(), body: response.json().await.unwrap() }
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// The value at `pointer` in each element of a list.
pub fn column(list: &Value, pointer: &str) -> Vec<Value> {
    list.as_array().into_iter().flatten().map(|item| item.pointer(pointer).cloned().unwrap_or_default()).collect()
}

/// `base` with the top-level fields of `extra`.
pub fn with(mut base: Value, extra: Value) -> Value {
    base.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
    base
}

pub fn versions(template: &str) -> Value {
    json!([{"instanceTemplate": format!("global/instanceTemplates/{template}")}])
}

/// The group `web`, of two VMs on the template `one`.
pub fn group(extra: Value) -> Value {
    with(json!({"name": "web", "targetSize": 2, "versions": versions("one")}), extra)
}

pub fn healing() -> Value {
    json!([{"healthCheck": "global/healthChecks/alive", "initialDelaySec": 3600}])
}

pub fn behavior(name: &str) -> Value {
    json!({"metadata": {"items": [{"key": "sim-behavior", "value": name}]}})
}

pub fn client() -> Client {
    // No connection uses TLS, so the system's certificates need not be loaded.
    Client::builder().no_proxy().redirect(Policy::none()).tls_certs_only([]).build().unwrap()
}

impl Sim {
    /// Holds the templates `one` and `two`, which differ in a label, and the health check `alive`.
    pub async fn start() -> Self {
        Self::at_speed(200.0).await
    }

    pub async fn at_speed(speed: f64) -> Self {
        let sim = Self { simulator: Simulator::start(Options { port: 0, speed }).await.unwrap(), client: client() };
        sim.template("one", json!({})).await;
        sim.template("two", json!({"labels": {"release": "two"}})).await;
        sim.post("global/healthChecks", json!({"name": "alive", "type": "HTTP", "httpHealthCheck": {}})).await.ok();
        sim
    }

    pub async fn template(&self, name: &str, extra: Value) -> Value {
        let properties = json!({
            "machineType": "e2-small",
            "disks": [{"boot": true, "initializeParams": {"sourceImage": "projects/cos-cloud/global/images/family/cos-stable"}}, {"deviceName": "data"}],
            "networkInterfaces": [{"network": "global/networks/default"}],
        });
        self.post("global/instanceTemplates", json!({"name": name, "properties": with(properties, extra)})).await.ok()
    }

    pub fn url(&self) -> &str {
        self.simulator.url()
    }

    /// A request without a token, to a path from the root.
    pub fn bare(&self, method: &str, path: &str) -> RequestBuilder {
        self.client.request(method.parse().unwrap(), format!("{}{path}", self.url()))
    }

    /// A request to a path within the project `p`.
    pub fn request(&self, method: &str, path: &str) -> RequestBuilder {
        self.bare(method, &format!("/compute/beta/projects/p/{path}")).bearer_auth("token")
    }

    pub async fn get(&self, path: &str) -> Reply {
        send(self.request("GET", path)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Reply {
        send(self.request("POST", path).json(&body)).await
    }

    pub async fn patch(&self, path: &str, body: Value) -> Reply {
        send(self.request("PATCH", path).json(&body)).await
    }

    pub async fn delete(&self, path: &str) -> Reply {
        send(self.request("DELETE", path)).await
    }

    pub async fn control(&self, method: &str, path: &str, body: Value) -> Reply {
        send(self.bare(method, &format!("/sim/{path}")).json(&body)).await
    }

    pub async fn wait(&self, operation: &Value) -> Reply {
        self.post(&format!("{}/wait", text(&operation["selfLink"]).strip_prefix(BETA).unwrap()), json!({})).await
    }

    /// Reads `path` until it satisfies `condition`.
    pub async fn until(&self, path: &str, condition: impl Fn(&Value) -> bool) -> Value {
        let deadline = Instant::now() + Duration::from_secs(10);
        loop {
            let body = self.get(path).await.ok();
            if condition(&body) {
                return body;
            }
            assert!(Instant::now() < deadline, "still {body}");
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }

    pub async fn stable(&self, group: &str) -> Value {
        self.until(group, |group| group["status"]["isStable"] == true).await
    }

    /// Creates the group `web` and waits until it is stable.
    pub async fn deploy(&self, collection: &str, extra: Value) -> Value {
        self.post(collection, group(extra)).await.ok();
        self.stable(&format!("{collection}/web")).await
    }

    pub async fn vms(&self, group: &str) -> Value {
        self.post(&format!("{group}/listManagedInstances"), json!({})).await.ok()["managedInstances"].take()
    }

    pub async fn history(&self, group: &str) -> Value {
        self.control("GET", &format!("history/projects/p/{group}"), json!({})).await.ok()["events"].take()
    }

    /// Gives the group `web` in `place` an autoscaler for 3 to 6 VMs.
    pub async fn autoscaler(&self, place: &str) -> Reply {
        let target = format!("{place}/instanceGroupManagers/web");
        let policy = json!({"minNumReplicas": 3, "maxNumReplicas": 6});
        let body = json!({"name": "auto", "target": target, "autoscalingPolicy": policy});
        self.post(&format!("{place}/autoscalers"), body).await
    }
}
