//! Aggregates the batches of clicks that the redirect tier has stored: adds them to the totals and
//! the detail. Between aggregations it converts detail of the first stored format, and compacts segments.
//!
//! Every write node runs this, and the store lets only one of them aggregate at a time. After each
//! aggregation a node *rests*, to leave the database to requests, and lets batches *accumulate*,
//! because they are cheaper to aggregate together.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use prometheus::{Gauge, IntCounter, Registry};
use shortener_core::clicks::Day;
use store::{Aggregated, BatchAggregator, ClickStep, ClickStore, StoreError, Stores};
use tokio::time::{Instant, sleep};

use crate::background::{PRUNE_INTERVAL, repeat};

const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// The age of the oldest waiting batch at which a node stops resting. Below it, each aggregation is
/// followed by a rest of the same length. That leaves the database and the CPU to requests, and
/// what accumulates meanwhile is cheaper to aggregate together.
const MAX_BACKLOG_FOR_REST: Duration = Duration::from_secs(15);

/// How long batches accumulate for the next aggregation, for each link that the last one had. An
/// aggregation rewrites much the same totals for five seconds of clicks as for one, so the more links
/// there are, the more is saved by waiting.
const ACCUMULATION_PER_LINK: Duration = Duration::from_millis(5);
const MAX_ACCUMULATION: Duration = Duration::from_secs(5);

/// How long the id of an aggregated batch is kept, so that a repeat of it is not counted again. It
/// is twice as long as a redirect node keeps retrying a batch.
const BATCH_ID_RETENTION: Duration = Duration::from_hours(48);

/// The background tasks that aggregate batches of clicks, and later delete their ids and what counted
/// their visitors.
#[derive(Debug)]
pub(crate) struct Aggregator {
    batches: Arc<dyn BatchAggregator>,
    clicks: Arc<dyn ClickStore>,
    /// The time until which this node lets batches accumulate.
    accumulate_until: Mutex<Instant>,
    backlog: Gauge,
    unreadable: IntCounter,
    without_detail: IntCounter,
}

impl Aggregator {
    pub fn new(stores: &Stores, registry: &Registry) -> prometheus::Result<Self> {
        let help = "How long the oldest batch of clicks has waited to be aggregated";
        let backlog = Gauge::new("shortener_click_backlog_seconds", help)?;
        let help = "Batches and stored detail of clicks that could not be read";
        let unreadable = IntCounter::new("shortener_click_rows_unreadable_total", help)?;
        let help = "Visits whose detail was dropped because ClickHouse had been down for too long";
        let without_detail = IntCounter::new("shortener_clickhouse_dropped_visits_total", help)?;
        registry.register(Box::new(without_detail.clone()))?;
        registry.register(Box::new(backlog.clone()))?;
        registry.register(Box::new(unreadable.clone()))?;
        let (batches, clicks) = (stores.batches.clone(), stores.clicks.clone());
        let accumulate_until = Instant::now().into();
        Ok(Self { batches, clicks, accumulate_until, backlog, unreadable, without_detail })
    }

    pub fn start(self) {
        let this = Arc::new(self);
        repeat("aggregate_clicks", POLL_INTERVAL, this.clone(), Self::work);
        repeat("prune_click_batches", PRUNE_INTERVAL, this, Self::prune);
    }

    /// Runs the steps that are due, and returns whether there may be more to do.
    async fn work(self: Arc<Self>) -> Result<bool, StoreError> {
        let oldest = self.clicks.oldest_waiting().await?;
        let waited = oldest.map_or(0.0, |sent| Timestamp::now().duration_since(sent).as_secs_f64());
        self.backlog.set(waited.max(0.0));
        let is_behind = waited >= MAX_BACKLOG_FOR_REST.as_secs_f64();
        let (start, mut taken) = (Instant::now(), 0);

        let is_accumulating =
            start < *self.accumulate_until.lock() && waited < MAX_ACCUMULATION.as_secs_f64();
        if oldest.is_some() && !is_accumulating {
            let aggregated = self.run(ClickStep::Aggregate).await?;
            let links = u32::try_from(aggregated.links).unwrap_or(u32::MAX);
            *self.accumulate_until.lock() =
                start + MAX_ACCUMULATION.min(ACCUMULATION_PER_LINK * links);
            taken += aggregated.taken;
        }
        if self.clicks.is_due(ClickStep::Convert).await? {
            taken += self.run(ClickStep::Convert).await?.taken;
        }
        if !is_behind && self.clicks.is_due(ClickStep::Compact).await? {
            taken += self.run(ClickStep::Compact).await?.taken;
        }
        if taken > 0 && !is_behind {
            sleep(start.elapsed()).await;
        }
        Ok(taken > 0)
    }

    /// Runs one step, and reports what it lost.
    async fn run(&self, step: ClickStep) -> Result<Aggregated, StoreError> {
        let done = self.batches.run(step).await?;
        if done.unreadable > 0 {
            tracing::error!(rows = done.unreadable, "skipped clicks that cannot be read");
            self.unreadable.inc_by(done.unreadable as u64);
        }
        self.without_detail.inc_by(done.without_detail);
        Ok(done)
    }

    /// Deletes some of the expired batch ids, salts and sketches, and returns whether there may be more.
    async fn prune(self: Arc<Self>) -> Result<bool, StoreError> {
        let now = Timestamp::now();
        let has_more_sketches = self.clicks.prune_visitors(Day::of(now)).await?;
        Ok(self.clicks.prune_batches(now - BATCH_ID_RETENTION).await? > 0 || has_more_sketches)
    }
}
