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
    since: Instant,
    next_probe: Instant,
    gap: Duration,
}

impl Throttle {
    pub fn is_closed(&self) -> bool {
        lock(&self.closure).is_some()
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
    pub fn close(&self, retry_after: Option<Duration>) {
        let now = Instant::now();
        let mut closure = lock(&self.closure);
        let closure = closure.get_or_insert(Closure { since: now, next_probe: now + FIRST_GAP, gap: FIRST_GAP });
        closure.next_probe = closure.next_probe.max(now + retry_after.unwrap_or_default());
    }

    /// The quota let a request through. One that was `sent` before the refusal proves nothing.
    pub fn open(&self, sent: Instant) {
        if lock(&self.closure).take_if(|closure| closure.since <= sent).is_some() {
            self.opened.notify_waiters();
        }
    }
}
