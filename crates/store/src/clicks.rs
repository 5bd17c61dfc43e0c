//! The stores of clicks. The redirect tier appends *batches* of clicks, a write node *aggregates*
//! them into each link's total and the *detail*, and the statistics read those.

use std::fmt::Debug;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use shortener_core::clicks::{Answer, Day, Question, VisitorSalt};
use shortener_core::{LinkId, LinkKey, Owners, Tag};

use crate::Result;

/// How long the detail of clicks waits in the primary for a ClickHouse that does not take it. After that,
/// new clicks add only to their totals, so that the primary does not fill up.
pub const MAX_CLICKHOUSE_OUTAGE: Duration = Duration::from_hours(7 * 24);

/// Clicks that a redirect node counted and sends in one write. A batch must not be changed once it
/// has been sent, because a retry is recognised by its id alone.
#[derive(Debug, Clone)]
pub struct Batch {
    pub id: [u8; 16],
    /// The group of links that the batch is about. An aggregation takes batches from one partition
    /// only: the more links they have in common, the fewer totals it writes.
    pub partition: u8,
    /// A packed list of `LinkCounts`.
    pub clicks: Arc<[u8]>,
}

/// What the redirect tier needs of the primary in order to count clicks.
#[async_trait]
pub trait BatchWriter: Debug + Send + Sync {
    /// Stores a batch, unless one with its id is already stored. In either case it returns only
    /// once the batch is durable.
    async fn append(&self, batch: &Batch) -> Result<()>;

    /// The salt with which all nodes hash that day's visitors. The first node to ask draws it.
    async fn visitor_salt(&self, day: Day) -> Result<VisitorSalt>;
}

/// A step of the work that writes totals and detail to the primary.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ClickStep {
    /// Aggregates the oldest waiting batch and more from its partition, and marks them as done.
    Aggregate,
    /// Merges some segments of one hour into fewer.
    Compact,
    /// Turns some of the newest hours in the first stored format into segments.
    Convert,
}

/// Writes the totals and the detail of clicks. Only one node does so at a time.
#[async_trait]
pub trait BatchAggregator: Debug + Send + Sync {
    /// Runs one step in one transaction. It does nothing while another node is running one.
    async fn run(&self, step: ClickStep) -> Result<Aggregated>;

    /// Waits for any step that is running. An aggregation that a read after this call does
    /// not see will therefore have a `counted_at` later than the call.
    async fn await_aggregation(&self) -> Result<()>;
}

/// A summary of what one [`ClickStep`] did.
#[derive(Debug, Default)]
pub struct Aggregated {
    /// How many batches, segments or old hours it took. If there were none, it found nothing to do.
    pub taken: usize,
    /// How many of those could not be decoded.
    pub unreadable: usize,
    /// How many links' totals it wrote.
    pub links: usize,
    /// How many visits lost their detail because of [`MAX_CLICKHOUSE_OUTAGE`].
    pub without_detail: u64,
}

/// A store of the detail of clicks: the primary's segments, or ClickHouse.
#[async_trait]
pub trait ClickDetail: Debug + Send + Sync {
    /// Sums the visits that a question covers. It fails with `TooSlow` if they are too many.
    async fn answer(&self, question: &Arc<Question>) -> Result<Answer>;

    /// Deletes detail from before that day, and returns whether there may be more to delete.
    async fn prune(&self, before: Day) -> Result<bool>;
}

/// What statistics show of a link.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LinkLabel {
    pub id: LinkId,
    pub key: LinkKey,
    pub title: Option<String>,
    pub tags: Vec<Tag>,
}

/// Reads what the primary knows of clicks besides their detail, and deletes what is no longer needed.
#[async_trait]
pub trait ClickStore: Debug + Send + Sync {
    /// When the oldest batch that has not been aggregated was sent, or `None` if no batch is
    /// waiting.
    async fn oldest_waiting(&self) -> Result<Option<Timestamp>>;

    /// Whether this step has anything to do. It is cheap, and takes no lock.
    async fn is_due(&self, step: ClickStep) -> Result<bool>;

    /// Whether any of these days has hours in the first stored format that are still to be converted.
    async fn has_old_hours(&self, days: RangeInclusive<Day>) -> Result<bool>;

    /// The number of clicks by people on these owners' links.
    async fn total(&self, owners: Owners) -> Result<u64>;

    /// The ids of up to `limit` of these owners' links. With a tag they are those that have it. Without one,
    /// they are those that have had a visit, deleted or not.
    async fn link_ids(&self, owners: Owners, tag: Option<&Tag>, limit: u32) -> Result<Vec<LinkId>>;

    /// The labels of those of these visited links that are not deleted, in no particular order.
    async fn labels(&self, links: &[LinkId]) -> Result<Vec<LinkLabel>>;

    /// Up to `limit` pairs of a link of these owners and one of its tags.
    async fn all_tags(&self, owners: Owners, limit: u32) -> Result<Vec<(LinkId, Tag)>>;

    /// Deletes the salts of the days before this one, and a limited number of the visitor sketches that no
    /// late batch can need. Returns whether there may be more.
    async fn prune_visitors(&self, today: Day) -> Result<bool>;

    /// Deletes a limited number of batches that were aggregated before that time, and returns how
    /// many.
    async fn prune_batches(&self, before: Timestamp) -> Result<usize>;
}
