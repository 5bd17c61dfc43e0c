//! A pool of connections for reading, each used off the request's thread.

use std::path::Path;
use std::time::{Duration, Instant};

use deadpool::managed::QueueMode;
use deadpool_sqlite::{Config, Pool, PoolError, Runtime};
use prometheus::Registry;
use rusqlite::Connection;
use tokio::sync::Semaphore;

use super::fetch;
use crate::sql::{Decode, Query};
use crate::{Result, StoreError, metrics};

const CONNECTIONS: usize = 8;
const QUEUE: usize = 1_024;
const WAIT: Duration = Duration::from_secs(1);
const DEADLINE: Duration = Duration::from_millis(1_500);

#[derive(Debug)]
pub(super) struct Readers {
    connections: Pool,
    admission: Semaphore,
}

impl Readers {
    pub fn open(name: &str, path: &Path, registry: &Registry) -> Result<Self> {
        let Ok(builder) = Config::new(path).builder(Runtime::Tokio1);
        let connections = builder
            .max_size(CONNECTIONS)
            // The connection that was used last has the pages in its cache.
            .queue_mode(QueueMode::Lifo)
            .wait_timeout(Some(WAIT))
            .build()
            .map_err(|error| StoreError::unavailable(&error))?;
        let watched = connections.clone();
        metrics::watch_pool(registry, name, move || watched.status());
        Ok(Self { connections, admission: Semaphore::new(CONNECTIONS + QUEUE) })
    }

    pub async fn read<T: Send + 'static>(&self, query: Query, decode: Decode<T>) -> Result<Vec<T>> {
        self.run(move |connection| fetch(connection, &query, decode)).await
    }

    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let _admitted = self.admission.try_acquire().map_err(|_| StoreError::Overloaded)?;
        let connection = self.connections.get().await.map_err(|error| match error {
            PoolError::Backend(error) => error.into(),
            _ => StoreError::Overloaded,
        })?;
        let reading = connection.interact(move |connection| {
            const STEPS_BETWEEN_CHECKS: i32 = 10_000;
            let deadline = Instant::now() + DEADLINE;
            let is_late = move || Instant::now() > deadline;
            connection.progress_handler(STEPS_BETWEEN_CHECKS, Some(is_late))?;
            let outcome = work(connection);
            connection.progress_handler(0, None::<fn() -> bool>)?;
            outcome
        });
        reading.await.map_err(|error| StoreError::unavailable(&error))?
    }
}
