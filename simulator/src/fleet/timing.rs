//! How long each step takes.

use std::time::Duration;

use fastrand::Rng;

use super::{Behavior, Fleet, Pace};

const MAX_BACKOFF: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub(super) enum Delay {
    Creation,
    Refresh,
    /// Restarting, stopping, suspending, starting, resuming and deleting.
    PowerChange,
    /// Until the health check's next verdict.
    Probe,
}

impl Pace {
    pub fn operation(self) -> Duration {
        match self {
            Self::Quick => Duration::from_millis(200),
            Self::Google => Duration::from_secs(2),
        }
    }

    /// From a boot until a load balancer has had the probes that it needs.
    pub(super) fn first_probes(self) -> Duration {
        match self {
            Self::Quick => Duration::from_millis(200),
            Self::Google => Duration::from_secs(10),
        }
    }

    /// The pause before trying again, after `setbacks` earlier failures.
    pub(super) fn backoff(self, setbacks: u32) -> Duration {
        let first: u64 = match self {
            Self::Quick => 1,
            Self::Google => 10,
        };
        Duration::from_secs(first.saturating_mul(2_u64.saturating_pow(setbacks))).min(MAX_BACKOFF)
    }
}

impl Fleet {
    pub(super) fn draw(&mut self, delay: Delay) -> Duration {
        let (quick_millis, google_millis) = match delay {
            Delay::Creation => (600, 30_000..=90_000),
            Delay::Refresh => (200, 10_000..=20_000),
            Delay::PowerChange => (400, 15_000..=45_000),
            Delay::Probe => (400, 10_000..=40_000),
        };
        Duration::from_millis(match self.conditions.pace {
            Pace::Quick => quick_millis,
            Pace::Google => {
                let seed = self.random.u64(..) ^ Rng::with_seed(self.conditions.seed).u64(..);
                Rng::with_seed(seed).u64(google_millis)
            }
        })
    }

    pub(super) fn creation_time(&mut self, index: usize) -> Duration {
        match self.behavior_of(&self.vms[index]) {
            Behavior::Slow(duration) => duration,
            _ => self.draw(Delay::Creation),
        }
    }
}
