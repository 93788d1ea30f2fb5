//! One call from the engine: how long it may take, whether it is still wanted, and whom to tell.

use std::time::Duration;

use jiff::SignedDuration;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::Reporter;

/// Stands for "no limit" without overflowing a clock.
const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);
/// In a task that has no limit. It is the usual timeout of a group's update.
const LONGEST_OPERATION: Duration = Duration::from_secs(15 * 60);

#[derive(Clone)]
pub struct Task {
    pub reporter: Reporter,
    cancellation: CancellationToken,
    limit: Duration,
    deadline: Instant,
    /// For how long one request is retried. `None` is until the deadline.
    retry_limit: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Interrupt {
    #[error("cancelled")]
    Cancelled,
    #[error("timed out after {}", span(*.0))]
    TimedOut(Duration),
}

/// Such as `1m 30s`.
pub fn span(duration: Duration) -> String {
    format!("{:#}", SignedDuration::try_from(duration).unwrap_or(SignedDuration::MAX))
}

impl Task {
    pub fn new(reporter: Reporter, cancellation: CancellationToken, limit: Duration) -> Self {
        let limit = limit.min(LONGEST);
        Self { reporter, cancellation, limit, deadline: Instant::now() + limit, retry_limit: None }
    }

    /// The same task with a limit of its own, counted from now.
    pub fn limited_to(&self, limit: Duration) -> Self {
        Self { retry_limit: self.retry_limit, ..Self::new(self.reporter.clone(), self.cancellation.clone(), limit) }
    }

    /// The same task, but it retries one request for no longer than `limit`.
    pub fn retrying_for(&self, limit: Duration) -> Self {
        Self { retry_limit: Some(limit), ..self.clone() }
    }

    pub(super) fn retry_limit(&self) -> Option<Duration> {
        self.retry_limit
    }

    /// Whether nothing but cancellation ends it.
    pub fn is_unlimited(&self) -> bool {
        self.limit == LONGEST
    }

    /// The part of this task that waits for one operation, which must end even if the task need not.
    pub fn for_one_operation(&self) -> Self {
        if self.is_unlimited() { self.at_most(LONGEST_OPERATION) } else { self.clone() }
    }

    /// Time for work that must be done even after Ctrl-C or the deadline.
    pub fn uncancellable(&self, limit: Duration) -> Self {
        Self::new(self.reporter.clone(), CancellationToken::new(), limit)
    }

    /// A part of this task that may take no longer than `limit`.
    pub fn at_most(&self, limit: Duration) -> Self {
        let part = self.limited_to(limit);
        if part.deadline < self.deadline { part } else { self.clone() }
    }

    /// Extra time after a failure to read the object once more, so that state is accurate. It is brief after Ctrl-C.
    pub fn grace_period(&self) -> Self {
        if self.cancellation.is_cancelled() {
            self.uncancellable(Duration::from_millis(800))
        } else {
            self.limited_to(self.limit.clamp(Duration::from_secs(1), Duration::from_secs(10)))
        }
    }

    pub fn interruption(&self) -> Option<Interrupt> {
        if self.cancellation.is_cancelled() {
            return Some(Interrupt::Cancelled);
        }
        (Instant::now() >= self.deadline).then_some(Interrupt::TimedOut(self.limit))
    }

    /// Runs `work` until it ends or the task does.
    pub async fn bounded<T>(&self, work: impl Future<Output = T>) -> Result<T, Interrupt> {
        if let Some(interrupt) = self.interruption() {
            return Err(interrupt);
        }
        tokio::select! {
            biased;
            done = work => Ok(done),
            () = self.cancellation.cancelled() => Err(Interrupt::Cancelled),
            () = sleep_until(self.deadline) => Err(Interrupt::TimedOut(self.limit)),
        }
    }

    pub async fn sleep(&self, pause: Duration) -> Result<(), Interrupt> {
        self.bounded(tokio::time::sleep(pause.min(LONGEST))).await
    }
}
