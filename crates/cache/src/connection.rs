//! Keeps a working client at hand, or none.
//!
//! A client that loses its connection or fails a few times in a row is thrown away, with whatever
//! it had queued, and Redis is skipped until a new one connects. So no request waits for a Redis
//! that is known to be down, and every return of Redis is one event that can be watched.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use fred::clients::Client;
use fred::error::{Error, ErrorKind};
use fred::interfaces::{ClientLike, EventInterface, KeysInterface};
use fred::types::config::{
    ClusterDiscoveryPolicy, Config, ConnectionConfig, PerformanceConfig, ServerConfig, TcpConfig,
};
use fred::types::{ConnectHandle, InfoKind, SetOptions};
use parking_lot::Mutex;
use prometheus::IntGauge;
use tokio::sync::watch;
use tokio::time::sleep;

use crate::metrics::Outcomes;
use crate::{CacheError, RedisUrl};

const COMMAND_TIMEOUT: Duration = Duration::from_millis(250);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);
const CHECK_INTERVAL: Duration = Duration::from_millis(200);
const WARNING_INTERVAL: Duration = Duration::from_mins(1);
const FAILURES_IN_A_ROW: u32 = 3;
const QUEUE: usize = 8_192;

#[derive(Debug)]
pub(crate) struct Connection {
    client: watch::Sender<Option<Client>>,
    failures: AtomicU32,
    last_warning: Mutex<Option<Instant>>,
    is_up: IntGauge,
}

impl Connection {
    /// Returns after the first attempt, so that a node which has Redis uses it from the start.
    pub async fn start(url: RedisUrl, is_up: IntGauge) -> Result<Arc<Self>, Error> {
        let first = match Session::open(&url).await {
            Err(error) if *error.kind() == ErrorKind::Auth => return Err(error),
            attempt => attempt.inspect_err(warn_of_outage).ok(),
        };
        let client = watch::Sender::new(None);
        let connection = Arc::new(Self {
            client,
            failures: AtomicU32::new(0),
            last_warning: Mutex::default(),
            is_up,
        });
        connection.publish(first.as_ref());
        tokio::spawn(supervise(Arc::downgrade(&connection), url, first));
        Ok(connection)
    }

    pub async fn run<T>(
        &self,
        outcomes: &Outcomes,
        command: impl AsyncFnOnce(Client) -> Result<T, Error>,
    ) -> Result<T, CacheError> {
        let client = self.client.borrow().clone().filter(|_| !self.keeps_failing());
        let Some(client) = client else {
            outcomes.skipped.inc();
            return Err(CacheError::Skipped);
        };
        let outcome = command(client).await;
        if outcome.is_ok() { &outcomes.ok } else { &outcomes.failed }.inc();
        self.record(outcome.is_ok());
        Ok(outcome.inspect_err(|error| self.warn_now_and_then(error))?)
    }

    /// For failures that the probe does not share, such as those of one node in a cluster.
    fn warn_now_and_then(&self, error: &Error) {
        let mut last = self.last_warning.lock();
        if last.is_none_or(|last| last.elapsed() > WARNING_INTERVAL) {
            *last = Some(Instant::now());
            tracing::warn!(%error, "a Redis command failed");
        }
    }

    pub async fn next_spell(&self) -> Spell {
        let mut client = self.client.subscribe();
        // This cannot fail while `self` holds the sender.
        let _ = client.wait_for(Option::is_some).await;
        Spell(client)
    }

    fn record(&self, succeeded: bool) {
        if !succeeded {
            self.failures.fetch_add(1, Ordering::Relaxed);
        } else if self.failures.load(Ordering::Relaxed) > 0 {
            self.failures.store(0, Ordering::Relaxed);
        }
    }

    fn keeps_failing(&self) -> bool {
        self.failures.load(Ordering::Relaxed) >= FAILURES_IN_A_ROW
    }

    fn publish(&self, session: Option<&Session>) {
        self.failures.store(0, Ordering::Relaxed);
        self.is_up.set(session.is_some().into());
        self.client.send_replace(session.map(|session| session.client.clone()));
    }
}

