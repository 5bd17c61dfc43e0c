//! Finds the stored link that a row with no code stands for, so that importing a file again adds nothing.
//!
//! The store finds a *group*: all links with one destination, owner, domain and external id. The rest
//! is compared here. A large group is read once and then kept up to date, since reading it for each
//! batch would take time that grows with the square of the file.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use shortener_core::{Code, Link, LinkId, Tag};
use store::{LinkReader, SimilarLink, StoreError};

use crate::{Reason, Result};

const LARGE_GROUP: usize = 16;

#[derive(Debug, Default)]
pub(super) struct Duplicates {
    /// The tag that this import adds to each link.
    added_tag: Option<Tag>,
    hasher: RandomState,
    large_groups: HashSet<u64>,
    /// The codes in those groups, by likeness.
    in_large_groups: HashMap<u64, Code>,
    /// Links with a lower id were stored before this import.
    first_own_id: Option<LinkId>,
}

/// How the tags in a likeness relate to those of the link that it is kept for.
#[derive(Clone, Copy, Hash)]
enum TagsAre {
    All,
    /// An earlier import may have added the one that is left out.
    AllButOne,
}

impl Duplicates {
    pub fn new(added_tag: Option<Tag>) -> Self {
        Self { added_tag, ..Self::default() }
    }

    /// For each link, the code of a stored one that differs from it only by a tag that an import added.
    pub async fn find(
        &mut self,
        store: &dyn LinkReader,
        links: &[&Link],
    ) -> Result<Vec<Option<Code>>> {
        let mut unread: HashMap<_, _> =
            links.iter().map(|&link| (self.group(link), link)).collect();
        unread.retain(|group, _| !self.large_groups.contains(group));
        let (groups, examples): (Vec<_>, Vec<_>) = unread.into_iter().unzip();
        let stored = store.similar_links(&examples).await.map_err(|error| match error {
            StoreError::TooSlow => too_many().into(),
            other => crate::Error::from(other),
        })?;

        let mut in_small_groups = HashMap::new();
        for (group, members) in groups.into_iter().zip(stored) {
            let entries: Vec<_> =
                members.iter().flat_map(|member| self.entries(group, member)).collect();
            if members.len() > LARGE_GROUP {
                self.large_groups.insert(group);
                self.in_large_groups.extend(entries);
            } else {
                in_small_groups.extend(entries);
            }
        }
        let code = |likeness| {
            self.in_large_groups.get(&likeness).or(in_small_groups.get(&likeness)).cloned()
        };
        Ok(links.iter().map(|link| self.acceptable(link).into_iter().find_map(code)).collect())
    }

    /// Takes note of a link that this import has stored.
    pub fn stored(&mut self, link: &Link, id: LinkId) {
        self.first_own_id = Some(self.first_own_id.map_or(id, |first| first.min(id)));
        if !self.large_groups.is_empty() && self.large_groups.contains(&self.group(link)) {
            self.in_large_groups.insert(self.likeness(link), link.key.code.clone());
        }
    }

    /// A hash that is the same for links which differ only by their codes and their past.
    pub fn likeness(&self, link: &Link) -> u64 {
        self.hash(
            self.group(link),
            link.content.hash_without_tags(),
            link.content.tags.iter(),
            TagsAre::All,
        )
    }

    /// The likenesses under which a row's link may be stored, the closest first.
    fn acceptable(&self, link: &Link) -> [u64; 3] {
        let (group, details) = (self.group(link), link.content.hash_without_tags());
        let in_the_file =
            || link.content.tags.iter().filter(|&tag| Some(tag) != self.added_tag.as_ref());
        [
            self.hash(group, details, link.content.tags.iter(), TagsAre::All),
            self.hash(group, details, in_the_file(), TagsAre::All),
            self.hash(group, details, in_the_file(), TagsAre::AllButOne),
        ]
    }

    /// Rows of one file that differ by a tag are different links, so only older links are matched loosely.
    fn entries(&self, group: u64, stored: &SimilarLink) -> Vec<(u64, Code)> {
        let SimilarLink { id, code, hash_without_tags: details, tags } = stored;
        let is_older = self.first_own_id.is_none_or(|first| *id < first);
        let without = |left_out| {
            self.hash(
                group,
                *details,
                tags.iter().filter(|&tag| tag != left_out),
                TagsAre::AllButOne,
            )
        };
        let loose = tags.iter().filter(|_| is_older).map(without);
        let exact = self.hash(group, *details, tags.iter(), TagsAre::All);
        loose.chain([exact]).map(|likeness| (likeness, code.clone())).collect()
    }

    fn group(&self, link: &Link) -> u64 {
        self.hasher.hash_one((
            &link.content.url,
            link.owner_id(),
            &link.key.domain,
            &link.content.external_id,
        ))
    }

    fn hash<'a>(
        &self,
        group: u64,
        details: u64,
        tags: impl Iterator<Item = &'a Tag>,
        kind: TagsAre,
    ) -> u64 {
        let mut tags: Vec<_> = tags.collect();
        tags.sort_unstable();
        self.hasher.hash_one((group, details, tags, kind))
    }
}

fn too_many() -> crate::Refusal {
    Reason::SearchTooSlow.because(
        "A destination in this file has too many links here to compare its rows with. Give each row a code or an external id.",
    )
}
