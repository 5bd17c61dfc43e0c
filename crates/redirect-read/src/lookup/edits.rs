//! Notices when no link at all is being edited, as is usual in a small installation. The memory
//! cache then need not reload each of its links every second.
//!
//! It polls the store's count of edits, which only SQLite keeps.

use std::future::pending;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;
use store::TargetStore;
use tokio::time::{Instant, sleep};

const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// The latest count of edits, and the period in which it certainly did not change.
#[derive(Debug, Default)]
pub(super) struct EditWatch(RwLock<Option<(i64, Range<Instant>)>>);

impl EditWatch {
    /// Reads the count of edits at each interval, or idles if the store keeps none. It never
    /// returns.
    pub async fn poll(self: Arc<Self>, store: Arc<dyn TargetStore>) {
        loop {
            let asked = Instant::now();
            match store.edit_count().await {
                Ok(Some(count)) => self.record(asked, count),
                // Returning would make the supervisor start this task again.
                Ok(None) => pending().await,
                Err(error) => tracing::debug!(%error, "cannot count edits"),
            }
            sleep(POLL_INTERVAL).await;
        }
    }

    /// Records a count that was read at some instant between `asked` and now.
    pub fn record(&self, asked: Instant, count: i64) {
        let mut latest = self.0.write();
        match &mut *latest {
            Some((last_count, period)) if *last_count == count => period.end = asked,
            // The period is empty until a later poll sees the same count and moves its end.
            _ => *latest = Some((count, Instant::now()..asked)),
        }
    }

    /// The latest time until which a link that was read at `loaded` is known to be unchanged.
    pub fn unchanged_until(&self, loaded: Instant) -> Option<Instant> {
        let (_, period) = self.0.read().clone()?;
        period.contains(&loaded).then_some(period.end)
    }
}
