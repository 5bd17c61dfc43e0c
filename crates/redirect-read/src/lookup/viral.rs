//! Finds viral links, and gives them a longer lifetime in Redis.
//!
//! A link is *viral* when it gets more than `--viral-rate` redirects a minute over all nodes. Each
//! node counts its own redirects and reports them to Redis, which keeps the sum.

use std::cmp::Reverse;
use std::mem;
use std::sync::Arc;

use cache::{Cache, CacheError};
use foldhash::HashMap;
use jiff::Timestamp;
use parking_lot::Mutex;
use shortener_core::{LinkKey, Version};
use store::{Found, Source, TargetStore};
use tokio::time::{MissedTickBehavior, interval};

/// How many of its busiest links a node reports. At 8,000 redirects a second and the default rate,
/// no more than 480 links can be viral.
const MAX_REPORTED_LINKS: usize = 1_000;

/// How many links a node counts between two reports. Links that were visited more than once in a
/// second may take up the same number again.
const MAX_COUNTED_LINKS: usize = 50_000;

/// How many redirects each link has had on this node since the last report.
#[derive(Debug, Default)]
pub(crate) struct RequestCounts(Mutex<HashMap<LinkKey, u32>>);

impl RequestCounts {
    pub fn add<'a>(&self, links: impl Iterator<Item = (&'a LinkKey, usize)>) {
        let mut counts = self.0.lock();
        for (key, requests) in links {
            let requests = u32::try_from(requests).unwrap_or(u32::MAX);
            if let Some(count) = counts.get_mut(key) {
                *count = count.saturating_add(requests);
            } else if counts.len() < MAX_COUNTED_LINKS
                || (requests > 1 && counts.len() < 2 * MAX_COUNTED_LINKS)
            {
                counts.insert(key.clone(), requests);
            }
        }
    }
}

/// The background task that reports this node's counts, and caches the links that turn out to be
/// viral.
#[derive(Debug, Clone)]
pub(crate) struct ViralDetector {
    requests: Arc<RequestCounts>,
    cache: Cache,
    store: Arc<dyn TargetStore>,
    rate: u32,
}

impl ViralDetector {
    /// Starts the task, and returns the counts to which the node must add its redirects.
    pub fn start(cache: Cache, store: Arc<dyn TargetStore>, rate: u32) -> Arc<RequestCounts> {
        let requests = Arc::<RequestCounts>::default();
        let detector = Self { requests: requests.clone(), cache, store, rate };
        tasks::supervise("viral_links", move || detector.clone().run());
        requests
    }

    async fn run(self) {
        let mut slots = interval(Cache::COUNTING_SLOT);
        slots.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            slots.tick().await;
            // A failed report is not repeated: a link that stays viral will be found by a later
            // one.
            if let Err(error) = self.report().await {
                tracing::debug!(%error, "a report of requests was lost");
            }
        }
    }

    async fn report(&self) -> Result<(), CacheError> {
        let mut counts: Vec<_> = mem::take(&mut *self.requests.0.lock()).into_iter().collect();
        if counts.len() > MAX_REPORTED_LINKS {
            counts.select_nth_unstable_by_key(MAX_REPORTED_LINKS, |(_, count)| Reverse(*count));
            counts.truncate(MAX_REPORTED_LINKS);
        }

        for key in self.cache.count_requests(&counts, self.rate, Timestamp::now()).await? {
            if let Ok(Some(Found { target, source: Source::Primary | Source::Replica })) =
                self.store.target(key, Version::default()).await
            {
                self.cache.put_viral(key, &target).await?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use shortener_core::Code;

    use super::*;

    #[test]
    fn full_counts_go_on_adding_to_what_they_have_and_keep_room_for_busier_links() {
        let key = |number: usize| LinkKey::on_default_domain(Code::from_stored(number.to_string()));
        let keys: Vec<_> = (0..3 * MAX_COUNTED_LINKS).map(key).collect();
        let requests = RequestCounts::default();

        requests.add(keys.iter().map(|key| (key, 1)));
        assert_eq!(requests.0.lock().len(), MAX_COUNTED_LINKS);
        requests.add(keys.iter().map(|key| (key, 2)));

        let counts = requests.0.lock();
        assert_eq!(
            (counts.len(), counts[&keys[0]], counts[&keys[MAX_COUNTED_LINKS]]),
            (2 * MAX_COUNTED_LINKS, 3, 2)
        );
    }
}
