//! Why a request was not carried out.

use std::fmt::Display;

use serde::{Deserialize, Serialize};
use shortener_core::named_enum;
use store::StoreError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The same request would be refused again.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The same request may succeed later.
    #[error(transparent)]
    Store(#[from] StoreError),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{detail}")]
pub struct Refusal {
    pub reason: Reason,
    pub field: Option<String>,
    /// A sentence for a person, which says what to do.
    pub detail: String,
}

named_enum! {
    /// Programs match on these names.
    pub enum Reason {
        MalformedRequest = "malformed_request",
        Unauthenticated = "unauthenticated",
        Forbidden = "forbidden",
        NotFound = "not_found",
        AliasTaken = "alias_taken",
        NameTaken = "name_taken",
        VersionMismatch = "version_mismatch",
        TooLarge = "too_large",
        InvalidUrl = "invalid_url",
        BlockedUrl = "blocked_url",
        InvalidAlias = "invalid_alias",
        InvalidField = "invalid_field",
        UnknownField = "unknown_field",
        IdempotencyMismatch = "idempotency_mismatch",
        SearchTooSlow = "search_too_slow",
    }
}

impl Reason {
    pub fn because(self, detail: impl Into<String>) -> Refusal {
        Refusal { reason: self, field: None, detail: detail.into() }
    }

    /// A refusal whose sentence is the field's name and then the complaint, such as "is empty".
    pub fn at(self, field: &str, complaint: impl Display) -> Refusal {
        let detail = format!("`{field}` {complaint}.");
        Refusal { reason: self, field: Some(field.to_owned()), detail }
    }
}

/// Parses a field that may have been left out.
pub(crate) fn optional<T, E: Display>(
    field: &str,
    text: Option<&str>,
    parse: impl FnOnce(&str) -> Result<T, E>,
) -> Result<Option<T>, Refusal> {
    text.map(parse).transpose().map_err(invalid(field))
}

pub(crate) fn invalid<E: Display>(field: &str) -> impl FnOnce(E) -> Refusal {
    move |complaint| Reason::InvalidField.at(field, complaint)
}
