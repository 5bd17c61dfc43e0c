//! The identity of one database over one unbroken stretch of its life.

use std::fmt;

/// Names one history of one database. It changes whenever the database may have gone back in time,
/// as after a restore or a failover, so that what was cached before can be told from what is true now.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct HistoryId(pub i64);

impl fmt::Display for HistoryId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:016x}", self.0)
    }
}
