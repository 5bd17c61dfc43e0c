//! Keeping unwanted destinations out: the blocklist and takedowns.

mod blocklist;
mod takedowns;
