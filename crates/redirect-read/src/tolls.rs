//! Holds links to their `max_visits`, by one count on the primary for all nodes.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::{Duration, Instant};

use quick_cache::sync::Cache;
use shortener_core::{HistoryId, LinkId, Toll};
use store::{StoreError, VisitCounter};
use tokio::sync::watch;

const REMEMBERED: usize = 10_000;
const TRUST: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(crate) struct Tolls {
    counter: Arc<dyn VisitCounter>,
    /// Limits that links have reached. Within one history a count never goes down, so the crowd that
    /// comes too late need not ask the primary.
    reached: Cache<(LinkId, NonZeroU32), Option<HistoryId>>,
    history: watch::Receiver<Option<HistoryId>>,
    /// When links were last seen to have a visit left, so that a flood of looks or of guesses at a
    /// password keeps no real visit from the primary.
    open: Cache<(LinkId, NonZeroU32), Instant>,
}

impl Tolls {
    pub fn new(
        counter: Arc<dyn VisitCounter>,
        history: watch::Receiver<Option<HistoryId>>,
    ) -> Self {
        Self { counter, history, reached: Cache::new(REMEMBERED), open: Cache::new(REMEMBERED) }
    }

    /// False if the link is used up.
    pub async fn pay(&self, link: LinkId, toll: Toll) -> Result<bool, StoreError> {
        let (Toll::Check(limit) | Toll::Spend(limit)) = toll;
        let history = *self.history.borrow();
        if self.reached.get(&(link, limit)) == Some(history) {
            return Ok(false);
        }
        let is_met = match toll {
            Toll::Check(_) => self.has_a_visit_left(link, limit).await?,
            Toll::Spend(_) => {
                self.open.remove(&(link, limit));
                self.counter.add_visit(link, limit).await?
            }
        };
        if !is_met {
            self.reached.insert((link, limit), history);
        }
        Ok(is_met)
    }

    async fn has_a_visit_left(&self, link: LinkId, limit: NonZeroU32) -> Result<bool, StoreError> {
        if self.open.get(&(link, limit)).is_some_and(|seen| seen.elapsed() < TRUST) {
            return Ok(true);
        }
        let is_open = self.counter.visits(link).await? < limit.get();
        if is_open {
            self.open.insert((link, limit), Instant::now());
        }
        Ok(is_open)
    }
}
