//! Runs slow hashes one at a time, off the threads that serve requests.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use store::StoreError;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

const WAIT: Duration = Duration::from_secs(2);
const USUAL_TIME: Duration = Duration::from_millis(20);

#[derive(Debug)]
pub(crate) struct Hasher {
    turn: Arc<Semaphore>,
    last_time: Mutex<Duration>,
}

impl Hasher {
    pub fn new() -> Self {
        Self { turn: Semaphore::new(1).into(), last_time: USUAL_TIME.into() }
    }

    pub async fn run<T: Send + 'static>(
        &self,
        hash: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, StoreError> {
        let turn = timeout(WAIT, self.turn.clone().acquire_owned()).await;
        let (turn, start) =
            (turn.ok().and_then(Result::ok).ok_or(StoreError::Overloaded)?, Instant::now());
        // The turn goes with the work, which runs on if the client hangs up.
        let outcome = spawn_blocking(move || (hash(), drop(turn)).0).await;
        *self.last_time.lock() = start.elapsed();
        Ok(outcome?)
    }

    /// Takes as long as a hash, but no turn: a stranger can make up any number of names.
    pub async fn pretend(&self) {
        let time = *self.last_time.lock();
        sleep(time).await;
    }
}
