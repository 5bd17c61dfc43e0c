//! Polling for a condition with a deadline, so that no test has to sleep for a fixed time.

use std::thread;
use std::time::{Duration, Instant};

/// How long a condition may take to become true. It is generous, since only a failing test reaches
/// it.
const MAX_WAIT: Duration = Duration::from_mins(1);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Blocks until the condition is true. Panics after a minute, naming `what` was awaited.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < MAX_WAIT, "gave up waiting until {what}");
        thread::sleep(POLL_INTERVAL);
    }
}

/// Waits until the async condition is true. Panics after a minute, naming `what` was awaited.
pub async fn eventually(what: &str, mut condition: impl AsyncFnMut() -> bool) {
    let start = Instant::now();
    while !condition().await {
        assert!(start.elapsed() < MAX_WAIT, "gave up waiting until {what}");
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}
