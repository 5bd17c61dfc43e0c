//! A pool of connections in which every wait has a deadline, and the queue a bound.

use std::sync::Arc;
use std::time::Duration;

use deadpool::managed::{self, Metrics, Object, PoolError, QueueMode, RecycleError, RecycleResult};
use deadpool_postgres::{ClientWrapper, Status};
use parking_lot::RwLock;
use prometheus::Registry;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::plans::Plans;
use super::{PostgresUrl, connect};
use crate::sql::{Decode, Query};
use crate::{Result, StoreError, metrics};

const PROBE_INTERVAL: Duration = Duration::from_millis(250);
const PAUSE_IN_GROWTH: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Copy)]
pub(super) struct Limits {
    pub connections: usize,
    /// How many callers may wait for a connection.
    pub queue: usize,
    /// How long each of them waits.
    pub wait: Duration,
    /// How long the work on a connection may take.
    pub deadline: Duration,
    pub plans: Plans,
}

#[derive(Debug)]
pub(super) struct Pool {
    name: Arc<str>,
    connections: managed::Pool<Connector>,
    /// One for each caller, waiting or not.
    admission: Arc<Semaphore>,
    /// One for each connection that may be in use.
    turns: Arc<Semaphore>,
    wait: Duration,
    /// Set from a failed connect or a silence until a probe succeeds, so that callers do not each
    /// wait to find out.
    outage: Arc<RwLock<Option<StoreError>>>,
}

impl Pool {
    pub fn open(name: &str, url: PostgresUrl, limits: Limits, registry: &Registry) -> Result<Self> {
        let Limits { deadline, plans, .. } = limits;
        let connector = Connector {
            url,
            deadline,
            plans,
            runtime: Handle::current(),
            renewed_at: RwLock::default(),
        };
        let connections = managed::Pool::builder(connector)
            .max_size(limits.connections)
            // The server's process that worked last has most in the processor's caches.
            .queue_mode(QueueMode::Lifo)
            .build()
            .map_err(|error| StoreError::unavailable(&error))?;
        let capacity = limits.connections + limits.queue;
        let admission = Arc::new(Semaphore::new(capacity));

        let (watched, admitted) = (connections.clone(), admission.clone());
        metrics::watch_pool(registry, name, move || {
            let (status, callers) = (watched.status(), capacity - admitted.available_permits());
            let waiting = callers.saturating_sub(status.size.saturating_sub(status.available));
            Status { waiting, ..status }
        });
        let (turns, wait) = (Semaphore::new(limits.connections).into(), limits.wait);
        Ok(Self { name: name.into(), connections, admission, turns, wait, outage: Arc::default() })
    }

    pub async fn run<T>(
        &self,
        work: impl AsyncFnOnce(&mut ClientWrapper) -> Result<T>,
    ) -> Result<T> {
        self.check_outage()?;
        let _admitted = self.admission.try_acquire().map_err(|_| StoreError::Overloaded)?;
        let (_turn, mut client) = self.borrow().await?;
        let deadline = self.connections.manager().deadline;
        let Ok(outcome) = timeout(deadline, work(&mut client)).await else {
            let error = StoreError::Unavailable(format!("no answer within {deadline:?}"));
            self.discard(client);
            self.probe_until_back(&error);
            return Err(error);
        };
        // A statement that was prepared before a migration may be rejected on that connection alone.
        if let Err(StoreError::Unavailable(_) | StoreError::Internal(_)) = outcome {
            self.discard(client);
        }
        outcome
    }

    pub async fn fetch<T>(&self, query: &Query, decode: Decode<T>) -> Result<Vec<T>> {
        self.run(async |client| super::fetch(client, query, decode).await).await
    }

    /// Replaces every connection before its next use, but not more than once a second.
    pub fn renew(&self) {
        let mut renewed_at = self.connections.manager().renewed_at.write();
        if renewed_at.is_none_or(|last| last.elapsed() > Duration::from_secs(1)) {
            *renewed_at = Some(std::time::Instant::now());
        }
    }

