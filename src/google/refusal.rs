//! An error from Google, in a reply or at the end of an operation, and its classification.

use std::fmt;
use std::time::Duration;

use serde_json::Value as Json;

use super::{Address, COMPUTE, Service};
use crate::http::{self, Rejection};

/// By their numbers.
const RPC_CODES: &str = "OK CANCELLED UNKNOWN INVALID_ARGUMENT DEADLINE_EXCEEDED NOT_FOUND ALREADY_EXISTS \
    PERMISSION_DENIED RESOURCE_EXHAUSTED FAILED_PRECONDITION ABORTED OUT_OF_RANGE UNIMPLEMENTED INTERNAL UNAVAILABLE";
const RATE_LIMITS: [&str; 4] = [
    "rateLimitExceeded",
    "userRateLimitExceeded",
    "resourceOperationRateExceeded",
    "concurrentOperationsQuotaExceeded",
];
/// An organization policy refuses with the status and the reason of a stale fingerprint.
const ORGANIZATION_POLICY: [&str; 4] = ["constraint", "org policy", "organization policy", "orgpolicy"];
pub(super) const SLOW_DOWN: &str = "Run with a lower --parallel, or ask for a higher rate quota.";

#[derive(Clone, Debug)]
pub struct Refusal {
    pub status: u16,
    pub(super) reasons: Vec<String>,
    pub(super) message: String,
    pub(super) operation: Option<String>,
    pub(super) retry_after: Option<Duration>,
    pub(super) service: &'static Service,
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
    /// The client then sets the service that it came from.
    pub(super) fn from_reply(rejection: &Rejection) -> Self {
        let Rejection { status, retry_after, ref body } = *rejection;
        let reply: Json = serde_json::from_slice(body).unwrap_or_default();
        let error = &reply["error"];
        // Cloud Monitoring may refuse a PromQL query in Prometheus's form.
        let message = error["message"].as_str().or(reply["errorType"].as_str().and(error.as_str()));
        let message = message.map_or_else(|| rejection.foreign_text(), str::to_owned);
        let reasons = reply["errorType"].as_str().map_or_else(|| reasons_in(error), |kind| vec![kind.to_owned()]);
        Self { status, reasons, message, operation: None, retry_after, service: &COMPUTE }
    }

    /// From the `google.rpc.Status` in which an operation ended. Older operations have only the `status_message`.
    pub(super) fn from_status(service: &'static Service, error: &Json, status_message: &str, operation: &str) -> Self {
        let name = error["code"].as_u64().and_then(|code| RPC_CODES.split(' ').nth(usize::try_from(code).ok()?));
        let mut reasons = reasons_in(error);
        reasons.push(name.unwrap_or("UNKNOWN").to_owned());
        let message = error["message"].as_str().unwrap_or(status_message).to_owned();
        Self { status: 0, reasons, message, operation: Some(operation.into()), retry_after: None, service }
    }

    /// A reply says `resourceNotReady` where an operation says `RESOURCE_NOT_READY`.
    pub(super) fn has_reason(&self, wanted: &[&str]) -> bool {
        self.reasons.iter().any(|reason| wanted.iter().any(|one| reason.replace('_', "").eq_ignore_ascii_case(one)))
    }

    /// The `phrases` are in lower case.
    pub(super) fn says_any(&self, phrases: &[&str]) -> bool {
        let message = self.message.to_ascii_lowercase();
        phrases.iter().any(|phrase| message.contains(phrase))
    }

    /// Whether the reply was not in Google's shape, as a proxy's would not be.
    pub(super) fn is_foreign(&self) -> bool {
        self.reasons.is_empty()
    }

    pub fn condition(&self) -> Condition {
        if let Some(condition) = self.service.protocol.classify(self) {
            return condition;
        }
        match self.status {
            _ if self.has_reason(&RATE_LIMITS) => Condition::RateLimited,
            _ if self.has_reason(&["resourceNotReady", "operationInProgress"]) => Condition::NotReady,
            _ if self.has_reason(&["resourceInUseByAnotherResource"]) => Condition::InUse,
            _ if self.has_reason(&["alreadyExists", "resourceAlreadyExists"]) => Condition::AlreadyExists,
            _ if self.has_reason(&["notFound", "resourceNotFound"]) => Condition::NotFound,
            _ if self.has_reason(&["accessNotConfigured", "serviceDisabled"]) => Condition::ApiDisabled,
            403 if self.says_any(&["per minute"]) => Condition::RateLimited,
            _ if self.has_reason(&["quotaExceeded"]) => Condition::QuotaExhausted,
            300..=399 => Condition::Redirected,
            401 => Condition::Unauthenticated,
            403 => Condition::Forbidden,
            412 if self.says_any(&["resizing of autoscaled"]) => Condition::Autoscaled,
            412 if self.says_any(&ORGANIZATION_POLICY) => Condition::AgainstPolicy,
            412 => Condition::StaleFingerprint,
            429 => Condition::RateLimited,
            status if http::is_transient(status) => Condition::ServerFault,
            _ => Condition::Other,
        }
    }

    /// Whether this very object, or the group that it belongs to, does not exist. A missing project, or a proxy's 404,
    /// says nothing of that.
    pub fn means_gone(&self, address: &Address) -> bool {
        self.says_is_missing(address) || self.says_is_missing(&address.owner())
    }

    fn says_is_missing(&self, address: &Address) -> bool {
        let path = format!("/{}/{}", address.collection, address.name);
        let ends_name = |rest: &str| !rest.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '-');
        let has_path = self.message.split(&path).skip(1).any(ends_name);
        let is_named = has_path || self.service.protocol.mentions(&self.message, address);
        self.condition() == Condition::NotFound && is_named
    }

    pub(super) fn advice(&self) -> Option<&'static str> {
        Some(match self.condition() {
            Condition::AgainstPolicy => "Change the program to meet that organization policy, or ask for an exception.",
            Condition::InUse => "Once that object no longer uses it, run the command again.",
            Condition::NotFound => "Check that the object Google names exists, and its project and location.",
            Condition::QuotaExhausted => "Ask for more of that quota, or free some, then run the command again.",
            Condition::RateLimited => SLOW_DOWN,
            Condition::Unauthenticated => {
                "Get a new access token, or sign in again: gcloud auth application-default login"
            }
            _ => return self.service.protocol.advice(self),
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
