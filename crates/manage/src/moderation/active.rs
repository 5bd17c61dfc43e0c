//! The hosts and owners that stand under a takedown.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use shortener_core::{HostName, Link, TakedownId, TakedownTarget, UserId};
use store::{StoreError, TakedownStore};
use tokio::sync::Mutex;

use crate::timing::TRUST_PERIOD;
use crate::{Reason, Refusal};

/// The takedowns as this node last read them.
#[derive(Debug)]
pub(crate) struct TakedownCache {
    store: Arc<dyn TakedownStore>,
    /// Its lock is held during a read, so that the requests which come meanwhile share that one.
    last: Mutex<Option<LastRead>>,
}

#[derive(Debug)]
struct LastRead {
    /// It serves the requests that came before this time. For a failure, those are the ones that waited for it.
    serves_until: Instant,
    outcome: Result<Arc<ActiveTakedowns>, StoreError>,
}

impl TakedownCache {
    pub fn new(store: Arc<dyn TakedownStore>) -> Self {
        Self { store, last: Mutex::default() }
    }

    pub async fn recent(&self) -> Result<Arc<ActiveTakedowns>, StoreError> {
        self.as_of(Instant::now()).await
    }

    /// Gives the takedowns from a read that begins after this call.
    pub async fn fresh(&self) -> Result<Arc<ActiveTakedowns>, StoreError> {
        self.as_of(Instant::now() + TRUST_PERIOD).await
    }

    async fn as_of(&self, time: Instant) -> Result<Arc<ActiveTakedowns>, StoreError> {
        let mut last = self.last.lock().await;
        if let Some(last) = last.as_ref().filter(|last| time < last.serves_until) {
            return last.outcome.clone();
        }
        let start = Instant::now();
        let outcome = ActiveTakedowns::read(&*self.store).await.map(Arc::new);
        let serves_until = if outcome.is_ok() { start + TRUST_PERIOD } else { Instant::now() };
        last.insert(LastRead { serves_until, outcome }).outcome.clone()
    }
}

#[derive(Debug, Default)]
pub(crate) struct ActiveTakedowns {
    hosts: HashMap<HostName, TakedownId>,
    owners: HashMap<UserId, TakedownId>,
}

impl ActiveTakedowns {
    /// Each write node reads them all every second.
    pub const MAX: usize = 10_000;

    pub async fn read(store: &dyn TakedownStore) -> Result<Self, StoreError> {
        let mut takedowns = Self::default();
        for (id, target) in store.active_targets().await? {
            match target {
                TakedownTarget::Host(host) => takedowns.hosts.insert(host, id),
                TakedownTarget::Owner(owner) => takedowns.owners.insert(owner.id, id),
            };
        }
        Ok(takedowns)
    }

    pub fn count(&self) -> usize {
        self.hosts.len() + self.owners.len()
    }

    pub fn same_as(&self, target: &TakedownTarget) -> Option<TakedownId> {
        match target {
            TakedownTarget::Host(host) => self.hosts.get(host).copied(),
            TakedownTarget::Owner(owner) => self.on_owner(Some(owner.id)),
        }
    }

    /// Those of the host itself, and of each that it is a subdomain of.
    pub fn on_host(&self, host: &HostName) -> impl Iterator<Item = TakedownId> {
        host.and_parents().filter_map(|host| self.hosts.get(host)).copied()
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

    pub fn covering(&self, link: &Link) -> Vec<TakedownId> {
        let mut covering = Vec::from_iter(self.on_owner(link.owner_id()));
        for host in link.hosts() {
            covering.extend(self.on_host(&host));
        }
        covering
    }

    /// One that covers the link, and has neither blocked it nor been set aside for it by an admin.
    pub fn due_on(&self, link: &Link) -> Option<TakedownId> {
        let is_due = |&id: &TakedownId| {
            !link.is_excepted && link.taken_down.is_none_or(|mark| mark.by != id)
        };
        self.covering(link).into_iter().find(is_due)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::try_join_all;
    use prometheus::Registry;
    use store::Stores;

    use super::*;

    #[tokio::test]
    async fn requests_that_wait_together_share_one_read() {
        let url = testkit::Postgres::shared().new_database().url().parse().unwrap();
        store::migrate(&url).await.unwrap();
        let cache = TakedownCache::new(Stores::open(&url, &Registry::new()).unwrap().takedowns);

        let answers = try_join_all((0..50).map(|_| cache.recent())).await.unwrap();

        assert!(answers.iter().all(|answer| Arc::ptr_eq(answer, &answers[0])));
        assert!(!Arc::ptr_eq(&cache.fresh().await.unwrap(), &answers[0]));
    }
}
