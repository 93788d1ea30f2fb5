//! Kubernetes Engine. Its mutations take no request id, and its operations offer no long poll.

mod attempt;
mod operation;

use async_trait::async_trait;
use reqwest::Method;

pub use self::attempt::InsertAttempt;
use self::operation::ContainerOperation;
use super::operation::{InsertEvidence, Operation, Receipt, Submission};
use super::service::{Protocol, Service};
use super::{Address, Api, Condition, Error, Reach, Refusal, Request, Scope};

const BUSY_CLUSTER: [&str; 3] = ["incompatible operation", "try again once it", "cluster is currently being"];
/// Of labels and of a maintenance policy.
const STALE: [&str; 2] = ["fingerprint", "policy version"];

pub static CONTAINER: Service = Service {
    name: "container",
    base_path: "v1beta1",
    endpoint_key: "containerCustomEndpoint",
    has_request_ids: false,
    precondition: (Method::PUT, "etag"),
    protocol: &Container,
};

struct Container;

#[async_trait]
impl Protocol for Container {
    fn split_path<'a>(&self, path: &'a [&'a str]) -> Option<(Scope, &'a [&'a str])> {
        match path {
            ["locations" | "zones", location, rest @ ..] if matches!(rest, ["clusters", _] | ["clusters", _, _, _]) => {
                Some((Reach::Located.at(location), rest))
            }
            _ => None,
        }
    }

    async fn submit(&self, api: &Api, _target: &Address, request: &Request) -> Submission {
        let sent = api.send_until_in_doubt::<ContainerOperation>(request).await;
        // The reply to a mutation is too early to tell its outcome.
        let outcome = sent.reply.map(|operation| Operation { is_done: false, ..operation.into() });
        let operation = outcome.as_ref().ok().map(|operation| operation.name.clone());
        let attempt = InsertAttempt { sent: sent.at, ended: api.now(), operation };
        Submission { outcome, receipt: sent.may_have_arrived.then_some(Receipt::Attempt(attempt)) }
    }

    async fn poll(&self, api: &Api, operation: &Address) -> Result<Operation, Error> {
        Ok(api.read::<ContainerOperation>(&Request::get(operation)).await?.into())
    }

    async fn find_insert(
        &self,
        api: &Api,
        target: &Address,
        receipt: &Receipt,
    ) -> Result<(Option<Operation>, InsertEvidence), Error> {
        let Receipt::Attempt(attempt) = receipt else { return Ok((None, InsertEvidence::None)) };
        let latest = operation::latest_creation(api, target).await?;
        if !attempt.accounts_for(latest.as_ref().map(|one| (&*one.name, one.start_time)), api.now()) {
            return Ok((None, InsertEvidence::None));
        }
        let evidence = if attempt.is_unanswered() { InsertEvidence::Timing } else { InsertEvidence::LatestCreation };
        Ok((latest.map(|latest| Operation::named(&latest.name)), evidence))
    }

    fn classify(&self, refusal: &Refusal) -> Option<Condition> {
        match refusal.status {
            _ if refusal.has_reason(&["clusterAlreadyHasOperation"]) => Some(Condition::ClusterBusy),
            400 if refusal.says_any(&BUSY_CLUSTER) => Some(Condition::ClusterBusy),
            400 if refusal.has_reason(&["failedPrecondition"]) && refusal.says_any(&STALE) => {
                Some(Condition::StaleFingerprint)
            }
            409 if refusal.has_reason(&["aborted"]) => Some(Condition::StaleFingerprint),
            _ => None,
        }
    }

    fn mentions(&self, message: &str, address: &Address) -> bool {
        address.collection.ends_with("/nodePools") && message.contains(&format!("node pool {:?}", address.name))
    }

    fn advice(&self, refusal: &Refusal) -> Option<&'static str> {
        Some(match refusal.condition() {
            Condition::ApiDisabled => "Enable the API: gcloud services enable container.googleapis.com",
            Condition::ClusterBusy => {
                "Run the command again when that operation has ended, or allow more time with customTimeouts."
            }
            Condition::Forbidden => {
                "Check the project, and grant the identity in use the permission that Google names. \
                 roles/container.clusterAdmin covers clusters and node pools."
            }
            Condition::Redirected | Condition::Other if refusal.is_foreign() => {
                "The reply was not Google's. Check any proxy, and that mig:containerCustomEndpoint ends in /v1beta1/."
            }
            _ => return None,
        })
    }
}
