//! Google saying no, at once or at the end of an operation, and what that means for us.

use std::fmt;
use std::time::Duration;

use serde_json::Value as Json;

use super::{Address, Service};
use crate::http::Rejection;

/// By their numbers.
const RPC_CODES: &str = "OK CANCELLED UNKNOWN INVALID_ARGUMENT DEADLINE_EXCEEDED NOT_FOUND ALREADY_EXISTS \
    PERMISSION_DENIED RESOURCE_EXHAUSTED FAILED_PRECONDITION ABORTED OUT_OF_RANGE UNIMPLEMENTED INTERNAL UNAVAILABLE";
const BUSY_CLUSTER: [&str; 3] = ["incompatible operation", "try again once it", "cluster is currently being"];
/// An organization policy refuses with the status and the reason of a stale fingerprint.
const ORGANIZATION_POLICY: [&str; 4] = ["constraint", "org policy", "organization policy", "orgpolicy"];
pub(super) const SLOW_DOWN: &str = "Run with a lower --parallel, or ask for a higher rate quota.";

#[derive(Clone, Debug)]
pub struct Refusal {
    pub status: u16,
    /// Empty if the reply was not in Google's shape, as a proxy's would not be.
    pub(super) reasons: Vec<String>,
    pub(super) message: String,
    pub(super) operation: Option<String>,
    pub(super) retry_after: Option<Duration>,
    pub(super) service: Service,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Condition {
    /// An organization policy forbids it.
    AgainstPolicy,
    AlreadyExists,
    ApiDisabled,
    Autoscaled,
    /// GKE runs one operation on a cluster at a time.
    ClusterBusy,
    Forbidden,
    InUse,
    NotFound,
    NotReady,
    QuotaExhausted,
    RateLimited,
    Redirected,
    ServerFault,
    StaleFingerprint,
    Unauthenticated,
    Other,
}

impl Refusal {
    pub(super) fn from_reply(rejection: &Rejection) -> Self {
        let Rejection { status, retry_after, ref body } = *rejection;
        let reply: Json = serde_json::from_slice(body).unwrap_or_default();
        let error = &reply["error"];
        let message = error["message"].as_str().map_or_else(|| rejection.foreign_text(), str::to_owned);
        Self { status, reasons: reasons_in(error), message, operation: None, retry_after, service: Service::Compute }
    }

    /// From the `google.rpc.Status` in which an operation of GKE's ended. Older ones have only the `remark`.
    pub(super) fn from_status(error: &Json, remark: String, operation: String) -> Self {
        let name = error["code"].as_u64().and_then(|code| RPC_CODES.split(' ').nth(usize::try_from(code).ok()?));
        let reasons = reasons_in(error).into_iter().chain([name.unwrap_or("UNKNOWN").to_owned()]).collect();
        let message = error["message"].as_str().map_or(remark, str::to_owned);
        Self { status: 0, reasons, message, operation: Some(operation), retry_after: None, service: Service::Container }
    }

    /// A reply says `resourceNotReady` where an operation says `RESOURCE_NOT_READY`.
    fn has_reason(&self, wanted: &[&str]) -> bool {
        self.reasons.iter().any(|reason| wanted.iter().any(|one| reason.replace('_', "").eq_ignore_ascii_case(one)))
    }

    pub fn condition(&self) -> Condition {
        let says = |words: &str| self.message.to_ascii_lowercase().contains(words);
        let rate_limits = [
            "rateLimitExceeded",
            "userRateLimitExceeded",
            "resourceOperationRateExceeded",
            "concurrentOperationsQuotaExceeded",
        ];
        let is_gkes = |status| self.service == Service::Container && self.status == status;
        match self.status {
            _ if self.has_reason(&["clusterAlreadyHasOperation"]) => Condition::ClusterBusy,
            _ if is_gkes(400) && BUSY_CLUSTER.iter().any(|words| says(words)) => Condition::ClusterBusy,
            _ if is_gkes(409) && self.has_reason(&["aborted"]) => Condition::StaleFingerprint,
            _ if self.has_reason(&rate_limits) => Condition::RateLimited,
            _ if self.has_reason(&["resourceNotReady", "operationInProgress"]) => Condition::NotReady,
            _ if self.has_reason(&["resourceInUseByAnotherResource"]) => Condition::InUse,
            _ if self.has_reason(&["alreadyExists", "resourceAlreadyExists"]) => Condition::AlreadyExists,
            _ if self.has_reason(&["notFound", "resourceNotFound"]) => Condition::NotFound,
            _ if self.has_reason(&["accessNotConfigured", "serviceDisabled"]) => Condition::ApiDisabled,
            403 if says("per minute") => Condition::RateLimited,
            _ if self.has_reason(&["quotaExceeded"]) => Condition::QuotaExhausted,
            300..=399 => Condition::Redirected,
            401 => Condition::Unauthenticated,
            403 => Condition::Forbidden,
            412 if says("resizing of autoscaled") => Condition::Autoscaled,
            412 if ORGANIZATION_POLICY.iter().any(|words| says(words)) => Condition::AgainstPolicy,
            412 => Condition::StaleFingerprint,
            429 => Condition::RateLimited,
            408 | 500 | 502..=504 => Condition::ServerFault,
            _ => Condition::Other,
        }
    }

