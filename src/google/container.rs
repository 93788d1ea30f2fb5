//! The operations of Kubernetes Engine. Unlike Compute Engine's, they take no request id and offer no long poll.

use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::BoxFuture;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value as Json;

use super::{Address, Api, Condition, Error, Refusal, Request};
use crate::runtime::{Progress, Retryable, retry, wait};

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterOperation {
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
    operations: Vec<ClusterOperation>,
    #[serde(default)]
    missing_zones: Vec<String>,
}

/// The last try at sending a mutation.
pub struct Dispatch {
    /// By our own clock.
    pub sent: Timestamp,
    pub outcome: Result<ClusterOperation, Error>,
    /// It failed, and Google may have accepted it all the same.
    pub in_doubt: bool,
}

/// Gives a line on how the work stands, if it can.
pub type Observer<'a> = &'a (dyn Fn() -> BoxFuture<'a, Option<String>> + Sync);

impl ClusterOperation {
    /// Such as `upgrade nodes`.
    fn work(&self) -> String {
        self.operation_type.to_ascii_lowercase().replace('_', " ")
    }

    fn outcome(self) -> Result<(), Error> {
        if self.error.is_null() && self.status_message.is_empty() {
            return Ok(());
        }
        Err(Box::new(Refusal::from_status(&self.error, self.status_message, self.name)).into())
    }

    /// Its link has the project's number, which we do not know, but it was listed in the project.
    fn created(&self, pool: &Address) -> bool {
        let target = Address::parse(&self.target_link, None);
        self.operation_type == "CREATE_NODE_POOL"
            && target.is_some_and(|target| Address { project: pool.project.clone(), ..target } == *pool)
    }
}

impl Api {
    /// Sends a mutation, and again only while it is known to have done nothing.
    pub async fn dispatch(&self, request: &Request) -> Dispatch {
        let in_doubt = AtomicBool::new(false);
        let send = async || {
            let sent = Timestamp::now();
            match self.attempt(request, &in_doubt).await {
                Err(error) if !in_doubt.load(Ordering::Relaxed) => Err(error),
                Err(error) if error.bare_interrupt().is_none() => Ok((sent, Err(Error::Unanswered(Box::new(error))))),
                outcome => Ok((sent, outcome)),
            }
        };
        let (sent, outcome) =
            retry(&self.task, &mut || send()).await.unwrap_or_else(|error| (Timestamp::now(), Err(error)));
        Dispatch { sent, in_doubt: outcome.is_err() && in_doubt.load(Ordering::Relaxed), outcome }
    }

    /// Polls an operation on `target` to its end.
    pub async fn follow(&self, target: &Address, name: &str, observer: Observer<'_>) -> Result<(), Error> {
        let request = Request::get(&target.sibling("operations", name));
        let look = async || {
            let operation: ClusterOperation = self.read(&request).await?;
            if operation.status == "DONE" {
                return Ok(Progress::Done(operation));
            }
            let news = observer().await.unwrap_or_else(|| format!("operation {name} is running"));
            Ok(Progress::Pending(format!("{}: {news}", operation.work())))
        };
        // None ends at once, so a look right after its start would be wasted.
        self.task.sleep(self.pace().beat()).await?;
        let done = wait(&self.task, self.pace(), &mut || look()).await;
        let operation = done.map_err(|error: Error| error.while_following(name))?;
        // The resource's row keeps its last status, which would go on saying that nodes are being created.
        self.task.reporter.status(&format!("{}: ended", operation.work()));
        operation.outcome()
    }

    /// The latest operation that set out to create a node pool of this name, if Google still has one.
    pub async fn latest_creation(&self, pool: &Address) -> Result<Option<ClusterOperation>, Error> {
        let listed: Operations = self.read(&Request::list(&pool.sibling("operations", ""))).await?;
        if !listed.missing_zones.is_empty() {
            return Err(Error::PartialList(listed.missing_zones.join(", ")));
        }
        let creations = listed.operations.into_iter().filter(|operation| operation.created(pool));
        Ok(creations.max_by_key(|operation| operation.start_time))
    }
}

impl Error {
    /// What a failure to look at an operation says of it.
    pub(super) fn while_following(self, name: &str) -> Self {
        match self {
            _ if self.is(Condition::NotFound) => Self::OperationLost(name.into()),
            Self::Stalled(_) => self,
            _ => Self::Following { name: name.into(), source: Box::new(self) },
        }
    }
}
