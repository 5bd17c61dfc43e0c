//! Edits of many links, which go a few at a time and outlive the node that began them.

use std::fmt::Debug;

use async_trait::async_trait;
use jiff::Timestamp;
use shortener_core::{Tag, TakedownId, UserId};

use crate::{Cursor, Result};

/// Takedowns and the deletion of a user begin their own sweeps, in the same transaction.
#[async_trait]
pub trait SweepStore: Debug + Send + Sync {
    async fn begin_sweep(&self, task: &Task, at: Timestamp) -> Result<SweepId>;

    /// How many changes of a tag are under way on this owner's links, or on everyone's.
    async fn retags(&self, owner: Option<UserId>) -> Result<usize>;

    /// Takes one that is due, a takedown before any other, and keeps other nodes off it until `until`.
    async fn claim_sweep(&self, now: Timestamp, until: Timestamp) -> Result<Option<Sweep>>;

    /// Records a step that changed this many links. With no time for the next, the sweep is over.
    async fn save_sweep(&self, sweep: &Sweep, links: usize, next: Option<Timestamp>) -> Result<()>;

    async fn is_in_first_pass(&self, id: SweepId) -> Result<bool>;
}

#[derive(Debug, Clone, Copy)]
pub struct SweepId(pub(crate) i64);

#[derive(Debug)]
pub struct Sweep {
    pub id: SweepId,
    pub task: Task,
    pub place: Option<Cursor>,
    pub is_repeat: bool,
}

#[derive(Debug)]
pub enum Task {
    Block(TakedownId),
    Lift(TakedownId),
    /// With no owner, on everyone's links. With no new tag, the old one is removed.
    Retag {
        owner: Option<UserId>,
        old: Tag,
        new: Option<Tag>,
    },
    HandOver {
        from: UserId,
        to: UserId,
    },
}
