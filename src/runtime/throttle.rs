//! Backoff that all users of one quota share, so that many throttled resources do not stampede.

use std::sync::Mutex;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout_at};

use super::lock;

const FIRST_GAP: Duration = Duration::from_millis(250);
const LONGEST_GAP: Duration = Duration::from_secs(5);
/// Those who waited start again over this span, not in one instant.
const RELEASE_SPAN: Duration = Duration::from_secs(1);

/// Open, it lets everything pass. After a refusal it lets one request at a time find out whether the quota is back.
#[derive(Default)]
pub struct Throttle {
    closure: Mutex<Option<Closure>>,
    opened: Notify,
}

struct Closure {
    cause: String,
    since: Instant,
    next_probe: Instant,
    gap: Duration,
}

impl Throttle {
    /// Why it is closed, if it is.
    pub fn cause(&self) -> Option<String> {
        lock(&self.closure).as_ref().map(|closure| closure.cause.clone())
    }

    /// Returns when a request may be sent.
    pub async fn admit(&self) {
        loop {
            let opened = self.opened.notified();
            let Some(turn) = self.next_turn() else { return };
            if timeout_at(turn, opened).await.is_ok() {
                sleep(RELEASE_SPAN.mul_f64(fastrand::f64())).await;
            }
        }
    }

    /// `None` if the caller may go now.
    fn next_turn(&self) -> Option<Instant> {
        let mut closure = lock(&self.closure);
        let closure = closure.as_mut()?;
        if Instant::now() < closure.next_probe {
            return Some(closure.next_probe);
        }
        closure.gap = (closure.gap * 2).min(LONGEST_GAP);
        closure.next_probe = Instant::now() + closure.gap.mul_f64(0.5 + fastrand::f64());
        None
    }

    /// The quota refused a request, perhaps saying for how long.
    pub fn close(&self, cause: String, retry_after: Option<Duration>) {
        let now = Instant::now();
        let mut closure = lock(&self.closure);
        let closure = closure.get_or_insert(Closure { cause, since: now, next_probe: now + FIRST_GAP, gap: FIRST_GAP });
        closure.next_probe = closure.next_probe.max(now + retry_after.unwrap_or_default());
    }

    /// The quota let a request through. One that was `sent` before the refusal proves nothing.
    pub fn open(&self, sent: Instant) {
        if lock(&self.closure).take_if(|closure| closure.since <= sent).is_some() {
            self.opened.notify_waiters();
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;

    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    #[tokio::test(start_paused = true)]
    async fn two_hundred_callers_probe_one_at_a_time_and_start_again_spread_out() {
        let (throttle, start, refused) = (Throttle::default(), Instant::now(), Mutex::new(0));
        throttle.close("quota".into(), None);
        let caller = async || {
            loop {
                throttle.admit().await;
                if start.elapsed() >= MINUTE {
                    throttle.open(Instant::now());
                    return start.elapsed();
                }
                *lock(&refused) += 1;
                throttle.close("quota".into(), None);
            }
        };
        let mut served = join_all((0..200).map(|_| caller())).await;
        served.sort();
        assert!((5..30).contains(&*lock(&refused)), "{refused:?}");
        assert!(served[199] < MINUTE + 2 * LONGEST_GAP, "{served:?}");
        assert!(served[199] - served[0] > RELEASE_SPAN / 2, "{served:?}");
    }

    #[tokio::test(start_paused = true)]
    async fn retry_after_holds_even_if_an_earlier_request_succeeds_meanwhile() {
        let (throttle, earlier) = (Throttle::default(), Instant::now());
        sleep(FIRST_GAP).await;
        throttle.close("quota".into(), Some(MINUTE));
        throttle.open(earlier);
        throttle.admit().await;
        assert!(earlier.elapsed() > MINUTE);
    }
}
