//! Users, with their API keys, passwords, sign-ins and invitations.

mod invitations;
mod keys;
mod sign_ins;
mod users;

use std::sync::Arc;

use shortener_core::Owner;
use store::{AccountStore, JobStore, SignInStore, Stores, TakedownStore};
use tasks::BlockingQueue;
use tracing::instrument;

pub use invitations::INVITATION_DAYS;
pub use keys::{ChildKeys, IssuedKey, KeyRequest, Revocation};
pub use sign_ins::{MIN_PASSWORD_LENGTH, SIGN_IN_DAYS};
pub use users::UserChanges;

/// The use cases on users, API keys, sign-ins and invitations.
#[derive(Debug)]
pub struct Accounts {
    store: Arc<dyn AccountStore>,
    sign_ins: Arc<dyn SignInStore>,
    jobs: Arc<dyn JobStore>,
    takedowns: Arc<dyn TakedownStore>,
    /// Hashes and verifies users' passwords. Links have a queue of their own, so anonymous callers
    /// who guess at passwords delay no create.
    hash_queue: BlockingQueue,
}

impl Accounts {
    pub fn new(stores: &Stores) -> Self {
        Self {
            store: stores.accounts.clone(),
            sign_ins: stores.sign_ins.clone(),
            jobs: stores.jobs.clone(),
            takedowns: stores.takedowns.clone(),
            hash_queue: BlockingQueue::default(),
        }
    }

    /// Fails unless the database answers and has its schema.
    #[instrument(skip_all)]
    pub async fn check_store(&self) -> crate::Result<()> {
        Ok(self.store.user(&Owner::admin().name).await.map(drop)?)
    }
}
