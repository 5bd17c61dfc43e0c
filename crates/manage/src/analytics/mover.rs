//! Moves the detail of clicks from the primary to ClickHouse.
//!
//! Aggregation always writes detail to the primary, so it never waits for ClickHouse. Every write node then tries
//! to move what is there, and a lease lets one of them work at a time.

use std::sync::Arc;
use std::time::Duration;

use store::{ClickHouse, ClickStep, MAX_CALL_TIME, StoreError, Stores};
use tokio::time::sleep;

use crate::background::repeat;

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// The time between two transfers, unless more segments are waiting. ClickHouse prefers few large inserts.
const TRANSFER_INTERVAL: Duration = Duration::from_secs(5);
/// A lease outlasts a transfer, unless several of its steps are slow. Two nodes may then send it, which is harmless.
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
        if let Some(state) = self.stores.transfers.state().await? {
            self.clickhouse.check_table(&state.table_id).await?;
        }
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

    /// Starts the task that moves detail as it arrives.
    pub(crate) fn start(self) {
        repeat("move_clicks", POLL_INTERVAL, Arc::new(self), async |this| {
            Ok(matches!(this.transfer().await?, Attempt::Done { may_have_more: true, .. }))
        });
    }

    async fn transfer(&self) -> Result<Attempt, StoreError> {
        let transfers = &self.stores.transfers;
        let Some(state) = transfers.state().await? else {
            // Statistics depend on ClickHouse from here on, so a URL that has never worked must not get that far.
            transfers.enable(&self.clickhouse.ensure_table().await?).await?;
            return Ok(Attempt::Done { rows: 0, may_have_more: true });
        };
        if !state.has_segments && state.started_at.is_none() {
            return Ok(Attempt::Done { rows: 0, may_have_more: false });
        }
        // The lease comes before any request to ClickHouse, because it starts the clock of an outage.
        let Some(transfer) = transfers.lease(LEASE).await? else { return Ok(Attempt::NotNow) };
        let send = async {
            self.clickhouse.check_table(&state.table_id).await?;
            self.clickhouse.insert(&transfer).await
        };
        let rows = match send.await {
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
