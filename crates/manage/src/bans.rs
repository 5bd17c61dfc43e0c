//! The hosts and owners that stand under a takedown.

use std::collections::HashMap;

use shortener_core::{Ban, HostName, Link, TakedownId, UserId};
use store::{StoreError, TakedownStore};

#[derive(Debug, Default)]
pub(crate) struct Bans {
    hosts: HashMap<HostName, TakedownId>,
    owners: HashMap<UserId, TakedownId>,
}

impl Bans {
    /// Each write node reads them all every second.
    pub const MOST: usize = 10_000;

    pub async fn read(store: &dyn TakedownStore) -> Result<Self, StoreError> {
        let mut bans = Self::default();
        for (id, ban) in store.bans().await? {
            match ban {
                Ban::Host(host) => bans.hosts.insert(host, id),
                Ban::Owner(owner) => bans.owners.insert(owner.id, id),
            };
        }
        Ok(bans)
    }

    pub fn count(&self) -> usize {
        self.hosts.len() + self.owners.len()
    }

    pub fn same_as(&self, ban: &Ban) -> Option<TakedownId> {
        match ban {
            Ban::Host(host) => self.hosts.get(host).copied(),
            Ban::Owner(owner) => self.on_owner(Some(owner.id)),
        }
    }

    pub fn on_host(&self, host: &HostName) -> Option<TakedownId> {
        host.and_parents().find_map(|host| self.hosts.get(host)).copied()
    }

    pub fn on_owner(&self, owner: Option<UserId>) -> Option<TakedownId> {
        self.owners.get(&owner?).copied()
    }

    pub fn on_link(&self, link: &Link) -> Option<TakedownId> {
        self.on_owner(link.owner_id()).or_else(|| link.hosts().find_map(|host| self.on_host(&host)))
    }
}
