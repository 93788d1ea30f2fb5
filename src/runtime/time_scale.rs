//! A clock that runs faster than the real one, for rehearsals against a simulator.

use std::ops::RangeInclusive;
use std::time::Duration;

use tokio::time::Instant;

/// How many of a program's seconds pass in a real one. Bakes, deadlines and messages are all in the program's time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TimeScale(f64);

impl Default for TimeScale {
    fn default() -> Self {
        Self::REAL
    }
}

impl TimeScale {
    pub const REAL: Self = Self(1.0);
    /// Beyond this, a request on loopback alone would use up a deadline.
    pub const RANGE: RangeInclusive<f64> = 1.0..=1000.0;

    pub fn new(factor: f64) -> Option<Self> {
        Self::RANGE.contains(&factor).then_some(Self(factor))
    }

    pub fn to_program(self, real: Duration) -> Duration {
        self.convert(real, self.0)
    }

    pub fn to_real(self, of_program: Duration) -> Duration {
        self.convert(of_program, self.0.recip())
    }

    pub fn stopwatch(self) -> Stopwatch {
        Stopwatch { began: Instant::now(), scale: self }
    }

    fn convert(self, duration: Duration, factor: f64) -> Duration {
        // Floats lose nanoseconds, which real time must keep.
        if self == Self::REAL {
            return duration;
        }
        Duration::try_from_secs_f64(duration.as_secs_f64() * factor).unwrap_or(Duration::MAX)
    }
}

/// Measures in the program's time.
#[derive(Clone, Copy, Debug)]
pub struct Stopwatch {
    began: Instant,
    scale: TimeScale,
}

impl Stopwatch {
    pub fn elapsed(self) -> Duration {
        self.scale.to_program(self.began.elapsed())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn ten_minutes_pass_in_five_seconds_at_120() {
        let scale = TimeScale::new(120.0).unwrap();
        let stopwatch = scale.stopwatch();
        tokio::time::sleep(Duration::from_secs(5)).await;
        assert_eq!(stopwatch.elapsed(), Duration::from_secs(600));
        assert_eq!(scale.to_real(Duration::from_secs(600)), Duration::from_secs(5));
        assert_eq!(scale.to_program(Duration::MAX), Duration::MAX);
    }

    #[test]
    fn time_cannot_be_slowed_stopped_or_skipped() {
        for factor in [0.5, 0.0, -1.0, 1001.0, f64::NAN, f64::INFINITY] {
            assert_eq!(TimeScale::new(factor), None, "{factor}");
        }
    }
}
