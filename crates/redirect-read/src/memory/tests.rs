use std::cell::Cell;
use std::future::pending;

use futures_util::future::join_all;
use shortener_core::{Code, Destination, LinkId, TargetState};
use tokio::time::{advance, sleep, timeout};

use super::*;

const MISSING: Answer = Answer { known: Known::Missing, layer: Layer::Primary };
const FAILURE: Answer = Answer { known: Known::Nothing, layer: Layer::None };

fn key(code: &str) -> LinkKey {
    LinkKey::on_default_domain(Code::alias(code).unwrap())
}

fn link(layer: Layer) -> Answer {
    let state = TargetState::Active(Destination::parse("https://example.com/").unwrap());
    let target = Target { version: Version(7), id: LinkId(1), owner: None, is_alias: false, state };
    Answer { known: Known::Link(target.into()), layer }
}

async fn load(memory: &Memory, code: &str, answer: Answer) -> Answer {
    memory.load(&key(code), Instant::now(), async |_| answer).await
}

#[tokio::test(start_paused = true)]
async fn concurrent_visits_share_one_load_however_slow_and_however_it_ends() {
    for result in [link(Layer::Redis), MISSING, FAILURE] {
        let (memory, key, loads) = (Memory::new(1 << 20), key("a"), Cell::new(0));
        let slow_load = async |_| {
            loads.set(loads.get() + 1);
            sleep(Duration::from_secs(2)).await;
            result.clone()
        };

        let arrived = Instant::now();
        let answers = join_all((0..100).map(|_| memory.load(&key, arrived, slow_load))).await;

        assert!(answers.iter().all(|answer| answer.known == result.known));
        assert_eq!(loads.get(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_link_is_trusted_for_a_second_and_a_miss_for_a_tenth() {
    for (answer, millis) in [(link(Layer::Redis), 1_000), (MISSING, 100), (FAILURE, 100)] {
        let memory = Memory::new(1 << 20);
        load(&memory, "a", answer.clone()).await;

        advance(Duration::from_millis(millis - 1)).await;
        assert_eq!(memory.get(&key("a"), Instant::now()).unwrap().known, answer.known);
        advance(Duration::from_millis(1)).await;
        assert_eq!(memory.get(&key("a"), Instant::now()), None);
    }
}

#[tokio::test(start_paused = true)]
async fn when_nothing_answers_a_link_serves_for_an_hour_and_a_miss_not_at_all() {
    let memory = Memory::new(1 << 20);
    load(&memory, "link", link(Layer::Redis)).await;
    load(&memory, "miss", MISSING).await;

    for _ in 0..59 {
        advance(Duration::from_mins(1)).await;
        assert_eq!(load(&memory, "link", FAILURE).await, link(Layer::Stale));
        assert_eq!(load(&memory, "miss", FAILURE).await, FAILURE);
    }
    advance(Duration::from_mins(1)).await;
    assert_eq!(load(&memory, "link", FAILURE).await, FAILURE);
}

#[tokio::test(start_paused = true)]
async fn a_visitor_who_hangs_up_does_not_take_the_old_entry_along() {
    let (memory, key) = (Memory::new(1 << 20), key("a"));
    load(&memory, "a", link(Layer::Redis)).await;
    advance(TRUST_IN_A_LINK).await;

    let abandoned = memory.load(&key, Instant::now(), async |_| pending().await);
    timeout(Duration::from_secs(1), abandoned).await.unwrap_err();

    let failing = async |held| {
        assert_eq!(held, Version(7));
        FAILURE
    };
    assert_eq!(memory.load(&key, Instant::now(), failing).await, link(Layer::Stale));
}

#[tokio::test(start_paused = true)]
async fn a_flood_of_misses_neither_outgrows_the_cache_nor_pushes_out_a_link_in_use() {
    let memory = Memory::new(100_000);
    for number in 0..5_000 {
        if number % 50 == 0 {
            advance(TRUST_IN_A_LINK).await;
            assert!(number == 0 || memory.get(&key("used"), Instant::now()).is_none());
            assert!(number == 0 || memory.has_link(&key("used")), "lost after {number}");
            load(&memory, "used", link(Layer::Redis)).await;
        }
        load(&memory, &number.to_string(), MISSING).await;
    }
    assert!((50_000..=101_000).contains(&memory.bytes()), "{}", memory.bytes());
}

/// For how many seconds a link is trusted, given the count of edits that is read at each second.
async fn trusted_seconds(answer: Answer, count_at: fn(u32) -> Option<i64>) -> usize {
    let (memory, mut trusted) = (Memory::new(1 << 20), 0);
    for second in 0..100 {
        if let Some(count) = count_at(second) {
            memory.calm.record(Instant::now(), count);
        }
        advance(Duration::from_millis(500)).await;
        if second == 0 {
            load(&memory, "a", answer.clone()).await;
        }
        advance(Duration::from_millis(400)).await;
        trusted += usize::from(memory.get(&key("a"), Instant::now()).is_some());
        advance(Duration::from_millis(100)).await;
    }
    trusted
}

#[tokio::test(start_paused = true)]
async fn trust_in_a_link_lasts_while_none_is_edited_for_up_to_a_minute() {
    let found = || link(Layer::Primary);

    assert_eq!(trusted_seconds(found(), |_| Some(0)).await, 60);
    assert_eq!(trusted_seconds(found(), |second| Some((second >= 7).into())).await, 7);
    assert_eq!(trusted_seconds(found(), |second| (second < 7).then_some(0)).await, 7);
    assert_eq!(trusted_seconds(found(), |second| (second > 0).then_some(0)).await, 1);
    assert_eq!(trusted_seconds(MISSING, |_| Some(0)).await, 0);
}
