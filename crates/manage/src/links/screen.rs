//! What a write must pass: the operator's rules for destinations, the blocklist and the takedowns.

use std::sync::Arc;

use shortener_core::{Blocklist, Destination, DestinationRules, HostName, Link, UserId};
use store::StoreError;

use super::Links;
use crate::bans::Bans;
use crate::{Reason, Refusal};

const BLOCKED: &str = "leads to a host that this service has blocked";

#[derive(Debug)]
pub(super) struct Screen<'a> {
    rules: &'a DestinationRules,
    blocklist: Arc<Blocklist>,
    bans: Arc<Bans>,
}

impl Links {
    pub(super) async fn screen(&self) -> Result<Screen<'_>, StoreError> {
        let bans = self.bans.recent().await?;
        Ok(Screen { rules: &self.destinations, blocklist: self.blocklist.current(), bans })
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
        self.bans.due_on(link).is_some()
    }

    /// Keeps takedowns from blocking again a link that an admin has freed.
    pub fn except(&self, link: &mut Link) {
        link.is_excepted = link.taken_down.is_some() || !self.bans.covering(link).is_empty();
    }

    pub fn check_owner(&self, owner: Option<UserId>) -> Result<(), Refusal> {
        self.bans.check_owner(owner)
    }

    /// If not, no destination needs parsing for its host.
    fn blocks_any(&self) -> bool {
        self.blocklist.count() + self.bans.count() > 0
    }

    fn blocks(&self, host: &HostName) -> bool {
        self.blocklist.covers(host) || self.bans.on_host(host).next().is_some()
    }
}
