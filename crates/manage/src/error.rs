//! Why a request was not carried out.

use std::fmt::Display;

use serde::{Deserialize, Serialize};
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

/// Programs match on these names.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    serde::Serialize,
    serde::Deserialize,
    strum::Display,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Reason {
    MalformedRequest,
    Unauthenticated,
    Forbidden,
    NotFound,
    AliasTaken,
    NameTaken,
    VersionMismatch,
    TooLarge,
    InvalidUrl,
    BlockedUrl,
    InvalidAlias,
    InvalidField,
    UnknownField,
    IdempotencyMismatch,
    SearchTooSlow,
}

/// The queue for password hashes is full, which passes as an overloaded database does.
impl From<tasks::Busy> for Error {
    fn from(_: tasks::Busy) -> Self {
        StoreError::Overloaded.into()
    }
}

impl Reason {
    pub fn because(self, detail: impl Into<String>) -> Refusal {
        Refusal { reason: self, field: None, detail: detail.into() }
    }

    /// A refusal whose sentence is the field's name and then the complaint, such as "is empty".
    pub fn at(self, field: &str, problem: impl Display) -> Refusal {
        let detail = format!("`{field}` {problem}.");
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
    move |problem| Reason::InvalidField.at(field, problem)
}
