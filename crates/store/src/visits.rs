//! The visits to links that have a limit.

use std::fmt::Debug;
use std::num::NonZeroU32;

use async_trait::async_trait;
use shortener_core::LinkId;

use crate::Result;

/// Only the primary is asked, and a count never goes down.
#[async_trait]
pub trait VisitCounter: Debug + Send + Sync {
    async fn visits(&self, link: LinkId) -> Result<u32>;

    /// Counts one more unless the limit is reached, and says whether it did.
    async fn add_visit(&self, link: LinkId, limit: NonZeroU32) -> Result<bool>;
}
