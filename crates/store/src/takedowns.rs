//! Takedowns, standing and lifted.

use std::fmt::Debug;

use async_trait::async_trait;
use jiff::Timestamp;
use shortener_core::{Label, Takedown, TakedownId, TakedownTarget, UserId};

use crate::{Page, PageRequest, Result};

#[async_trait]
pub trait TakedownStore: Debug + Send + Sync {
    /// Also begins the sweep that blocks its links.
    async fn insert_takedown(&self, new: NewTakedown) -> Result<TakedownId>;

    /// Also ends that sweep, and begins the one that frees them.
    async fn lift_takedown(&self, id: TakedownId, at: Timestamp) -> Result<()>;

    async fn set_reason(&self, id: TakedownId, reason: &Label<500>) -> Result<()>;

    async fn takedown(&self, id: TakedownId) -> Result<Option<Takedown>>;

    async fn takedowns(&self, page: PageRequest) -> Result<Page<Takedown>>;

    /// Those that have not been lifted.
    async fn active_targets(&self) -> Result<Vec<(TakedownId, TakedownTarget)>>;
}

#[derive(Debug)]
pub struct NewTakedown {
    pub target: TakedownTarget,
    pub reason: Option<Label<500>>,
    pub created_by: UserId,
    pub created_at: Timestamp,
}
