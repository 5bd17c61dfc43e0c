//! Holds the salts with which this node hashes visitors, and fetches each day's from the primary.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use shortener_core::clicks::{Day, VisitorSalt};
use store::BatchWriter;
use tokio::time::sleep;

const CHECK_INTERVAL: Duration = Duration::from_millis(250);

/// The salts of today and tomorrow. Tomorrow's is fetched early, so that an outage over midnight does no harm.
#[derive(Debug)]
pub(super) struct Salts {
    store: Arc<dyn BatchWriter>,
    by_day: Mutex<BTreeMap<Day, Salt>>,
}

#[derive(Debug, Clone, Copy)]
struct Salt {
    value: VisitorSalt,
    is_shared: bool,
}

impl Salts {
    pub fn new(store: Arc<dyn BatchWriter>) -> Self {
        Self { store, by_day: Mutex::default() }
    }

    /// A day's salt. Until the primary has given it, the node uses one of its own, and a visitor who also comes to
    /// another node counts twice.
    pub fn of(&self, day: Day) -> VisitorSalt {
        let own = || Salt { value: VisitorSalt(rand::random()), is_shared: false };
        self.by_day.lock().entry(day).or_insert_with(own).value
    }

    /// Fetches the salts that are missing and forgets those of past days, for ever.
    pub async fn keep_current(self: Arc<Self>) {
        loop {
            let now = Timestamp::now();
            // The clicks of a day's last seconds are flushed after it has ended.
            let oldest = Day::of(now - Duration::from_mins(1));
            self.by_day.lock().retain(|&day, _| day >= oldest);
            for day in [Day::of(now), Day::of(now).next()] {
                if self.by_day.lock().get(&day).is_some_and(|salt| salt.is_shared) {
                    continue;
                }
                match self.store.visitor_salt(day).await {
                    Ok(value) => {
                        self.by_day.lock().insert(day, Salt { value, is_shared: true });
                    }
                    Err(cause) => {
                        tracing::debug!(%cause, "cannot fetch the salt for visitors");
                        break;
                    }
                }
            }
            sleep(CHECK_INTERVAL).await;
        }
    }
}
