//! Follows the change feed, and tells the memory cache what it says.

use std::sync::Arc;
use std::time::Duration;

use cache::Cache;
use prometheus::{IntCounter, PullingGauge, Registry};
use store::{ChangeFeed, Changes, FeedStart, StoreError};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use super::MemoryCache;

/// Links are trusted for a second after each read, so this lets a read take three quarters of that.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// The background tasks that read the change feed, and notice its gaps.
#[derive(Debug, Clone)]
pub(crate) struct FeedFollower {
    feed: Arc<dyn ChangeFeed>,
    memory: Arc<MemoryCache>,
    cache: Option<Cache>,
    /// How far back a read that starts afresh must go.
    max_staleness: Duration,
    gaps: IntCounter,
    has_read: watch::Sender<bool>,
}

impl FeedFollower {
    pub fn new(
        feed: Arc<dyn ChangeFeed>,
        memory: Arc<MemoryCache>,
        cache: Option<Cache>,
        max_staleness: Duration,
        registry: &Registry,
    ) -> prometheus::Result<Self> {
        let help =
            "Times that this node could not tell which links had changed, and so loaded all again";
        let gaps = IntCounter::new("shortener_feed_gaps_total", help)?;
        registry.register(Box::new(gaps.clone()))?;
        let (watched, help) =
            (memory.clone(), "The time since this node last read the change feed");
        let lag = Box::new(move || watched.feed_lag().as_secs_f64());
        registry.register(Box::new(PullingGauge::new("shortener_feed_lag_seconds", help, lag)?))?;
        Ok(Self { feed, memory, cache, max_staleness, gaps, has_read: watch::Sender::new(false) })
    }

    /// Starts the tasks, and returns once the first read has been tried.
    pub async fn start(&self) {
        if let Some(cache) = self.cache.clone() {
            let this = self.clone();
            tasks::supervise("watch_redis", move || this.clone().watch_redis(cache.clone()));
        }
        let this = self.clone();
        tasks::supervise("follow_change_feed", move || this.clone().run());
        // This cannot fail while `self` holds the sender.
        let _ = self.has_read.subscribe().wait_for(|has_read| *has_read).await;
    }

    /// Treats each loss of Redis as a gap. Redis may have given this node old versions, and the reconciler tells of those
    /// through the feed only as it replaces them, which it now cannot do.
    async fn watch_redis(self, cache: Cache) {
        loop {
            cache.next_connected_period().await.ended().await;
            self.memory.distrust_all();
            self.gaps.inc();
        }
    }

    async fn run(self) {
        let (mut start, mut is_failing) = (FeedStart::Ago(self.max_staleness), false);
        loop {
            let next_read = Instant::now() + POLL_INTERVAL;
            let outcome = self.read(&mut start).await;
            match (&outcome, is_failing) {
                (Err(cause), false) => {
                    tracing::warn!(%cause, "cannot read the change feed, so links are loaded again every second");
                }
                (Ok(()), true) => tracing::info!("the change feed is back"),
                _ => {}
            }
            is_failing = outcome.is_err();
            self.has_read.send_replace(true);
            sleep_until(next_read).await;
        }
    }

    /// Applies the changes from `start` on, and moves that past them.
    async fn read(&self, start: &mut FeedStart) -> Result<(), StoreError> {
        let asked = Instant::now();
        let Changes { links, position } = self.feed.read(start).await?;
        match (&*start, links) {
            (FeedStart::After(_), Some(links)) => self.memory.apply(&links, asked),
            (FeedStart::After(_), None) => {
                self.gaps.inc();
                *start = FeedStart::Ago(self.max_staleness);
                return Ok(());
            }
            (FeedStart::Ago(_), links) => {
                self.memory.start_following(links.as_deref());
                self.memory.apply(&[], asked);
            }
        }
        *start = FeedStart::After(position);
        Ok(())
    }
}
