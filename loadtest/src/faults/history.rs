//! The history of a drill: every request that was sent to the cluster, and every answer.

use std::ops::Range;
use std::time::Instant;

/// The time from when a request was sent until its answer had come.
pub type Span = Range<Instant>;

/// A position in [`History::links`].
pub type LinkId = usize;

/// The record of one drill, which the checker judges afterwards.
#[derive(Debug, Default)]
pub struct History {
    /// The links whose create was acknowledged.
    pub links: Vec<Link>,
    pub requests: Vec<Request>,
}

/// A link, and every write that was sent for it.
#[derive(Debug)]
pub struct Link {
    pub code: String,
    /// The writes in order, starting with the create. Each had ended before the next was sent.
    pub writes: Vec<Write>,
}

/// A create, an edit or a deletion of one link.
#[derive(Debug)]
pub struct Write {
    pub state: State,
    pub sent: Instant,
    /// When the success was answered. A write that was never acknowledged may or may not have taken
    /// effect.
    pub acknowledged: Option<Instant>,
}

/// What a write leaves a link as, or what a visit shows of it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum State {
    LeadsTo(String),
    Deleted,
}

/// One request, with its times and its outcome.
#[derive(Debug, Clone)]
pub struct Request {
    pub kind: Kind,
    pub span: Span,
    /// The status of the answer, or `None` if none came.
    pub status: Option<u16>,
}

/// What a request asked for. A deletion counts as an edit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Kind {
    Visit { link: LinkId, location: Option<String> },
    Create,
    Edit,
}

impl Request {
    /// Whether the request got no answer, a 5xx or a 429. Unlike any other answer, these say
    /// nothing about a link.
    pub fn has_failed(&self) -> bool {
        self.status.is_none_or(|status| status >= 500 || status == 429)
    }

    pub fn is_visit(&self) -> bool {
        matches!(self.kind, Kind::Visit { .. })
    }
}
