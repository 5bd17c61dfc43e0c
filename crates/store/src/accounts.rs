//! Users and their API keys.

use std::fmt::Debug;

use async_trait::async_trait;
use jiff::Timestamp;
use shortener_core::{
    ApiKey, Digest, KeyId, KeyName, Owner, Owners, Role, Scopes, User, UserId, UserName,
};

use crate::{JobId, Page, PageRequest, Result};

/// Deleted users are left out.
#[async_trait]
pub trait AccountStore: Debug + Send + Sync {
    /// `None` if the name is taken.
    async fn insert_user(&self, name: &UserName, role: Role, at: Timestamp)
    -> Result<Option<User>>;

    async fn user(&self, name: &UserName) -> Result<Option<User>>;

    async fn user_by_id(&self, id: UserId) -> Result<Option<User>>;

    async fn users(&self, page: PageRequest) -> Result<Page<User>>;

    /// What is `None` stays as it is. A suspension also ends their sign-ins and their invitation.
    async fn update_user(
        &self,
        id: UserId,
        role: Option<Role>,
        is_suspended: Option<bool>,
    ) -> Result<Option<User>>;

    /// The user who has this one's links now: this one, or if they were deleted, their heir, and so on.
    async fn successor(&self, id: UserId) -> Result<Option<User>>;

    /// Also revokes their keys, and begins the sweep that hands their links to the heir.
    async fn delete_user(&self, id: UserId, heir: UserId, at: Timestamp) -> Result<JobId>;

    async fn insert_key(&self, key: NewKey) -> Result<ApiKey>;

    /// Revoked keys are left out here, and in the next two.
    async fn key(&self, id: KeyId) -> Result<Option<ApiKey>>;

    async fn key_holder(&self, digest: Digest) -> Result<Option<KeyHolder>>;

    async fn keys(&self, users: Owners, page: PageRequest) -> Result<Page<ApiKey>>;

    /// How many keys of this user are neither revoked nor expired.
    async fn usable_keys(&self, user: UserId, now: Timestamp) -> Result<usize>;

    /// Finds a key whether or not it has been revoked, and says whether it has.
    async fn any_key(&self, id: KeyId) -> Result<Option<(ApiKey, bool)>>;

    async fn revoke_key(&self, id: KeyId, at: Timestamp) -> Result<()>;

    /// Revokes the keys that this one made, those that they made and so on, and returns them.
    async fn revoke_descendants(&self, id: KeyId, at: Timestamp) -> Result<Vec<ApiKey>>;

    /// Counts revoked keys too.
    async fn ever_had_key(&self, user: UserId) -> Result<bool>;
}

#[derive(Debug)]
pub struct NewKey {
    pub name: KeyName,
    pub user: Owner,
    pub scopes: Scopes,
    pub prefix: String,
    pub digest: Digest,
    pub parent: Option<KeyId>,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
}

/// A key, with its user's present role and state.
#[derive(Debug, Clone)]
pub struct KeyHolder {
    pub key: ApiKey,
    pub role: Role,
    pub is_suspended: bool,
}
