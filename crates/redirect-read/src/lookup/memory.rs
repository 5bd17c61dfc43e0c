//! This node's in-memory cache of recent lookups.
//!
//! An entry is *trusted*, which means served without asking a store, only briefly. That is why
//! nodes need no messages to learn of an edit. It is kept for longer, as a *stale* fallback for
//! when no store answers.

use std::sync::Arc;
use std::time::Duration;

use quick_cache::sync::{Cache, DefaultLifecycle, EntryAction, EntryResult, PlaceholderGuard};
use quick_cache::{DefaultHashBuilder, Weighter};
use shortener_core::{LinkKey, Target, Version};
use tokio::time::Instant;

use super::edits::EditWatch;

/// How long a link is served from memory before it is loaded again.
const TRUST_PERIOD: Duration = Duration::from_secs(1);
/// How long a lookup that found no link, or failed, is remembered. It is short because the next
/// create may make that link.
const NEGATIVE_TRUST_PERIOD: Duration = Duration::from_millis(100);
/// How long a link is trusted at most while no link is being edited, so that an entry which is
/// wrong for any other reason does not last.
const MAX_TRUST_PERIOD: Duration = Duration::from_mins(1);
/// How long after its load a link may still be served when no store answers.
const MAX_STALE_AGE: Duration = Duration::from_hours(1);

/// The memory that the cache's tables, the key, the `Arc` and the allocator add to an entry's text.
const ENTRY_OVERHEAD_BYTES: u64 = 400;
/// An estimate of an entry's own text, used only to size the cache's tables.
const TYPICAL_TEXT_BYTES: u64 = 70;

/// The result of looking up one code.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Lookup {
    Found(Arc<Target>),
    /// There is certainly no such link.
    NotFound,
    /// No layer could say whether the link exists.
    Unavailable,
}

/// The layer that answered a lookup, which is the `layer` label of `shortener_lookups_total`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Layer {
    Memory,
    Redis,
    Replica,
    Primary,
    /// A copy that may be out of date, used because the primary did not answer.
    Stale,
    /// No layer answered.
    None,
}

impl Layer {
    /// The metric's label values, in the order of the variants.
    pub const LABELS: [&str; 6] = ["memory", "redis", "replica", "primary", "stale", "none"];
}

/// The result of a lookup, with the layer that gave it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Answer {
    pub lookup: Lookup,
    pub layer: Layer,
}

/// A cached answer, and how fresh it is.
#[derive(Debug, Clone)]
struct Entry {
    answer: Answer,
    /// When a store last gave this answer.
    loaded: Instant,
    trusted_until: Instant,
}

impl Entry {
    /// The answer, if it was still trusted when the visit `arrived`. Judging by the arrival lets a
    /// visit that waited for a slow load use its result.
    fn answer_for(&self, arrived: Instant) -> Option<Answer> {
        let layer = match self.answer.layer {
            layer @ (Layer::Stale | Layer::None) => layer,
            _ => Layer::Memory,
        };
        (arrived < self.trusted_until).then(|| Answer { lookup: self.answer.lookup.clone(), layer })
    }

    fn link(&self) -> Option<&Target> {
        if let Lookup::Found(target) = &self.answer.lookup { Some(target) } else { None }
    }
}

/// The cache of lookups, bounded by its size in bytes. Concurrent visits to one code share one
/// load.
#[derive(Debug)]
pub(super) struct MemoryCache {
    entries: Cache<LinkKey, Entry, ByteWeighter>,
    /// Extends the trust in cached links while no link is being edited.
    pub edits: Arc<EditWatch>,
}

impl MemoryCache {
    pub fn new(capacity: u64) -> Self {
        let entries = usize::try_from(capacity / (ENTRY_OVERHEAD_BYTES + TYPICAL_TEXT_BYTES))
            .unwrap_or(usize::MAX);
        Self {
            entries: Cache::with_weighter(entries, capacity, ByteWeighter),
            edits: Arc::default(),
        }
    }

