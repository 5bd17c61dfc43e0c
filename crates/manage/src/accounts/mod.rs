//! Users, their keys, and telling who a key belongs to.

mod authenticator;
mod keys;
mod users;

use std::sync::Arc;

use shortener_core::Owner;
use store::{AccountStore, Stores, SweepStore, TakedownStore};

pub use authenticator::{AdminKeys, Authenticator};
pub use keys::{IssuedKey, KeyRequest};
pub use users::UserChanges;

#[derive(Debug)]
pub struct Accounts {
    store: Arc<dyn AccountStore>,
    sweeps: Arc<dyn SweepStore>,
    takedowns: Arc<dyn TakedownStore>,
}

impl Accounts {
    pub fn new(stores: &Stores) -> Self {
        Self {
            store: stores.accounts.clone(),
            sweeps: stores.sweeps.clone(),
            takedowns: stores.takedowns.clone(),
        }
    }

    /// Fails unless the database answers and has its schema.
    pub async fn check_store(&self) -> crate::Result<()> {
        Ok(self.store.user(&Owner::admin().name).await.map(drop)?)
    }
}
