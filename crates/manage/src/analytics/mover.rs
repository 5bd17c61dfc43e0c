//! Moves the detail of clicks from the primary to ClickHouse.
//!
//! Aggregation always writes detail to the primary, so it never waits for ClickHouse. Every write node then tries
//! to move what is there, and a lease lets one of them work at a time.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use prometheus::{Gauge, IntGauge, Registry};
use store::{ClickHouse, ClickStep, MAX_CALL_TIME, StoreError, Stores};
use tokio::time::sleep;

use crate::background::repeat;

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// The time between two transfers, unless one was full. ClickHouse prefers few large inserts.
const TRANSFER_INTERVAL: Duration = Duration::from_secs(5);
const HEALTH_INTERVAL: Duration = Duration::from_secs(5);
/// A lease outlasts the reading of a transfer and its insert.
const LEASE: Duration = ClickHouse::INSERT_DEADLINE.saturating_add(MAX_CALL_TIME);
/// How long [`ClickMover::move_all`] waits for another node's step.
const TURN_WAIT: Duration = Duration::from_millis(100);

/// Moves click detail to ClickHouse, in the background or for a command.
#[derive(Debug)]
pub struct ClickMover {
    stores: Stores,
    clickhouse: Arc<ClickHouse>,
}

/// What [`ClickMover::move_all`] has done so far.
#[derive(Debug, Default, Clone, Copy, serde::Serialize)]
pub struct MoveProgress {
    /// How many rows in the first stored format it has converted.
    pub converted: usize,
    /// How many rows it has sent to ClickHouse.
    pub moved: u64,
}

/// The outcome of one try at a transfer.
enum Attempt {
    /// Another node is at work, or transfers are paused.
    NotNow,
    Done {
        rows: u64,
        may_have_more: bool,
    },
}

impl ClickMover {
    /// Returns `None` if the stores have no ClickHouse.
    pub fn new(stores: &Stores) -> Option<Self> {
        Some(Self { clickhouse: stores.clickhouse.clone()?, stores: stores.clone() })
    }

    /// Moves all the detail that is in the primary, after converting any in the first stored format. It is safe
    /// beside running nodes, and after an interruption it goes on where it stopped.
    pub async fn move_all(
        &self,
        report: impl Fn(MoveProgress),
    ) -> Result<MoveProgress, StoreError> {
        self.clickhouse.ensure_table().await?;
        let mut progress = MoveProgress::default();
        while self.stores.clicks.is_due(ClickStep::Convert).await? {
            match self.stores.batches.run(ClickStep::Convert).await?.taken {
                0 => sleep(TURN_WAIT).await,
                rows => {
                    progress.converted += rows;
                    report(progress);
                }
            }
        }
        loop {
            let Attempt::Done { rows, may_have_more } = self.transfer().await? else {
                sleep(TURN_WAIT).await;
                continue;
            };
            progress.moved += rows;
            if !may_have_more {
                return Ok(progress);
            }
            report(progress);
        }
    }

    /// Starts the tasks that move detail as it arrives, and that report on ClickHouse's health.
    pub(crate) fn start(self, registry: &Registry) -> prometheus::Result<()> {
        let is_up =
            IntGauge::new("shortener_clickhouse_up", "Whether ClickHouse answers this node")?;
        let help = "How long the current transfer of clicks to ClickHouse has been tried";
        let backlog = Gauge::new("shortener_clickhouse_backlog_seconds", help)?;
        registry.register(Box::new(is_up.clone()))?;
        registry.register(Box::new(backlog.clone()))?;

        let this = Arc::new(self);
        repeat("move_clicks", POLL_INTERVAL, this.clone(), async |this| {
            Ok(matches!(this.transfer().await?, Attempt::Done { may_have_more: true, .. }))
        });
        repeat(
            "check_clickhouse",
            HEALTH_INTERVAL,
            (this, is_up, backlog),
            async |(this, is_up, backlog)| {
                let outcome = this.clickhouse.ensure_table().await;
                is_up.set(outcome.is_ok().into());
                let started_at =
                    this.stores.transfers.state().await?.and_then(|state| state.started_at);
                backlog.set(started_at.map_or(0.0, |time| {
                    Timestamp::now().duration_since(time).as_secs_f64().max(0.0)
                }));
                outcome.map(|()| false)
            },
        );
        Ok(())
    }

    async fn transfer(&self) -> Result<Attempt, StoreError> {
        let transfers = &self.stores.transfers;
        match transfers.state().await? {
            // Statistics depend on ClickHouse from here on, so a URL that has never worked must not get that far.
            None => {
                self.clickhouse.ensure_table().await?;
                transfers.enable().await?;
                return Ok(Attempt::Done { rows: 0, may_have_more: true });
            }
            Some(state) if !state.has_segments && state.started_at.is_none() => {
                return Ok(Attempt::Done { rows: 0, may_have_more: false });
            }
            Some(_) => {}
        }
        let Some(transfer) = transfers.lease(LEASE).await? else { return Ok(Attempt::NotNow) };
        let rows = match self.clickhouse.insert(&transfer).await {
            Ok(rows) => rows,
            Err(error) => return transfers.release(&transfer.token).await.and(Err(error)),
        };
        let may_have_more = !transfer.has_all_segments;
        if !may_have_more {
            transfers.pause(TRANSFER_INTERVAL).await?;
        }
        transfers.finish(&transfer.token).await?;
        Ok(Attempt::Done { rows, may_have_more })
    }
}
