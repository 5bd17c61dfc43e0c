//! Watches the workers of Citus for the redirect nodes, whose change feed comes from the coordinator alone.
//!
//! If a worker is cut off in the middle of a commit, its part of a change appears long after the feed has told of it. A
//! node may have loaded the old version by then, so all nodes must load their links again once the workers are back.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use store::{ChangedLinks, FeedWriter, Result, Stores};

use crate::background::repeat;

const CHECK_INTERVAL: Duration = Duration::from_millis(500);

/// The background task that checks the workers. It needs no Redis, and so goes on while the reconciler waits for that.
#[derive(Debug)]
pub(crate) struct WorkerWatch {
    changes: Arc<dyn ChangedLinks>,
    feed: Arc<dyn FeedWriter>,
    /// Whether the last check succeeded. It starts as false, since an outage may have just ended unseen.
    was_healthy: AtomicBool,
}

impl WorkerWatch {
    /// Starts the task on PostgreSQL, which may be distributed at any time.
    pub fn start(stores: &Stores) {
        let Some(changes) = stores.changed_links.clone() else { return };
        let this = Self { changes, feed: stores.feed.clone(), was_healthy: false.into() };
        repeat("watch_workers", CHECK_INTERVAL, Arc::new(this), Self::check);
    }

    async fn check(self: Arc<Self>) -> Result<bool> {
        let was_healthy = self.was_healthy.swap(false, Ordering::Relaxed);
        if self.changes.check_workers().await? > 0 && !was_healthy {
            self.feed.invalidate_all().await?;
        }
        self.was_healthy.store(true, Ordering::Relaxed);
        Ok(false)
    }
}
