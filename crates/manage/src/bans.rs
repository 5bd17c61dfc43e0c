//! The hosts and owners that stand under a takedown.

use std::collections::HashMap;

use shortener_core::{Ban, HostName, Link, TakedownId, UserId};
use store::{StoreError, TakedownStore};

use crate::{Reason, Refusal};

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

    /// For one who is to get a link.
    pub fn check_owner(&self, owner: Option<UserId>) -> Result<(), Refusal> {
        let refuse =
            |_| Err(Reason::Forbidden.because("An admin has taken down this owner's links."));
        self.on_owner(owner).map_or(Ok(()), refuse)
    }

    /// One that covers the link, and has neither blocked it nor been set aside for it by an admin.
    pub fn due_on(&self, link: &Link) -> Option<TakedownId> {
        let of_hosts = link.hosts().filter_map(|host| self.on_host(&host));
        let mut covering = self.on_owner(link.owner_id()).into_iter().chain(of_hosts);
        covering.find(|&id| link.taken_down.is_none_or(|mark| mark.by != id))
    }
}
