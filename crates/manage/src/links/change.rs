//! A field of a request that may be left out, cleared or set.

use serde::{Deserialize, Deserializer, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub enum Change<T> {
    #[default]
    Keep,
    Clear,
    Set(T),
}

impl<T> Change<T> {
    /// `parse` gives `None` for a value that is as good as none.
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

/// For a new link, which has nothing to clear.
impl<T> From<Option<T>> for Change<T> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Keep, Self::Set)
    }
}

/// With `#[serde(default)]`, this runs only for a field that is present.
impl<'de, T: Deserialize<'de>> Deserialize<'de> for Change<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Option::deserialize(deserializer)?.map_or(Self::Clear, Self::Set))
    }
}
