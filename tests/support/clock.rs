//! Which clock a test runs on.
//!
//! Under `#[tokio::test(start_paused = true)]`, the simulator and the provider run inside the test, and time jumps
//! ahead whenever all of them wait. Any other test gets the built binary, sockets and real time.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

thread_local! {
    static START: (Instant, Timestamp) = (Instant::now(), Timestamp::now());
}

/// Tokio has no way to ask, but a paused clock stands still while its thread is blocked.
pub fn is_virtual() -> bool {
    let before = Instant::now();
    std::thread::sleep(Duration::from_millis(1));
    before.elapsed().is_zero()
}

/// The time of day on the test's clock.
pub fn now() -> Timestamp {
    START.with(|(instant, timestamp)| *timestamp + instant.elapsed())
}
