//! The tags that are in use. A tag exists for as long as a link has it.

use std::fmt::Debug;

use async_trait::async_trait;
use shortener_core::{Owners, Tag};

use crate::Result;

#[async_trait]
pub trait TagReader: Debug + Send + Sync {
    /// In the order of their bytes.
    async fn tags(&self, owners: Owners, after: Option<&Tag>, limit: u16) -> Result<Vec<TagCount>>;

    /// The first of them, at a cost that does not grow with their links.
    async fn tag_names(&self, owners: Owners, limit: u16) -> Result<Vec<Tag>>;

    async fn tag(&self, owners: Owners, tag: &Tag) -> Result<TagCount>;
}

#[derive(Debug)]
pub struct TagCount {
    pub tag: Tag,
    /// Counted up to a million, which bounds the time that one tag can take.
    pub links: u64,
}
