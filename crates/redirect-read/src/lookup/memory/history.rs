//! Remembers which links have changed lately.
//!
//! The feed tells of a change only once, but Redis or a replica may give the old version for some seconds more, and a
//! load that is under way may return with it. Such a copy must not be kept until the link's next change.

use std::mem;

use foldhash::HashMap;
use shortener_core::Version;

use super::{Fingerprint, Micros};

/// How many changes a generation holds, which takes 4 MB.
const MAX_CHANGES: usize = 100_000;

/// The latest change of each link that has changed since some time. It forgets a generation of them at once, when the
/// next is old enough or full.
#[derive(Debug)]
pub(super) struct ChangeHistory {
    /// How long after a change a store may still give the old version.
    max_staleness: Micros,
    newer: Generation,
    older: Generation,
}

/// The changes that the feed brought from `start` until the start of the next generation.
#[derive(Debug)]
struct Generation {
    start: Micros,
    /// The version of each link, and when the feed brought it.
    changes: HashMap<Fingerprint, (Version, Micros)>,
}

impl Generation {
    fn new(start: Micros) -> Self {
        Self { start, changes: HashMap::default() }
    }
}

impl ChangeHistory {
    /// Makes a history that proves nothing until it is restarted.
    pub fn new(max_staleness: Micros) -> Self {
        Self {
            max_staleness,
            newer: Generation::new(Micros::MAX),
            older: Generation::new(Micros::MAX),
        }
    }

    /// Forgets all changes. If `is_complete`, the caller adds those of the last `max_staleness`.
    pub fn restart(&mut self, now: Micros, is_complete: bool) {
        self.older = Generation::new(if is_complete { now - self.max_staleness } else { now });
        self.newer = Generation::new(now);
    }

    pub fn add(&mut self, key: Fingerprint, version: Version, now: Micros) {
        if self.newer.changes.len() >= MAX_CHANGES
            || self.newer.start < now - 2 * self.max_staleness
        {
            self.older = mem::replace(&mut self.newer, Generation::new(now));
        }
        // One read of the feed has a link's changes in any order.
        self.newer.changes.insert(key, (version.max(self.latest_version(key)), now));
    }

    /// The version that the link has at least, as far as is remembered.
    pub fn latest_version(&self, key: Fingerprint) -> Version {
        self.latest(key).map_or_else(Version::default, |(version, _)| version)
    }

    /// Whether a copy with this version, from a load that `started` then, reflects all that the feed has brought.
    pub fn proves_current(&self, key: Fingerprint, version: Version, started: Micros) -> bool {
        // The time is compared too, because a change that is made by hand may leave the version as it was.
        self.older.start <= started - self.max_staleness
            && self
                .latest(key)
                .is_none_or(|(latest, brought)| version >= latest && started > brought)
    }

    fn latest(&self, key: Fingerprint) -> Option<(Version, Micros)> {
        self.newer.changes.get(&key).or_else(|| self.older.changes.get(&key)).copied()
    }
}
