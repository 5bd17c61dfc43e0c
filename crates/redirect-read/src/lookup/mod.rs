//! Finds the link that a code stands for.
//!
//! A *layer* is a place that can answer a lookup. They are tried from the nearest: this node's
//! memory, Redis, a replica, the primary. A *load* is a lookup that goes beyond memory.

mod answer;
mod follower;
mod forwarding;
mod loader;
mod memory;
mod resolver;
mod viral;
mod warm_up;

pub(crate) use answer::Lookup;
pub(crate) use follower::FeedFollower;
pub(crate) use loader::Loader;
pub(crate) use memory::MemoryCache;
pub(crate) use resolver::Resolver;
pub(crate) use viral::{RequestCounts, ViralDetector};
