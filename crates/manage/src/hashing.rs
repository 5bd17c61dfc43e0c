//! Runs slow hashes one at a time, off the threads that serve requests.

use std::sync::Arc;
use std::time::Duration;

use store::StoreError;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

const WAIT: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(crate) struct Hasher(Arc<Semaphore>);

impl Hasher {
    pub fn new() -> Self {
        Self(Semaphore::new(1).into())
    }

    pub async fn run<T: Send + 'static>(
        &self,
        hash: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, StoreError> {
        let turn = timeout(WAIT, self.0.clone().acquire_owned()).await;
        let turn = turn.ok().and_then(Result::ok).ok_or(StoreError::Overloaded)?;
        // The turn goes with the work, which runs on if the client hangs up.
        spawn_blocking(move || (hash(), drop(turn)).0).await.map_err(|_| StoreError::Overloaded)
    }
}
