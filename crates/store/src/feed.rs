//! The *change feed*, which tells redirect nodes which links have been edited or deleted.
//!
//! A change and its entry are one transaction, and entries are kept for a few minutes. A reader misses none,
//! in whatever order they are committed, or else is told that it may have.

use std::fmt::Debug;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use shortener_core::{IncarnationId, LinkKey, Version};

use crate::Result;

/// Reads the change feed.
#[async_trait]
pub trait ChangeFeed: Debug + Send + Sync {
    /// Reads the changes from `start` until now.
    async fn read(&self, start: &FeedStart) -> Result<Changes>;
}

/// What the write tier does to the change feed, apart from changing links.
#[async_trait]
pub trait FeedWriter: Debug + Send + Sync {
    /// Makes every reader meet a gap, so that it loads again each link that it has in memory.
    async fn invalidate_all(&self) -> Result<()>;

    /// Deletes some of the entries that no reader can want any more, and returns how many. `lookback` is the longest
    /// [`FeedStart::Ago`] that readers use.
    async fn prune_feed(&self, lookback: Duration) -> Result<usize>;
}

/// Where a read of the feed starts.
#[derive(Debug, Clone)]
pub enum FeedStart {
    /// This long before now.
    Ago(Duration),
    /// Where an earlier read ended.
    After(FeedPosition),
}

/// Where a read of the feed ended.
#[derive(Debug, Clone)]
pub struct FeedPosition {
    /// Which entries had been committed: as text, a snapshot of PostgreSQL's or the last id in SQLite.
    pub(crate) seen: String,
    /// The time of the read, by the database's clock.
    pub(crate) time: Timestamp,
    /// This is `None` on SQLite.
    pub(crate) incarnation: Option<IncarnationId>,
}

/// The result of one read of the feed.
#[derive(Debug)]
pub struct Changes {
    /// Each link that changed, with the lowest version that it can have now. `None` is a *gap*: any link may have
    /// changed, because the database went back in time or the reader fell too far behind.
    pub links: Option<Vec<(LinkKey, Version)>>,
    pub position: FeedPosition,
}
