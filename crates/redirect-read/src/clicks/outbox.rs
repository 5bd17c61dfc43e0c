//! Queues batches of clicks until the primary has acknowledged them.
//!
//! A batch is resent unchanged until it is acknowledged, and its random id lets the database count
//! it only once. When the queue is full, further clicks *overflow*: their detail is dropped and
//! only each link's total is kept, until the overflow is full too.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;
use prometheus::{IntGauge, Registry};
use shortener_core::LinkId;
use shortener_core::clicks::{LinkCounts, pack};
use store::{Batch, BatchWriter};
use tokio::sync::Notify;
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep};

use super::dropped::DroppedClicks;

/// The size at which the queue of batches is full.
const MAX_QUEUED_BYTES: usize = 32 << 20;
/// How many links' totals are kept once the queue is full. They take about another 32 MB.
const MAX_OVERFLOW_LINKS: usize = 200_000;
const MAX_LINKS_PER_BATCH: usize = 4_000;
/// The memory that a batch takes besides its packed clicks.
const BATCH_OVERHEAD_BYTES: usize = 128;

const RETRY_INTERVAL: Duration = Duration::from_millis(500);
/// How long one batch is resent before it is dropped. The write tier remembers a batch's id for
/// twice as long, and after that a repeat would be counted again.
const MAX_RETRY_PERIOD: Duration = Duration::from_hours(24);

/// The clicks that have been flushed, but that the primary has not acknowledged yet.
#[derive(Debug)]
pub(super) struct Outbox {
    store: Arc<dyn BatchWriter>,
    queue: Mutex<Queue>,
    batch_added: Notify,
    dropped: DroppedClicks,
    bytes: IntGauge,
}

/// The contents of the outbox, with the oldest batch first.
#[derive(Debug, Default)]
struct Queue {
    batches: VecDeque<QueuedBatch>,
    bytes: usize,
    /// Each link's total of the clicks that arrived while the queue was full.
    overflow: HashMap<LinkId, LinkCounts>,
    /// When the oldest batch was first sent. From then on the primary may have it, even if it has
    /// not said so.
    first_sent_at: Option<Instant>,
}

/// A packed batch, with the number of its clicks that people made.
#[derive(Debug)]
struct QueuedBatch {
    batch: Batch,
    people: u64,
}

impl Outbox {
    pub fn new(
        store: Arc<dyn BatchWriter>,
        dropped: DroppedClicks,
        registry: &Registry,
    ) -> prometheus::Result<Self> {
        let help = "The size of the batches of clicks that wait for the primary";
        let bytes = IntGauge::new("shortener_click_outbox_bytes", help)?;
        registry.register(Box::new(bytes.clone()))?;
        Ok(Self { store, queue: Mutex::default(), batch_added: Notify::new(), dropped, bytes })
    }

    /// Queues the counts of one partition's links, in as many batches as they need.
    pub fn add(&self, partition: u8, mut links: impl Iterator<Item = LinkCounts>) {
        while let chunk = links.by_ref().take(MAX_LINKS_PER_BATCH).collect::<Vec<_>>()
            && !chunk.is_empty()
        {
            let mut queue = self.queue.lock();
            if queue.bytes < MAX_QUEUED_BYTES {
                queue.push_batch(partition, &chunk);
            } else {
                for counts in chunk {
                    queue.add_to_overflow(counts, &self.dropped);
                }
            }
            self.update_gauge(&queue);
        }
        self.batch_added.notify_one();
    }

    /// How many clicks by people, as opposed to bots, are waiting.
    pub fn unsent_clicks(&self) -> u64 {
        let queue = self.queue.lock();
        let queued = queue.batches.iter().map(|queued| queued.people);
        queued.chain(queue.overflow.values().map(|counts| counts.people)).sum()
    }

    /// Starts the background task that sends batches as they are added.
    pub fn start_sender(self: &Arc<Self>) -> AbortHandle {
        let outbox = self.clone();
        tasks::supervise("click_outbox", move || outbox.clone().send_for_ever())
    }

