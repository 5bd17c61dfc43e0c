//! Keeping abusive links out.
//!
//! - A *takedown* is an admin's order to block all links to a host or of an owner, and to refuse
//!   new ones. That host or owner is its *target*. It is *active* until it is *lifted*.
//! - An admin can *except* a link from takedowns, by unblocking it.
//! - The *blocklist* is the operator's file of hosts, which only refuses new links.
//! - The *policy* is all that a new or edited link is checked against: the rules for destinations,
//!   the blocklist and the active takedowns.

mod active;
mod blocklist;
mod policy;
mod takedowns;

pub(crate) use active::ActiveTakedowns;
pub use blocklist::UnreadableBlocklist;
pub(crate) use policy::{Policy, PolicySource};
pub use takedowns::{DryRun, Moderation, TakedownRequest};
