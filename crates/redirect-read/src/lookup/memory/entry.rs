//! The entries of the memory cache, and the compact form in which it holds them.

use std::sync::Arc;

use quick_cache::Weighter;
use serde::{Deserialize, Serialize};
use shortener_core::{Destination, LinkId, Target, TargetState, UserId, Version};

use super::{Fingerprint, Micros};
use crate::lookup::answer::{Answer, Layer};

/// What the cache's tables take for an entry, with its share of the evicted keys that they remember.
const TABLE_BYTES: usize = 64;

/// The allocator rounds a small allocation up to a multiple of this.
const ALLOCATION_STEP: usize = 16;

/// What an `Arc` adds to its contents.
const ARC_BYTES: usize = 2 * size_of::<usize>();

/// The weight of a plain link whose destination has 60 characters.
pub(super) const TYPICAL_BYTES: u64 = 144;

/// A cached answer, and how fresh it is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Entry {
    pub answer: Answer,
    /// When a store last gave this answer.
    pub loaded: Micros,
    pub trust: Trust,
}

/// For how long an entry is served without asking a store.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Trust {
    /// For as long as the change feed shows that the link has not changed.
    UntilChanged,
    Until(Micros),
}

/// An [`Entry`] as the cache holds it.
#[derive(Debug, Clone)]
pub(super) enum Stored {
    /// A [`PlainLink`], serialised. Most entries are such, and this form has one allocation and no padding.
    Packed(Box<[u8]>),
    Whole(Arc<Entry>),
}

/// The entry of an active link without options.
#[derive(Serialize, Deserialize)]
struct PlainLink<'a> {
    loaded: Micros,
    trust: Trust,
    version: i64,
    id: LinkId,
    owner: Option<UserId>,
    is_alias: bool,
    url: &'a str,
}

impl Entry {
    /// This entry, to be kept only as a fallback.
    pub fn outdated(self) -> Self {
        Self { trust: Trust::Until(0), ..self }
    }

    pub fn pack(self) -> Stored {
        match self.answer.link() {
            Some(&Target {
                state: TargetState::Active(ref url),
                forwards_path: false,
                version,
                id,
                owner,
                is_alias,
            }) if !self.answer.is_fallback() => {
                let Self { loaded, trust, .. } = self;
                let link = PlainLink {
                    loaded,
                    trust,
                    version: version.0,
                    id,
                    owner,
                    is_alias,
                    url: url.as_str(),
                };
                let buffer = Vec::with_capacity(size_of_val(&link) + link.url.len());
                // A copy has the exact size, whereas a shrunk allocation may keep its old one.
                Stored::Packed(
                    postcard::to_extend(&link, buffer)
                        .expect("a link is plain data")
                        .as_slice()
                        .into(),
                )
            }
            _ => Stored::Whole(self.into()),
        }
    }
}

impl Stored {
    pub fn unpack(&self) -> Entry {
        let bytes = match self {
            Self::Packed(bytes) => bytes,
            Self::Whole(entry) => return Entry::clone(entry),
        };
        let PlainLink { loaded, trust, version, id, owner, is_alias, url } =
            postcard::from_bytes(bytes).expect("this process has packed it");
        let state = TargetState::Active(Destination::from_stored(url.to_owned()));
        let target =
            Target { version: Version(version), id, owner, is_alias, forwards_path: false, state };
        Entry { answer: Answer::found(target, Layer::Memory), loaded, trust }
    }
}

/// Weighs an entry by the approximate number of bytes that it takes.
#[derive(Debug, Clone)]
pub(super) struct ByteWeighter;

impl Weighter<Fingerprint, Stored> for ByteWeighter {
    fn weight(&self, _: &Fingerprint, stored: &Stored) -> u64 {
        let heap = match stored {
            Stored::Packed(bytes) => bytes.len(),
            Stored::Whole(entry) => {
                let link = entry
                    .answer
                    .link()
                    .map_or(0, |link| ARC_BYTES + size_of::<Target>() + link.state.size());
                ARC_BYTES + size_of::<Entry>() + link
            }
        };
        (TABLE_BYTES + heap.next_multiple_of(ALLOCATION_STEP)) as u64
    }
}
