//! Reads parameters as PHP (YOURLS) and Express (Kutt) do: from the query or any kind of body, and
//! all as text.

use std::collections::BTreeMap;

use actix_web::{HttpRequest, web};
use manage::{Reason, Refusal};

use crate::{Result, input};

/// A request's parameters. A handler removes each one that it supports, and then calls
/// [`Self::reject_unused`].
pub(super) struct Parameters(BTreeMap<String, String>);

impl Parameters {
    pub async fn read(request: &HttpRequest, payload: web::Payload) -> Result<Self> {
        input::merged_fields(request, payload).await.map(Self)
    }

    /// Removes a parameter and returns its value. An empty value counts as absent.
    pub fn take(&mut self, name: &str) -> Option<String> {
        self.take_even_if_empty(name).filter(|value| !value.is_empty())
    }

    pub fn take_even_if_empty(&mut self, name: &str) -> Option<String> {
        self.0.remove(name)
    }

    /// Removes a parameter and parses it as a whole number.
    pub fn number(&mut self, name: &str) -> Result<Option<usize>, Refusal> {
        let wrong = |_| Reason::InvalidField.at(name, "must be a whole number");
        self.take(name).map(|text| text.parse()).transpose().map_err(wrong)
    }

    /// Removes a parameter and parses it as a boolean. An absent one is false.
    pub fn flag(&mut self, name: &str) -> Result<bool, Refusal> {
        match self.take(name).map(|text| text.to_ascii_lowercase()).as_deref() {
            Some("true" | "1" | "on") => Ok(true),
            Some("false" | "0") | None => Ok(false),
            Some(_) => Err(Reason::InvalidField.at(name, "must be true or false")),
        }
    }

    /// Refuses the request if a parameter with a value is left, so that no option is silently
    /// ignored.
    pub fn reject_unused(self) -> Result<(), Refusal> {
        // jQuery adds `_` to get past caches.
        let left = self.0.into_iter().find(|(name, value)| !value.is_empty() && name != "_");
        left.map_or(Ok(()), |(name, _)| {
            Err(Reason::UnknownField.at(&format!("{name:.100}"), "is not supported here"))
        })
    }
}
