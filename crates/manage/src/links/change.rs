//! A field of a request that may be left out, cleared or set.

use serde::{Deserialize, Deserializer, Serialize};

/// What a request does to an optional field. In a JSON request, a missing field is `Keep` and
/// `null` is `Clear`.
///
/// The variants' names are part of the fingerprint in stored idempotency records, so they must not
/// change.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub enum Change<T> {
    #[default]
    Keep,
    Clear,
    Set(T),
}

impl<T> Change<T> {
    /// Makes the change in `field`. `parse` may return `None` for a value that means "not set",
    /// such as blank text, which clears the field.
    pub(crate) fn apply<U, E>(
        &self,
        field: &mut Option<U>,
        parse: impl FnOnce(&T) -> Result<Option<U>, E>,
    ) -> Result<(), E> {
        match self {
            Self::Keep => {}
            Self::Clear => *field = None,
            Self::Set(value) => *field = parse(value)?,
        }
        Ok(())
    }
}

/// Converts a field of a new link. That has nothing to clear, so `None` becomes `Keep`.
impl<T> From<Option<T>> for Change<T> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Keep, Self::Set)
    }
}

/// Reads `null` as `Clear` and anything else as `Set`. The field needs `#[serde(default)]`, which
/// makes it `Keep` when it is missing.
impl<'de, T: Deserialize<'de>> Deserialize<'de> for Change<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Option::deserialize(deserializer)?.map_or(Self::Clear, Self::Set))
    }
}
