//! Clicks: batches come in from the redirect tier, are folded into sums, and the sums are read.

use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use shortener_core::clicks::{Day, Hour, Subject};
use shortener_core::{LinkId, Owners, Tag};

use crate::Result;

/// Never altered once it has been sent: a repeat is recognised by its id alone.
#[derive(Debug, Clone)]
pub struct Batch {
    pub id: [u8; 16],
    /// A fold takes batches of one lane. The more their links overlap, the fewer rows it writes.
    pub partition: u8,
    /// A packed list of `LinkCounts`.
    pub clicks: Arc<[u8]>,
}

#[async_trait]
pub trait BatchWriter: Debug + Send + Sync {
    /// Returns once the batch is as durable as a commit, whether or not it was there before.
    async fn append(&self, batch: &Batch) -> Result<()>;
}

#[async_trait]
pub trait BatchAggregator: Debug + Send + Sync {
    /// Adds the oldest batch and more of its lane to the sums, and marks them done, in one
    /// transaction. It does nothing while another node is folding.
    async fn aggregate(&self) -> Result<Aggregated>;

    /// Waits for a fold that is under way. Any that a later read does not see is then stamped later
    /// than this call.
    async fn await_aggregation(&self) -> Result<()>;
}

#[derive(Debug, Default)]
pub struct Aggregated {
    /// The hours and totals that were written.
    pub rows: usize,
    pub batches: usize,
    /// Batches that were given up, and stored hours that got none of their new clicks.
    pub unreadable: usize,
}

#[async_trait]
pub trait ClickStore: Debug + Send + Sync {
    /// When the batch was sent that has waited longest to be folded.
    async fn oldest_waiting(&self) -> Result<Option<Timestamp>>;

    /// From the first day that has any hours to the last.
    async fn kept_days(&self) -> Result<Range<Day>>;

    /// All the hours of each subject on the day beside it, packed and in no order.
    async fn hours(&self, wanted: &[(Subject, Day)]) -> Result<Vec<(Hour, Vec<u8>)>>;

    /// The clicks of people, on this owner's links or on all.
    async fn total(&self, owners: Owners) -> Result<u64>;

    async fn tagged(&self, tag: &Tag, owners: Owners, limit: u16) -> Result<Vec<LinkId>>;

    /// Deletes some hours from before that day, and says how many.
    async fn prune_hours(&self, before: Day) -> Result<usize>;

    /// Forgets some batches that were folded before that time, and says how many.
    async fn prune_batches(&self, before: Timestamp) -> Result<usize>;
}
