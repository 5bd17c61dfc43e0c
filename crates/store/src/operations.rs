//! What the installation keeps about itself.

use std::collections::BTreeMap;
use std::fmt::Debug;

use async_trait::async_trait;
use jiff::Timestamp;

use crate::Result;

#[async_trait]
pub trait OperationsStore: Debug + Send + Sync {
    /// What the last write node started with, by the name of each flag.
    async fn server_settings(&self) -> Result<BTreeMap<String, String>>;

    async fn record_server_settings(&self, settings: &BTreeMap<String, String>) -> Result<()>;

    async fn retention_clock(&self) -> Result<RetentionClock>;

    /// Does nothing if another node has moved the clock since `old` was read.
    async fn move_retention_clock(&self, old: RetentionClock, new: RetentionClock) -> Result<()>;

    async fn database_bytes(&self) -> Result<i64>;
}

/// The time by which old statistics are deleted. It is stored, so that it need not jump when a node's clock does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RetentionClock {
    pub reading: Timestamp,
    /// By the clock of the node that last moved it.
    pub moved_at: Timestamp,
}
