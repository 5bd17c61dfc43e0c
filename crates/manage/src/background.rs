//! The loop behind most of a write node's background tasks.

use std::time::Duration;

use store::StoreError;
use tokio::time::sleep;

/// The pause between two rounds of a task that deletes old rows.
pub(crate) const PRUNE_INTERVAL: Duration = Duration::from_mins(1);

/// Starts a supervised task that calls `step` for ever, with a clone of `state` each time.
///
/// A step returns whether there is more to do at once. If there is not, or if it fails, the task pauses.
/// Only the first of a run of failures is logged, so that an outage does not flood the log.
pub(crate) fn repeat<S, F>(
    task: &'static str,
    pause: Duration,
    state: S,
    step: impl Fn(S) -> F + Copy + Send + 'static,
) where
    S: Clone + Send + 'static,
    F: Future<Output = Result<bool, StoreError>> + Send + 'static,
{
    tasks::supervise(task, move || {
        let state = state.clone();
        async move {
            let mut is_failing = false;
            loop {
                let outcome = step(state.clone()).await;
                if let (Err(cause), false) = (&outcome, is_failing) {
                    tracing::warn!(task, %cause, "a background task failed, and will try again");
                }
                is_failing = outcome.is_err();
                if !outcome.unwrap_or(false) {
                    sleep(pause).await;
                }
            }
        }
    });
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use tokio::sync::mpsc;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_task_goes_on_after_a_failure_and_comes_back_after_a_panic() {
        let (sender, mut steps) = mpsc::unbounded_channel();
        let counter = Arc::new(AtomicUsize::new(0));

        repeat("flaky", PRUNE_INTERVAL, (sender, counter), async |(sender, counter)| {
            let number = counter.fetch_add(1, Ordering::Relaxed);
            sender.send(number).unwrap();
            match number {
                0 => Err(StoreError::Overloaded),
                1 => panic!("a bug in a step"),
                _ => Ok(false),
            }
        });

        for expected in 0..4 {
            assert_eq!(steps.recv().await, Some(expected));
        }
    }
}
