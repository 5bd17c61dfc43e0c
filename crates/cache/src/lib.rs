//! Links in Redis. Nothing here is the only copy: Redis can be emptied or lost at any moment.

mod connection;
pub mod entry;
mod metrics;
mod puts;
mod reads;
mod settings;
mod viral;

use std::sync::Arc;
use std::time::Duration;

use fred::types::Value;
use futures_util::future::try_join_all;
use grouping::{Groups, Limits};
use prometheus::Registry;
use shortener_core::{HistoryId, LinkKey, Target};
use tokio::sync::{Semaphore, watch};

use connection::Connection;
pub use connection::Spell;
use metrics::Metrics;
use puts::Put;
pub use settings::{CacheSettings, RedisUrl};

const GROUPS: Limits = Limits { largest: 128, patience: Duration::from_millis(1) };

/// How many keys go out before a reply is read. A command has its deadline from when it is sent.
const PIPELINE_DEPTH: usize = 64;
const BACKGROUND_PUTS: usize = 1_024;
const BRIEF_TTL: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, thiserror::Error)]
pub enum CacheError {
    #[error("Redis is down, and is skipped until it answers again")]
    Skipped,
    #[error("Redis failed: {0}")]
    Failed(#[from] fred::error::Error),
    #[error(transparent)]
    Abandoned(#[from] grouping::Abandoned),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Lifetime {
    Brief,
    Usual,
    Viral,
}

#[derive(Debug, Clone)]
pub struct Cache {
    connection: Arc<Connection>,
    metrics: Arc<Metrics>,
    reads: Arc<Groups<String, Value, CacheError>>,
    puts: Arc<Groups<Put, (), CacheError>>,
    background_puts: Arc<Semaphore>,
    history: watch::Receiver<Option<HistoryId>>,
    ttl: Duration,
    viral_ttl: Duration,
}

impl Cache {
    /// `None` without `--redis-url`. A Redis that is down is no error, but a wrong password is.
    /// Redis is skipped until `history` says whose entries are wanted.
    pub async fn connect(
        settings: &CacheSettings,
        history: watch::Receiver<Option<HistoryId>>,
        registry: &Registry,
    ) -> Result<Option<Self>, CacheError> {
        let Some(url) = &settings.redis_url else { return Ok(None) };
        let metrics = Arc::new(Metrics::new(registry));
        let connection = Connection::start(url.clone(), metrics.is_up.clone()).await?;

        Ok(Some(Self {
            reads: reads::grouped(GROUPS, connection.clone(), metrics.clone()).into(),
            puts: puts::grouped(GROUPS, connection.clone(), metrics.clone()).into(),
            connection,
            metrics,
            background_puts: Arc::new(Semaphore::new(BACKGROUND_PUTS)),
            history,
            ttl: settings.cache_ttl,
            viral_ttl: settings.viral_ttl,
        }))
    }

    /// No entry is older than this.
    pub fn longest_lifetime(&self) -> Duration {
        self.ttl.max(self.viral_ttl)
    }

    /// Waits until Redis is up.
    pub async fn next_spell(&self) -> Spell {
        self.connection.next_spell().await
    }

    /// An entry of another history, or one that this release cannot read, counts as absent.
    pub async fn get(&self, key: &LinkKey) -> Result<Option<Target>, CacheError> {
        let history = self.history()?;
        Ok(self
            .reads
            .run(entry::key(key))
            .await?
            .as_bytes()
            .and_then(|entry| entry::decode(entry, history)))
    }

    /// Stores each link, unless Redis has a newer version of it.
    pub async fn put(&self, links: &[(LinkKey, Target)]) -> Result<(), CacheError> {
        for chunk in links.chunks(PIPELINE_DEPTH) {
            try_join_all(
                chunk.iter().map(|(key, target)| self.put_for(key, target, Lifetime::Usual)),
            )
            .await?;
        }
        Ok(())
    }

    /// A put that nobody waits for. It is dropped if too many are under way.
    pub fn put_later(&self, key: LinkKey, target: Target) {
        self.put_later_for(key, target, Lifetime::Usual);
    }

    /// The same, for a version that the database may yet lose. Nothing could replace it then.
    pub fn put_briefly(&self, key: LinkKey, target: Target) {
        self.put_later_for(key, target, Lifetime::Brief);
    }

    fn put_later_for(&self, key: LinkKey, target: Target, lifetime: Lifetime) {
        let Ok(permit) = self.background_puts.clone().try_acquire_owned() else { return };
        let cache = self.clone();
        tokio::spawn(async move {
            // The metrics count a failure, and the next lookup makes up for it.
            let _ = cache.put_for(&key, &target, lifetime).await;
            drop(permit);
        });
    }

    async fn put_for(
        &self,
        key: &LinkKey,
        target: &Target,
        lifetime: Lifetime,
    ) -> Result<(), CacheError> {
        let ttl = match lifetime {
            Lifetime::Brief => self.ttl.min(BRIEF_TTL),
            Lifetime::Usual => self.ttl,
            Lifetime::Viral => self.viral_ttl,
        };
        self.puts
            .run(Put::new(key, target, self.history()?, ttl, lifetime == Lifetime::Brief))
            .await
    }

    fn history(&self) -> Result<HistoryId, CacheError> {
        self.history.borrow().ok_or(CacheError::Skipped)
    }
}
