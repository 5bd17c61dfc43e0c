//! Rules, which send some visitors to another destination.

use std::slice;

use serde::{Deserialize, Serialize};

use crate::clicks::Country;
use crate::{Destination, Language, Os, Visitor};

/// A condition that is left out holds for everyone.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub os: Option<AnyOf<Os>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub country: Option<AnyOf<Country>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub language: Option<AnyOf<Language>>,
    pub url: Destination,
}

impl Rule {
    /// On one link.
    pub const MAX: usize = 20;

    /// About how many bytes it takes in memory.
    pub(crate) fn size(&self) -> usize {
        let countries = self.country.as_ref().map_or(0, |any| size_of_val(any.values()));
        let languages = self.language.as_ref().map_or(0, |any| 3 * size_of_val(any.values()));
        size_of::<Self>() + self.url.as_str().len() + countries + languages
    }

    pub(crate) fn holds_for(&self, visitor: &impl Visitor) -> bool {
        meets(self.os.as_ref(), || visitor.os(), PartialEq::eq)
            && meets(self.country.as_ref(), || visitor.country(), PartialEq::eq)
            && meets(self.language.as_ref(), || visitor.language(), Language::covers)
    }
}

/// What is not known of a visitor meets no condition.
fn meets<T>(
    condition: Option<&AnyOf<T>>,
    fact: impl FnOnce() -> Option<T>,
    covers: fn(&T, &T) -> bool,
) -> bool {
    condition.is_none_or(|condition| {
        fact().is_some_and(|fact| condition.values().iter().any(|value| covers(value, &fact)))
    })
}

/// One value or a list, kept in the shape in which it was given.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged, expecting = "a condition must be a string or a list of strings")]
pub enum AnyOf<T> {
    One(T),
    List(Vec<T>),
}

impl<T> AnyOf<T> {
    pub fn values(&self) -> &[T] {
        match self {
            Self::One(value) => slice::from_ref(value),
            Self::List(values) => values,
        }
    }

    pub fn try_map<U, E>(&self, parse: impl Fn(&T) -> Result<U, E>) -> Result<AnyOf<U>, E> {
        match self {
            Self::One(value) => parse(value).map(AnyOf::One),
            Self::List(values) => {
                values.iter().map(parse).collect::<Result<_, _>>().map(AnyOf::List)
            }
        }
    }
}
