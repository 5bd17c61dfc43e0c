//! A link as its owner sees it.

use std::fmt;

use compact_str::CompactString;
use jiff::Timestamp;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use crate::text::fold_case;
use crate::{
    Code, Destination, ExternalId, HostName, Options, Owner, Tags, TakenDown, Target, TargetState,
    Title, UserId, named_enum,
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    pub id: LinkId,
    pub key: LinkKey,
    /// Whether a person chose the code.
    pub is_alias: bool,
    pub url: Destination,
    pub options: Options,
    pub status: Status,
    pub taken_down: Option<TakenDown>,
    /// An admin has freed the link from a takedown, so none blocks it unless told to.
    #[serde(default)]
    pub is_excepted: bool,
    /// None on an anonymous link.
    pub owner: Option<Owner>,
    pub title: Option<Title>,
    pub tags: Tags,
    pub external_id: Option<ExternalId>,
    pub created_at: Timestamp,
    pub updated_at: Option<Timestamp>,
    /// By people.
    pub clicks: u64,
    pub last_clicked_at: Option<Timestamp>,
    /// The visits that it has had while it had a limit.
    pub visits: u32,
}

impl Link {
    /// An anonymous link with nothing but its destination, not yet stored.
    pub fn plain(key: LinkKey, url: Destination, created_at: Timestamp) -> Self {
        Self {
            id: LinkId::UNSTORED,
            key,
            is_alias: false,
            url,
            options: Options::default(),
            status: Status::Active,
            taken_down: None,
            is_excepted: false,
            owner: None,
            title: None,
            tags: Tags::default(),
            external_id: None,
            created_at,
            updated_at: None,
            clicks: 0,
            last_clicked_at: None,
            visits: 0,
        }
    }

    pub fn visits_left(&self) -> Option<u32> {
        self.options.max_visits.map(|limit| limit.get().saturating_sub(self.visits))
    }

    /// What decides a visit decides this, in the same order.
    pub fn standing(&self, now: Timestamp) -> Standing {
        match self.status {
            Status::Blocked => Standing::Blocked,
            Status::Disabled => Standing::Disabled,
            Status::Active if self.options.has_expired(now) => Standing::Expired,
            Status::Active if self.options.is_early(now) => Standing::Scheduled,
            Status::Active if self.visits_left() == Some(0) => Standing::UsedUp,
            Status::Active => Standing::Active,
        }
    }

    /// Where it may send a visitor, by its destination or by a rule.
    pub fn hosts(&self) -> impl Iterator<Item = HostName> {
        let by_rules = self.options.rules.iter().map(|rule| &rule.url);
        [&self.url].into_iter().chain(by_rules).filter_map(HostName::of)
    }

    /// About how many bytes it takes, in memory and in a reply.
    pub fn size(&self) -> usize {
        let rules: usize = self.options.rules.iter().map(crate::Rule::size).sum();
        let title = self.title.as_ref().map_or(0, |title| title.as_str().len());
        let tags: usize = self.tags.iter().map(|tag| tag.as_str().len()).sum();
        size_of::<Self>() + self.url.as_str().len() + rules + title + tags
    }

    pub fn owner_id(&self) -> Option<UserId> {
        self.owner.as_ref().map(|owner| owner.id)
    }

    pub fn version(&self) -> Version {
        Version::of(self.updated_at)
    }

    pub fn target(&self) -> Target {
        let state = TargetState::new(self.status, self.url.clone(), self.options.if_any().cloned());
        let (id, owner) = (self.id, self.owner_id());
        Target { version: self.version(), id, owner, is_alias: self.is_alias, state }
    }

    /// What a search must see besides the code and the URL, with its case folded. Databases agree
    /// only on the case of ASCII, and most links have nothing else, so for them this is `None`.
    pub fn search_text(&self) -> Option<String> {
        let readable_url = percent_decode_str(self.url.as_str()).decode_utf8().unwrap_or_default();
        let beyond_ascii = [self.key.code.as_str(), &readable_url]
            .into_iter()
            .filter(|text| !text.is_ascii() && !text.contains(char::is_control));
        let title = self.title.as_ref().map(Title::as_str);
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

named_enum! {
    /// A link's status as its owner is told it, which time and visits change too.
    pub enum Standing {
        Active = "active",
        Scheduled = "scheduled",
        Expired = "expired",
        UsedUp = "used_up",
        Disabled = "disabled",
        Blocked = "blocked",
    }
}

named_enum! {
    /// What people have set.
    pub enum Status {
        Active = "active",
        /// Turned off by its owner.
        Disabled = "disabled",
        /// Turned off by an admin.
        Blocked = "blocked",
    }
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
