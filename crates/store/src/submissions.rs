//! The store of the web app's form submissions, which keeps a reload or a double click from acting
//! twice. A submission is identified by a hash of what the browser sent.

use std::fmt::Debug;

use async_trait::async_trait;
use jiff::Timestamp;
use shortener_core::Digest;

use crate::Result;

/// Records which forms have been submitted, and the reply that each got.
#[async_trait]
pub trait SubmissionStore: Debug + Send + Sync {
    async fn submission(&self, form: Digest) -> Result<Option<Submission>>;

    /// Records that a form is being handled. Returns `false` if it had been recorded before.
    async fn begin_submission(&self, form: Digest, at: Timestamp) -> Result<bool>;

    /// Stores the reply to a form, so that a repeat can be given the same one.
    async fn finish_submission(&self, form: Digest, reply: Vec<u8>) -> Result<()>;

    /// Deletes the record of a form, so that the same form can be handled again.
    async fn forget_submission(&self, form: Digest) -> Result<()>;

    /// Deletes a limited number of submissions that began before this time, and returns how many.
    async fn prune_submissions(&self, before: Timestamp) -> Result<usize>;
}

/// The record of a form that was submitted.
#[derive(Debug)]
pub struct Submission {
    pub created_at: Timestamp,
    /// The reply, which the caller encrypted. It is `None` while the form is being handled, or if
    /// the node that was handling it died.
    pub reply: Option<Vec<u8>>,
}
