//! Which page of a list is wanted.

use store::PageRequest;

use crate::Refusal;
use crate::error::{invalid, optional};

const DEFAULT_LIMIT: u16 = 50;
const MAX_LIMIT: u16 = 1_000;

#[derive(Debug, Default)]
pub struct Paging {
    pub limit: Option<i64>,
    pub cursor: Option<String>,
}

impl Paging {
    /// The largest page there is, after this cursor.
    pub fn largest(cursor: Option<String>) -> Self {
        Self { limit: Some(MAX_LIMIT.into()), cursor }
    }

    pub(crate) fn parse(&self) -> Result<PageRequest, Refusal> {
        Ok(PageRequest {
            limit: self.limit()?,
            after: optional("cursor", self.cursor(), str::parse)?,
        })
    }

    pub(crate) fn limit(&self) -> Result<u16, Refusal> {
        let limit = u16::try_from(self.limit.unwrap_or(DEFAULT_LIMIT.into())).ok();
        let out_of_range = || invalid("limit")(format!("must be from 1 to {MAX_LIMIT}"));
        limit.filter(|limit| (1..=MAX_LIMIT).contains(limit)).ok_or_else(out_of_range)
    }

    /// A script's first request often has an empty one.
    pub(crate) fn cursor(&self) -> Option<&str> {
        self.cursor.as_deref().filter(|cursor| !cursor.is_empty())
    }
}
