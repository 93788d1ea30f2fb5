//! Mutations: each is sent under one request id, and its operation is followed to the end.

use std::sync::atomic::{AtomicBool, Ordering};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Address, Api, Condition, Error, Refusal, Request, Service};
use crate::http;
use crate::runtime::{Progress, Retryable, retry, wait};

/// Google does not carry out a second request with the same id, and names it in the operation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RequestId(uuid::Uuid);

impl RequestId {
    pub fn random() -> Self {
        Self(uuid::Uuid::new_v4())
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Operation {
    pub name: String,
    status: String,
    target_id: Option<String>,
    target_link: Option<String>,
    pub insert_time: Option<Timestamp>,
    client_operation_id: Option<String>,
    http_error_status_code: Option<u16>,
    error: Option<Faults>,
    #[serde(default)]
    warnings: Vec<Remark>,
}

#[derive(Clone, Debug, Deserialize)]
struct Faults {
    #[serde(default)]
    errors: Vec<Remark>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Remark {
    code: String,
    message: String,
}

impl Operation {
    /// The id of the object that it made. One below a group may report the group's, which serves only for an entry.
    pub fn id_of(&self, made: &Address) -> Option<String> {
        let target = self.target_link.as_deref().and_then(|link| Address::parse(link, None));
        let is_owners = made.group().is_some() && target.is_some_and(|target| target.group().is_none());
        self.target_id.clone().filter(|_| !is_owners || made.is_entry())
    }

    fn refusal(&self) -> Option<Refusal> {
        let errors = &self.error.as_ref()?.errors;
        Some(Refusal {
            status: self.http_error_status_code.unwrap_or_default(),
            reasons: errors.iter().map(|error| error.code.clone()).collect(),
            message: errors.iter().map(|error| error.message.as_str()).collect::<Vec<_>>().join("; "),
            operation: Some(self.name.clone()),
            retry_after: None,
            service: Service::Compute,
        })
    }
}

/// A mutation for which we have no operation.
#[derive(Debug)]
pub struct Unstarted {
    pub error: Error,
    /// Google may have accepted it all the same.
    pub in_doubt: bool,
}

impl Api {
    /// Sends a mutation to `target` and waits for its outcome. Returns when Google took it.
    pub async fn mutate(&self, target: &Address, request: &Request) -> Result<Option<Timestamp>, Error> {
        let operation = self.start(target, request, &RequestId::random()).await.map_err(|unstarted| unstarted.error)?;
        let taken = operation.insert_time;
        self.finish(target, operation).await.map(|()| taken)
    }

    /// Sends a mutation in whichever way its method allows. `Ok(false)` is as for `mutate_unrepeated`.
    pub async fn carry_out(&self, target: &Address, request: &Request) -> Result<bool, Error> {
        match request.takes_id {
            true => self.mutate(target, request).await.map(|_| true),
            false => self.mutate_unrepeated(target, request).await,
        }
    }

    /// For a mutation that takes no request id. It is sent again only when it is known to have done nothing, so after
    /// `Ok(false)` the caller has to look whether it took effect.
    pub async fn mutate_unrepeated(&self, target: &Address, request: &Request) -> Result<bool, Error> {
        match self.mutate_once(target, request).await {
            Err(Error::Unanswered(_) | Error::OperationLost(_)) => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    /// As `mutate_unrepeated`, but an unknown outcome is an error that says why.
    pub async fn mutate_once(&self, target: &Address, request: &Request) -> Result<(), Error> {
        let in_doubt = AtomicBool::new(false);
        let send = async || match self.attempt(request, &in_doubt).await {
            Err(error) if in_doubt.load(Ordering::Relaxed) && error.bare_interrupt().is_none() => {
                Err(Error::Unanswered(Box::new(error)))
            }
            reply => reply,
        };
        let operation = retry(&self.task, &mut || send()).await?;
        self.finish(target, operation).await
    }

    pub async fn start(&self, target: &Address, request: &Request, id: &RequestId) -> Result<Operation, Unstarted> {
        let request = request.clone().with_query("requestId", id.0);
        let in_doubt = AtomicBool::new(false);
        let error = match retry(&self.task, &mut || self.attempt(&request, &in_doubt)).await {
            Ok(operation) => return Ok(operation),
            Err(error) => error,
        };
        let in_doubt = in_doubt.load(Ordering::Relaxed);
        // What Google refuses may be just our repeat of a request that it took.
        if error.is(Condition::AlreadyExists) || (in_doubt && error.refusal().is_some()) {
            return match self.find_operation(target, id).await {
                Ok(found) => found.ok_or(Unstarted { error, in_doubt: false }),
                Err(_) => Err(Unstarted { error, in_doubt }),
            };
        }
        Err(Unstarted { error, in_doubt })
    }

    /// The operation that a request started, if Google still has it.
    pub async fn find_operation(&self, target: &Address, id: &RequestId) -> Result<Option<Operation>, Error> {
        let id = id.0.to_string();
        let request = Request::list(&target.sibling("operations", ""));
        let found: Vec<Operation> =
            self.list(&request.with_query("filter", format!("clientOperationId = \"{id}\""))).await?;
        Ok(found.into_iter().find(|operation| operation.client_operation_id.as_ref() == Some(&id)))
    }

    /// Follows an operation to its end, and passes on its warnings.
    pub async fn finish(&self, target: &Address, mut operation: Operation) -> Result<(), Error> {
        if operation.status != "DONE" {
            let address = target.sibling("operations", &operation.name);
            let request = Request { long_poll: true, ..Request::post(&address, "wait") };
            let api = self.within(self.task.for_one_operation());
            let done = wait(&api.task, self.pace(), &mut || api.look_at(&request, &address.name)).await;
            operation = done.map_err(|error| error.while_following(&address.name))?;
        }
        for Remark { code, message } in &operation.warnings {
            self.task.reporter.warn(&format!("Google warns ({code}): {message}"));
        }
        operation.refusal().map_or(Ok(()), |refusal| Err(Box::new(refusal).into()))
    }

    /// For an operation of which only the name is known.
    pub async fn finish_named(&self, target: &Address, name: &str) -> Result<(), Error> {
        self.finish(target, Operation { name: name.into(), ..Operation::default() }).await
    }

    async fn look_at(&self, request: &Request, name: &str) -> Result<Progress<Operation>, Error> {
        let in_doubt = AtomicBool::new(false);
        let poll = async || match self.attempt::<Operation>(request, &in_doubt).await {
            // A long poll may outlast a short `requestTimeout`, which is no fault.
            Err(Error::Http(http::Error::ReplyLost { timed_out: true, .. })) => Ok(None),
            reply => reply.map(Some),
        };
        Ok(match retry(&self.task, &mut || poll()).await? {
            Some(operation) if operation.status == "DONE" => Progress::Done(operation),
            _ => Progress::Pending(format!("operation {name} is running")),
        })
    }
}
