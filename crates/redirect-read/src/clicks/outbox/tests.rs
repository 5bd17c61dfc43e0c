use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use jiff::Timestamp;
use shortener_core::clicks::{Click, Clicked, Fold, Hour, Subject};
use shortener_core::{Agent, Code, LinkKey, Software};
use store::StoreError;
use tokio::time::{advance, timeout};

use super::*;

/// Keeps all that it is sent, also when it then says that it failed.
#[derive(Debug, Default)]
struct Primary {
    loses_replies: AtomicBool,
    received: Mutex<Vec<Batch>>,
}

#[async_trait]
impl BatchWriter for Primary {
    async fn append(&self, batch: &Batch) -> store::Result<()> {
        self.received.lock().push(batch.clone());
        if self.loses_replies.load(Ordering::Relaxed) { Err(StoreError::TooSlow) } else { Ok(()) }
    }
}

fn outbox() -> (Outbox, Arc<Primary>) {
    let (primary, registry) = (Arc::<Primary>::default(), Registry::new());
    (Outbox::new(primary.clone(), Losses::new(&registry).unwrap(), &registry).unwrap(), primary)
}

fn one_click(id: usize, code: &str) -> LinkTally {
    let agent = Agent::Person(Software::default());
    let click = Click { at: Timestamp::UNIX_EPOCH, agent, referrer: None, country: None };
    let link = Clicked { id: LinkId(id.try_into().unwrap()), owner: None };
    LinkTally::of(link, LinkKey::on_default_domain(Code::from_stored(code.to_owned())), [click])
}

#[tokio::test]
async fn past_the_room_detail_goes_first_and_every_click_is_sent_or_counted_as_lost() {
    let (outbox, primary) = outbox();
    outbox.add(0, [one_click(0, &"a".repeat(ROOM))].into_iter());
    outbox.add(0, (1..=MOST_TOTALS + 5).chain([1]).map(|id| one_click(id, "a")));
    let kept = MOST_TOTALS as u64 + 1;
    assert_eq!((outbox.losses.detail.get(), outbox.losses.whole.get()), (kept, 5));
    assert_eq!(outbox.people(), kept + 1);

    outbox.send_all().await;

    let mut fold = Fold::default();
    for batch in primary.received.lock().iter() {
        fold.add_batch(&batch.clicks).unwrap();
    }
    assert_eq!(fold.totals.values().map(|total| total.people).sum::<u64>(), kept + 1);
    assert_eq!(fold.hours[&(Subject::Everything, Hour(0))].people, [1, 0, 0, 0]);
    assert_eq!((outbox.people(), outbox.bytes.get()), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn a_batch_in_doubt_is_repeated_unchanged_but_not_after_it_could_be_forgotten() {
    let (outbox, primary) = outbox();
    primary.loses_replies.store(true, Ordering::Relaxed);
    for id in [1, 2] {
        outbox.add(0, [one_click(id, "a")].into_iter());
        timeout(Duration::from_secs(3), outbox.send_all()).await.unwrap_err();
    }
    let repeats = mem::take(&mut *primary.received.lock());
    assert!(repeats.len() > 2);
    assert!(repeats.iter().all(|b| (b.id, &b.clicks) == (repeats[0].id, &repeats[0].clicks)));

    advance(LONGEST_DOUBT).await;
    primary.loses_replies.store(false, Ordering::Relaxed);
    outbox.send_all().await;

    let later: Vec<_> = primary.received.lock().iter().map(|b| b.id == repeats[0].id).collect();
    assert_eq!((later, outbox.losses.whole.get()), (vec![false], 1));
}
