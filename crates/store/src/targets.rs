//! Link lookups for the redirect tier.

use std::fmt::Debug;

use async_trait::async_trait;
use shortener_core::{Domain, DomainSettings, LinkKey, Target, Version};

use crate::Result;

/// Reads links as [`Target`]s: the part of a link that a redirect needs.
#[async_trait]
pub trait TargetStore: Debug + Send + Sync {
    /// Looks a link up. A replica's row that is older than `min_version` counts as stale. `None` is
    /// definite, because only the primary may say that there is no such link.
    async fn target(&self, key: &LinkKey, min_version: Version) -> Result<Option<Found>>;

    /// The keys of up to `limit` links, starting with those whose clicks were counted last.
    async fn recently_clicked(&self, limit: u32) -> Result<Vec<LinkKey>>;

    /// Whether any link is stored under this named domain.
    async fn has_links_on(&self, domain: &Domain) -> Result<bool>;

    /// The stored domains. With `may_be_stale`, a replica answers if the primary does not.
    async fn domains(&self, may_be_stale: bool) -> Result<Vec<(Domain, DomainSettings)>>;

    /// Succeeds if some server could answer a lookup, and none is misconfigured.
    async fn check(&self) -> Result<()>;
}

/// A link that a lookup found, and the kind of server that it came from.
#[derive(Debug)]
pub struct Found {
    pub target: Target,
    pub source: Source,
}

/// Which kind of server answered a lookup, and so how far the answer can be trusted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// The primary, or the SQLite file.
    Primary,
    /// The primary, with an alias or an edited link, after the replicas that were asked gave no recent
    /// row. If that commit never reached a standby, a failover undoes it. Without replicas, the source
    /// is always [`Source::Primary`].
    PrimaryMaybeUnreplicated,
    /// A replica that is within the allowed lag.
    Replica,
    /// A replica that may be any distance behind. It is used only when the primary does not answer.
    StaleReplica,
}