    /// Whether this very object, or the group that it belongs to, does not exist. A missing project, or a proxy's 404,
    /// says nothing of that.
    pub fn means_gone(&self, address: &Address) -> bool {
        self.misses(address) || self.misses(&address.owner())
    }

    fn misses(&self, address: &Address) -> bool {
        let path = format!("/{}/{}", address.collection, address.name);
        let ends_name = |rest: &str| !rest.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '-');
        let is_named = self.message.split(&path).skip(1).any(ends_name)
            || (address.collection.ends_with("/nodePools")
                && self.message.contains(&format!("node pool {:?}", address.name)));
        self.condition() == Condition::NotFound && is_named
    }

    pub(super) fn advice(&self) -> Option<&'static str> {
        let is_gkes = self.service == Service::Container;
        Some(match self.condition() {
            Condition::ApiDisabled if is_gkes => "Enable the API: gcloud services enable container.googleapis.com",
            Condition::Forbidden if is_gkes => {
                "Check the project, and grant the identity in use the permission that Google names. \
                 roles/container.clusterAdmin covers node pools."
            }
            Condition::Redirected | Condition::Other if is_gkes && self.reasons.is_empty() => {
                "The reply was not Google's. Check any proxy, and that mig:containerCustomEndpoint ends in /v1/."
            }
            Condition::ClusterBusy => {
                "Run the command again when that operation has ended, or allow more time with customTimeouts."
            }
            Condition::ApiDisabled => "Enable the API: gcloud services enable compute.googleapis.com",
            Condition::AgainstPolicy => "Change the program to meet that organization policy, or ask for an exception.",
            Condition::Autoscaled => "Remove targetSize from the program, or turn the autoscaler off.",
            Condition::Forbidden => {
                "Check the project, and grant the identity in use the permission that Google names. \
                 roles/compute.instanceAdmin.v1 covers groups, but not the use of a health check or of a Shared VPC."
            }
            Condition::InUse => "Detach or delete the object that uses it, then run the command again.",
            Condition::NotFound => "Check that the object Google names exists, and its project and location.",
            Condition::QuotaExhausted => "Ask for more of that quota, or free some, then run the command again.",
            Condition::RateLimited => SLOW_DOWN,
            Condition::Redirected => "Redirects are not followed. Check mig:computeCustomEndpoint and any proxy.",
            Condition::Unauthenticated => {
                "Get a new access token, or sign in again: gcloud auth application-default login"
            }
            Condition::Other if self.reasons.is_empty() => {
                "The reply was not Google's. Check any proxy, and that mig:computeCustomEndpoint ends in /compute/beta/."
            }
            _ => return None,
        })
    }
}

fn reasons_in(error: &Json) -> Vec<String> {
    let entries = ["errors", "details"].into_iter().filter_map(|list| error[list].as_array()).flatten();
    let reasons = entries.map(|entry| &entry["reason"]).chain([&error["status"]]);
    reasons.filter_map(Json::as_str).map(str::to_owned).collect()
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reason = self.reasons.first().map(|reason| format!(" {reason}")).unwrap_or_default();
        match &self.operation {
            Some(name) => write!(f, "operation {name} failed with{reason}")?,
            None => write!(f, "Google answered {}{reason}", self.status)?,
        }
        if self.message.is_empty() { Ok(()) } else { write!(f, ": {}", self.message) }
    }
}

impl std::error::Error for Refusal {}
