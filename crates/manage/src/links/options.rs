//! Validates the options of a create or an edit, such as an expiry or redirect rules, and applies
//! them to a link's [`Options`].

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};
use shortener_core::clicks::Country;
use shortener_core::{AnyOf, Language, Options, Os, Rule, parse_instant};

use crate::error::invalid;
use crate::moderation::Policy;
use crate::{Change, Reason, Refusal};

const MAX_VISIT_LIMIT: u32 = 1_000_000_000;

/// How many values one condition of a rule may list. It is more than there are countries.
const MAX_CONDITION_VALUES: usize = 250;

/// The options that a create or an edit asks for, not yet validated. A field that is `Keep` or
/// `None` stays as it is.
///
/// This is part of a [`LinkRequest`](super::LinkRequest), whose JSON form must stay the same
/// between releases. So its fields must keep their names and order, and a new one must be left out
/// of that form while it is unset.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct OptionRequest {
    pub redirect_status: Change<i64>,
    pub starts_at: Change<String>,
    pub expires_at: Change<String>,
    pub max_visits: Change<i64>,
    pub forward_query: Option<bool>,
    pub rules: Option<Vec<RuleRequest>>,
}

/// A redirect rule, not yet validated. It sends the visitors who meet all of its conditions to
/// `url`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(expecting = "a rule, such as {\"os\": \"ios\", \"url\": \"https://example.com/\"}")]
pub struct RuleRequest {
    pub os: Option<AnyOf<String>>,
    pub country: Option<AnyOf<String>>,
    pub language: Option<AnyOf<String>>,
    pub url: Option<String>,
}

impl OptionRequest {
    /// Validates the requested options, and sets them in `options`. After a refusal, `options` may
    /// be partly changed.
    pub(super) fn apply(&self, options: &mut Options, policy: &Policy<'_>) -> Result<(), Refusal> {
        let status = |&number: &i64| number.try_into().map(Some);
        let time =
            |text: &String| (!text.trim().is_empty()).then(|| parse_instant(text)).transpose();
        let Options { redirect_status, starts_at, expires_at, max_visits, .. } = options;
        self.redirect_status.apply(redirect_status, status).map_err(invalid("redirect_status"))?;
        self.starts_at.apply(starts_at, time).map_err(invalid("starts_at"))?;
        self.expires_at.apply(expires_at, time).map_err(invalid("expires_at"))?;
        self.max_visits.apply(max_visits, |&number| parse_visit_limit(number).map(Some))?;
        if starts_at.zip(*expires_at).is_some_and(|(start, expiry)| start >= expiry) {
            return Err(match self.expires_at {
                Change::Keep => invalid("starts_at")("must be before `expires_at`"),
                _ => invalid("expires_at")("must be after `starts_at`"),
            });
        }
        options.forward_query = self.forward_query.unwrap_or(options.forward_query);
        if let Some(requests) = &self.rules {
            options.rules = parse_rules(requests, policy)?;
        }
        Ok(())
    }
}

fn parse_visit_limit(number: i64) -> Result<NonZeroU32, Refusal> {
    let limit = u32::try_from(number).ok().filter(|&limit| limit <= MAX_VISIT_LIMIT);
    let problem = || format!("must be from 1 to {MAX_VISIT_LIMIT}");
    limit.and_then(NonZeroU32::new).ok_or_else(|| invalid("max_visits")(problem()))
}

/// Validates a link's rules. A refusal says which rule is wrong, counting from 1.
fn parse_rules(requests: &[RuleRequest], policy: &Policy<'_>) -> Result<Vec<Rule>, Refusal> {
    if requests.len() > Rule::MAX {
        return Err(invalid("rules")(format!("must not number more than {}", Rule::MAX)));
    }
    let parse_numbered = |(number, request): (usize, &RuleRequest)| {
        request.parse(policy).map_err(|Refusal { reason, detail, .. }| Refusal {
            reason,
            field: Some("rules".to_owned()),
            detail: format!("Rule {number}: {detail}"),
        })
    };
    (1..).zip(requests).map(parse_numbered).collect()
}

impl RuleRequest {
    fn parse(&self, policy: &Policy<'_>) -> Result<Rule, Refusal> {
        if [&self.os, &self.country, &self.language].iter().all(|given| given.is_none()) {
            return Err(Reason::InvalidField.because("Give it an `os`, `country` or `language`."));
        }
        Ok(Rule {
            os: parse_condition("os", self.os.as_ref(), parse_os)?,
            country: parse_condition("country", self.country.as_ref(), parse_country)?,
            language: parse_condition("language", self.language.as_ref(), parse_language)?,
            url: policy.parse_destination(self.url.as_deref().unwrap_or_default())?,
        })
    }
}

/// Validates one condition of a rule, which has one value or a list of them.
fn parse_condition<T>(
    field: &str,
    given: Option<&AnyOf<String>>,
    parse: fn(&str) -> Result<T, &'static str>,
) -> Result<Option<AnyOf<T>>, Refusal> {
    let Some(given) = given else { return Ok(None) };
    if !(1..=MAX_CONDITION_VALUES).contains(&given.values().len()) {
        return Err(invalid(field)(format!("must have from 1 to {MAX_CONDITION_VALUES} values")));
    }
    let one = |text: &String| parse(text).map_err(|cause| format!("has '{text:.40}', but {cause}"));
    given.try_map(one).map(Some).map_err(invalid(field))
}

fn parse_os(text: &str) -> Result<Os, &'static str> {
    let os = text.trim().to_ascii_lowercase().parse();
    os.map_err(|_| "must be ios, android, windows, macos, linux or chromeos")
}

fn parse_country(text: &str) -> Result<Country, &'static str> {
    match Country::try_from(text.to_owned())? {
        country if country.as_str() == "UK" => Err("the code of the United Kingdom is GB"),
        country => Ok(country),
    }
}

fn parse_language(text: &str) -> Result<Language, &'static str> {
    Language::parse(text).ok_or("must be a language tag, such as es or pt-BR")
}
