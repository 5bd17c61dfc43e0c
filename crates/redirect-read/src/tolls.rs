//! Holds links to their `max_visits`, by one count on the primary for all nodes.

use std::num::NonZeroU32;
use std::sync::Arc;

use quick_cache::sync::Cache;
use shortener_core::{LinkId, Toll};
use store::{StoreError, VisitCounter};

const REMEMBERED: usize = 10_000;

#[derive(Debug)]
pub(crate) struct Tolls {
    counter: Arc<dyn VisitCounter>,
    /// Limits that links have reached. A count never goes down, so the crowd that comes too late
    /// need not ask the primary.
    reached: Cache<(LinkId, NonZeroU32), ()>,
}

impl Tolls {
    pub fn new(counter: Arc<dyn VisitCounter>) -> Self {
        Self { counter, reached: Cache::new(REMEMBERED) }
    }

    /// False if the link is used up.
    pub async fn pay(&self, link: LinkId, toll: Toll) -> Result<bool, StoreError> {
        let (Toll::Check(limit) | Toll::Spend(limit)) = toll;
        if self.reached.get(&(link, limit)).is_some() {
            return Ok(false);
        }
        let is_met = match toll {
            Toll::Check(_) => self.counter.visits(link).await? < limit.get(),
            Toll::Spend(_) => self.counter.add_visit(link, limit).await?,
        };
        if !is_met {
            self.reached.insert((link, limit), ());
        }
        Ok(is_met)
    }
}
