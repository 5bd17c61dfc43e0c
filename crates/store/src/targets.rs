//! Links, as the redirect tier reads them.

use std::fmt::Debug;

use async_trait::async_trait;
use shortener_core::{Domain, LinkKey, Target, Version};

use crate::Result;

#[async_trait]
pub trait TargetStore: Debug + Send + Sync {
    /// A replica's copy is passed over if it is older than `at_least`. `None` is certain: only the
    /// primary says that there is no such link.
    async fn target(&self, key: &LinkKey, at_least: Version) -> Result<Option<Found>>;

    /// A number that changes with every edit and deletion. `None` where keeping one would make all
    /// editors wait for each other.
    async fn edit_count(&self) -> Result<Option<i64>>;

    /// Whether any link is stored under this named domain.
    async fn has_links_on(&self, domain: &Domain) -> Result<bool>;

    /// Succeeds if some server could answer a lookup, and none is misconfigured.
    async fn check(&self) -> Result<()>;
}

#[derive(Debug)]
pub struct Found {
    pub target: Target,
    pub source: Source,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Primary,
    /// The primary, with a write that no replica has shown. If its commit never reached a standby,
    /// a failover undoes it.
    PrimaryAlone,
    /// One that is within the allowed lag.
    Replica,
    /// One that may be any way behind. It is used only when the primary does not answer.
    LaggingReplica,
}
