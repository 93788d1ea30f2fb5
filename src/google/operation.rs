//! The one way to change something at Google: submit a request, and follow its operation to the end.

use std::sync::atomic::{AtomicBool, Ordering};

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::compute::RequestId;
use super::container::InsertAttempt;
use super::{Address, Api, Condition, Error, Refusal, Request};
use crate::runtime::{Progress, Repeat, Retryable, retry, wait};

/// An operation of any service.
#[derive(Default)]
pub struct Operation {
    pub name: String,
    /// By Google's clock.
    pub started: Option<Timestamp>,
    /// The numeric id of the object that it works on.
    pub target_id: Option<String>,
    pub(super) is_done: bool,
    /// What it does, such as `upgrade nodes`, if that is worth a place in the status line.
    pub(super) work: Option<String>,
    pub(super) warnings: Vec<String>,
    pub(super) refusal: Option<Refusal>,
}

pub struct Submission {
    pub outcome: Result<Operation, Error>,
    /// Present if Google has accepted the request, or may have.
    pub receipt: Option<Receipt>,
}

/// What it takes to find out later whether an insert has made its object. State keeps it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Receipt {
    RequestId(RequestId),
    Attempt(InsertAttempt),
}

/// What Google's operations say about whether an insert has made the object that now has its name.
#[derive(Debug, PartialEq)]
pub enum InsertEvidence {
    /// Google knows of no such insert.
    None,
    /// The insert found the name taken.
    NameWasTaken,
    /// It made the object with this numeric id.
    Id(Option<String>),
    /// Nothing has created an object of that name since.
    LatestCreation,
    /// The latest creation began while the request was on its way. That alone is too weak.
    Timing,
}

impl Operation {
    /// One of which only the name is known.
    pub fn named(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }
}

impl Receipt {
    /// Whether the request may still arrive although Google knows nothing of it so far.
    pub fn may_yet_arrive(&self) -> bool {
        matches!(self, Self::Attempt(attempt) if attempt.is_unanswered())
    }
}

/// The last try of `Api::send_until_in_doubt`.
pub(super) struct Sent<T> {
    /// By our own clock.
    pub at: Timestamp,
    pub reply: Result<T, Error>,
    /// Google has accepted it, or may have.
    pub may_have_arrived: bool,
}

impl Api {
    /// Sends a mutation to `target`, and waits for its outcome. Returns when Google took it.
    ///
    /// After an error that `Error::leaves_outcome_unknown`, only a fresh read can tell whether it took effect.
    pub async fn mutate(&self, target: &Address, request: &Request) -> Result<Option<Timestamp>, Error> {
        let operation = self.submit(target, request).await.outcome?;
        let started = operation.started;
        self.follow(target, operation).await?;
        Ok(started)
    }

    /// The first half of `mutate`, for an insert, whose receipt must be kept in between.
    pub async fn submit(&self, target: &Address, request: &Request) -> Submission {
        target.service.protocol.submit(self, target, request).await
    }

    /// The second half of `mutate`. It passes on the operation's warnings.
    pub async fn follow(&self, target: &Address, mut operation: Operation) -> Result<(), Error> {
        if !operation.is_done {
            let api = self.within(self.task.for_one_operation());
            if !target.service.protocol.has_long_polls() {
                // An interruption is reported by the poll that follows.
                api.task.sleep(self.pace().tick()).await.ok();
            }
            let mut poll = Poll { api: &api, target, name: &operation.name };
            let done = wait(&api.task, self.pace(), &mut poll).await;
            operation = done.map_err(|error| error.while_following(&operation.name))?;
        }
        for warning in &operation.warnings {
            self.task.reporter.warn(warning);
        }
        match operation.refusal {
            Some(refusal) => Err(Box::new(refusal).into()),
            None => Ok(()),
        }
    }

    /// Waits for the insert with this `receipt`, if Google knows of it, and says what that proves.
    pub async fn confirm(&self, target: &Address, receipt: &Receipt) -> Result<InsertEvidence, Error> {
        let (operation, evidence) = target.service.protocol.find_insert(self, target, receipt).await?;
        let Some(operation) = operation else { return Ok(evidence) };
        match self.follow(target, operation).await {
            Err(error) if error.is(Condition::AlreadyExists) => Ok(InsertEvidence::NameWasTaken),
            Err(error) if !error.ended_operation() => Err(error),
            // An operation that failed or got lost may have made the object all the same.
            _ => Ok(evidence),
        }
    }

    /// For a mutation without a request id, which is sent again only while it is known to have done nothing.
    pub(super) async fn send_until_in_doubt<T: DeserializeOwned + Send>(&self, request: &Request) -> Sent<T> {
        let in_doubt = AtomicBool::new(false);
        let send = async || {
            let at = self.now();
            let reply = match self.attempt(request, &in_doubt).await {
                Err(error) if !in_doubt.load(Ordering::Relaxed) => return Err(error),
                Err(error) if error.bare_interrupt().is_none() => Err(Error::Unanswered(Box::new(error))),
                reply => reply,
            };
            Ok(Sent { at, reply, may_have_arrived: true })
        };
        let sent = retry(&self.task, &mut || send()).await;
        sent.unwrap_or_else(|error| Sent { at: self.now(), reply: Err(error), may_have_arrived: false })
    }
}

struct Poll<'a> {
    api: &'a Api,
    target: &'a Address,
    name: &'a str,
}

impl Repeat for Poll<'_> {
    type Output = Result<Progress<Operation>, Error>;

    async fn once(&mut self) -> Self::Output {
        let Self { api, target, name } = *self;
        let operation = target.service.protocol.poll(api, &target.sibling("operations", name)).await?;
        let is_running = || format!("operation {name} is running");
        Ok(match operation.work.clone() {
            None if operation.is_done => Progress::Done(operation),
            None => Progress::Pending(is_running()),
            Some(work) if operation.is_done => Progress::DoneWithStatus(operation, format!("{work}: ended")),
            Some(work) => {
                let progress = api.describe_progress(target).await.unwrap_or_else(is_running);
                Progress::Pending(format!("{work}: {progress}"))
            }
        })
    }
}

impl Error {
    /// What a failure to read an operation says of it.
    fn while_following(self, name: &str) -> Self {
        match self {
            _ if self.is(Condition::NotFound) => Self::OperationLost(name.into()),
            Self::Stalled(_) => self,
            _ => Self::Following { name: name.into(), source: Box::new(self) },
        }
    }
}
