//! The list of edited and deleted links, from which Redis is reconciled with the database.

use std::fmt::Debug;

use async_trait::async_trait;
use jiff::Timestamp;
use shortener_core::{LinkKey, Target};

use crate::{Cursor, Page, Result};

/// Lists the links that were edited or deleted in a period.
#[async_trait]
pub trait ChangedLinks: Debug + Send + Sync {
    /// The current time on the database's clock, which is the one that stamps changes. It fails whenever
    /// [`Self::check_workers`] does.
    async fn clock(&self) -> Result<Timestamp>;

    /// Returns how many workers of Citus hold links, and starts a new incarnation if one has restarted. It fails while
    /// a change could still appear long after its stamp, as when a worker is down.
    async fn check_workers(&self) -> Result<usize>;

    /// The links whose last change lies in the period, as they are now, newest first. It fails
    /// rather than return a change that a failover could undo.
    async fn changed(
        &self,
        period: Period,
        after: Option<Cursor>,
    ) -> Result<Page<(LinkKey, Target)>>;
}

/// A range of time that excludes `after` and includes `until`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Period {
    pub after: Timestamp,
    pub until: Timestamp,
}
