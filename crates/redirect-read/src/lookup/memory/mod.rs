//! This node's in-memory cache of recent lookups.
//!
//! An entry is *trusted* while it is served without asking a store. A link is trusted until the change feed says that it
//! has changed, provided that the feed is fresh and has had no gap since the link was loaded. Otherwise it is trusted for
//! a second from its load. It is kept for longer, as a *stale* fallback for when no store answers.

mod entry;
mod history;

use std::hash::Hash;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use parking_lot::RwLock;
use quick_cache::sync::{Cache, DefaultLifecycle, EntryAction, EntryResult, PlaceholderGuard};
use quick_cache::{DefaultHashBuilder, OptionsBuilder};
use shortener_core::{LinkKey, Version};
use siphasher::sip128::{Hasher128, SipHasher13};
use tokio::time::Instant;

use super::answer::{Answer, Layer, Lookup};
use entry::{ByteWeighter, Entry, Stored, TYPICAL_BYTES, Trust};
use history::ChangeHistory;

/// How long a link is trusted after its load, or after a read of the feed that did not have it.
const TRUST_PERIOD: Micros = micros(Duration::from_secs(1));

/// How long a lookup that found no link, or failed, is remembered. It is short because the next
/// create may make that link, and creates are not in the feed.
const NEGATIVE_TRUST_PERIOD: Micros = micros(Duration::from_millis(100));

/// How long a link is trusted at most, so that an entry which is wrong for an unforeseen reason does not last.
const MAX_TRUST_PERIOD: Micros = micros(Duration::from_mins(10));

/// How long after its load a link may still be served when no store answers.
const MAX_STALE_AGE: Micros = micros(Duration::from_hours(1));

/// A shard's tables grow while a visit waits, so each shard is kept small.
const SHARDS: usize = 64;

/// How many evicted keys are remembered for each entry, so that a link which comes back soon is known to be popular.
const EVICTED_KEYS_PER_ENTRY: f64 = 0.25;

/// A duration in microseconds, or a time as that since the cache was made. It takes less room than an [`Instant`].
type Micros = i64;

#[expect(clippy::cast_possible_truncation, reason = "that takes 290,000 years")]
const fn micros(duration: Duration) -> Micros {
    duration.as_micros() as Micros
}

/// A keyed hash that stands for a link's key, at a quarter of its size. With 96 bits and a secret key, no two
/// collide by chance or by design.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Fingerprint([u8; 12]);

/// The versions by which a load judges the copies that it finds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct KnownVersions {
    /// The version that was in memory. An older one is never served.
    pub cached: Version,
    /// The newest that this node knows of. An older one is served only if the primary does not answer.
    pub latest: Version,
}

/// The cache of lookups, bounded by its size in bytes. Concurrent visits to one code share one
/// load.
#[derive(Debug)]
pub(crate) struct MemoryCache {
    entries: Cache<Fingerprint, Stored, ByteWeighter>,
    hasher: SipHasher13,
    epoch: Instant,
    /// A load holds this lock while it stores its entry. So a change either is seen by that load, or finds the entry.
    history: RwLock<ChangeHistory>,
    /// When the feed's last gap ended.
    unbroken_since: AtomicI64,
    /// All changes that were made before this time have been applied.
    current_until: AtomicI64,
}

impl MemoryCache {
    /// Makes a cache of `capacity` bytes, for stores that may give an old version for `max_staleness` after a change.
    pub fn new(capacity: u64, max_staleness: Duration) -> Self {
        let options = OptionsBuilder::new()
            .weight_capacity(capacity)
            .estimated_items_capacity(
                usize::try_from(capacity / TYPICAL_BYTES).unwrap_or(usize::MAX),
            )
            .shards(SHARDS)
            .ghost_allocation(EVICTED_KEYS_PER_ENTRY)
            .build()
            .expect("the options are complete");
        Self {
            entries: Cache::with_options(
                options,
                ByteWeighter,
                DefaultHashBuilder::default(),
                DefaultLifecycle::default(),
            ),
            hasher: SipHasher13::new_with_key(&rand::random()),
            epoch: Instant::now(),
            history: ChangeHistory::new(micros(max_staleness)).into(),
            unbroken_since: Micros::MAX.into(),
            current_until: 0.into(),
        }
    }

