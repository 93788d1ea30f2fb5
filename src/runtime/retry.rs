//! The one retry loop.

use std::error::Error;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use tokio::time::Instant;

use super::{Interrupt, Repeat, Task, explain};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Retry {
    No,
    /// Until the task's deadline.
    Yes,
    /// For so long after the first failure: time may cure this, but if so then soon.
    Within(Duration),
}

pub trait Retryable: Error + Send + Sized + 'static {
    fn retry(&self) -> Retry;

    /// The interruption that this error merely reports, if that is all it has to say.
    fn bare_interrupt(&self) -> Option<Interrupt>;

    /// The task ended while this failure was being retried.
    fn cut_short(self, interrupt: Interrupt) -> Self;
}

/// Jitter adds up to as much again, so the longest pause is 30 s.
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

/// Repeats `attempt` with jittered backoff. When time runs out, the error is the last real failure.
pub async fn retry<T: Send, E: Retryable>(
    task: &Task,
    attempt: &mut impl Repeat<Output = Result<T, E>>,
) -> Result<T, E> {
    let mut pauses = ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(200))
        .with_max_delay(LONGEST_PAUSE)
        .without_max_times()
        .with_jitter()
        .build();
    let mut failing_since = None;
    let mut previous: Option<E> = None;
    loop {
        let error = match attempt.once().await {
            Ok(done) => return Ok(done),
            Err(error) => error,
        };
        if let Some((interrupt, cause)) = error.bare_interrupt().zip(previous) {
            return Err(cause.cut_short(interrupt));
        }
        let worthwhile = match error.retry() {
            Retry::No => false,
            Retry::Yes => true,
            Retry::Within(patience) => failing_since.get_or_insert_with(Instant::now).elapsed() < patience,
        };
        if !worthwhile {
            return Err(error);
        }

        let pause = pauses.next().unwrap_or(LONGEST_PAUSE);
        let cause = explain(&error);
        tracing::debug!(pause_ms = pause.as_millis(), cause, "retry");
        task.reporter.status(&format!("retrying: {cause}"));
        if let Err(interrupt) = task.sleep(pause).await {
            return Err(error.cut_short(interrupt));
        }
        previous = Some(error);
    }
}
