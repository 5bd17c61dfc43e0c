//! Aggregates the batches of clicks that the redirect tier has stored: adds them to the totals and
//! the hourly statistics.
//!
//! Every write node runs this, and the store lets only one of them aggregate at a time. After each
//! aggregation a node *rests*, to leave the database to requests, and lets batches *accumulate*,
//! because they are cheaper to aggregate together.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use prometheus::{Gauge, IntCounter, Registry};
use store::{BatchAggregator, ClickStore, StoreError, Stores};
use tokio::time::{Instant, sleep};

use crate::background::{PRUNE_INTERVAL, repeat};

const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// The age of the oldest waiting batch at which a node stops resting. Below it, each aggregation is
/// followed by a rest of the same length. That leaves the database and the CPU to requests, and
/// what accumulates meanwhile is cheaper to aggregate together.
const MAX_BACKLOG_FOR_REST: Duration = Duration::from_secs(15);

/// How long batches accumulate for the next aggregation, for each row that the last one wrote. An
/// aggregation rewrites much the same rows for five seconds of clicks as for one, so the more rows
/// there are, the more is saved by waiting.
const ACCUMULATION_PER_ROW: Duration = Duration::from_micros(2_500);
const MAX_ACCUMULATION: Duration = Duration::from_secs(5);

/// How long the id of an aggregated batch is kept, so that a repeat of it is not counted again. It
/// is twice as long as a redirect node keeps retrying a batch.
const BATCH_ID_RETENTION: Duration = Duration::from_hours(48);

/// The background tasks that aggregate batches of clicks, and later delete their ids.
#[derive(Debug)]
pub(crate) struct Aggregator {
    batches: Arc<dyn BatchAggregator>,
    clicks: Arc<dyn ClickStore>,
    /// The time until which this node lets batches accumulate.
    accumulate_until: Mutex<Instant>,
    backlog: Gauge,
    unreadable: IntCounter,
}

impl Aggregator {
    pub fn new(stores: &Stores, registry: &Registry) -> prometheus::Result<Self> {
        let help = "How long the oldest batch of clicks has waited to be aggregated";
        let backlog = Gauge::new("shortener_click_backlog_seconds", help)?;
        let help = "Batches and stored hours of clicks that aggregation could not read";
        let unreadable = IntCounter::new("shortener_click_rows_unreadable_total", help)?;
        registry.register(Box::new(backlog.clone()))?;
        registry.register(Box::new(unreadable.clone()))?;
        let (batches, clicks) = (stores.batches.clone(), stores.clicks.clone());
        let accumulate_until = Instant::now().into();
        Ok(Self { batches, clicks, accumulate_until, backlog, unreadable })
    }

    pub fn start(self) {
        let this = Arc::new(self);
        repeat("aggregate_clicks", POLL_INTERVAL, this.clone(), Self::aggregate);
        repeat("prune_click_batches", PRUNE_INTERVAL, this, Self::prune);
    }

    /// Aggregates some batches if that is due, and returns whether there may be more.
    async fn aggregate(self: Arc<Self>) -> Result<bool, StoreError> {
        let oldest = self.clicks.oldest_waiting().await?;
        let waited = oldest.map_or(0.0, |sent| Timestamp::now().duration_since(sent).as_secs_f64());
        self.backlog.set(waited.max(0.0));
        let start = Instant::now();
        let is_accumulating =
            start < *self.accumulate_until.lock() && waited < MAX_ACCUMULATION.as_secs_f64();
        if oldest.is_none() || is_accumulating {
            return Ok(false);
        }
        let aggregated = self.batches.aggregate().await?;
        let rows = u32::try_from(aggregated.rows).unwrap_or(u32::MAX);
        *self.accumulate_until.lock() = start + MAX_ACCUMULATION.min(ACCUMULATION_PER_ROW * rows);
        if aggregated.unreadable > 0 {
            tracing::error!(rows = aggregated.unreadable, "skipped clicks that cannot be read");
            self.unreadable.inc_by(aggregated.unreadable as u64);
        }
        if waited < MAX_BACKLOG_FOR_REST.as_secs_f64() {
            sleep(start.elapsed()).await;
        }
        Ok(aggregated.batches > 0)
    }

    /// Deletes some of the expired batch ids, and returns whether there may be more.
    async fn prune(self: Arc<Self>) -> Result<bool, StoreError> {
        Ok(self.clicks.prune_batches(Timestamp::now() - BATCH_ID_RETENTION).await? > 0)
    }
}
