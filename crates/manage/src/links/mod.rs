//! Creating, finding, editing, deleting and tagging links.
//!
//! A create goes through these modules in order: `passwords` hashes the requests' passwords,
//! `draft` validates each request, `plan` decides what to insert or reuse, and `commit` stores it.

mod aliases;
mod bulk;
mod change;
mod commit;
mod counts;
mod create;
mod draft;
mod edit;
mod expiry;
mod filters;
mod find;
mod history;
mod idempotency;
mod offset_pages;
mod options;
mod passwords;
mod plan;
mod reconciler;
mod renames;
mod rules;
mod tags;
mod worker_watch;

#[cfg(test)]
pub(crate) mod tests;

use std::fmt;
use std::sync::Arc;

use shortener_core::{Code, CodeFormat, CodeLength, HiddenDomain, Site};
use store::StoreError;
use tasks::BlockingQueue;
use tracing::instrument;

use crate::service::Context;

pub(crate) use aliases::{
    ABOVE_OTHER_OWNER, NearbyCodes, TOO_CLOSE_TO_OTHER_OWNER, UNDER_OTHER_OWNER,
};
pub use bulk::{BulkChange, BulkEdit, BulkRequest, HostReplacement};
pub use change::Change;
pub use commit::{Committer, LinkChange, Outcome};
pub use counts::LinkCount;
pub use create::{Created, MAX_BATCH_SIZE};
pub(crate) use draft::parse_label;
pub use draft::{CodeRequest, LinkRequest};
pub use edit::Changes;
pub(crate) use edit::check_not_blocked;
pub(crate) use expiry::delete_expired_links;
pub use filters::Filters;
pub use find::LinkAddress;
pub(crate) use idempotency::prune_idempotency_records;
pub use offset_pages::MAX_PAGE_SIZE;
pub(crate) use offset_pages::{MAX_COUNT, too_slow_to_count};
pub use options::{CardRequest, OptionRequest, VariantRequest};
pub(crate) use reconciler::Reconciler;
pub use rules::RuleRequest;
pub use store::LinkEdit;
pub use tags::{LinkTags, TagAddress};
pub(crate) use worker_watch::WorkerWatch;

/// The use cases on links: create, get, list, edit and delete.
pub struct Links {
    pub(crate) context: Arc<Context>,
    /// Hashes the passwords of links. Sign-ins have a queue of their own, so guessing at those delays no create.
    hash_queue: BlockingQueue,
    /// Generates a random code. Tests replace it to bring about collisions.
    pub(crate) generate_code: Box<dyn Fn(&CodeFormat) -> Code + Send + Sync>,
    /// The format of a generated code whose request asks for none.
    pub(crate) default_format: CodeFormat,
}

impl Links {
    pub(crate) fn new(context: Arc<Context>, code_length: CodeLength) -> Self {
        let generate_code = Box::new(|format: &CodeFormat| format.generate(&mut rand::rng()));
        Self {
            context,
            hash_queue: BlockingQueue::default(),
            generate_code,
            default_format: CodeFormat::plain(code_length),
        }
    }

    pub fn site(&self) -> &Site {
        self.context.site()
    }

    /// Checks whether the base URL's host has links of its own, from when it was one of `--domains`.
    /// No visit could reach those, so a node must then refuse to start.
    #[instrument(skip_all)]
    pub async fn hidden_domain(&self) -> Result<Option<HiddenDomain>, StoreError> {
        let hidden = self.site().hidden_domain();
        Ok(self.context.has_links_on(&hidden.0).await?.then_some(hidden))
    }
}

impl fmt::Debug for Links {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Links").field("context", &self.context).finish_non_exhaustive()
    }
}
