//! The pagination parameters that all lists share.

use store::PageRequest;

use crate::Refusal;
use crate::error::{invalid, optional};

const DEFAULT_LIMIT: u16 = 50;
const MAX_LIMIT: u16 = 1_000;

/// Which page of a list a caller wants, not yet validated.
#[derive(Debug, Default)]
pub struct Paging {
    pub limit: Option<i64>,
    /// The `next_cursor` of the previous page.
    pub cursor: Option<String>,
}

impl Paging {
    /// Asks for a page of the maximum size, starting after `cursor`.
    pub fn largest(cursor: Option<String>) -> Self {
        Self { limit: Some(MAX_LIMIT.into()), cursor }
    }

    pub(crate) fn parse(&self) -> Result<PageRequest, Refusal> {
        Ok(PageRequest {
            limit: self.limit()?,
            after: optional("cursor", self.cursor(), str::parse)?,
        })
    }

    /// Returns the page size, or refuses one that is out of range.
    pub(crate) fn limit(&self) -> Result<u16, Refusal> {
        let limit = u16::try_from(self.limit.unwrap_or(DEFAULT_LIMIT.into())).ok();
        let out_of_range = || invalid("limit")(format!("must be from 1 to {MAX_LIMIT}"));
        limit.filter(|limit| (1..=MAX_LIMIT).contains(limit)).ok_or_else(out_of_range)
    }

    /// Returns the cursor. An empty one counts as none, since a script's first request often sends
    /// that.
    pub(crate) fn cursor(&self) -> Option<&str> {
        self.cursor.as_deref().filter(|cursor| !cursor.is_empty())
    }
}