    pub(super) fn bytes(&self) -> u64 {
        self.entries.weight()
    }

    /// About how many links there is room for.
    pub(super) fn room(&self) -> u64 {
        self.entries.capacity() / TYPICAL_BYTES
    }

    /// The cached answer for `key`, if it was trusted when the visit `arrived`.
    pub(super) fn get(&self, key: &LinkKey, arrived: Instant) -> Option<Answer> {
        self.trusted_answer(self.entries.get(&self.fingerprint(key))?.unpack(), arrived)
    }

    /// Whether the key was a link when last looked up, however long ago, or has changed lately.
    pub(super) fn knows_link(&self, key: &LinkKey) -> bool {
        let key = self.fingerprint(key);
        self.entries.peek(&key).is_some_and(|stored| stored.unpack().answer.link().is_some())
            || self.history.read().latest_version(key) > Version::default()
    }

    /// Runs `load` and caches its answer, unless another visit is already loading this key: then it
    /// shares that visit's answer. If `load` fails, the link that was cached is served as stale.
    pub(super) async fn load(
        &self,
        key: &LinkKey,
        arrived: Instant,
        load: impl AsyncFnOnce(KnownVersions) -> Answer,
    ) -> Answer {
        let key = self.fingerprint(key);
        let check = |_: &Fingerprint, stored: &mut Stored| {
            self.trusted_answer(stored.unpack(), arrived)
                .map_or(EntryAction::ReplaceWithGuard, EntryAction::Retain)
        };
        let mut slot = match self.entries.entry_async(&key, check).await {
            EntryResult::Retained(answer) => return answer,
            // The feed cannot reach the old entry during the load, so that must not be trusted again.
            EntryResult::Replaced(guard, old) => {
                LoadingSlot { guard: Some(guard), entry: Some(old.unpack().outdated()) }
            }
            EntryResult::Vacant(guard) => LoadingSlot { guard: Some(guard), entry: None },
            EntryResult::Removed(..) | EntryResult::Timeout => {
                unreachable!("neither was asked for")
            }
        };

        let cached = slot
            .entry
            .as_ref()
            .and_then(|old| old.answer.link())
            .map_or_else(Version::default, |link| link.version);
        let latest = cached.max(self.history.read().latest_version(key));
        // Trust runs from the start of the load, because what it reads may be that old.
        let started = self.now();
        let answer = load(KnownVersions { cached, latest }).await;

        let history = self.history.read();
        let is_current = !answer.is_fallback()
            && answer.link().is_some_and(|link| history.proves_current(key, link.version, started));
        let entry = new_entry(answer, is_current, slot.entry.take(), started, self.now());
        let answer = slot.entry.insert(entry).answer.clone();
        drop(slot);
        drop(history);
        answer
    }

    /// Starts over after a gap in the feed: no link that was loaded until now is trusted for over a second.
    /// `recent_changes` are all that a store could still be missing, if those are known.
    pub(super) fn start_following(&self, recent_changes: Option<&[(LinkKey, Version)]>) {
        let mut history = self.history.write();
        let now = self.now();
        history.restart(now, recent_changes.is_some());
        for (key, version) in recent_changes.unwrap_or_default() {
            history.add(self.fingerprint(key), *version, now);
        }
        self.unbroken_since.store(now, Ordering::Release);
    }

    /// Trusts no link that was loaded until now for over a second, but goes on following the feed.
    pub(super) fn distrust_all(&self) {
        // The lock keeps `start_following` from storing an earlier time after this one.
        let _history = self.history.write();
        self.unbroken_since.fetch_max(self.now(), Ordering::Release);
    }

