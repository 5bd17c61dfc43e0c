//! What a write must pass: the operator's rules for destinations, the blocklist and the takedowns.

use std::sync::Arc;

use prometheus::Registry;
use shortener_core::{Blocklist, Destination, DestinationRules, HostName, Link, Site, UserId};
use store::{StoreError, Stores};

use super::active::{ActiveTakedowns, TakedownCache};
use super::blocklist::BlocklistFile;
use crate::{LinkSettings, Reason, Refusal, UnreadableBlocklist};

const BLOCKED: &str = "leads to a host that this service has blocked";

/// Keeps the rules for destinations, the blocklist and the takedowns up to date, for writes to be checked against.
#[derive(Debug)]
pub(crate) struct Screener {
    rules: DestinationRules,
    blocklist: BlocklistFile,
    pub(crate) takedowns: TakedownCache,
}

/// The rules for destinations, the blocklist and the takedowns as they stood at one moment.
#[derive(Debug)]
pub(crate) struct Screen<'a> {
    rules: &'a DestinationRules,
    blocklist: Arc<Blocklist>,
    takedowns: Arc<ActiveTakedowns>,
}

impl Screener {
    pub fn new(
        stores: &Stores,
        settings: &LinkSettings,
        site: Site,
    ) -> Result<Self, UnreadableBlocklist> {
        let (max_length, extra_schemes) = (settings.max_url_length, settings.extra_schemes.clone());
        let blocklist = settings.blocklist.as_deref().map(BlocklistFile::open).transpose()?;
        Ok(Self {
            rules: DestinationRules { max_length, extra_schemes, site },
            blocklist: blocklist.unwrap_or_default(),
            takedowns: TakedownCache::new(stores.takedowns.clone()),
        })
    }

    pub fn site(&self) -> &Site {
        &self.rules.site
    }

    pub fn watch_blocklist(&self, registry: &Registry) -> prometheus::Result<()> {
        self.blocklist.watch(registry)
    }

    /// The checks as they stand now. Their takedowns may have been read up to a second ago.
    pub async fn current(&self) -> Result<Screen<'_>, StoreError> {
        let takedowns = self.takedowns.recent().await?;
        Ok(Screen { rules: &self.rules, blocklist: self.blocklist.current(), takedowns })
    }
}

impl Screen<'_> {
    /// The one way from text to a destination that is stored.
    pub fn destination(&self, text: &str) -> Result<Destination, Refusal> {
        let url = self.rules.parse(text).map_err(|cause| Reason::InvalidUrl.at("url", cause))?;
        if self.blocks_any() && HostName::of(&url).is_some_and(|host| self.blocks(&host)) {
            return Err(Reason::BlockedUrl.at("url", BLOCKED));
        }
        Ok(url)
    }

    /// For a link whose destinations were accepted some time ago.
    pub fn check_again(&self, link: &Link) -> Result<(), Refusal> {
        let is_listed = || link.hosts().any(|host| self.blocklist.covers(&host));
        if self.blocks_any() && (is_listed() || self.is_due_to_block(link)) {
            return Err(Reason::BlockedUrl.because(format!("The link {BLOCKED}.")));
        }
        Ok(())
    }

    /// A takedown reaches its links over some time.
    pub fn is_due_to_block(&self, link: &Link) -> bool {
        self.takedowns.due_on(link).is_some()
    }

    /// Keeps takedowns from blocking again a link that an admin has freed.
    pub fn except(&self, link: &mut Link) {
        link.is_excepted = link.taken_down.is_some() || !self.takedowns.covering(link).is_empty();
    }

    pub fn check_owner(&self, owner: Option<UserId>) -> Result<(), Refusal> {
        self.takedowns.check_owner(owner)
    }

    /// If not, no destination needs parsing for its host.
    fn blocks_any(&self) -> bool {
        self.blocklist.count() + self.takedowns.count() > 0
    }

    fn blocks(&self, host: &HostName) -> bool {
        self.blocklist.covers(host) || self.takedowns.on_host(host).next().is_some()
    }
}
