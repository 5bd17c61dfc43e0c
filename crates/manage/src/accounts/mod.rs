//! Users, their keys and sign-ins, and telling who one of those belongs to.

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

#[derive(Debug)]
pub struct Accounts {
    store: Arc<dyn AccountStore>,
    sign_ins: Arc<dyn SignInStore>,
    jobs: Arc<dyn JobStore>,
    takedowns: Arc<dyn TakedownStore>,
    /// Not that of links, so that strangers who guess at passwords hold up no create.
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
