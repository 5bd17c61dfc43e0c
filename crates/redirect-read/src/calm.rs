//! Notices when no link at all is being edited, as is usual in a small install. Memory then need not
//! read each of its links again every second.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;
use store::TargetStore;
use tokio::time::{Instant, sleep};

const INTERVAL: Duration = Duration::from_millis(250);

/// The latest stretch of time in which there was certainly no edit.
#[derive(Debug, Default)]
pub(crate) struct Calm(RwLock<Option<(i64, Range<Instant>)>>);

impl Calm {
    /// Ends at once if the store keeps no count of edits.
    pub async fn watch(self: Arc<Self>, store: Arc<dyn TargetStore>) {
        loop {
            let asked = Instant::now();
            match store.edit_count().await {
                Ok(Some(count)) => self.record(asked, count),
                Ok(None) => return,
                Err(error) => tracing::debug!(%error, "cannot count edits"),
            }
            sleep(INTERVAL).await;
        }
    }

    /// The count was read at some instant between `asked` and now.
    pub fn record(&self, asked: Instant, count: i64) {
        let mut latest = self.0.write();
        match &mut *latest {
            Some((held, stretch)) if *held == count => stretch.end = asked,
            _ => *latest = Some((count, Instant::now()..asked)),
        }
    }

    /// The latest time at which a link that was read at `loaded` is known to have been the same.
    pub fn unchanged_until(&self, loaded: Instant) -> Option<Instant> {
        let (_, stretch) = self.0.read().clone()?;
        stretch.contains(&loaded).then_some(stretch.end)
    }
}
