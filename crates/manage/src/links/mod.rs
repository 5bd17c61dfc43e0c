//! Creating, finding, editing and deleting links; their statistics, tags, takedowns, import and export.

mod aliases;
mod counted;
mod create;
mod draft;
mod edit;
mod export;
mod find;
mod idempotency;
mod import;
mod options;
mod passwords;
mod plan;
mod screen;
mod statistics;
mod tags;
mod takedowns;

#[cfg(test)]
mod tests;

use std::fmt;

use cache::Cache;
use shortener_core::{Code, DestinationRules, HiddenDomain, LinkKey, Site, Target};
use store::{LinkFilter, PageRequest, Sort, StoreError, Stores};
use tokio::sync::Semaphore;

use crate::bans::BanCache;
use crate::hashing::Hasher;
use crate::{BlocklistFile, LinkSettings, UnreadableBlocklist};
pub use counted::LARGEST_WINDOW;
pub use create::{BATCH_LIMIT, Created};
pub use draft::LinkRequest;
pub use edit::Changes;
pub use export::{Export, ExportRequest};
pub use find::{LinkAddress, ListRequest};
pub use import::{Fate, Import, ImportRequest, ImportSummary, RowOutcome};
pub use options::{OptionRequest, RuleRequest};
pub use statistics::StatisticsRange;
pub use tags::TagAddress;
pub use takedowns::{DryRun, TakedownRequest};

pub struct Links {
    stores: Stores,
    cache: Option<Cache>,
    destinations: DestinationRules,
    blocklist: BlocklistFile,
    bans: BanCache,
    searches: Semaphore,
    hasher: Hasher,
    draw_code: Box<dyn Fn() -> Code + Send + Sync>,
}

impl Links {
    pub fn new(
        stores: Stores,
        cache: Option<Cache>,
        settings: &LinkSettings,
        site: Site,
    ) -> Result<Self, UnreadableBlocklist> {
        let destinations = DestinationRules {
            max_length: settings.max_url_length,
            extra_schemes: settings.extra_schemes.clone(),
            site,
        };
        let length = settings.code_length;
        let draw_code = Box::new(move || Code::random(length, &mut rand::rng()));
        let searches = Semaphore::new(find::SEARCHES_AT_ONCE);
        let blocklist = settings.blocklist.as_deref().map(BlocklistFile::open).transpose()?;
        Ok(Self {
            bans: BanCache::new(stores.takedowns.clone()),
            stores,
            cache,
            destinations,
            blocklist: blocklist.unwrap_or_default(),
            searches,
            hasher: Hasher::new(),
            draw_code,
        })
    }

    pub fn site(&self) -> &Site {
        &self.destinations.site
    }

    /// The domain whose links the base URL's host would hide, if it has any.
    pub async fn hidden_domain(&self) -> Result<Option<HiddenDomain>, StoreError> {
        let hidden = self.site().hidden_domain();
        let filter = LinkFilter { domain: Some(hidden.0.clone()), ..LinkFilter::default() };
        let first = self
            .stores
            .links
            .list(&filter, Sort::Newest, PageRequest { limit: 1, after: None })
            .await?;
        Ok((!first.items.is_empty()).then_some(hidden))
    }

    pub fn code_length(&self) -> usize {
        (self.draw_code)().as_str().len()
    }

    pub fn blocklist(&self) -> &BlocklistFile {
        &self.blocklist
    }

    /// Puts what has been committed into Redis. A failure there fails no request: the cache counts
    /// it, and the [`Mender`](crate::Mender) makes up for it.
    async fn publish(&self, links: impl IntoIterator<Item = (LinkKey, Target)>) {
        if let Some(cache) = &self.cache {
            let _ = cache.put(&links.into_iter().collect::<Vec<_>>()).await;
        }
    }
}

impl fmt::Debug for Links {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Links").field("stores", &self.stores).finish_non_exhaustive()
    }
}
