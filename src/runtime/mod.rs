//! Deadlines, cancellation, the one retry loop, the one wait loop, and messages for the user.

mod reporter;
mod retry;
mod task;
mod throttle;
mod time_scale;
mod wait;

pub use reporter::{Level, Reporter, explain};
pub use retry::{Interrupted, Retry, Retryable, retry};
pub use task::{Interrupt, Task, span};
pub use throttle::Throttle;
pub use time_scale::{Stopwatch, TimeScale};
pub use wait::{Pace, Progress, Stalled, wait};

/// Gives the time of day. A test on a virtual clock has its own.
pub type Clock = fn() -> jiff::Timestamp;

/// Work that a loop runs again and again. A closure will do, unless the work has state to keep between runs.
pub trait Repeat: Send {
    type Output;

    fn once(&mut self) -> impl Future<Output = Self::Output> + Send;
}

impl<F, Run> Repeat for F
where
    F: FnMut() -> Run + Send,
    Run: Future + Send,
{
    type Output = Run::Output;

    fn once(&mut self) -> impl Future<Output = Self::Output> + Send {
        self()
    }
}

/// Nothing here leaves its data half-changed, so a poisoned lock is as good as any.
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