    /// Ends the trust in each of these links. They are all that changed from the last read of the feed until `asked`.
    pub(super) fn apply(&self, changes: &[(LinkKey, Version)], asked: Instant) {
        for (key, version) in changes {
            let key = self.fingerprint(key);
            self.history.write().add(key, *version, self.now());
            // An entry that is being loaded is passed over, since its load will consult the history.
            if self.entries.contains_key(&key) {
                self.entries.entry(&key, Some(Duration::ZERO), |_, stored| {
                    *stored = stored.unpack().outdated().pack();
                    EntryAction::Retain(())
                });
            }
        }
        self.current_until.store(self.time(asked), Ordering::Release);
    }

    /// How far behind the database this cache may be.
    pub(super) fn feed_lag(&self) -> Duration {
        Duration::from_micros(self.now().abs_diff(self.current_until.load(Ordering::Relaxed)))
    }

    /// The entry's answer, if it was still trusted when the visit `arrived`. Judging by the arrival lets a
    /// visit that waited for a slow load use its result.
    fn trusted_answer(
        &self,
        Entry { answer, loaded, trust }: Entry,
        arrived: Instant,
    ) -> Option<Answer> {
        let trusted_until = match trust {
            Trust::Until(time) => time,
            Trust::UntilChanged => {
                // These are read in the opposite order of their writing, so a gap is seen before any later read of the feed.
                let current_until = self.current_until.load(Ordering::Acquire);
                let is_covered = loaded >= self.unbroken_since.load(Ordering::Acquire);
                let checked = if is_covered { loaded.max(current_until) } else { loaded };
                (checked + TRUST_PERIOD).min(loaded + MAX_TRUST_PERIOD)
            }
        };
        let layer = if answer.is_fallback() { answer.layer } else { Layer::Memory };
        (self.time(arrived) < trusted_until).then_some(Answer { layer, ..answer })
    }

    fn fingerprint(&self, key: &LinkKey) -> Fingerprint {
        let mut hasher = self.hasher;
        key.hash(&mut hasher);
        Fingerprint(*hasher.finish128().as_bytes().first_chunk().expect("the hash has 16 bytes"))
    }

    fn time(&self, instant: Instant) -> Micros {
        micros(instant - self.epoch)
    }

    fn now(&self) -> Micros {
        self.time(Instant::now())
    }
}

/// The entry to keep after a load that ran from `started` until `now`, and replaces `old`. `is_current` says whether its
/// link is known to have had no change that the feed has already told of.
fn new_entry(
    answer: Answer,
    is_current: bool,
    old: Option<Entry>,
    started: Micros,
    now: Micros,
) -> Entry {
    let try_again = Trust::Until(now + NEGATIVE_TRUST_PERIOD);
    let fallback =
        old.filter(|old| old.answer.link().is_some() && now - old.loaded < MAX_STALE_AGE);
    let trust = match (&answer.lookup, fallback) {
        (Lookup::Found(_), _) if is_current => Trust::UntilChanged,
        (Lookup::Found(_), _) => Trust::Until(started + TRUST_PERIOD),
        (Lookup::NotFound, _) => Trust::Until(started + NEGATIVE_TRUST_PERIOD),
        (Lookup::Unavailable, Some(old)) => {
            return Entry {
                answer: Answer { layer: Layer::Stale, ..old.answer },
                trust: try_again,
                ..old
            };
        }
        (Lookup::Unavailable, None) => try_again,
    };
    Entry { answer, loaded: started, trust }
}

type Guard<'a> = PlaceholderGuard<
    'a,
    Fingerprint,
    Stored,
    ByteWeighter,
    DefaultHashBuilder,
    DefaultLifecycle<Fingerprint, Stored>,
>;

/// A key's place in the cache while it loads. Dropping it stores `entry`, which is still the old
/// one if the visitor hung up before the load ended.
struct LoadingSlot<'a> {
    guard: Option<Guard<'a>>,
    entry: Option<Entry>,
}

impl Drop for LoadingSlot<'_> {
    fn drop(&mut self) {
        if let Some((guard, entry)) = self.guard.take().zip(self.entry.take()) {
            let _ = guard.insert(entry.pack());
        }
    }
}

#[cfg(test)]
mod tests;
