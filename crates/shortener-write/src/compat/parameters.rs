//! Parameters as PHP and Express take them: from the query or any kind of body, and all as text.

use std::collections::BTreeMap;

use actix_web::{HttpRequest, web};
use manage::{Reason, Refusal};

use crate::{Result, input};

pub(super) struct Parameters(BTreeMap<String, String>);

impl Parameters {
    pub async fn read(request: &HttpRequest, payload: web::Payload) -> Result<Self> {
        input::loose_fields(request, payload).await.map(Self)
    }

    /// An empty one counts as absent.
    pub fn take(&mut self, name: &str) -> Option<String> {
        self.take_even_if_empty(name).filter(|value| !value.is_empty())
    }

    pub fn take_even_if_empty(&mut self, name: &str) -> Option<String> {
        self.0.remove(name)
    }

    pub fn number(&mut self, name: &str) -> Result<Option<usize>, Refusal> {
        let wrong = |_| Reason::InvalidField.at(name, "must be a whole number");
        self.take(name).map(|text| text.parse()).transpose().map_err(wrong)
    }

    pub fn is_on(&mut self, name: &str) -> Result<bool, Refusal> {
        match self.take(name).map(|text| text.to_ascii_lowercase()).as_deref() {
            Some("true" | "1" | "on") => Ok(true),
            Some("false" | "0") | None => Ok(false),
            Some(_) => Err(Reason::InvalidField.at(name, "must be true or false")),
        }
    }

    /// Refuses any that has a value and was not taken.
    pub fn finish(self) -> Result<(), Refusal> {
        // jQuery adds `_` to get past caches.
        let left = self.0.into_iter().find(|(name, value)| !value.is_empty() && name != "_");
        left.map_or(Ok(()), |(name, _)| {
            Err(Reason::UnknownField.at(&format!("{name:.100}"), "is not supported here"))
        })
    }
}
