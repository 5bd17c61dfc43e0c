//! Tests of the outbox against a fake primary.

use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use jiff::Timestamp;
use shortener_core::clicks::{Aggregation, Click, ClickedLink, Day, VisitorSalt};
use shortener_core::{Agent, Code, LinkKey, Software};
use store::StoreError;
use tokio::time::{advance, timeout};

use super::*;

/// Stores every batch that it is sent, even when it then reports a failure.
#[derive(Debug, Default)]
struct FakePrimary {
    loses_replies: AtomicBool,
    panics_once: AtomicBool,
    received: Mutex<Vec<Batch>>,
}

#[async_trait]
impl BatchWriter for FakePrimary {
    async fn append(&self, batch: &Batch) -> store::Result<()> {
        assert!(!self.panics_once.swap(false, Ordering::Relaxed), "a bug in the store");
        self.received.lock().push(batch.clone());
        if self.loses_replies.load(Ordering::Relaxed) { Err(StoreError::TooSlow) } else { Ok(()) }
    }

    async fn visitor_salt(&self, _: Day) -> store::Result<VisitorSalt> {
        unreachable!("the outbox needs no salt")
    }
}

fn outbox() -> (Outbox, Arc<FakePrimary>) {
    let (primary, registry) = (Arc::<FakePrimary>::default(), Registry::new());
    (
        Outbox::new(primary.clone(), DroppedClicks::new(&registry).unwrap(), &registry).unwrap(),
        primary,
    )
}

fn one_click(id: usize, code: &str) -> LinkCounts {
    let agent = Agent::Person(Software::default());
    let click = Click::plain(Timestamp::UNIX_EPOCH, agent);
    let link = ClickedLink { id: LinkId(id.try_into().unwrap()), owner: None };
    LinkCounts::of(link, LinkKey::on_default_domain(Code::from_stored(code.to_owned())), [click])
}

#[tokio::test]
async fn a_full_outbox_drops_detail_first_and_every_click_is_sent_or_counted_as_dropped() {
    let (outbox, primary) = outbox();
    outbox.add(0, [one_click(0, &"a".repeat(MAX_QUEUED_BYTES))].into_iter());
    outbox.add(0, (1..=MAX_OVERFLOW_LINKS + 5).chain([1]).map(|id| one_click(id, "a")));
    let kept = MAX_OVERFLOW_LINKS as u64 + 1;
    assert_eq!((outbox.dropped.detail.get(), outbox.dropped.whole.get()), (kept, 5));
    assert_eq!(outbox.unsent_clicks(), kept + 1);

    outbox.send_all().await;

    let mut aggregate = Aggregation::default();
    for batch in primary.received.lock().iter() {
        aggregate.add_batch(&batch.clicks).unwrap();
    }
    assert_eq!(aggregate.totals.values().map(|total| total.people).sum::<u64>(), kept + 1);
    assert_eq!(aggregate.rows.visits(), 1);
    assert_eq!((outbox.unsent_clicks(), outbox.bytes.get()), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn an_unacknowledged_batch_is_resent_unchanged_but_not_after_its_id_could_be_forgotten() {
    let (outbox, primary) = outbox();
    primary.loses_replies.store(true, Ordering::Relaxed);
    for id in [1, 2] {
        outbox.add(0, [one_click(id, "a")].into_iter());
        timeout(Duration::from_secs(3), outbox.send_all()).await.unwrap_err();
    }
    let repeats = mem::take(&mut *primary.received.lock());
    assert!(repeats.len() > 2);
    assert!(repeats.iter().all(|b| (b.id, &b.clicks) == (repeats[0].id, &repeats[0].clicks)));

    advance(MAX_RETRY_PERIOD).await;
    primary.loses_replies.store(false, Ordering::Relaxed);
    outbox.send_all().await;

    let later: Vec<_> = primary.received.lock().iter().map(|b| b.id == repeats[0].id).collect();
    assert_eq!((later, outbox.dropped.whole.get()), (vec![false], 1));
}

#[tokio::test(start_paused = true)]
async fn a_sender_that_panics_comes_back_and_sends_what_was_queued() {
    let (outbox, primary) = outbox();
    let outbox = Arc::new(outbox);
    primary.panics_once.store(true, Ordering::Relaxed);
    outbox.start_sender();

    outbox.add(0, [one_click(1, "a")].into_iter());
    sleep(Duration::from_secs(1)).await;

    assert!(!primary.panics_once.load(Ordering::Relaxed));
    assert_eq!((primary.received.lock().len(), outbox.unsent_clicks()), (1, 0));
}

#[test]
fn a_batch_that_is_acknowledged_twice_does_not_remove_the_next() {
    let (outbox, _) = outbox();
    for id in [1, 2] {
        outbox.add(0, [one_click(id, "a")].into_iter());
    }
    let first = outbox.next_to_send().unwrap();

    outbox.queue.lock().acknowledge(&first);
    outbox.queue.lock().acknowledge(&first);

    assert_eq!(outbox.unsent_clicks(), 1);
}
