//! Finds the stored link that a row without a code stands for, so that importing a file again adds
//! nothing.
//!
//! The store finds a *group*: all links with the same destination, owner, domain and external id.
//! Within a group, links are compared by a *fingerprint*, which is a hash of their group and
//! content. A large group is read once and then kept up to date, since reading it for each batch
//! would take time that grows with the square of the file's size.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use shortener_core::{Code, Link, LinkId, Tag};
use store::{LinkReader, SimilarLink, StoreError};

use crate::{Error, Reason, Refusal, Result};

/// A group with more links than this is kept in memory, instead of being read for each batch.
const MAX_SMALL_GROUP_SIZE: usize = 16;

/// Finds the stored duplicates of one import's rows.
#[derive(Debug, Default)]
pub(super) struct Duplicates {
    /// The tag that this import adds to each link.
    added_tag: Option<Tag>,
    hasher: RandomState,
    /// The hashes of the groups that are kept in memory.
    large_groups: HashSet<u64>,
    /// The codes of the links in the large groups, by fingerprint.
    in_large_groups: HashMap<u64, Code>,
    /// The lowest id that this import has stored. Links with a lower one were there before it.
    first_imported_id: Option<LinkId>,
}

/// Which of a stored link's tags a fingerprint includes.
#[derive(Clone, Copy, Hash)]
enum TagCoverage {
    All,
    /// One tag is left out, since an earlier import may have added it.
    AllButOne,
}

impl Duplicates {
    pub fn new(added_tag: Option<Tag>) -> Self {
        Self { added_tag, ..Self::default() }
    }

    /// Returns, for each link, the code of a stored link that is equal to it, or differs only by a
    /// tag that an import added.
    pub async fn find(
        &mut self,
        store: &dyn LinkReader,
        links: &[&Link],
    ) -> Result<Vec<Option<Code>>> {
        let mut unread: HashMap<_, _> =
            links.iter().map(|&link| (self.group_hash(link), link)).collect();
        unread.retain(|group, _| !self.large_groups.contains(group));
        let (groups, examples): (Vec<_>, Vec<_>) = unread.into_iter().unzip();
        let stored = store.similar_links(&examples).await.map_err(|error| match error {
            StoreError::TooSlow => group_too_large().into(),
            other => Error::from(other),
        })?;

        let mut in_small_groups = HashMap::new();
        for (group, members) in groups.into_iter().zip(stored) {
            let entries: Vec<_> =
                members.iter().flat_map(|member| self.index_entries(group, member)).collect();
            if members.len() > MAX_SMALL_GROUP_SIZE {
                self.large_groups.insert(group);
                self.in_large_groups.extend(entries);
            } else {
                in_small_groups.extend(entries);
            }
        }
        let code = |fingerprint| {
            self.in_large_groups.get(&fingerprint).or(in_small_groups.get(&fingerprint)).cloned()
        };
        Ok(links
            .iter()
            .map(|link| self.matching_fingerprints(link).into_iter().find_map(code))
            .collect())
    }

    /// Records a link that this import has stored, so that later rows can find it.
    pub fn record_insert(&mut self, link: &Link, id: LinkId) {
        self.first_imported_id = Some(self.first_imported_id.map_or(id, |first| first.min(id)));
        if !self.large_groups.is_empty() && self.large_groups.contains(&self.group_hash(link)) {
            self.in_large_groups.insert(self.fingerprint(link), link.key.code.clone());
        }
    }

    /// Returns a hash that is the same for links with equal domains and content, whatever their
    /// codes, times and clicks.
    pub fn fingerprint(&self, link: &Link) -> u64 {
        let (group, content_hash) = (self.group_hash(link), link.content.hash_without_tags());
        self.hash(group, content_hash, link.content.tags.iter(), TagCoverage::All)
    }

    /// Returns the fingerprints under which a row's link may be stored, the closest first: with the
    /// same tags, without the tag that this import adds, or with some other tag in its place.
    fn matching_fingerprints(&self, link: &Link) -> [u64; 3] {
        let (group, content_hash) = (self.group_hash(link), link.content.hash_without_tags());
        let tags_in_file =
            || link.content.tags.iter().filter(|&tag| Some(tag) != self.added_tag.as_ref());
        [
            self.hash(group, content_hash, link.content.tags.iter(), TagCoverage::All),
            self.hash(group, content_hash, tags_in_file(), TagCoverage::All),
            self.hash(group, content_hash, tags_in_file(), TagCoverage::AllButOne),
        ]
    }

    /// Returns each fingerprint by which a stored link can be found, paired with its code.
    ///
    /// Only a link from before this import also matches with one tag left out, because rows of one
    /// file that differ by a tag are different links.
    fn index_entries(&self, group: u64, stored: &SimilarLink) -> Vec<(u64, Code)> {
        let SimilarLink { id, code, hash_without_tags: content_hash, tags } = stored;
        let is_older = self.first_imported_id.is_none_or(|first| *id < first);
        let without = |left_out| {
            let other_tags = tags.iter().filter(|&tag| tag != left_out);
            self.hash(group, *content_hash, other_tags, TagCoverage::AllButOne)
        };
        let loose = tags.iter().filter(|_| is_older).map(without);
        let exact = self.hash(group, *content_hash, tags.iter(), TagCoverage::All);
        loose.chain([exact]).map(|fingerprint| (fingerprint, code.clone())).collect()
    }

    fn group_hash(&self, link: &Link) -> u64 {
        let Link { key, content, .. } = link;
        self.hasher.hash_one((&content.url, link.owner_id(), &key.domain, &content.external_id))
    }

    /// Computes a fingerprint from its parts. The order of the tags makes no difference.
    fn hash<'a>(
        &self,
        group: u64,
        content_hash: u64,
        tags: impl Iterator<Item = &'a Tag>,
        coverage: TagCoverage,
    ) -> u64 {
        let mut tags: Vec<_> = tags.collect();
        tags.sort_unstable();
        self.hasher.hash_one((group, content_hash, tags, coverage))
    }
}

fn group_too_large() -> Refusal {
    Reason::SearchTooSlow.because(
        "A destination in this file has too many links here to compare its rows with. Give each row a code or an external id.",
    )
}
