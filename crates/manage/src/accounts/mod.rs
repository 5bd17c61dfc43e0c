//! Users, their keys and sign-ins, and telling who one of those belongs to.

mod authenticator;
mod invitations;
mod keys;
mod sign_ins;
mod users;

use std::sync::Arc;

use shortener_core::Owner;
use store::{AccountStore, SignInStore, Stores, SweepStore, TakedownStore};

use crate::hashing::Hasher;
pub use authenticator::{AdminKeys, Authenticator};
pub use invitations::INVITATION_DAYS;
pub use keys::{ChildKeys, IssuedKey, KeyRequest, Revocation};
pub use sign_ins::{SHORTEST_PASSWORD, SIGN_IN_DAYS};
pub use users::UserChanges;

#[derive(Debug)]
pub struct Accounts {
    store: Arc<dyn AccountStore>,
    sign_ins: Arc<dyn SignInStore>,
    sweeps: Arc<dyn SweepStore>,
    takedowns: Arc<dyn TakedownStore>,
    /// Not that of links, so that strangers who guess at passwords hold up no create.
    hasher: Hasher,
}

impl Accounts {
    pub fn new(stores: &Stores) -> Self {
        Self {
            store: stores.accounts.clone(),
            sign_ins: stores.sign_ins.clone(),
            sweeps: stores.sweeps.clone(),
            takedowns: stores.takedowns.clone(),
            hasher: Hasher::new(),
        }
    }

    /// Fails unless the database answers and has its schema.
    pub async fn check_store(&self) -> crate::Result<()> {
        Ok(self.store.user(&Owner::admin().name).await.map(drop)?)
    }
}
