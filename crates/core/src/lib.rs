//! The rules of links, clicks and accounts, free of I/O, the clock, HTTP and SQL.
//!
//! Text becomes one of these types by parsing, once, at the edge. The `from_stored` constructors
//! are for values that were parsed before they were stored: a rule that tightens later must not
//! make old data unreadable.

mod account;
mod agent;
mod alias;
mod api_key;
mod base_url;
mod blocklist;
pub mod clicks;
mod code;
mod destination;
mod forwarding;
mod history;
mod host;
mod instant;
mod label;
mod language;
mod link;
mod named;
mod options;
mod password;
mod path;
mod rule;
mod site;
mod takedown;
mod target;
mod text;
mod token;
mod visit;

#[cfg(test)]
mod properties;

pub use account::{InvalidUserName, Owner, Role, User, UserId, UserName};
pub use agent::{Agent, Browser, Device, Os, Software};
pub use alias::InvalidAlias;
pub use api_key::{ApiKey, KeyId, KeySecret, Scope, Scopes};
pub use base_url::{BaseUrl, InvalidBaseUrl};
pub use blocklist::{Blocklist, InvalidBlocklist};
pub use code::{Code, CodeLength, Route, Tier};
pub use destination::{Destination, DestinationRules, ExtraScheme, InvalidDestination};
pub use history::HistoryId;
pub use host::{HostName, InvalidHost};
pub use instant::{InvalidInstant, parse_instant};
pub use label::{ExternalId, InvalidLabel, KeyName, Label, SearchTerm, Tag, Tags, Title};
pub use language::Language;
pub use link::{Domain, Link, LinkId, LinkKey, Standing, Status, Version};
pub use named::UnknownName;
pub use options::{Options, RedirectStatus};
pub use password::{InvalidPassword, Password, PasswordHash};
pub use path::{Candidate, candidates};
pub use rule::{AnyOf, Rule};
pub use site::{HiddenDomain, Site};
pub use takedown::{Ban, Takedown, TakedownId, TakenDown};
pub use target::{Gone, Target, TargetState};
pub use text::Digest;
pub use token::Token;
pub use visit::{Decision, Intent, Outcome, Policy, Redirect, Toll, Visitor};
