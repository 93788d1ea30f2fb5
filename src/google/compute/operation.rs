//! An operation as Compute Engine reports it.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::COMPUTE;
use crate::google::{Address, Api, Error, Operation, Refusal, Request};

/// Google does not carry out a second request with the same id, and names it in the operation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RequestId(uuid::Uuid);

impl RequestId {
    pub(super) fn random() -> Self {
        Self(uuid::Uuid::new_v4())
    }
}

impl fmt::Display for RequestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ComputeOperation {
    name: String,
    status: String,
    target_id: Option<String>,
    target_link: Option<String>,
    insert_time: Option<Timestamp>,
    client_operation_id: Option<String>,
    http_error_status_code: Option<u16>,
    error: Option<Errors>,
    #[serde(default)]
    warnings: Vec<Message>,
}

#[derive(Deserialize)]
struct Errors {
    #[serde(default)]
    errors: Vec<Message>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    code: String,
    message: String,
}

impl ComputeOperation {
    /// An operation on an object below a group may report the group's id. That stands in only for an entry of the
    /// group, which has no id of its own.
    pub fn on(mut self, object: &Address) -> Operation {
        let target = self.target_link.as_deref().and_then(|link| Address::parse(link, None));
        let reports_parent = object.parent_name().is_some() && target.is_some_and(|one| one.parent_name().is_none());
        if reports_parent && !object.is_entry() {
            self.target_id = None;
        }
        self.into()
    }

    fn refusal(&self) -> Option<Refusal> {
        let errors = &self.error.as_ref()?.errors;
        Some(Refusal {
            status: self.http_error_status_code.unwrap_or_default(),
            reasons: errors.iter().map(|error| error.code.clone()).collect(),
            message: errors.iter().map(|error| error.message.as_str()).collect::<Vec<_>>().join("; "),
            operation: Some(self.name.clone()),
            retry_after: None,
            service: &COMPUTE,
        })
    }
}

impl From<ComputeOperation> for Operation {
    fn from(reply: ComputeOperation) -> Self {
        let warning = |Message { code, message }: &Message| format!("Google warns ({code}): {message}");
        Self {
            refusal: reply.refusal(),
            warnings: reply.warnings.iter().map(warning).collect(),
            is_done: reply.status == "DONE",
            work: None,
            name: reply.name,
            started: reply.insert_time,
            target_id: reply.target_id,
        }
    }
}

/// The operation that a request started, if Google still has it.
pub(super) async fn find(api: &Api, target: &Address, id: &RequestId) -> Result<Option<ComputeOperation>, Error> {
    let id = id.to_string();
    let filter = format!("clientOperationId = \"{id}\"");
    let request = Request::list(&target.sibling("operations", "")).with_query("filter", filter);
    let found: Vec<ComputeOperation> = api.list(&request).await?;
    Ok(found.into_iter().find(|operation| operation.client_operation_id.as_ref() == Some(&id)))
}
