//! An admin's order to block all links to a host, or of an owner.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{HostName, Label, Link, Owner, Status, UserName};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Takedown {
    pub id: TakedownId,
    pub target: TakedownTarget,
    pub reason: Option<Label<500>>,
    pub created_by: UserName,
    pub created_at: Timestamp,
    pub lifted_at: Option<Timestamp>,
    /// How many links it has blocked so far.
    pub links: u64,
    /// Whether links are still being blocked or, once it is lifted, freed.
    pub is_under_way: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct TakedownId(pub i64);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TakedownTarget {
    /// With its subdomains, as the destination of a link or of one of its rules.
    Host(HostName),
    Owner(Owner),
}

impl TakedownTarget {
    pub fn covers(&self, link: &Link) -> bool {
        match self {
            Self::Host(banned) => {
                link.hosts().any(|host| host.and_parents().any(|host| host == banned.as_str()))
            }
            Self::Owner(owner) => link.owner_id() == Some(owner.id),
        }
    }
}

/// What a takedown leaves on a link that it blocks. It stays until the lifting, also if an admin frees the link.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct TakenDown {
    pub by: TakedownId,
    /// The status that lifting gives back.
    pub was: Status,
}

impl Link {
    /// Leaves alone a link that is blocked already, or that an admin has excepted.
    pub fn take_down(&mut self, by: TakedownId) {
        if self.content.status != Status::Blocked && !self.is_excepted {
            self.taken_down = Some(TakenDown { by, was: self.content.status });
            self.content.status = Status::Blocked;
        }
    }

    /// Lets takedowns block the link again.
    pub fn end_exception(&mut self) {
        if std::mem::take(&mut self.is_excepted) {
            self.taken_down = None;
        }
    }

    /// Blocks the link as `take_down` does, and also takes a blocked link over from another takedown.
    pub fn pin_on_takedown(&mut self, by: TakedownId) {
        self.take_down(by);
        if !self.is_excepted
            && let Some(mark) = &mut self.taken_down
        {
            mark.by = by;
        }
    }

    /// Undoes the takedown, but leaves the link blocked if it also falls under `another`.
    pub fn lift_takedown(&mut self, another: Option<TakedownId>) {
        let Some(mark) = self.taken_down else { return };
        self.taken_down = None;
        if self.content.status == Status::Blocked {
            self.content.status = mark.was;
            if let Some(another) = another {
                self.take_down(another);
            }
        }
    }
}
