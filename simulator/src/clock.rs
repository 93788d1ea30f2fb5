//! Simulated time, and its relation to real time.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use jiff::tz::Offset;

/// A moment of simulated time, counted from the simulator's start.
pub type Time = Duration;

const SPEEDS: RangeInclusive<f64> = 0.001..=100_000.0;

/// Compute Engine writes its timestamps in Pacific time.
const PACIFIC: Offset = Offset::constant(-8);

/// 2026-01-01T00:00:00Z.
const FIXED_EPOCH: Timestamp = Timestamp::constant(1_767_225_600, 0);

#[derive(Debug, thiserror::Error)]
#[error("the speed must be from {} to {}, not {speed}", SPEEDS.start(), SPEEDS.end())]
pub struct InvalidSpeed {
    speed: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Clock {
    started: Start,
    epoch: Timestamp,
    speed: f64,
}

/// When the simulator started, by the clock that it follows.
#[derive(Clone, Copy, Debug)]
enum Start {
    System(Instant),
    Tokio(tokio::time::Instant),
}

impl Clock {
    pub fn start(speed: f64) -> Result<Self, InvalidSpeed> {
        if !SPEEDS.contains(&speed) {
            return Err(InvalidSpeed { speed });
        }
        Ok(Self { started: Start::System(Instant::now()), epoch: Timestamp::now(), speed })
    }

    /// A clock at speed 1 that stands still while tokio's is paused, and gives the same timestamps in every run.
    pub fn on_tokio() -> Self {
        Self { started: Start::Tokio(tokio::time::Instant::now()), epoch: FIXED_EPOCH, speed: 1.0 }
    }

    /// As `on_tokio`, at any speed and from any time of day.
    pub fn on_tokio_from(epoch: Timestamp, speed: f64) -> Result<Self, InvalidSpeed> {
        Ok(Self { started: Start::Tokio(tokio::time::Instant::now()), epoch, ..Self::start(speed)? })
    }

    pub fn now(&self) -> Time {
        self.simulated(match self.started {
            Start::System(instant) => instant.elapsed(),
            Start::Tokio(instant) => instant.elapsed(),
        })
    }

    pub fn simulated(&self, real: Duration) -> Duration {
        // Floats lose nanoseconds, which would make a paused clock miss a deadline.
        if self.speed == 1.0 { real } else { real.mul_f64(self.speed) }
    }

    pub fn real(&self, simulated: Duration) -> Duration {
        if self.speed == 1.0 { simulated } else { simulated.div_f64(self.speed) }
    }

    /// Real milliseconds from the simulator's start to `time`.
    pub fn millis(&self, time: Time) -> u64 {
        u64::try_from(self.real(time).as_millis()).unwrap_or(u64::MAX)
    }

    /// The wall-clock time of `time`, so that clients can compare timestamps with their own clocks at any speed.
    pub fn wall(&self, time: Time) -> Timestamp {
        self.epoch.checked_add(self.real(time)).unwrap_or(Timestamp::MAX)
    }

    /// [`Self::wall`] in the API's spelling.
    pub fn timestamp(&self, time: Time) -> String {
        format!("{:.3}", self.wall(time).display_with_offset(PACIFIC))
    }
}
