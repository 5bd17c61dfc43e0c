//! Tests of the memory cache's trust, shared loads and size limit, on a paused clock.

use std::cell::Cell;
use std::future::pending;

use futures_util::future::join_all;
use shortener_core::{Code, Destination, LinkId, Target, TargetState, UserId};
use tokio::time::{advance, sleep, timeout};

use super::*;

const NOT_FOUND: Answer = Answer::NOT_FOUND;
const UNAVAILABLE: Answer = Answer::UNAVAILABLE;
const MAX_STALENESS: Duration = Duration::from_secs(18);
const SECOND: Duration = Duration::from_secs(1);
const MOMENT: Duration = Duration::from_millis(1);

fn cache() -> MemoryCache {
    MemoryCache::new(1 << 20, MAX_STALENESS)
}

/// A cache whose feed has just been read for the first time.
fn following() -> MemoryCache {
    let memory = cache();
    memory.start_following(Some(&[]));
    memory
}

fn is_trusted(memory: &MemoryCache, code: &str) -> bool {
    memory.get(&key(code), Instant::now()).is_some()
}

/// Lets some seconds pass in which the feed is read, and has no change.
async fn pass(memory: &MemoryCache, seconds: u64) {
    advance(Duration::from_secs(seconds)).await;
    memory.apply(&[], Instant::now());
}

async fn announce(memory: &MemoryCache, code: &str, version: i64) {
    memory.apply(&[(key(code), Version(version))], Instant::now());
    advance(MOMENT).await;
}

fn key(code: &str) -> LinkKey {
    LinkKey::on_default_domain(Code::alias(code).unwrap())
}

fn link(layer: Layer) -> Answer {
    let state = TargetState::Active(Destination::parse("https://example.com/").unwrap());
    let target = Target {
        version: Version(7),
        id: LinkId(1),
        owner: Some(UserId(3)),
        is_alias: true,
        forwards_path: false,
        state,
    };
    Answer { lookup: Lookup::Found(target.into()), layer }
}

async fn load(memory: &MemoryCache, code: &str, answer: Answer) -> Answer {
    memory.load(&key(code), Instant::now(), async |_| answer).await
}

