//! A link as its owner sees it.

use std::fmt;

use compact_str::CompactString;
use jiff::Timestamp;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use crate::text::fold_case;
use crate::{
    Code, HostName, LinkContent, TakenDown, Target, TargetState, Title, UnknownName, UserId,
};

/// A short link, with all that is stored about it.
///
/// Idempotency records keep links as JSON, and the store finds a link in that text by its first two
/// fields. So `id` and `key` must stay first, and a new field needs a default.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    pub id: LinkId,
    pub key: LinkKey,
    /// Whether a person chose the code.
    pub is_alias: bool,
    #[serde(flatten)]
    pub content: LinkContent,
    /// The mark of the takedown that blocked the link, until that takedown is lifted.
    pub taken_down: Option<TakenDown>,
    /// Whether an admin has freed the link from a takedown. No takedown then blocks it unless told to.
    #[serde(default)]
    pub is_excepted: bool,
    pub created_at: Timestamp,
    /// When the link was last edited, which is also its [`Version`].
    pub updated_at: Option<Timestamp>,
    /// The number of clicks by people. Those of bots are not included.
    pub clicks: u64,
    pub last_clicked_at: Option<Timestamp>,
    /// How many visits have counted against `max_visits`.
    pub visits: u32,
}

impl Link {
    /// A link with a generated code that has not been stored yet.
    pub fn new(key: LinkKey, content: LinkContent, created_at: Timestamp) -> Self {
        Self {
            id: LinkId::UNSTORED,
            key,
            is_alias: false,
            content,
            taken_down: None,
            is_excepted: false,
            created_at,
            updated_at: None,
            clicks: 0,
            last_clicked_at: None,
            visits: 0,
        }
    }

    /// Whether a request for `wanted` that allows `reuse` can be answered with this link: the content and
    /// the domain are the same, and so is the code if `wanted` has an alias.
    pub fn is_duplicate_of(&self, wanted: &Self) -> bool {
        self.content == wanted.content
            && self.key.domain == wanted.key.domain
            && (!wanted.is_alias || self.key.code == wanted.key.code)
    }

    pub fn visits_left(&self) -> Option<u32> {
        self.content.options.max_visits.map(|limit| limit.get().saturating_sub(self.visits))
    }

    /// What decides a visit decides this, in the same order.
    pub fn effective_status(&self, now: Timestamp) -> EffectiveStatus {
        match self.content.status {
            Status::Blocked => EffectiveStatus::Blocked,
            Status::Disabled => EffectiveStatus::Disabled,
            Status::Active if self.content.options.has_expired(now) => EffectiveStatus::Expired,
            Status::Active if self.content.options.is_early(now) => EffectiveStatus::Scheduled,
            Status::Active if self.visits_left() == Some(0) => EffectiveStatus::UsedUp,
            Status::Active => EffectiveStatus::Active,
        }
    }

    /// Where it may send a visitor, by its destination or by a rule.
    pub fn hosts(&self) -> impl Iterator<Item = HostName> {
        let by_rules = self.content.options.rules.iter().map(|rule| &rule.url);
        [&self.content.url].into_iter().chain(by_rules).filter_map(HostName::of)
    }

    /// About how many bytes it takes, in memory and in a reply.
    pub fn size(&self) -> usize {
        let rules: usize = self.content.options.rules.iter().map(crate::Rule::size).sum();
        let title = self.content.title.as_ref().map_or(0, |title| title.as_str().len());
        let tags: usize = self.content.tags.iter().map(|tag| tag.as_str().len()).sum();
        size_of::<Self>() + self.content.url.as_str().len() + rules + title + tags
    }

    pub fn owner_id(&self) -> Option<UserId> {
        self.content.owner.as_ref().map(|owner| owner.id)
    }

    pub fn version(&self) -> Version {
        Version::of(self.updated_at)
    }

    pub fn target(&self) -> Target {
        let state = TargetState::new(
            self.content.status,
            self.content.url.clone(),
            self.content.options.if_any().cloned(),
        );
        let (id, owner) = (self.id, self.owner_id());
        Target { version: self.version(), id, owner, is_alias: self.is_alias, state }
    }

    /// What a search must see besides the code and the URL, with its case folded. Databases agree
    /// only on the case of ASCII, and most links have nothing else, so for them this is `None`.
    pub fn search_text(&self) -> Option<String> {
        let readable_url =
            percent_decode_str(self.content.url.as_str()).decode_utf8().unwrap_or_default();
        let beyond_ascii = [self.key.code.as_str(), &readable_url]
            .into_iter()
            .filter(|text| !text.is_ascii() && !text.contains(char::is_control));
        let title = self.content.title.as_ref().map(Title::as_str);
        let lines: Vec<_> = beyond_ascii.chain(title).map(fold_case).collect();
        (!lines.is_empty()).then(|| lines.join("\n"))
    }
}

/// What a link's clicks are kept under. An alias that is deleted and taken again gets a new one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct LinkId(pub i64);

impl LinkId {
    /// Until the store gives it one.
    pub const UNSTORED: Self = Self(0);
}

/// What names one link.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LinkKey {
    pub domain: Domain,
    pub code: Code,
}

impl LinkKey {
    pub fn on_default_domain(code: Code) -> Self {
        Self { domain: Domain::DEFAULT, code }
    }
}

/// The host that a link answers on. The default one has no name, so that its links follow the base
/// URL when that changes.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Domain(CompactString);

impl Domain {
    pub const DEFAULT: Self = Self(CompactString::const_new(""));

    pub fn from_stored(host: String) -> Self {
        Self(host.into())
    }

    /// Empty for the default domain.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn name(&self) -> Option<&str> {
        (!self.0.is_empty()).then_some(self.0.as_str())
    }
}

/// A link's status as its owner is told it, which time and visits change too.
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
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
#[strum(parse_err_ty = UnknownName, parse_err_fn = UnknownName::of::<Self>)]
pub enum EffectiveStatus {
    Active,
    Scheduled,
    Expired,
    UsedUp,
    Disabled,
    Blocked,
}

/// What people have set.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Hash,
    serde::Serialize,
    serde::Deserialize,
    strum::Display,
    strum::IntoStaticStr,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
#[strum(parse_err_ty = UnknownName, parse_err_fn = UnknownName::of::<Self>)]
pub enum Status {
    Active,
    /// Turned off by its owner.
    Disabled,
    /// Turned off by an admin.
    Blocked,
}

/// Orders the states of one link: the microsecond of its last edit, or zero before any. A counter
/// would repeat a number after a failover.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub i64);

impl Version {
    pub fn of(updated_at: Option<Timestamp>) -> Self {
        Self(updated_at.map_or(0, Timestamp::as_microsecond))
    }

    pub fn updated_at(self) -> Option<Timestamp> {
        Timestamp::from_microsecond(self.0).ok().filter(|_| self.0 != 0)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
