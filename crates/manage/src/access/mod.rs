//! Who is asking, and what they may do. No other module compares roles.
//!
//! A use case asks [`Actor::authorize`] for an [`Action`]. The answer is a refusal or a [`Grant`], which
//! says whose links, keys or accounts the action may touch.

mod actor;
mod authenticator;
mod permissions;

pub use actor::{Actor, Credential, Principal};
pub use authenticator::{AdminKeys, Authenticator};
pub use permissions::{Action, Grant};
