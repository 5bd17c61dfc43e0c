//! Batches that the primary has not yet acknowledged. When they fill their room, detail goes before
//! totals.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;
use prometheus::{IntGauge, Registry};
use shortener_core::LinkId;
use shortener_core::clicks::{LinkTally, pack};
use store::{Batch, BatchWriter};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};

use super::losses::Losses;

const ROOM: usize = 32 << 20;
/// Links whose totals are kept once the room is full: another 32 MB or so.
const MOST_TOTALS: usize = 200_000;
const LINKS_IN_A_BATCH: usize = 4_000;
/// What a batch takes besides its clicks.
const OVERHEAD: usize = 128;

const RETRY_INTERVAL: Duration = Duration::from_millis(500);
/// The write tier remembers a batch for twice as long. After that a repeat would count again.
const LONGEST_DOUBT: Duration = Duration::from_hours(24);

#[derive(Debug)]
pub(super) struct Outbox {
    store: Arc<dyn BatchWriter>,
    queue: Mutex<Queue>,
    filled: Notify,
    losses: Losses,
    bytes: IntGauge,
}

#[derive(Debug, Default)]
struct Queue {
    batches: VecDeque<Sealed>,
    bytes: usize,
    /// What came while there was no room.
    totals: HashMap<LinkId, LinkTally>,
    /// When the first batch was first sent.
    in_doubt_since: Option<Instant>,
}

#[derive(Debug)]
struct Sealed {
    batch: Batch,
    people: u64,
}

impl Outbox {
    pub fn new(
        store: Arc<dyn BatchWriter>,
        losses: Losses,
        registry: &Registry,
    ) -> prometheus::Result<Self> {
        let help = "The size of the batches of clicks that wait for the primary";
        let bytes = IntGauge::new("shortener_click_outbox_bytes", help)?;
        registry.register(Box::new(bytes.clone()))?;
        Ok(Self { store, queue: Mutex::default(), filled: Notify::new(), losses, bytes })
    }

    pub fn add(&self, lane: u8, mut tallies: impl Iterator<Item = LinkTally>) {
        while let part = tallies.by_ref().take(LINKS_IN_A_BATCH).collect::<Vec<_>>()
            && !part.is_empty()
        {
            let mut queue = self.queue.lock();
            if queue.bytes < ROOM {
                queue.seal(lane, &part);
            } else {
                for tally in part {
                    queue.keep_total(tally, &self.losses);
                }
            }
            self.show(&queue);
        }
        self.filled.notify_one();
    }

    /// The clicks by people that are waiting.
    pub fn people(&self) -> u64 {
        let queue = self.queue.lock();
        let sealed = queue.batches.iter().map(|sealed| sealed.people);
        sealed.chain(queue.totals.values().map(|tally| tally.people)).sum()
    }

    pub async fn send_for_ever(&self) {
        loop {
            self.filled.notified().await;
            self.send_all().await;
        }
    }

    /// It may be cancelled at any point: a batch stays first until it has been acknowledged.
    pub async fn send_all(&self) {
        let mut is_failing = false;
        while let Some(batch) = self.first() {
            let outcome = self.store.append(&batch).await;
            if let (Err(cause), false) = (&outcome, is_failing) {
                tracing::warn!(%cause, "clicks wait in memory");
            }
            is_failing = outcome.is_err();
            if is_failing {
                sleep(RETRY_INTERVAL).await;
            } else {
                self.queue.lock().remove_first();
            }
        }
    }

    fn first(&self) -> Option<Batch> {
        let mut queue = self.queue.lock();
        if queue.in_doubt_since.is_some_and(|since| since.elapsed() > LONGEST_DOUBT) {
            self.losses.whole.inc_by(queue.remove_first());
        }
        if queue.bytes < ROOM / 2 && !queue.totals.is_empty() {
            let totals: Vec<_> = mem::take(&mut queue.totals).into_values().collect();
            totals.chunks(LINKS_IN_A_BATCH).for_each(|part| queue.seal(0, part));
        }
        self.show(&queue);
        let batch = queue.batches.front()?.batch.clone();
        queue.in_doubt_since.get_or_insert_with(Instant::now);
        Some(batch)
    }

    fn show(&self, queue: &Queue) {
        self.bytes.set(queue.bytes.try_into().unwrap_or(i64::MAX));
    }
}

impl Queue {
    fn seal(&mut self, lane: u8, tallies: &[LinkTally]) {
        let batch = Batch { id: rand::random(), lane, clicks: pack(tallies).into() };
        self.bytes += OVERHEAD + batch.clicks.len();
        self.batches.push_back(Sealed { batch, people: tallies.iter().map(|t| t.people).sum() });
    }

    /// Returns how many clicks by people it had.
    fn remove_first(&mut self) -> u64 {
        self.in_doubt_since = None;
        let Some(Sealed { batch, people }) = self.batches.pop_front() else { return 0 };
        self.bytes -= OVERHEAD + batch.clicks.len();
        people
    }

    fn keep_total(&mut self, mut tally: LinkTally, losses: &Losses) {
        let (people, detailed) = (tally.people, tally.drop_detail());
        // Bots are in no total.
        losses.whole.inc_by(detailed.saturating_sub(people));
        if let Some(held) = self.totals.get_mut(&tally.link.id) {
            held.people += people;
            held.last_click = held.last_click.max(tally.last_click);
        } else if people > 0 && self.totals.len() < MOST_TOTALS {
            self.totals.insert(tally.link.id, tally);
        } else {
            return losses.whole.inc_by(people);
        }
        losses.detail.inc_by(people.min(detailed));
    }
}

#[cfg(test)]
mod tests;