    pub fn bytes(&self) -> u64 {
        self.entries.weight()
    }

    /// The cached answer for `key`, if it was trusted when the visit `arrived`.
    pub fn get(&self, key: &LinkKey, arrived: Instant) -> Option<Answer> {
        let entry = self.entries.get(key)?;
        entry.answer_for(arrived).or_else(|| {
            let checked = entry.link().and(self.edits.unchanged_until(entry.loaded))?;
            let trusted_until = (checked + TRUST_PERIOD).min(entry.loaded + MAX_TRUST_PERIOD);
            Entry { trusted_until, ..entry }.answer_for(arrived)
        })
    }

    /// Whether the key was a link when last looked up, however long ago.
    pub fn has_link(&self, key: &LinkKey) -> bool {
        self.entries.peek(key).is_some_and(|entry| entry.link().is_some())
    }

    /// Runs `load` and caches its answer, unless another visit is already loading this key: then it
    /// shares that visit's answer.
    ///
    /// `load` is given the version that was cached, so that it can pass over older copies. If it
    /// fails, the link that was cached is served as stale.
    pub async fn load(
        &self,
        key: &LinkKey,
        arrived: Instant,
        load: impl AsyncFnOnce(Version) -> Answer,
    ) -> Answer {
        let check = |_: &LinkKey, entry: &mut Entry| {
            entry.answer_for(arrived).map_or(EntryAction::ReplaceWithGuard, EntryAction::Retain)
        };
        let mut slot = match self.entries.entry_async(key, check).await {
            EntryResult::Retained(answer) => return answer,
            EntryResult::Replaced(guard, old) => {
                LoadingSlot { guard: Some(guard), entry: Some(old) }
            }
            EntryResult::Vacant(guard) => LoadingSlot { guard: Some(guard), entry: None },
            EntryResult::Removed(..) | EntryResult::Timeout => {
                unreachable!("neither was asked for")
            }
        };
        let cached_version = slot.entry.as_ref().and_then(Entry::link).map(|target| target.version);
        // Trust runs from the start of the load, because what it reads may be that old.
        let started = Instant::now();
        let answer = load(cached_version.unwrap_or_default()).await;

        let fallback = slot.entry.take().filter(|old| old.loaded.elapsed() < MAX_STALE_AGE);
        let try_again = Instant::now() + NEGATIVE_TRUST_PERIOD;
        let (answer, loaded, trusted_until) = match (&answer.lookup, fallback) {
            (Lookup::Found(_), _) => (answer, started, started + TRUST_PERIOD),
            (Lookup::NotFound, _) => (answer, started, started + NEGATIVE_TRUST_PERIOD),
            (Lookup::Unavailable, Some(old)) if old.link().is_some() => {
                (Answer { layer: Layer::Stale, ..old.answer }, old.loaded, try_again)
            }
            (Lookup::Unavailable, _) => (answer, started, try_again),
        };
        slot.entry.insert(Entry { answer, loaded, trusted_until }).answer.clone()
    }
}

type Guard<'a> = PlaceholderGuard<
    'a,
    LinkKey,
    Entry,
    ByteWeighter,
    DefaultHashBuilder,
    DefaultLifecycle<LinkKey, Entry>,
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
            let _ = guard.insert(entry);
        }
    }
}

/// Weighs an entry by the approximate number of bytes that it takes.
#[derive(Debug, Clone)]
struct ByteWeighter;

impl Weighter<LinkKey, Entry> for ByteWeighter {
    fn weight(&self, key: &LinkKey, entry: &Entry) -> u64 {
        let link = entry.link().map_or(0, |target| target.state.size());
        ENTRY_OVERHEAD_BYTES + (key.code.as_str().len() + key.domain.as_str().len() + link) as u64
    }
}

#[cfg(test)]
mod tests;
