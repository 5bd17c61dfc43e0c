//! A queue for slow CPU work, such as hashing a password.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

/// How many jobs may wait behind the running one. Any more are refused at once.
const MAX_WAITING_JOBS: usize = 100;

/// How long a job may wait to start before it is refused.
const MAX_QUEUE_WAIT: Duration = Duration::from_secs(2);

/// The usual time of a password hash, which stands in until a job has been timed.
const INITIAL_DURATION: Duration = Duration::from_millis(20);

/// The error for a job that was not run, because the queue was full or the wait was too long.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("too much slow work is waiting")]
pub struct Busy;

/// Runs jobs one at a time on Tokio's blocking pool, in the order of their arrival.
///
/// However many jobs are submitted, they take at most one core from the threads that serve requests.
#[derive(Debug)]
pub struct BlockingQueue {
    /// Has a single permit, which the running job holds.
    running: Arc<Semaphore>,
    /// Has a permit for each job that may wait.
    waiting: Semaphore,
    last_duration: Mutex<Duration>,
}

impl Default for BlockingQueue {
    fn default() -> Self {
        Self {
            running: Semaphore::new(1).into(),
            waiting: Semaphore::new(MAX_WAITING_JOBS),
            last_duration: INITIAL_DURATION.into(),
        }
    }
}

impl BlockingQueue {
    /// Runs `work` after the jobs ahead of it, and returns its result. If `work` panics, so does this.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Busy> {
        let permit = self.wait_for_permit().await.ok_or(Busy)?;
        let started = Instant::now();
        // The work runs on if the caller is cancelled, so it must be the work that holds the permit.
        let job = spawn_blocking(move || {
            let _permit = permit;
            work()
        });
        // A job that did not panic can fail only because the runtime is shutting down.
        let output = job
            .await
            .map_err(|error| error.try_into_panic().map_or(Busy, |panic| resume_unwind(panic)))?;
        *self.last_duration.lock() = started.elapsed();
        Ok(output)
    }

    /// How long the latest job took, not counting its wait. A caller can sleep for this long to hide
    /// that it skipped a job, as a sign-in with an unknown user name does.
    pub fn last_duration(&self) -> Duration {
        *self.last_duration.lock()
    }

    async fn wait_for_permit(&self) -> Option<OwnedSemaphorePermit> {
        let _place_in_queue = self.waiting.try_acquire().ok()?;
        timeout(MAX_QUEUE_WAIT, self.running.clone().acquire_owned()).await.ok()?.ok()
    }
}

#[cfg(test)]
mod tests {
    use std::panic::AssertUnwindSafe;
    use std::sync::mpsc;
    use std::thread;

    use futures_util::FutureExt;
    use futures_util::future::join_all;
    use tokio::time::advance;

    use super::*;

    /// Starts a job and cancels its caller. The job runs until the returned sender is dropped.
    fn occupy(queue: &BlockingQueue) -> mpsc::Sender<()> {
        let (release, released) = mpsc::channel();
        assert!(queue.run(move || released.recv()).now_or_never().is_none());
        release
    }

    #[tokio::test(start_paused = true)]
    async fn a_job_whose_caller_is_gone_holds_up_the_next_which_gives_up_after_the_maximum_wait() {
        let queue = BlockingQueue::default();
        let _running = occupy(&queue);
        let mut next = Box::pin(queue.run(|| ()));
        assert_eq!((&mut next).now_or_never(), None);

        advance(MAX_QUEUE_WAIT / 2).await;
        assert_eq!((&mut next).now_or_never(), None);
        advance(MAX_QUEUE_WAIT / 2).await;
        assert_eq!(next.await, Err(Busy));
    }

    #[tokio::test(start_paused = true)]
    async fn a_full_queue_refuses_at_once_and_still_runs_the_jobs_that_it_has() {
        let queue = BlockingQueue::default();
        let running = occupy(&queue);
        let mut waiting: Vec<_> =
            (0..MAX_WAITING_JOBS).map(|job| Box::pin(queue.run(move || job))).collect();
        assert!(waiting.iter_mut().all(|job| job.now_or_never().is_none()));

        assert_eq!(queue.run(|| ()).now_or_never(), Some(Err(Busy)));

        drop(running);
        assert!(join_all(waiting).await.into_iter().eq((0..MAX_WAITING_JOBS).map(Ok)));
    }

    #[tokio::test]
    async fn a_panic_reaches_the_caller_and_frees_the_queue() {
        let queue = BlockingQueue::default();

        let job = AssertUnwindSafe(queue.run(|| panic!("a bug in the work"))).catch_unwind();

        assert!(job.await.is_err());
        assert_eq!(queue.run(|| 7).await, Ok(7));
    }

    #[tokio::test]
    async fn the_last_duration_is_an_estimate_until_a_job_has_run() {
        let queue = BlockingQueue::default();
        assert_eq!(queue.last_duration(), INITIAL_DURATION);

        queue.run(|| thread::sleep(2 * INITIAL_DURATION)).await.unwrap();

        assert!(queue.last_duration() >= 2 * INITIAL_DURATION);
    }
}
