//! The decision of what a visit gets.

use std::borrow::Cow;
use std::num::NonZeroU32;
use std::time::Duration;

use jiff::Timestamp;

use crate::clicks::Country;
use crate::forwarding::forward;
use crate::{Destination, Gone, Language, Options, Os, PasswordHash, RedirectStatus, TargetState};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    Follow,
    /// To see where the link leads.
    Preview,
    /// To follow it from one of our forms.
    Submit,
    /// The same, with a password that has proved right.
    Unlock,
}

/// The facts of a visit. Each is asked for only if the link has an option that needs it.
pub trait Visitor {
    fn now(&self) -> Timestamp;
    fn query(&self) -> &str;
    fn os(&self) -> Option<Os>;
    fn country(&self) -> Option<Country>;
    fn language(&self) -> Option<Language>;

    /// Whether this may be a program that looks ahead at the link before anyone has clicked it.
    fn is_only_looking(&self) -> bool;
}

/// How the operator has redirects answered.
#[derive(Debug, Clone, Copy)]
pub struct Policy {
    pub status: RedirectStatus,
    pub max_age: Duration,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Decision<'a> {
    pub outcome: Outcome<'a>,
    /// If this cannot be met, the link is used up instead.
    pub toll: Option<Toll>,
}

/// What a visit needs of a link that has this limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Toll {
    /// That a visit is left.
    Check(NonZeroU32),
    /// That it gets one.
    Spend(NonZeroU32),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome<'a> {
    Redirect(Redirect<'a>),
    /// The link must pass for one that does not exist.
    NotYet,
    Gone(Gone),
    NeedsPassword(&'a PasswordHash),
    /// Only a visit that counts is told where a limited link leads.
    Withheld,
    Preview {
        url: Cow<'a, str>,
        varies: bool,
    },
    QueryTooLong,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Redirect<'a> {
    pub url: Cow<'a, str>,
    pub status: RedirectStatus,
    /// How long a browser may keep it, if at all.
    pub max_age: Option<Duration>,
}

impl TargetState {
    pub fn decide(&self, intent: Intent, visitor: &impl Visitor, policy: Policy) -> Decision<'_> {
        let (url, options) = match self {
            Self::Active(url) => return free(tell(url.as_str().into(), intent, policy)),
            Self::WithOptions(url, options) => (url, options),
            Self::Gone(why) => return free(Outcome::Gone(*why)),
        };
        let now = visitor.now();
        if options.has_expired(now) {
            return free(Outcome::Gone(Gone::Expired));
        }
        if options.is_early(now) {
            return free(Outcome::NotYet);
        }
        let outcome = guard(options, intent, visitor)
            .unwrap_or_else(|| lead(url, options, intent, visitor, policy));
        let toll = if matches!(outcome, Outcome::Redirect(_)) { Toll::Spend } else { Toll::Check };
        Decision { outcome, toll: options.max_visits.map(toll) }
    }
}

fn free(outcome: Outcome<'_>) -> Decision<'_> {
    Decision { outcome, toll: None }
}

/// What stands between this visitor and the destination, if anything does.
fn guard<'a>(options: &'a Options, intent: Intent, visitor: &impl Visitor) -> Option<Outcome<'a>> {
    match (intent, &options.password, options.max_visits) {
        (Intent::Unlock, ..) => None,
        (_, Some(hash), _) => Some(Outcome::NeedsPassword(hash)),
        (Intent::Preview, _, Some(_)) => Some(Outcome::Withheld),
        (Intent::Follow, _, Some(_)) if visitor.is_only_looking() => Some(Outcome::Withheld),
        _ => None,
    }
}

fn lead<'a>(
    usual: &'a Destination,
    options: &'a Options,
    intent: Intent,
    visitor: &impl Visitor,
    policy: Policy,
) -> Outcome<'a> {
    let rule = options.rules.iter().find(|rule| rule.holds_for(visitor));
    let mut url = Cow::from(rule.map_or(usual, |rule| &rule.url).as_str());
    if options.forward_query {
        let Some(with_query) = forward(&url, visitor.query()) else { return Outcome::QueryTooLong };
        url = with_query.into();
    }
    let varies = !options.rules.is_empty();
    let status = options.redirect_status.unwrap_or(policy.status);
    let left = |expiry: Timestamp| {
        Duration::try_from(expiry.duration_since(visitor.now())).unwrap_or_default()
    };
    let max_age = policy.max_age.min(options.expires_at.map_or(Duration::MAX, left));

    match tell(url, intent, Policy { status, max_age }) {
        Outcome::Preview { url, .. } => Outcome::Preview { url, varies },
        Outcome::Redirect(redirect) if varies || options.max_visits.is_some() => {
            Outcome::Redirect(Redirect { max_age: None, ..redirect })
        }
        outcome => outcome,
    }
}

fn tell(url: Cow<'_, str>, intent: Intent, policy: Policy) -> Outcome<'_> {
    let status = match intent {
        Intent::Preview => return Outcome::Preview { url, varies: false },
        Intent::Follow => policy.status,
        Intent::Submit | Intent::Unlock => RedirectStatus::SEE_OTHER,
    };
    // A browser keeps a permanent redirect for ever unless it is told otherwise.
    let max_age = status.is_permanent().then_some(policy.max_age);
    Outcome::Redirect(Redirect { url, status, max_age })
}

#[cfg(test)]
mod tests;