/// A stretch of time on one unbroken connection. Between two spells Redis may have missed puts, or
/// gone back to an older state.
#[derive(Debug)]
pub struct Spell(watch::Receiver<Option<Client>>);

impl Spell {
    pub async fn ended(mut self) {
        let _ = self.0.changed().await;
    }
}

/// Runs until the cache is dropped.
async fn supervise(connection: Weak<Connection>, url: RedisUrl, mut session: Option<Session>) {
    while let Some(connection) = connection.upgrade() {
        if let Some(current) = &mut session {
            if let Err(error) = current.check(&connection).await {
                warn_of_outage(&error);
                connection.publish(None);
                session = None;
            }
        } else if let Ok(new) = Session::open(&url).await {
            tracing::info!("Redis is back");
            connection.publish(Some(&new));
            session = Some(new);
        }
        sleep(CHECK_INTERVAL).await;
    }
}

/// A cluster refuses a command whose keys are in different slots.
pub(crate) fn keys_in_a_command(client: &Client) -> usize {
    if client.is_clustered() { 1 } else { usize::MAX }
}

fn warn_of_outage(error: &Error) {
    tracing::warn!(%error, "cannot use Redis; going on without it");
}

/// A client, for as long as its first connection lasts.
struct Session {
    client: Client,
    driver: ConnectHandle,
    reconnects: tokio::sync::broadcast::Receiver<fred::types::config::Server>,
}

impl Session {
    /// Hosted services give a cluster a plain `redis://` address, so the server is asked which it is.
    async fn open(url: &RedisUrl) -> Result<Self, Error> {
        let mut session = Self::connect((*url.0).clone()).await?;
        // A server that refuses `INFO` is taken at the URL's word.
        if let ServerConfig::Centralized { server } = &url.0.server
            && let Ok(info) = session.client.info::<String>(Some(InfoKind::Cluster)).await
            && info.contains("cluster_enabled:1")
        {
            let server = ServerConfig::Clustered {
                hosts: vec![server.clone()],
                policy: ClusterDiscoveryPolicy::default(),
            };
            session = Self::connect(Config { server, ..(*url.0).clone() }).await?;
        }
        session.probe().await?;
        // The first connection is announced as a reconnection too.
        session.reconnects = session.reconnects.resubscribe();
        Ok(session)
    }

    async fn connect(config: Config) -> Result<Self, Error> {
        let performance =
            PerformanceConfig { default_command_timeout: COMMAND_TIMEOUT, ..Default::default() };
        let connection = ConnectionConfig {
            // Short enough to get past a silent Sentinel or seed node to the next one.
            connection_timeout: CONNECT_TIMEOUT,
            internal_command_timeout: CONNECT_TIMEOUT,
            // A second attempt could count something twice.
            max_command_attempts: 1,
            max_command_buffer_len: QUEUE,
            tcp: TcpConfig { nodelay: Some(true), ..Default::default() },
            ..Default::default()
        };
        let client = Client::new(config, Some(performance), Some(connection), None);
        let driver = client.init().await?;
        Ok(Self { reconnects: client.reconnect_rx(), client, driver })
    }

    /// The probe lets a node with no traffic notice an outage too.
    async fn check(&mut self, connection: &Connection) -> Result<(), Error> {
        if self.driver.is_finished() || !self.reconnects.is_empty() {
            return Err(Error::new(ErrorKind::IO, "the connection was lost"));
        }
        if connection.keeps_failing() {
            return Err(Error::new(ErrorKind::Timeout, "several commands in a row failed"));
        }
        match self.probe().await {
            Err(refusal) if *refusal.kind() != ErrorKind::Timeout => return Err(refusal),
            outcome => connection.record(outcome.is_ok()),
        }
        Ok(())
    }

    /// A write that changes nothing. A Redis that is full or read-only still answers reads, with
    /// entries that no edit can replace.
    async fn probe(&self) -> Result<(), Error> {
        self.client.set("probe", "", None, Some(SetOptions::XX), false).await
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.driver.abort();
    }
}
