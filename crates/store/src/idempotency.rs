//! What was answered to an idempotency key. A receipt is written with its links, by
//! [`LinkWriter::insert`](crate::LinkWriter::insert).

use std::fmt::Debug;

use async_trait::async_trait;
use jiff::Timestamp;
use shortener_core::{Digest, Link, LinkId, UserId};

use crate::Result;

#[async_trait]
pub trait IdempotencyStore: Debug + Send + Sync {
    async fn receipt(&self, key: IdempotencyKey) -> Result<Option<IdempotencyRecord>>;

    /// Deletes some of the receipts made before this time, and says how many.
    async fn prune_records(&self, before: Timestamp) -> Result<usize>;
}

#[derive(Debug, Clone, Copy)]
pub struct IdempotencyKey {
    /// None for anonymous callers.
    pub user: Option<UserId>,
    pub key: Digest,
    /// A receipt made before this time counts as absent, pruned or not.
    pub since: Timestamp,
}

/// A request's bid to be the one that a key stands for.
#[derive(Debug)]
pub struct NewIdempotencyRecord {
    pub key: IdempotencyKey,
    pub fingerprint: Digest,
    pub outcomes: String,
    /// The stored links of which `outcomes` has a copy, as JSON.
    pub reused: Vec<LinkId>,
    pub at: Timestamp,
}

#[derive(Debug)]
pub struct IdempotencyRecord {
    /// A hash of the request.
    pub fingerprint: Digest,
    /// The claim's own notes, with `null` for each link in them that has been deleted since.
    pub outcomes: String,
    /// The inserted links, as they were then, or `None` for one that has been deleted since.
    pub links: Vec<Option<Link>>,
}
