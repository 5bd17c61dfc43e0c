//! Edits links at a steady rate, while a benchmark visits them.
//!
//! It commits as a write node does, but is none. A write node would also aggregate clicks, on the core that is being measured.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::{Context, ensure};
use manage::{Actor, Committer, LinkChange, LinkEdit};
use prometheus::Registry;
use shortener_core::Title;
use store::{DatabaseUrl, Stores};
use testkit::Redis;
use tokio::sync::watch;
use tokio::time::interval;

use crate::catalogue::Catalogue;

const EDITS_PER_SECOND: u32 = 10;

/// Edits a catalogue's links in one database, and in Redis if that is used with it.
#[derive(Clone)]
pub struct Editor {
    stores: Stores,
    committer: Committer,
    catalogue: Catalogue,
}

impl Editor {
    pub async fn new(
        url: &str,
        redis: Option<&Redis>,
        catalogue: &Catalogue,
    ) -> anyhow::Result<Self> {
        let (url, registry) = (url.parse().map_err(anyhow::Error::msg)?, Registry::new());
        let mut cache = None;
        if let (DatabaseUrl::Postgres(url), Some(redis)) = (&url, redis) {
            let day = Duration::from_hours(24);
            let redis_url = Some(redis.url().parse().map_err(anyhow::Error::msg)?);
            let settings = cache::CacheSettings { redis_url, cache_ttl: day, viral_ttl: day };
            let incarnation = watch::channel(Some(store::current_incarnation(url).await?)).1;
            cache = cache::Cache::connect(&settings, incarnation, &registry).await?;
        }
        let stores = Stores::open(&url, &registry)?;
        Ok(Self { committer: Committer::new(&stores, cache), stores, catalogue: catalogue.clone() })
    }

    /// Does `work` while links are being edited. It fails if an edit does.
    pub async fn during<T>(
        &self,
        work: impl Future<Output = anyhow::Result<T>>,
    ) -> anyhow::Result<T> {
        let editing = tokio::spawn(self.clone().edit_for_ever());
        let outcome = work.await;
        editing.abort();
        match editing.await {
            Err(stopped) if stopped.is_cancelled() => outcome,
            ended => {
                let Err(cause) = ended?;
                Err(cause.context("an edit failed"))
            }
        }
    }

    async fn edit_for_ever(self) -> anyhow::Result<Infallible> {
        let mut ticks = interval(Duration::from_secs(1) / EDITS_PER_SECOND);
        loop {
            ticks.tick().await;
            let number = rand::random_range(0..self.catalogue.count);
            let key = self.catalogue.link(number).key;
            let link = self.stores.links.link(&key).await?.context("a link is missing")?;
            // The usual title stays a part of the new one, since a later benchmark may search for it.
            let title = Title::from_stored(format!(
                "{} {}",
                Catalogue::title(number),
                rand::random::<u32>()
            ));
            let edit = LinkEdit::of(link, |link| link.content.title = Some(title));
            let change = LinkChange::Edit(edit.as_slice());
            let written = self.committer.commit(&Actor::System, change).await?.written;
            ensure!(matches!(written[..], [Some(_)]), "{} was not changed", key.code);
        }
    }
}
