//! The primary's side of moving click detail to ClickHouse.
//!
//! Segments move in *transfers*, one at a time. A transfer fixes its segments and a token before anything is
//! sent. Whoever tries it again therefore sends the same rows under the same token, and ClickHouse
//! drops the repeat. The segments are deleted once ClickHouse has confirmed them.

use std::fmt::Debug;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;

use crate::Result;

/// Segments that are on their way to ClickHouse.
#[derive(Debug)]
pub struct ClickTransfer {
    pub token: String,
    /// The packed segments, always in the same order.
    pub segments: Vec<Vec<u8>>,
    /// Whether the primary has no segments but these.
    pub has_all_segments: bool,
}

/// How the move to ClickHouse stands.
#[derive(Debug, Clone)]
pub struct TransferState {
    /// The id of the table in ClickHouse that has the detail. No other table may be used.
    pub table_id: String,
    /// A number that grows whenever a transfer starts or ends.
    pub changes: i64,
    /// When the unfinished transfer was first tried, if there is one. Its rows may be in both stores.
    pub started_at: Option<Timestamp>,
    /// Whether the primary has any segments.
    pub has_segments: bool,
}

/// Hands out the primary's segments for ClickHouse, and deletes those that have arrived.
#[async_trait]
pub trait TransferStore: Debug + Send + Sync {
    /// `None` until [`enable`](Self::enable) has been called. All detail is then in the primary.
    async fn state(&self) -> Result<Option<TransferState>>;

    /// Records, for good, that the table with this id may hold some of the detail.
    async fn enable(&self, table_id: &str) -> Result<()>;

    /// Leases the unfinished transfer, or else starts a new one. Returns `None` if another node has the lease,
    /// or if transfers are paused.
    async fn lease(&self, time: Duration) -> Result<Option<ClickTransfer>>;

    /// Gives up the lease on a transfer that failed, so that it can be tried again at once.
    async fn release(&self, token: &str) -> Result<()>;

    /// Deletes the segments of a transfer that ClickHouse has confirmed, unless another node already has.
    async fn finish(&self, token: &str) -> Result<()>;

    /// Keeps new transfers from starting for at least this long.
    async fn pause(&self, time: Duration) -> Result<()>;
}
