//! Folds the redirect tier's batches of clicks into the sums. Every write node runs this; the store lets one fold at a time.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use prometheus::{Gauge, IntCounter, Registry};
use store::{BatchAggregator, ClickStore, StoreError, Stores};
use tokio::time::{Instant, sleep};

use crate::background::{PRUNE_INTERVAL, repeat};

const TICK: Duration = Duration::from_millis(500);

/// Until a batch has waited this long, each fold is followed by a rest of its own length. That leaves
/// the database and the CPU to requests, and what gathers meanwhile is cheaper to fold together.
const LONG_WAIT: Duration = Duration::from_secs(15);

/// A fold rewrites much the same rows for five seconds of clicks as for one. So the more rows the last
/// fold wrote, the longer batches gather for the next.
const GATHERING_PER_ROW: Duration = Duration::from_micros(2_500);
const LONGEST_GATHERING: Duration = Duration::from_secs(5);

/// Twice as long as a redirect node goes on repeating a batch.
const MEMORY_OF_BATCHES: Duration = Duration::from_hours(48);

#[derive(Debug)]
pub(crate) struct Aggregator {
    batches: Arc<dyn BatchAggregator>,
    clicks: Arc<dyn ClickStore>,
    gathering_until: Mutex<Instant>,
    backlog: Gauge,
    unreadable: IntCounter,
}

impl Aggregator {
    pub fn new(stores: &Stores, registry: &Registry) -> prometheus::Result<Self> {
        let help = "How long the oldest batch of clicks has waited to be folded";
        let backlog = Gauge::new("shortener_click_backlog_seconds", help)?;
        let help = "Batches and stored hours of clicks that a fold could not read";
        let unreadable = IntCounter::new("shortener_click_rows_unreadable_total", help)?;
        registry.register(Box::new(backlog.clone()))?;
        registry.register(Box::new(unreadable.clone()))?;
        let (batches, clicks) = (stores.batches.clone(), stores.clicks.clone());
        let gathering_until = Instant::now().into();
        Ok(Self { batches, clicks, gathering_until, backlog, unreadable })
    }

    pub fn start(self) {
        let this = Arc::new(self);
        repeat("aggregate_clicks", TICK, this.clone(), Self::aggregate);
        repeat("prune_click_batches", PRUNE_INTERVAL, this, Self::prune);
    }

    async fn aggregate(self: Arc<Self>) -> Result<bool, StoreError> {
        let oldest = self.clicks.oldest_waiting().await?;
        let waited = oldest.map_or(0.0, |sent| Timestamp::now().duration_since(sent).as_secs_f64());
        self.backlog.set(waited.max(0.0));
        let start = Instant::now();
        let is_gathering =
            start < *self.gathering_until.lock() && waited < LONGEST_GATHERING.as_secs_f64();
        if oldest.is_none() || is_gathering {
            return Ok(false);
        }
        let folded = self.batches.aggregate().await?;
        let rows = u32::try_from(folded.rows).unwrap_or(u32::MAX);
        *self.gathering_until.lock() = start + LONGEST_GATHERING.min(GATHERING_PER_ROW * rows);
        if folded.unreadable > 0 {
            tracing::error!(rows = folded.unreadable, "passed over clicks that cannot be read");
            self.unreadable.inc_by(folded.unreadable as u64);
        }
        if waited < LONG_WAIT.as_secs_f64() {
            sleep(start.elapsed()).await;
        }
        Ok(folded.batches > 0)
    }

    async fn prune(self: Arc<Self>) -> Result<bool, StoreError> {
        Ok(self.clicks.prune_batches(Timestamp::now() - MEMORY_OF_BATCHES).await? > 0)
    }
}
