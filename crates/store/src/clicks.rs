//! The stores of clicks. The redirect tier appends *batches* of clicks, a write node *aggregates*
//! them into totals and hourly counts, and the statistics read those.

use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use shortener_core::clicks::{Day, Hour, Subject};
use shortener_core::{LinkId, Owners, Tag};

use crate::Result;

/// Clicks that a redirect node counted and sends in one write. A batch must not be changed once it
/// has been sent, because a retry is recognised by its id alone.
#[derive(Debug, Clone)]
pub struct Batch {
    pub id: [u8; 16],
    /// The group of links that the batch is about. An aggregation takes batches from one partition
    /// only: the more links they have in common, the fewer rows it writes.
    pub partition: u8,
    /// A packed list of `LinkCounts`.
    pub clicks: Arc<[u8]>,
}

/// Stores the redirect tier's click batches until they are aggregated.
#[async_trait]
pub trait BatchWriter: Debug + Send + Sync {
    /// Stores a batch, unless one with its id is already stored. In either case it returns only
    /// once the batch is durable.
    async fn append(&self, batch: &Batch) -> Result<()>;
}

/// Adds stored click batches to the totals and the hourly counts.
#[async_trait]
pub trait BatchAggregator: Debug + Send + Sync {
    /// Aggregates the oldest waiting batch and more from its partition, and marks them as done, in
    /// one transaction. It does nothing while another node is aggregating.
    async fn aggregate(&self) -> Result<Aggregated>;

    /// Waits for any aggregation that is running. An aggregation that a read after this call does
    /// not see will therefore have a `counted_at` later than the call.
    async fn await_aggregation(&self) -> Result<()>;
}

/// A summary of what one aggregation did.
#[derive(Debug, Default)]
pub struct Aggregated {
    /// How many rows of hourly counts and of totals were written.
    pub rows: usize,
    /// How many batches were taken.
    pub batches: usize,
    /// How many batches and stored hours could not be decoded. Such a batch is dropped, and such an
    /// hour gets none of its new clicks.
    pub unreadable: usize,
}

/// Reads aggregated clicks, and deletes old ones.
#[async_trait]
pub trait ClickStore: Debug + Send + Sync {
    /// When the oldest batch that has not been aggregated was sent, or `None` if no batch is
    /// waiting.
    async fn oldest_waiting(&self) -> Result<Option<Timestamp>>;

    /// The range from the first day that has hourly counts to the last. It is empty if there are
    /// none.
    async fn kept_days(&self) -> Result<Range<Day>>;

    /// The packed hourly counts for each of these pairs of a subject and a day, in no particular
    /// order.
    async fn hours(&self, wanted: &[(Subject, Day)]) -> Result<Vec<(Hour, Vec<u8>)>>;

    /// The number of clicks by people on these owners' links.
    async fn total(&self, owners: Owners) -> Result<u64>;

    /// The ids of up to `limit` of these owners' links that have the tag, oldest first.
    async fn tagged(&self, tag: &Tag, owners: Owners, limit: u16) -> Result<Vec<LinkId>>;

    /// Deletes a limited number of hourly counts from before that day, and returns how many.
    async fn prune_hours(&self, before: Day) -> Result<usize>;

    /// Deletes a limited number of batches that were aggregated before that time, and returns how
    /// many.
    async fn prune_batches(&self, before: Timestamp) -> Result<usize>;
}
