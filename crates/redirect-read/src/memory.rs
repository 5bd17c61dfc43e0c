//! This node's own copy of what it has looked up lately.
//!
//! An entry is trusted only briefly, which is why nodes need no messages to hear of an edit. It is
//! kept for longer, as the last resort when no store answers.

use std::sync::Arc;
use std::time::Duration;

use quick_cache::sync::{Cache, DefaultLifecycle, EntryAction, EntryResult, PlaceholderGuard};
use quick_cache::{DefaultHashBuilder, Weighter};
use shortener_core::{LinkKey, Target, Version};
use tokio::time::Instant;

use crate::calm::Calm;

const TRUST_IN_A_LINK: Duration = Duration::from_secs(1);
/// For "no such link", which the next create may end, and for a failure.
const TRUST_IN_THE_REST: Duration = Duration::from_millis(100);
/// However calm it is, so that an entry which is wrong for any other reason does not last.
const LONGEST_TRUST: Duration = Duration::from_mins(1);
const LAST_RESORT: Duration = Duration::from_hours(1);

/// What the cache's tables, the key, the `Arc` and the allocator add to an entry's text.
const OVERHEAD: u64 = 400;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Known {
    Link(Arc<Target>),
    /// There is certainly no such link.
    Missing,
    /// No layer could say.
    Nothing,
}

/// Where an answer came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Layer {
    Memory,
    Redis,
    Replica,
    Primary,
    /// A copy of unknown age, for want of better.
    Stale,
    None,
}

impl Layer {
    /// In the order of the variants.
    pub const LABELS: [&str; 6] = ["memory", "redis", "replica", "primary", "stale", "none"];
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Answer {
    pub known: Known,
    pub layer: Layer,
}

#[derive(Debug, Clone)]
struct Entry {
    answer: Answer,
    /// When a store last gave this answer.
    loaded: Instant,
    trusted_until: Instant,
}

impl Entry {
    /// It is judged as of `arrived`, so that a visit which waited for a slow load may use it.
    fn answer_for(&self, arrived: Instant) -> Option<Answer> {
        let layer = match self.answer.layer {
            layer @ (Layer::Stale | Layer::None) => layer,
            _ => Layer::Memory,
        };
        (arrived < self.trusted_until).then(|| Answer { known: self.answer.known.clone(), layer })
    }

    fn link(&self) -> Option<&Target> {
        if let Known::Link(target) = &self.answer.known { Some(target) } else { None }
    }
}

#[derive(Debug)]
pub(crate) struct Memory {
    entries: Cache<LinkKey, Entry, Bytes>,
    pub calm: Arc<Calm>,
}

impl Memory {
    pub fn new(capacity: u64) -> Self {
        let entries = usize::try_from(capacity / (OVERHEAD + 70)).unwrap_or(usize::MAX);
        Self { entries: Cache::with_weighter(entries, capacity, Bytes), calm: Arc::default() }
    }

    pub fn bytes(&self) -> u64 {
        self.entries.weight()
    }

    pub fn get(&self, key: &LinkKey, arrived: Instant) -> Option<Answer> {
        let entry = self.entries.get(key)?;
        entry.answer_for(arrived).or_else(|| {
            let checked = entry.link().and(self.calm.unchanged_until(entry.loaded))?;
            let trusted_until = (checked + TRUST_IN_A_LINK).min(entry.loaded + LONGEST_TRUST);
            Entry { trusted_until, ..entry }.answer_for(arrived)
        })
    }

    /// Whether the key was a link when last looked up, however long ago.
    pub fn has_link(&self, key: &LinkKey) -> bool {
        self.entries.peek(key).is_some_and(|entry| entry.link().is_some())
    }

    /// Runs `load`, unless another visit is doing so for this key: then it shares that result.
    /// `load` is told the version that memory held.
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
            EntryResult::Replaced(guard, old) => Slot { guard: Some(guard), entry: Some(old) },
            EntryResult::Vacant(guard) => Slot { guard: Some(guard), entry: None },
            EntryResult::Removed(..) | EntryResult::Timeout => {
                unreachable!("neither was asked for")
            }
        };
        let held = slot.entry.as_ref().and_then(Entry::link).map(|target| target.version);
        // What is read may be as old as the start of the load.
        let started = Instant::now();
        let answer = load(held.unwrap_or_default()).await;

        let last_resort = slot.entry.take().filter(|old| old.loaded.elapsed() < LAST_RESORT);
        let try_again = Instant::now() + TRUST_IN_THE_REST;
        let (answer, loaded, trusted_until) = match (&answer.known, last_resort) {
            (Known::Link(_), _) => (answer, started, started + TRUST_IN_A_LINK),
            (Known::Missing, _) => (answer, started, started + TRUST_IN_THE_REST),
            (Known::Nothing, Some(old)) if old.link().is_some() => {
                (Answer { layer: Layer::Stale, ..old.answer }, old.loaded, try_again)
            }
            (Known::Nothing, _) => (answer, started, try_again),
        };
        slot.entry.insert(Entry { answer, loaded, trusted_until }).answer.clone()
    }
}

type Guard<'a> = PlaceholderGuard<
    'a,
    LinkKey,
    Entry,
    Bytes,
    DefaultHashBuilder,
    DefaultLifecycle<LinkKey, Entry>,
>;

/// A key's place in the cache while it loads. Dropping it stores the entry, which is still the old
/// one if the visitor hung up first.
struct Slot<'a> {
    guard: Option<Guard<'a>>,
    entry: Option<Entry>,
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        if let Some((guard, entry)) = self.guard.take().zip(self.entry.take()) {
            let _ = guard.insert(entry);
        }
    }
}

#[derive(Debug, Clone)]
struct Bytes;

impl Weighter<LinkKey, Entry> for Bytes {
    fn weight(&self, key: &LinkKey, entry: &Entry) -> u64 {
        let link = entry.link().map_or(0, |target| target.state.size());
        OVERHEAD + (key.code.as_str().len() + key.domain.as_str().len() + link) as u64
    }
}

#[cfg(test)]
mod tests;
