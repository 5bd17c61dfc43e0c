//! Sends click batches as a redirect node does, so that a test can choose the times of the clicks.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use jiff::Timestamp;
use prometheus::Registry;
use shortener_core::clicks::{Click, ClickedLink, LinkCounts, Referrer, pack};
use shortener_core::{Agent, Code, LinkKey, Software};
use store::{Batch, BatchWriter, ClickStep, Stores};
use testkit::eventually;

use crate::support::service::Service;

/// Direct access to a service's database, for appending click batches and aggregating them.
pub struct PastClicks {
    pub stores: Stores,
    pub writer: Arc<dyn BatchWriter>,
}

/// A person's click at this time, referred by this host.
pub fn click(at: Timestamp, referrer: &str) -> Click {
    let referrer = Referrer::of(format!("https://{referrer}/").as_bytes());
    Click { referrer, ..Click::plain(at, Agent::Person(Software::default())) }
}

/// A batch with these packed clicks and an id that no other batch has.
pub fn batch(clicks: Vec<u8>) -> Batch {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let id = u128::from(COUNT.fetch_add(1, Ordering::Relaxed)).to_be_bytes();
    Batch { id, partition: 0, clicks: clicks.into() }
}

impl PastClicks {
    pub fn of(service: &Service) -> Self {
        let (url, registry) = (service.database_url().parse().unwrap(), Registry::new());
        let writer = store::open_batches(&url, &registry).unwrap();
        Self { stores: Stores::open(&url, &registry).unwrap(), writer }
    }

    pub async fn batch(&self, code: &str, clicks: impl IntoIterator<Item = Click>) -> Batch {
        self.batch_for(LinkKey::on_default_domain(Code::alias(code).unwrap()), clicks).await
    }

    pub async fn batch_for(&self, key: LinkKey, clicks: impl IntoIterator<Item = Click>) -> Batch {
        let link = self.stores.links.link(&key).await.unwrap().unwrap();
        let counts =
            LinkCounts::of(ClickedLink { id: link.id, owner: link.owner_id() }, key, clicks);
        batch(pack(&vec![counts]))
    }

    /// Adds clicks to a link, and returns once they have been aggregated.
    pub async fn add(&self, code: &str, clicks: impl IntoIterator<Item = Click>) {
        self.writer.append(&self.batch(code, clicks).await).await.unwrap();
        self.until_aggregated().await;
    }

    /// Waits until all detail has left the primary for ClickHouse.
    pub async fn until_moved(&self) {
        let is_moved = async || {
            self.stores.transfers.state().await.unwrap().is_some_and(|state| !state.has_segments)
        };
        eventually("all detail is in ClickHouse", is_moved).await;
    }

    pub async fn until_aggregated(&self) {
        eventually("all batches are aggregated", async || {
            self.stores.batches.run(ClickStep::Aggregate).await.unwrap();
            self.stores.clicks.oldest_waiting().await.unwrap().is_none()
        })
        .await;
    }
}
