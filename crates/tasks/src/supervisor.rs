//! Restarts background loops that panic or return.
//!
//! Nobody awaits a background loop, so without a supervisor it could die unnoticed while the process
//! went on serving requests.

use std::panic::AssertUnwindSafe;
use std::sync::LazyLock;
use std::time::Duration;

use futures_util::FutureExt;
use prometheus::{IntCounterVec, Opts, Registry};
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep};

const MIN_BACKOFF: Duration = Duration::from_millis(100);
const MAX_BACKOFF: Duration = Duration::from_secs(30);

/// A loop that has run for this long counts as recovered, and its back-off starts from the minimum again.
const RECOVERY_PERIOD: Duration = Duration::from_mins(1);

/// Restarts by task name. It is process-wide so that starting a loop needs no registry.
static RESTARTS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    let help = "Times that a background task panicked or ended, and was started again";
    IntCounterVec::new(Opts::new("shortener_task_restarts_total", help), &["task"])
        .expect("the metric's name and label are valid")
});

/// Stops a supervised loop when it is dropped, for a loop that serves one value and should end with it.
#[derive(Debug)]
pub struct AbortOnDrop(pub AbortHandle);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// Adds `shortener_task_restarts_total` to `registry`. It covers all supervised loops of the process,
/// whether they start before or after this call.
pub fn register_metrics(registry: &Registry) -> prometheus::Result<()> {
    registry.register(Box::new(RESTARTS.clone()))
}

/// Spawns the loop that `start` returns, and calls `start` again whenever that loop panics or ends.
///
/// Each restart is logged as an error, counted under `name`, and delayed by an exponential back-off.
/// A panic drops the future, so state that must survive one belongs in what `start` captures.
///
/// Dropping the returned handle leaves the loop running. Aborting it stops the loop for good, which is
/// not logged or counted.
pub fn supervise<F>(
    name: &'static str,
    mut start: impl FnMut() -> F + Send + 'static,
) -> AbortHandle
where
    F: Future<Output = ()> + Send + 'static,
{
    // Creating the series now exports it at 0, so that a query sees the first restart as an increase.
    let restarts = RESTARTS.with_label_values(&[name]);
    let supervisor = tokio::spawn(async move {
        let mut backoff = MIN_BACKOFF;
        loop {
            let started = Instant::now();
            // The `async` block puts the call of `start` itself under `catch_unwind` too.
            let outcome = AssertUnwindSafe(async { start().await }).catch_unwind().await;
            let cause = outcome.map_or("it panicked", |()| "it returned");
            if started.elapsed() >= RECOVERY_PERIOD {
                backoff = MIN_BACKOFF;
            }
            restarts.inc();
            tracing::error!(
                task = name,
                cause,
                ?backoff,
                "a background task stopped; restarting it"
            );
            sleep(backoff).await;
            backoff = (backoff * 2).min(MAX_BACKOFF);
        }
    });
    supervisor.abort_handle()
}

#[cfg(test)]
mod tests {
    use std::future::pending;
    use std::sync::Arc;

    use parking_lot::Mutex;

    use super::*;

    /// Supervises `run`, which is given the number of earlier runs, for an hour. Returns the
    /// milliseconds between each start and the next.
    async fn gaps_between_starts<F>(name: &'static str, run: fn(usize) -> F) -> Vec<u128>
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let starts = Arc::new(Mutex::new(Vec::new()));
        let recorded = starts.clone();
        drop(supervise(name, move || {
            let mut recorded = recorded.lock();
            recorded.push(Instant::now());
            run(recorded.len() - 1)
        }));
        sleep(Duration::from_hours(1)).await;
        starts.lock().windows(2).map(|pair| (pair[1] - pair[0]).as_millis()).collect()
    }

    fn restarts(name: &str) -> u64 {
        RESTARTS.with_label_values(&[name]).get()
    }

    #[tokio::test(start_paused = true)]
    async fn a_loop_that_panics_comes_back_and_is_counted() {
        let gaps = gaps_between_starts("panics", |run| async move {
            assert!(run >= 2, "a bug in the loop");
            pending::<()>().await;
        });

        assert_eq!((gaps.await, restarts("panics")), (vec![100, 200], 2));
    }

    #[tokio::test(start_paused = true)]
    async fn a_loop_that_panics_while_it_is_set_up_comes_back() {
        let gaps = gaps_between_starts("set-up", |run| {
            assert!(run >= 1, "a bug before the loop");
            pending()
        });

        assert_eq!((gaps.await, restarts("set-up")), (vec![100], 1));
    }

    #[tokio::test(start_paused = true)]
    async fn a_loop_that_returns_comes_back_after_a_back_off_that_doubles_up_to_a_limit() {
        let gaps = gaps_between_starts("returns", |_| async {}).await;

        let expected = [100, 200, 400, 800, 1_600, 3_200, 6_400, 12_800, 25_600, 30_000, 30_000];
        assert_eq!(gaps[..expected.len()], expected);
    }

    #[tokio::test(start_paused = true)]
    async fn the_back_off_is_reset_once_a_loop_has_run_for_a_while() {
        let gaps = gaps_between_starts("recovers", |run| async move {
            if run == 3 {
                sleep(RECOVERY_PERIOD).await;
            }
        });

        assert_eq!(gaps.await[..5], [100, 200, 400, RECOVERY_PERIOD.as_millis() + 100, 200]);
    }

    #[tokio::test(start_paused = true)]
    async fn an_aborted_loop_stays_stopped_and_is_not_counted() {
        let ticks = Arc::new(Mutex::new(0));
        let counted = ticks.clone();
        let handle = supervise("aborted", move || {
            let counted = counted.clone();
            async move {
                loop {
                    *counted.lock() += 1;
                    sleep(Duration::from_secs(1)).await;
                }
            }
        });
        sleep(Duration::from_millis(2_500)).await;

        handle.abort();
        sleep(Duration::from_hours(1)).await;

        assert_eq!((*ticks.lock(), restarts("aborted"), handle.is_finished()), (3, 0, true));
    }

    #[tokio::test]
    async fn a_loop_that_has_never_failed_is_exported_with_a_count_of_zero() {
        let registry = Registry::new();
        register_metrics(&registry).unwrap();

        supervise("healthy", pending);

        let text = prometheus::TextEncoder::new().encode_to_string(&registry.gather()).unwrap();
        assert!(text.contains("shortener_task_restarts_total{task=\"healthy\"} 0\n"), "{text}");
    }
}