    async fn send_for_ever(self: Arc<Self>) {
        loop {
            // Sending comes before waiting, because a restarted task may find batches in the queue.
            self.send_all().await;
            self.batch_added.notified().await;
        }
    }

    /// Sends batches, with retries, until none is left. It is safe to cancel at any point, because
    /// a batch stays in the queue until it has been acknowledged.
    pub async fn send_all(&self) {
        let mut is_failing = false;
        while let Some(batch) = self.next_to_send() {
            let outcome = self.store.append(&batch).await;
            if let (Err(cause), false) = (&outcome, is_failing) {
                tracing::warn!(%cause, "clicks wait in memory");
            }
            is_failing = outcome.is_err();
            if is_failing {
                sleep(RETRY_INTERVAL).await;
            } else {
                self.queue.lock().acknowledge(&batch);
            }
        }
    }

    /// Returns the oldest batch. Before that it drops one that has been resent for too long, and
    /// turns the overflow into batches if the queue has room again.
    fn next_to_send(&self) -> Option<Batch> {
        let mut queue = self.queue.lock();
        if queue.first_sent_at.is_some_and(|since| since.elapsed() > MAX_RETRY_PERIOD) {
            self.dropped.whole.inc_by(queue.remove_first());
        }
        if queue.bytes < MAX_QUEUED_BYTES / 2 && !queue.overflow.is_empty() {
            let totals: Vec<_> = mem::take(&mut queue.overflow).into_values().collect();
            totals.chunks(MAX_LINKS_PER_BATCH).for_each(|chunk| queue.push_batch(0, chunk));
        }
        self.update_gauge(&queue);
        let batch = queue.batches.front()?.batch.clone();
        queue.first_sent_at.get_or_insert_with(Instant::now);
        Some(batch)
    }

    fn update_gauge(&self, queue: &Queue) {
        self.bytes.set(queue.bytes.try_into().unwrap_or(i64::MAX));
    }
}

impl Queue {
    fn push_batch(&mut self, partition: u8, links: &[LinkCounts]) {
        let batch = Batch { id: rand::random(), partition, clicks: pack(links).into() };
        self.bytes += BATCH_OVERHEAD_BYTES + batch.clicks.len();
        self.batches
            .push_back(QueuedBatch { batch, people: links.iter().map(|link| link.people).sum() });
    }

    /// Removes a batch that the primary has stored, unless it is gone already. At shutdown the final
    /// send can overlap with the aborted sender task, and both may have sent the same batch.
    fn acknowledge(&mut self, batch: &Batch) {
        if self.batches.front().is_some_and(|first| first.batch.id == batch.id) {
            self.remove_first();
        }
    }

    /// Removes the oldest batch, and returns how many clicks by people it had.
    fn remove_first(&mut self) -> u64 {
        self.first_sent_at = None;
        let Some(QueuedBatch { batch, people }) = self.batches.pop_front() else { return 0 };
        self.bytes -= BATCH_OVERHEAD_BYTES + batch.clicks.len();
        people
    }

    /// Keeps only a link's total, if there is room for that, and counts what is dropped.
    fn add_to_overflow(&mut self, mut counts: LinkCounts, dropped: &DroppedClicks) {
        // The detail has people's clicks and all other visits, or nothing with `--clicks totals`.
        let (people, in_detail) = (counts.people, counts.drop_detail());
        // Totals count only people's clicks, so the other visits are lost entirely.
        dropped.whole.inc_by(in_detail.saturating_sub(people));
        if let Some(total) = self.overflow.get_mut(&counts.link.id) {
            total.people += people;
            total.last_click = total.last_click.max(counts.last_click);
        } else if people > 0 && self.overflow.len() < MAX_OVERFLOW_LINKS {
            self.overflow.insert(counts.link.id, counts);
        } else {
            return dropped.whole.inc_by(people);
        }
        dropped.detail.inc_by(people.min(in_detail));
    }
}

#[cfg(test)]
mod tests;