#[tokio::test(start_paused = true)]
async fn concurrent_visits_share_one_load_however_slow_and_however_it_ends() {
    for result in [link(Layer::Redis), NOT_FOUND, UNAVAILABLE] {
        let (memory, key, loads) = (cache(), key("a"), Cell::new(0));
        let slow_load = async |_| {
            loads.set(loads.get() + 1);
            sleep(Duration::from_secs(2)).await;
            result.clone()
        };

        let arrived = Instant::now();
        let answers = join_all((0..100).map(|_| memory.load(&key, arrived, slow_load))).await;

        assert!(answers.iter().all(|answer| answer.lookup == result.lookup));
        assert_eq!(loads.get(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn without_the_feed_a_link_is_trusted_for_a_second_and_a_miss_for_a_tenth() {
    for (answer, millis) in [(link(Layer::Redis), 1_000), (NOT_FOUND, 100), (UNAVAILABLE, 100)] {
        let memory = cache();
        load(&memory, "a", answer.clone()).await;

        advance(Duration::from_millis(millis - 1)).await;
        assert_eq!(memory.get(&key("a"), Instant::now()).unwrap().lookup, answer.lookup);
        advance(Duration::from_millis(1)).await;
        assert_eq!(memory.get(&key("a"), Instant::now()), None);
    }
}

#[tokio::test(start_paused = true)]
async fn when_nothing_answers_a_link_serves_for_an_hour_and_a_miss_not_at_all() {
    let memory = cache();
    load(&memory, "link", link(Layer::Redis)).await;
    load(&memory, "miss", NOT_FOUND).await;

    for _ in 0..59 {
        advance(Duration::from_mins(1)).await;
        assert_eq!(load(&memory, "link", UNAVAILABLE).await, link(Layer::Stale));
        assert_eq!(load(&memory, "miss", UNAVAILABLE).await, UNAVAILABLE);
    }
    advance(Duration::from_mins(1)).await;
    assert_eq!(load(&memory, "link", UNAVAILABLE).await, UNAVAILABLE);
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_load_keeps_the_old_entry() {
    let (memory, key) = (cache(), key("a"));
    load(&memory, "a", link(Layer::Redis)).await;
    advance(SECOND).await;

    let abandoned = memory.load(&key, Instant::now(), async |_| pending().await);
    timeout(Duration::from_secs(1), abandoned).await.unwrap_err();

    let failing = async |versions: KnownVersions| {
        assert_eq!(versions.cached, Version(7));
        UNAVAILABLE
    };
    assert_eq!(memory.load(&key, Instant::now(), failing).await, link(Layer::Stale));
}

#[tokio::test(start_paused = true)]
async fn a_flood_of_misses_neither_outgrows_the_cache_nor_pushes_out_a_link_in_use() {
    let memory = MemoryCache::new(100_000, MAX_STALENESS);
    for number in 0..5_000 {
        if number % 50 == 0 {
            advance(SECOND).await;
            assert!(number == 0 || memory.get(&key("used"), Instant::now()).is_none());
            assert!(number == 0 || memory.knows_link(&key("used")), "lost after {number}");
            load(&memory, "used", link(Layer::Redis)).await;
        }
        load(&memory, &number.to_string(), NOT_FOUND).await;
    }
    assert!((50_000..=101_000).contains(&memory.bytes()), "{}", memory.bytes());
}

#[tokio::test(start_paused = true)]
async fn a_link_is_trusted_until_it_changes_and_for_ten_minutes_at_most() {
    let memory = following();
    for (code, answer) in [
        ("changed", link(Layer::Redis)),
        ("same", link(Layer::Replica)),
        ("stale", link(Layer::Stale)),
        ("miss", NOT_FOUND),
    ] {
        load(&memory, code, answer).await;
    }
    let trusted = || ["changed", "same", "stale", "miss"].map(|code| is_trusted(&memory, code));

    pass(&memory, 5).await;
    assert_eq!(trusted(), [true, true, false, false]);
    announce(&memory, "changed", 8).await;
    pass(&memory, 594).await;
    assert_eq!(trusted(), [false, true, false, false]);
    pass(&memory, 1).await;
    assert_eq!(trusted(), [false; 4]);
    assert_eq!(load(&memory, "changed", UNAVAILABLE).await, link(Layer::Stale));
}

#[tokio::test(start_paused = true)]
async fn trust_lapses_a_second_after_the_feed_was_last_asked_and_returns_unless_there_is_a_gap() {
    let memory = following();
    load(&memory, "a", link(Layer::Redis)).await;
    advance(5 * SECOND).await;
    let asked = Instant::now();
    advance(Duration::from_millis(999)).await;

    memory.apply(&[], asked);
    assert!(is_trusted(&memory, "a"));
    advance(MOMENT).await;
    assert!(!is_trusted(&memory, "a"));
    pass(&memory, 5).await;
    assert!(is_trusted(&memory, "a"));
    memory.start_following(Some(&[]));
    pass(&memory, 0).await;
    assert!(!is_trusted(&memory, "a"));
}

#[tokio::test(start_paused = true)]
async fn a_load_that_a_change_or_a_gap_overtakes_is_trusted_for_only_a_second() {
    // The version stays the same, as it does in a change that is made by hand.
    let change: fn(&MemoryCache) = |memory| memory.apply(&[(key("a"), Version(7))], Instant::now());
    for (meanwhile, is_kept) in [
        (change, false),
        (|memory| memory.start_following(Some(&[])), false),
        (MemoryCache::distrust_all, false),
        (|_| (), true),
    ] {
        let memory = following();
        let slow_load = async |_| {
            advance(MOMENT).await;
            meanwhile(&memory);
            link(Layer::Primary)
        };
        memory.load(&key("a"), Instant::now(), slow_load).await;

        pass(&memory, 1).await;
        assert_eq!(is_trusted(&memory, "a"), is_kept);
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_load_does_not_bring_back_an_entry_that_changed_meanwhile() {
    let (memory, key) = (following(), key("a"));
    load(&memory, "a", link(Layer::Redis)).await;
    advance(2 * SECOND).await;

    let abandoned = memory.load(&key, Instant::now(), async |_| {
        announce(&memory, "a", 8).await;
        pending().await
    });
    timeout(SECOND, abandoned).await.unwrap_err();

    pass(&memory, 0).await;
    assert!(!is_trusted(&memory, "a"));
}

#[tokio::test(start_paused = true)]
async fn a_copy_that_is_older_than_a_change_is_not_kept_for_as_long_as_a_store_could_have_it() {
    for (version, is_kept) in [(8, false), (7, true)] {
        let memory = following();
        pass(&memory, 35).await;
        announce(&memory, "a", version).await;
        announce(&memory, "a", 1).await;
        pass(&memory, MAX_STALENESS.as_secs()).await;
        announce(&memory, "other", 9).await;

        let old_copy = async |versions: KnownVersions| {
            assert_eq!(versions.latest, Version(version));
            link(Layer::Redis)
        };
        memory.load(&key("a"), Instant::now(), old_copy).await;

        pass(&memory, 1).await;
        assert_eq!(is_trusted(&memory, "a"), is_kept);
    }
}

#[tokio::test(start_paused = true)]
async fn while_recent_changes_are_unknown_no_new_copy_is_kept() {
    let (without_history, flooded) = (cache(), following());
    without_history.start_following(None);
    load(&flooded, "earlier", link(Layer::Redis)).await;
    let changes: Vec<_> =
        (0..200_001).map(|number| (key(&number.to_string()), Version(9))).collect();
    flooded.apply(&changes, Instant::now());

    for (seconds, is_kept) in [(1, false), (MAX_STALENESS.as_secs(), true)] {
        advance(Duration::from_secs(seconds)).await;
        for memory in [&without_history, &flooded] {
            load(memory, "a", link(Layer::Redis)).await;
            pass(memory, 1).await;
            assert_eq!(is_trusted(memory, "a"), is_kept);
        }
        assert!(is_trusted(&flooded, "earlier"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_link_of_the_usual_length_has_the_typical_weight_and_comes_back_whole() {
    let memory = following();
    pass(&memory, 30 * 24 * 60 * 60).await;
    let state =
        TargetState::Active(Destination::from_stored(format!("https://example.com/{:40}", 0)));
    let target = Target {
        version: Version(0),
        id: LinkId(3_600_000_000),
        state,
        ..link(Layer::Redis).link().unwrap().clone()
    };

    load(&memory, "a", Answer::found(target.clone(), Layer::Redis)).await;

    assert_eq!(memory.bytes(), TYPICAL_BYTES);
    assert_eq!(memory.get(&key("a"), Instant::now()), Some(Answer::found(target, Layer::Memory)));
}