    async fn borrow(&self) -> Result<(OwnedSemaphorePermit, Object<Connector>)> {
        let give_up = Instant::now() + self.wait;
        while Instant::now() < give_up
            && let Ok(Ok(turn)) = timeout_at(give_up, self.turns.clone().acquire_owned()).await
        {
            self.check_outage()?;
            let cause = match self.connections.get().await {
                Ok(client) => return Ok((turn, client)),
                Err(PoolError::Backend(cause)) => cause,
                Err(other) => StoreError::unavailable(&other),
            };
            if self.connections.status().size == 0 {
                self.probe_until_back(&cause);
                return Err(cause);
            }
            // The server has no connection to spare, but ours work. Make do with those for a while.
            tracing::warn!(pool = &*self.name, %cause, "cannot add a database connection");
            self.connections.manager().runtime.spawn(async move {
                sleep(PAUSE_IN_GROWTH).await;
                drop(turn);
            });
        }
        Err(StoreError::Overloaded)
    }

    fn check_outage(&self) -> Result<()> {
        self.outage.read().clone().map_or(Ok(()), Err)
    }

    /// Drops a connection whose server is silent, gone or no longer the primary, and with it the
    /// idle ones, each of which would cost another caller the same.
    fn discard(&self, client: Object<Connector>) {
        self.connections.retain(|_, _| false);
        let Connector { url, deadline, runtime, .. } = self.connections.manager();
        let (token, tls, deadline) = (client.cancel_token(), url.connector(), *deadline);
        drop(Object::take(client));
        // A commit that waits for a standby outlives its connection, and enough of them would use
        // up the server's. Cancelling makes it report success, which by now nobody can hear.
        runtime.spawn(async move { timeout(deadline, token.cancel_query(tls)).await });
    }

    fn probe_until_back(&self, cause: &StoreError) {
        if self.outage.write().replace(cause.clone()).is_some() {
            return;
        }
        let (name, outage) = (self.name.clone(), self.outage.clone());
        tracing::warn!(pool = &*name, %cause, "cannot reach the database");
        let connections = self.connections.clone();
        self.connections.manager().runtime.spawn(async move {
            while let Err(PoolError::Backend(cause)) = connections.get().await {
                *outage.write() = Some(cause);
                sleep(PROBE_INTERVAL).await;
            }
            *outage.write() = None;
            tracing::info!(pool = &*name, "the database is back");
        });
    }
}

#[derive(Debug)]
struct Connector {
    url: PostgresUrl,
    deadline: Duration,
    plans: Plans,
    /// A connection dies with the runtime that made it, and an HTTP worker's stops early.
    runtime: Handle,
    renewed_at: RwLock<Option<std::time::Instant>>,
}

impl managed::Manager for Connector {
    type Type = ClientWrapper;
    type Error = StoreError;

    async fn create(&self) -> Result<ClientWrapper> {
        // The server gives up before we do, which leaves the connection fit for use.
        let server_limit = (self.deadline * 3 / 4).as_millis();
        let plans = self.plans.set_for("SESSION");
        let setup = format!(
            "SET statement_timeout = {server_limit}; SET idle_in_transaction_session_timeout = {};
             SET jit = off; {plans}",
            self.deadline.as_millis()
        );
        let (url, deadline) = (self.url.clone(), self.deadline);
        let connecting = self.runtime.spawn(async move {
            let (client, task) = connect::connect(&url).await?;
            let client = ClientWrapper::new(client, task);
            timeout(deadline, client.batch_execute(&setup))
                .await
                .map_err(|error| StoreError::unavailable(&error))??;
            Ok(client)
        });
        connecting.await?
    }

    async fn recycle(
        &self,
        client: &mut ClientWrapper,
        metrics: &Metrics,
    ) -> RecycleResult<StoreError> {
        let outdated_at = self.url.timelines.promoted_at().max(*self.renewed_at.read());
        let is_unfit = client.is_closed() || outdated_at > Some(metrics.created);
        if is_unfit { Err(RecycleError::message("closed or outdated")) } else { Ok(()) }
    }
}
