//! The one wait loop.

use std::time::Duration;

use tokio::time::Instant;

use super::{Interrupt, Repeat, Retryable, Task, TimeScale};

/// A time scale shortens no pause below this.
const LEAST_SCALED_PAUSE: Duration = Duration::from_millis(50);

pub enum Progress<T> {
    Done(T),
    /// With a line that takes the place of the last `Pending` one, which the resource's row would otherwise keep.
    DoneWithStatus(T, String),
    /// With a line for the user on how things stand.
    Pending(String),
    /// As `Pending`, but the next look is due only after this many ticks, one for each request that this one cost.
    PendingFor(String, u32),
}

#[derive(Debug, thiserror::Error)]
#[error("{interrupt} while waiting ({status})")]
pub struct Stalled {
    pub interrupt: Interrupt,
    status: String,
}

/// How often to look.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pace {
    pub fixed: Option<Duration>,
    pub scale: TimeScale,
}

impl Pace {
    /// The shortest pause between two looks. Slower work is timed in multiples of it.
    pub fn tick(self) -> Duration {
        self.interval(Duration::ZERO).min(Duration::from_secs(3600))
    }

    /// A tick in the program's time.
    pub fn program_tick(self) -> Duration {
        self.scale.to_program(self.tick())
    }

    /// The longest pause that can follow `Progress::PendingFor` with these `ticks`.
    pub fn longest_pause(self, ticks: u32) -> Duration {
        self.interval(Duration::MAX).min(Duration::from_secs(3600)).max(self.tick() * ticks)
    }

    /// One second at first, and up to four as the wait goes on.
    fn interval(self, waited: Duration) -> Duration {
        let growing = || (self.scale.to_program(waited) / 60).clamp(Duration::from_secs(1), Duration::from_secs(4));
        let interval = self.fixed.unwrap_or_else(growing);
        self.scale.to_real(interval).max(interval.min(LEAST_SCALED_PAUSE))
    }
}

/// Repeats `look` until it is done or fails. Time spent looking counts towards the pause, which suits a long poll.
pub async fn wait<T: Send, E: Retryable + From<Stalled>>(
    task: &Task,
    pace: Pace,
    look: &mut impl Repeat<Output = Result<Progress<T>, E>>,
) -> Result<T, E> {
    let started = Instant::now();
    let mut last_status = None;
    loop {
        let looked = Instant::now();
        let (status, ticks) = match look.once().await {
            Ok(Progress::Done(done)) => return Ok(done),
            Ok(Progress::DoneWithStatus(done, status)) => {
                if last_status.is_some() {
                    task.reporter.status(&status);
                }
                return Ok(done);
            }
            Ok(Progress::Pending(status)) => (status, 1),
            Ok(Progress::PendingFor(status, ticks)) => (status, ticks),
            Err(error) => {
                let stalled = error.bare_interrupt().zip(last_status);
                return Err(stalled.map_or(error, |(interrupt, status)| Stalled { interrupt, status }.into()));
            }
        };
        task.reporter.status(&status);
        let pause = pace.interval(started.elapsed()).max(pace.tick() * ticks);
        if let Err(interrupt) = task.sleep(pause.saturating_sub(looked.elapsed())).await {
            return Err(Stalled { interrupt, status }.into());
        }
        last_status = Some(status);
    }
}
