//! Fills a database with past days of clicks, as batches that a real write node aggregates.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use jiff::Timestamp;
use prometheus::Registry;
use shortener_core::clicks::{Click, ClickedLink, Country, LinkCounts, Referrer, pack};
use shortener_core::{Agent, LinkKey};
use store::{Batch, BatchWriter, ClickStep, DatabaseUrl, LinkFilter, PageRequest, Sort, Stores};
use tokio::time::sleep;

use crate::visitors::{Visitors, user_agent};

/// As many as a redirect node puts into one batch.
const MAX_LINKS_PER_BATCH: usize = 4_000;

/// What a batch needs to know of a link: its id and owner, and its key.
pub type Link = (ClickedLink, LinkKey);

/// Writes click batches straight to the database, with times in a range of past days.
pub struct PastClicks {
    stores: Stores,
    batches: Arc<dyn BatchWriter>,
    start: Timestamp,
    hours: usize,
    agents: Vec<Agent>,
    visitors: Visitors,
}

impl PastClicks {
    pub fn open(url: &DatabaseUrl, days: u16) -> anyhow::Result<Self> {
        let registry = Registry::new();
        let agents = (0..10).map(|number| Agent::read(user_agent(number).as_bytes()));
        let this_hour = Timestamp::from_second(Timestamp::now().as_second() / 3_600 * 3_600)?;
        Ok(Self {
            stores: Stores::open(url, &registry)?,
            batches: store::open_batches(url, &registry)?,
            start: this_hour - Duration::from_hours(24 * u64::from(days)),
            hours: 24 * usize::from(days),
            agents: agents.filter(|agent| *agent != Agent::Bot).collect(),
            visitors: Visitors::seeded(),
        })
    }

    /// The beginning of the range of days.
    pub fn start(&self) -> Timestamp {
        self.start
    }

    pub async fn links(&self) -> anyhow::Result<Vec<Link>> {
        let (mut links, mut after) = (Vec::new(), None);
        loop {
            let page = PageRequest { limit: 5_000, after };
            let page = self.stores.links.list(&LinkFilter::default(), Sort::Oldest, page).await?;
            let clicked =
                |l: shortener_core::Link| (ClickedLink { id: l.id, owner: l.owner_id() }, l.key);
            links.extend(page.items.into_iter().map(clicked));
            after = page.next;
            if after.is_none() {
                return Ok(links);
            }
        }
    }

    /// Gives one link this many clicks, spread evenly over the hours.
    pub async fn click_one(&mut self, link: &Link, clicks: usize) -> anyhow::Result<()> {
        for hour in 0..self.hours {
            let count = clicks * (hour + 1) / self.hours - clicks * hour / self.hours;
            let counts = self.click_counts(link, hour, count);
            self.send(&[counts]).await?;
        }
        self.until_aggregated().await
    }

    /// Gives each link one click, in a random hour.
    pub async fn click_each(&mut self, links: &[Link]) -> anyhow::Result<()> {
        let mut hours = vec![Vec::new(); self.hours];
        for link in links {
            hours[self.visitors.uniform(self.hours)].push(link);
        }
        for (hour, links) in hours.into_iter().enumerate() {
            let counts: Vec<_> =
                links.into_iter().map(|link| self.click_counts(link, hour, 1)).collect();
            self.send(&counts).await?;
        }
        self.until_aggregated().await
    }

    /// Spreads this many clicks evenly over the hours, and over the links by their popularity.
    pub async fn click_popular(&mut self, links: &[Link], clicks: usize) -> anyhow::Result<()> {
        for hour in 0..self.hours {
            let mut by_link = BTreeMap::<usize, usize>::new();
            for _ in clicks * hour / self.hours..clicks * (hour + 1) / self.hours {
                *by_link.entry(self.visitors.by_popularity(links.len())).or_default() += 1;
            }
            let counts: Vec<_> = by_link
                .into_iter()
                .map(|(link, count)| self.click_counts(&links[link], hour, count))
                .collect();
            for chunk in counts.chunks(MAX_LINKS_PER_BATCH) {
                self.send(chunk).await?;
            }
        }
        self.until_aggregated().await
    }

    /// Waits until the detail is in its final place: compacted, or in ClickHouse if that is in use.
    pub async fn until_settled(&self) -> anyhow::Result<()> {
        for _ in 0..6_000 {
            let is_moving =
                self.stores.transfers.state().await?.is_some_and(|state| state.has_segments);
            if !is_moving && !self.stores.clicks.is_due(ClickStep::Compact).await? {
                return Ok(());
            }
            sleep(Duration::from_millis(100)).await;
        }
        anyhow::bail!("the detail did not settle within ten minutes")
    }

    fn click_counts(&mut self, (link, key): &Link, hour: usize, count: usize) -> LinkCounts {
        let letter = |number: usize| b"ABCDEFGHIJKLMNOP"[number % 16];
        let clicks = (0..count).map(|_| {
            let second = hour * 3_600 + self.visitors.uniform(3_600);
            let country = self.visitors.skewed(200);
            let (at, agent) = (
                self.start + Duration::from_secs(second as u64),
                self.agents[self.visitors.uniform(self.agents.len())],
            );
            Click {
                referrer: Referrer::of(self.visitors.referrer().as_bytes()),
                country: Country::of(&[letter(country / 16), letter(country)]),
                visitor: self.visitors.uniform(1 << 30) as u64,
                ..Click::plain(at, agent)
            }
        });
        LinkCounts::of(*link, key.clone(), clicks)
    }

    /// Appends a batch, with retries, since SQLite may be too busy aggregating to take it at once.
    async fn send(&self, counts: &[LinkCounts]) -> anyhow::Result<()> {
        let batch = Batch { id: rand::random(), partition: 0, clicks: pack(counts).into() };
        let mut outcome = Ok(());
        for _ in 0..30 {
            outcome = self.batches.append(&batch).await;
            if outcome.is_ok() {
                break;
            }
        }
        outcome.context("a batch was refused")
    }

    async fn until_aggregated(&self) -> anyhow::Result<()> {
        for _ in 0..18_000 {
            if self.stores.clicks.oldest_waiting().await?.is_none() {
                return Ok(());
            }
            sleep(Duration::from_millis(100)).await;
        }
        anyhow::bail!("the batches were not aggregated within half an hour")
    }
}
