//! The one retry loop.

use std::collections::BTreeMap;
use std::error::Error;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use tokio::time::Instant;

use super::{Interrupt, Repeat, Task, explain};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Retry {
    No,
    /// For as long as the task allows.
    Yes,
    /// For this long after the first failure, which either passes soon or not at all.
    Within(Duration),
}

/// A task has ended, perhaps while it was retrying a failure.
#[derive(Debug, thiserror::Error)]
#[error("{interrupt}")]
pub struct Interrupted<E> {
    pub interrupt: Interrupt,
    #[source]
    pub cause: Option<Box<E>>,
}

impl<E> Interrupted<E> {
    pub fn bare(interrupt: Interrupt) -> Self {
        Self { interrupt, cause: None }
    }

    pub fn if_bare(&self) -> Option<Interrupt> {
        self.cause.is_none().then_some(self.interrupt)
    }
}

pub trait Retryable: Error + From<Interrupted<Self>> + Send + Sized + 'static {
    fn retry(&self) -> Retry;

    /// The interruption that this error reports, if that is all it has to say.
    fn bare_interrupt(&self) -> Option<Interrupt>;

    /// The task ended while this failure was being retried.
    fn cut_short(self, interrupt: Interrupt) -> Self {
        Interrupted { interrupt, cause: Some(Box::new(self)) }.into()
    }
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
    // Each kind of failure has its own limit: a token may expire late in a long outage.
    let mut failing_since = BTreeMap::new();
    let mut previous: Option<E> = None;
    let began = Instant::now();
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
            Retry::Within(limit) => failing_since.entry(limit).or_insert_with(Instant::now).elapsed() < limit,
        };
        if !worthwhile {
            return Err(error);
        }
        if task.retry_limit().is_some_and(|limit| began.elapsed() >= limit) {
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

#[cfg(test)]
mod tests {
    use std::future::ready;

    use tokio_util::sync::CancellationToken;

    use super::*;
    use crate::runtime::Reporter;

    const SECOND: Duration = Duration::from_secs(1);

    #[derive(Debug, thiserror::Error)]
    #[error("busy")]
    struct Busy(Retry, Option<Interrupt>);

    impl Retryable for Busy {
        fn retry(&self) -> Retry {
            self.0
        }

        fn bare_interrupt(&self) -> Option<Interrupt> {
            None
        }
    }

    impl From<Interrupted<Self>> for Busy {
        fn from(interrupted: Interrupted<Self>) -> Self {
            Self(Retry::No, Some(interrupted.interrupt))
        }
    }

    /// When each attempt was made, and how it all ended. `failure` says how one fails at a given time, if it does.
    async fn run(failure: impl Fn(Duration) -> Option<Retry> + Sync) -> (Vec<Duration>, Result<(), Busy>) {
        let task = Task::new(Reporter::new(|_, _| {}), CancellationToken::new(), 300 * SECOND);
        let (start, mut attempts) = (Instant::now(), Vec::new());
        let mut attempt = || {
            attempts.push(start.elapsed());
            ready(failure(start.elapsed()).map_or(Ok(()), |retry| Err(Busy(retry, None))))
        };
        let outcome = retry(&task, &mut attempt).await;
        (attempts, outcome)
    }

    #[tokio::test(start_paused = true)]
    async fn backoff_outlasts_a_quota_window_in_few_attempts_and_out_of_step() {
        let for_a_minute = |now| (now < 61 * SECOND).then_some(Retry::Yes);
        let ((one, outcome), (other, _)) = (run(for_a_minute).await, run(for_a_minute).await);
        assert!(outcome.is_ok() && (8..=12).contains(&one.len()), "{one:?}");
        assert!(one.windows(2).all(|pair| pair[1] - pair[0] <= 31 * SECOND), "{one:?}");
        assert_ne!(one, other);
    }

    #[tokio::test(start_paused = true)]
    async fn the_deadline_ends_it_with_the_last_failure() {
        let start = Instant::now();
        let (_, outcome) = run(|_| Some(Retry::Yes)).await;
        assert_eq!(outcome.unwrap_err().1, Some(Interrupt::TimedOut(300 * SECOND)));
        assert_eq!(start.elapsed().as_secs(), 300);
    }

    #[tokio::test(start_paused = true)]
    async fn a_task_without_a_deadline_gives_up_at_its_retry_limit() {
        let task = Task::new(Reporter::new(|_, _| {}), CancellationToken::new(), Duration::MAX);
        let (task, start) = (task.retrying_for(60 * SECOND), Instant::now());
        retry(&task, &mut || ready(Err::<(), _>(Busy(Retry::Yes, None)))).await.unwrap_err();
        assert!((60..=90).contains(&start.elapsed().as_secs()));
    }

    #[tokio::test(start_paused = true)]
    async fn patience_with_one_failure_is_not_used_up_by_another() {
        let (attempts, outcome) = run(|now| Some(Retry::Within(SECOND * if now < 5 * SECOND { 20 } else { 1 }))).await;
        assert_eq!(attempts.iter().filter(|at| **at >= 5 * SECOND).count(), 2);
        assert_eq!(outcome.unwrap_err().1, None);
    }
}
