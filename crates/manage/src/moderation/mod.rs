//! Keeping abusive links out.
//!
//! A *takedown* is an admin's order to block all links to a host or of an owner, and to refuse new ones.
//! The *blocklist* is the operator's file of hosts, which only refuses new links. An admin can *except* a
//! link from takedowns, by freeing it.

mod active;
mod blocklist;
mod screening;
mod takedowns;

pub(crate) use active::ActiveTakedowns;
pub use blocklist::UnreadableBlocklist;
pub(crate) use screening::{Screen, Screener};
pub use takedowns::{DryRun, Moderation, TakedownRequest};
