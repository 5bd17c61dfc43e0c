//! The store of idempotency records. A record holds the result of a request that had an
//! `Idempotency-Key`, so that a retry gets the same answer. It is written in the same transaction
//! as the request's links, by [`LinkWriter::insert`](crate::LinkWriter::insert).

use std::fmt::Debug;

use async_trait::async_trait;
use jiff::Timestamp;
use shortener_core::{Digest, Link, LinkId, UserId};

use crate::Result;

/// Reads idempotency records, and deletes old ones.
#[async_trait]
pub trait IdempotencyStore: Debug + Send + Sync {
    /// Finds the record for this key, unless it has expired.
    async fn record(&self, key: IdempotencyKey) -> Result<Option<IdempotencyRecord>>;

    /// Deletes a limited number of records that were made before this time, and returns how many.
    async fn prune_records(&self, before: Timestamp) -> Result<usize>;
}

/// Identifies an idempotency record. Each user's keys are separate from every other's.
#[derive(Debug, Clone, Copy)]
pub struct IdempotencyKey {
    /// The user who sent the key, or `None` for an anonymous caller.
    pub user: Option<UserId>,
    /// A hash of the key that the caller sent.
    pub key: Digest,
    /// A record that was made before this time has expired. It counts as absent even if it has not
    /// been deleted yet.
    pub since: Timestamp,
}

/// An idempotency record to be stored. Of several requests with the same key, only the first stores
/// its record.
#[derive(Debug)]
pub struct NewIdempotencyRecord {
    pub key: IdempotencyKey,
    /// A hash of the request, by which a retry is told from another request with the same key.
    pub fingerprint: Digest,
    /// JSON that says what became of each link that was requested. The store does not parse it.
    pub outcomes: String,
    /// The existing links that the request reused. `outcomes` holds a JSON copy of each, which is
    /// erased when that link is deleted.
    pub reused: Vec<LinkId>,
    pub at: Timestamp,
}

/// The stored result of an earlier request.
#[derive(Debug)]
pub struct IdempotencyRecord {
    /// A hash of the request.
    pub fingerprint: Digest,
    /// The JSON of [`NewIdempotencyRecord::outcomes`], with `null` in place of each link that has
    /// been deleted since.
    pub outcomes: String,
    /// The links that the request inserted, as they were then. One that has been deleted since is
    /// `None`.
    pub links: Vec<Option<Link>>,
}
