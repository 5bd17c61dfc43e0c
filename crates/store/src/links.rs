//! Links, as the write tier reads and writes them.

use std::collections::{HashMap, HashSet};
use std::fmt::Debug;
use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use shortener_core::{
    Code, Destination, Domain, EffectiveStatus, ExternalId, HostName, Link, LinkId, LinkKey,
    Owners, SearchTerm, Tag, Tags, TakedownId, UnknownName, UserId, Version,
};

use crate::{NewIdempotencyRecord, Page, PageRequest, Result};

/// Deleted links are left out of all but `occupants`. A page of very large links ends before its limit.
#[async_trait]
pub trait LinkReader: Debug + Send + Sync {
    async fn link(&self, key: &LinkKey) -> Result<Option<Link>>;

    async fn list(&self, filter: &LinkFilter, sort: Sort, page: PageRequest) -> Result<Page<Link>>;

    /// The links that had a click folded in at that time or later, in the order of their last folds.
    async fn counted_since(
        &self,
        filter: &LinkFilter,
        since: Timestamp,
        page: PageRequest,
    ) -> Result<Page<Link>>;

    /// The links that have this text somewhere in their destinations, newest first. Only so many are
    /// looked at in one call, so a page may be empty and still have a next.
    async fn mentioning(&self, host: &HostName, page: PageRequest) -> Result<Page<Link>>;

    /// Whether a search would be quicker for a [`SearchIndex`](crate::SearchIndex).
    async fn lacks_search_index(&self) -> Result<bool>;

    /// An active or scheduled link with the owner, destination and options of this one, and its code if that is
    /// an alias.
    async fn duplicate(&self, link: &Link) -> Result<Option<Link>>;

    /// For each of these, all links with its destination, owner, domain and external id.
    async fn similar_links(&self, links: &[&Link]) -> Result<Vec<Vec<SimilarLink>>>;

    /// It stops counting at a million.
    async fn count(&self, filter: &LinkFilter) -> Result<u64>;

    /// The rows that have these codes.
    async fn holders(&self, domain: &Domain, codes: &[Code]) -> Result<Vec<CodeHolder>>;

    /// The rows whose code, or whose loosest spelling, is one of these.
    async fn holders_of_spellings(
        &self,
        domain: &Domain,
        codes: &[Code],
    ) -> Result<Vec<CodeHolder>>;
}

#[async_trait]
pub trait LinkWriter: Debug + Send + Sync {
    /// Commits all of the links and the claim's receipt, or nothing. Their keys must differ.
    async fn insert(
        &self,
        links: Vec<NewLink>,
        claim: Option<NewIdempotencyRecord>,
    ) -> Result<Insertion>;

    /// Commits those of the links whose codes are free, with their clicks and visits, and gives the id
    /// of each that was. Of two with one key, the first is taken. After a failure, some may be there.
    async fn insert_free(&self, links: Vec<Arc<Link>>) -> Result<Vec<Option<LinkId>>>;

    /// Returns once all that could be read before the call is as durable as a commit. A row can be
    /// visible on a primary before a standby has it, if its writer gave up waiting for one.
    async fn confirm(&self) -> Result<()>;
}

/// Each takes a link as it was read, and does nothing unless that is still its version. Each returns
/// the new version, if it did.
#[async_trait]
pub trait LinkEditor: Debug + Send + Sync {
    /// Stores the editable fields of the links in one transaction.
    async fn update(&self, links: &[Link]) -> Result<HashMap<LinkKey, Version>>;

    /// Leaves a tombstone, which has the code and the owner of `link` and nothing else, and erases the
    /// copies that receipts hold.
    async fn delete(&self, link: &Link) -> Result<Option<Version>>;
}

#[derive(Debug, Clone)]
pub struct NewLink {
    pub link: Link,
    /// The version of the deleted link whose alias this one takes over.
    pub replaces: Option<Version>,
    /// How many stored aliases shared its loosest spelling when it was found free.
    pub near_aliases: usize,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Insertion {
    /// The links as stored, in order.
    Done(Vec<Link>),
    CodesTaken(HashSet<LinkKey>),
    /// Meanwhile another request has stored a receipt under the same key, or a near spelling of an alias.
    Raced,
}

/// What tells a link from the others with its destination, owner, domain and external id.
#[derive(Debug)]
pub struct SimilarLink {
    pub id: LinkId,
    pub code: Code,
    /// The hash of all its content but the tags. A large group would take too much memory with each content whole.
    pub hash_without_tags: u64,
    pub tags: Tags,
}

/// A row that holds a code.
#[derive(Debug, Clone)]
pub struct CodeHolder {
    pub code: Code,
    /// Empty on a tombstone.
    pub url: Destination,
    pub is_alias: bool,
    pub owner: Option<UserId>,
    /// Its version, if it is the tombstone of a deleted link.
    pub tombstone: Option<Version>,
}

/// Conditions that must all hold.
#[derive(Debug, Clone, Default)]
pub struct LinkFilter {
    pub owners: Owners,
    pub search: Option<SearchTerm>,
    pub url: Option<Destination>,
    pub external_id: Option<ExternalId>,
    pub tag: Option<Tag>,
    pub domain: Option<Domain>,
    /// And the time at which it is judged.
    pub status: Option<(EffectiveStatus, Timestamp)>,
    pub takedown: Option<TakedownId>,
}

impl LinkFilter {
    pub(crate) fn has_more_than_an_owner(&self) -> bool {
        !matches!(
            self,
            Self {
                owners: _,
                search: None,
                url: None,
                external_id: None,
                tag: None,
                domain: None,
                status: None,
                takedown: None
            }
        )
    }
}

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    strum::Display,
    strum::IntoStaticStr,
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(serialize_all = "snake_case", const_into_str)]
#[strum(parse_err_ty = UnknownName, parse_err_fn = UnknownName::of::<Self>)]
pub enum Sort {
    #[default]
    Newest,
    Oldest,
    /// The most clicked first, and then the rest, newest first.
    Clicks,
}
