//! Carries out edits of many links: takedowns, changes of a tag, and handing over a user's links.
//!
//! Each step edits a few links, as one request would, and records how far it has got. So no row is
//! locked for long, and any write node can go on where another has died.

use std::time::Duration;

use cache::Cache;
use shortener_core::{Ban, Link, Owner, Tag, TakedownId, Target, UserId};
use store::{
    LinkFilter, Page, PageRequest, Sort, StoreError, Stores, Sweep, SweepId, SweepStore, Task,
};
use tokio::time::{Instant, sleep};

use crate::bans::Bans;
use crate::chores::repeat;
use crate::now;

type Result<T, E = StoreError> = std::result::Result<T, E>;

const LINKS_IN_A_STEP: u16 = 250;
const TICK: Duration = Duration::from_millis(200);

/// How long the other nodes leave a step to the one that took it.
const LEASE: Duration = Duration::from_secs(10);

/// By then, every write that began before its node knew of the sweep has ended.
const BEFORE_THE_REPEAT: Duration = Duration::from_secs(20);

/// How long a request waits for the sweep that it began.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Done,
    /// It goes on in the background.
    UnderWay,
}

/// The links that one step changes, as they should be.
type Edits = Page<Link>;

#[derive(Debug)]
pub struct Sweeper {
    stores: Stores,
    cache: Option<Cache>,
}

impl Sweeper {
    pub fn new(stores: Stores, cache: Option<Cache>) -> Self {
        Self { stores, cache }
    }

    /// Runs for ever.
    pub async fn run(self) {
        repeat("edit many links", TICK, || self.step()).await;
    }

    async fn step(&self) -> Result<bool> {
        let Some(mut sweep) = self.stores.sweeps.claim_sweep(now(), now() + LEASE).await? else {
            return Ok(false);
        };
        let Page { items: edited, next } = self.edits(&sweep).await?;
        let written = self.write(&edited).await?;

        let due = match next {
            // Another edit got in between, so the same stretch is read again.
            _ if written < edited.len() => Some(now()),
            Some(_) => {
                sweep.place = next;
                Some(now())
            }
            // A tag may rightly be used again at once.
            None if sweep.is_repeat || matches!(sweep.task, Task::Retag { .. }) => None,
            None => {
                (sweep.place, sweep.is_repeat) = (None, true);
                Some(now() + BEFORE_THE_REPEAT)
            }
        };
        self.stores.sweeps.save_sweep(&sweep, written, due).await.map(|()| true)
    }

    async fn write(&self, links: &[Link]) -> Result<usize> {
        if links.is_empty() {
            return Ok(0);
        }
        let versions = self.stores.link_editor.update_all(links).await?;
        let stamped = links.iter().filter_map(|link| {
            Some((link.key.clone(), Target { version: *versions.get(&link.key)?, ..link.target() }))
        });
        if let Some(cache) = &self.cache {
            // The mending loop makes up for a failure.
            let _ = cache.put(&stamped.collect::<Vec<_>>()).await;
        }
        Ok(versions.len())
    }

    async fn edits(&self, sweep: &Sweep) -> Result<Edits> {
        let page = PageRequest { limit: LINKS_IN_A_STEP, after: sweep.place };
        match &sweep.task {
            &Task::Block(id) => self.block(id, page).await,
            &Task::Lift(id) => self.lift(id, page).await,
            Task::Retag { owner, old, new } => self.retag(*owner, old, new.as_ref(), page).await,
            &Task::HandOver { from, to } => self.hand_over(from, to, page).await,
        }
    }

    async fn block(&self, id: TakedownId, page: PageRequest) -> Result<Edits> {
        let takedown = self.stores.takedowns.takedown(id).await?;
        let Some(standing) = takedown.filter(|takedown| takedown.lifted_at.is_none()) else {
            return Ok(Page { items: Vec::new(), next: None });
        };
        Ok(edit(links_under(&self.stores, &standing.ban, page).await?, |link| link.take_down(id)))
    }

    async fn lift(&self, id: TakedownId, page: PageRequest) -> Result<Edits> {
        let filter = LinkFilter { takedown: Some(id), ..LinkFilter::default() };
        let links = self.stores.links.list(&filter, Sort::Newest, page).await?;
        let others = Bans::read(&*self.stores.takedowns).await?;
        Ok(edit(links, |link| link.lift_takedown(others.due_on(link))))
    }

    async fn retag(
        &self,
        owner: Option<UserId>,
        old: &Tag,
        new: Option<&Tag>,
        page: PageRequest,
    ) -> Result<Edits> {
        let filter = LinkFilter { owner, tag: Some(old.clone()), ..LinkFilter::default() };
        let links = self.stores.links.list(&filter, Sort::Newest, page).await?;
        Ok(edit(links, |link| link.tags.replace(old, new)))
    }

    async fn hand_over(&self, from: UserId, to: UserId, page: PageRequest) -> Result<Edits> {
        // The heir may have been deleted since, and have an heir of their own.
        let heir = self.stores.accounts.successor(to).await?.map_or_else(Owner::admin, Owner::from);
        let links = links_of(&self.stores, from, page).await?;
        // Once it is the heir's, a takedown of this owner that is under way would not find it.
        let takedown = Bans::read(&*self.stores.takedowns).await?.on_owner(Some(from));
        Ok(edit(links, |link| {
            if let Some(id) = takedown {
                link.pin_on_takedown(id);
            }
            link.owner = Some(heir.clone());
        }))
    }
}

fn edit(Page { items, next }: Page<Link>, change: impl Fn(&mut Link)) -> Edits {
    let changed = |old: Link| {
        let mut new = old.clone();
        change(&mut new);
        (new != old).then_some(new)
    };
    Page { items: items.into_iter().filter_map(changed).collect(), next }
}

/// Newest first, as those are the ones that are being spread.
pub(crate) async fn links_under(
    stores: &Stores,
    ban: &Ban,
    page: PageRequest,
) -> Result<Page<Link>> {
    let mut page = match ban {
        Ban::Host(host) => stores.links.mentioning(host, page).await?,
        Ban::Owner(owner) => links_of(stores, owner.id, page).await?,
    };
    page.items.retain(|link| ban.covers(link));
    Ok(page)
}

async fn links_of(stores: &Stores, owner: UserId, page: PageRequest) -> Result<Page<Link>> {
    let filter = LinkFilter { owner: Some(owner), ..LinkFilter::default() };
    stores.links.list(&filter, Sort::Newest, page).await
}

pub(crate) async fn first_pass(store: &dyn SweepStore, sweep: SweepId) -> Progress {
    wait_while(async || Ok(store.is_in_first_pass(sweep).await?)).await
}

/// A failure to ask is no failure of the sweep, which is committed and will go on.
pub(crate) async fn wait_while(is_under_way: impl AsyncFn() -> crate::Result<bool>) -> Progress {
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        if let Ok(false) = is_under_way().await {
            return Progress::Done;
        }
        sleep(TICK / 4).await;
    }
    Progress::UnderWay
}
