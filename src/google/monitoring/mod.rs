//! Cloud Monitoring, which is only ever read: PromQL in version 1 of its API, and alerts in version 3.

mod alerts;

use async_trait::async_trait;
use reqwest::Method;
use serde::de::DeserializeOwned;
use serde_json::json;

pub use self::alerts::{Alert, AlertPolicy, PolicyName, Snooze, alert_policy, open_alerts, snoozes};
use super::operation::{InsertEvidence, Operation, Receipt, Submission};
use super::service::{Protocol, Service};
use super::{Address, Api, Condition, Error, Refusal, Request, Scope};

pub static MONITORING: Service = Service {
    name: "monitoring",
    base_path: "",
    endpoint_key: "monitoringCustomEndpoint",
    has_request_ids: false,
    precondition: (Method::PATCH, "etag"),
    protocol: &Monitoring,
};

/// An instant query over the project's metrics scope. The reply is in Prometheus's form.
pub async fn query<T: DeserializeOwned + Send>(api: &Api, project: &str, promql: &str) -> Result<T, Error> {
    let path = ["location", "global", "prometheus", "api", "v1", "query"];
    let request = Request::in_project(&MONITORING, project, &path).in_version("v1");
    // A query that names thousands of VMs is too long for a URL.
    api.read(&request.posting(json!({ "query": promql }))).await
}

struct Monitoring;

#[async_trait]
impl Protocol for Monitoring {
    fn split_path<'a>(&self, _path: &'a [&'a str]) -> Option<(Scope, &'a [&'a str])> {
        None
    }

    async fn submit(&self, _api: &Api, _target: &Address, _request: &Request) -> Submission {
        Submission { outcome: Err(Error::ReadOnly(&MONITORING)), receipt: None }
    }

    async fn poll(&self, _api: &Api, _operation: &Address) -> Result<Operation, Error> {
        Err(Error::ReadOnly(&MONITORING))
    }

    async fn find_insert(
        &self,
        _api: &Api,
        _target: &Address,
        _receipt: &Receipt,
    ) -> Result<(Option<Operation>, InsertEvidence), Error> {
        Err(Error::ReadOnly(&MONITORING))
    }

    fn advice(&self, refusal: &Refusal) -> Option<&'static str> {
        Some(match refusal.condition() {
            Condition::ApiDisabled => "Enable the API: gcloud services enable monitoring.googleapis.com",
            Condition::Forbidden => "Grant the identity in use roles/monitoring.viewer in that project.",
            Condition::Redirected | Condition::Other if refusal.is_foreign() => {
                "The reply was not Google's. Check any proxy, and mig:monitoringCustomEndpoint if set."
            }
            _ => return None,
        })
    }
}
