//! An operation as Kubernetes Engine reports it.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value as Json;

use super::CONTAINER;
use crate::google::{Address, Api, Error, Operation, Refusal, Request};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ContainerOperation {
    pub name: String,
    status: String,
    #[serde(default)]
    operation_type: String,
    #[serde(default)]
    target_link: String,
    #[serde(default)]
    pub start_time: Timestamp,
    #[serde(default)]
    status_message: String,
    #[serde(default)]
    error: Json,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Operations {
    #[serde(default)]
    operations: Vec<ContainerOperation>,
    #[serde(default)]
    missing_zones: Vec<String>,
}

impl ContainerOperation {
    /// Its link has the project's number, which we do not know, but it was listed in the project.
    fn created(&self, object: &Address) -> bool {
        let target = Address::parse(&self.target_link, None);
        ["CREATE_CLUSTER", "CREATE_NODE_POOL"].contains(&self.operation_type.as_str())
            && target.is_some_and(|target| Address { project: object.project.clone(), ..target } == *object)
    }
}

impl From<ContainerOperation> for Operation {
    fn from(reply: ContainerOperation) -> Self {
        let has_failed = !reply.error.is_null() || !reply.status_message.is_empty();
        let refusal = || Refusal::from_status(&CONTAINER, &reply.error, &reply.status_message, &reply.name);
        Self {
            refusal: has_failed.then(refusal),
            warnings: Vec::new(),
            is_done: reply.status == "DONE",
            work: Some(reply.operation_type.to_ascii_lowercase().replace('_', " ")),
            name: reply.name,
            started: Some(reply.start_time),
            target_id: None,
        }
    }
}

/// The latest operation that set out to create a cluster or a node pool of this name, if Google still has one.
pub(super) async fn latest_creation(api: &Api, object: &Address) -> Result<Option<ContainerOperation>, Error> {
    let listed: Operations = api.read(&Request::list(&object.sibling("operations", ""))).await?;
    if !listed.missing_zones.is_empty() {
        return Err(Error::PartialList(listed.missing_zones.join(", ")));
    }
    let creations = listed.operations.into_iter().filter(|operation| operation.created(object));
    Ok(creations.max_by_key(|operation| operation.start_time))
}
