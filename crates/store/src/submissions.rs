//! The web app's forms that have been sent, each known by a hash of what was sent.

use std::fmt::Debug;

use async_trait::async_trait;
use jiff::Timestamp;
use shortener_core::Digest;

use crate::Result;

#[async_trait]
pub trait SubmissionStore: Debug + Send + Sync {
    async fn submission(&self, form: Digest) -> Result<Option<Submission>>;

    /// Records that a form is being handled, and says whether this is the first time.
    async fn begin_submission(&self, form: Digest, at: Timestamp) -> Result<bool>;

    async fn finish_submission(&self, form: Digest, reply: Vec<u8>) -> Result<()>;

    /// Lets the same form be handled again.
    async fn forget_submission(&self, form: Digest) -> Result<()>;

    /// Deletes some of those begun before this time, and says how many.
    async fn prune_submissions(&self, before: Timestamp) -> Result<usize>;
}

#[derive(Debug)]
pub struct Submission {
    pub created_at: Timestamp,
    /// `None` while it is being handled, or if its node died meanwhile.
    pub reply: Option<Vec<u8>>,
}
