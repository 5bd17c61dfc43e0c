//! Fills a new node's memory before the node reports that it is ready, so that its first visits do not all go to the stores.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::time::{Instant, timeout};

use super::Resolver;

/// How many links are loaded at most. The links that are clicked less often than these would save few lookups.
const MAX_LINKS: u32 = 50_000;

/// How long a start is delayed at most.
const DEADLINE: Duration = Duration::from_secs(2);

/// How many loads are under way at once. They share a round trip, so a store does little else for them than for one.
const CONCURRENCY: usize = 64;

impl Resolver {
    /// Loads the links that were clicked last. If a store fails or is slow, the node starts with fewer.
    pub async fn warm_up(&self) {
        let start = Instant::now();
        let load_all = async {
            let limit =
                u32::try_from(self.memory.room()).map_or(MAX_LINKS, |room| room.min(MAX_LINKS));
            let keys = self.loader.store.recently_clicked(limit).await;
            let keys = keys.inspect_err(
                |cause| tracing::debug!(%cause, "cannot find the links to start with"),
            );
            let load = async |key| {
                self.memory
                    .load(&key, start, async |versions| {
                        self.loader.load(&key, versions, || ()).await
                    })
                    .await;
            };
            stream::iter(keys.unwrap_or_default()).for_each_concurrent(CONCURRENCY, load).await;
        };
        let _ = timeout(DEADLINE, load_all).await;
    }
}
