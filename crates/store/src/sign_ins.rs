//! Users' passwords, the invitations that set them, and the sign-ins that they open.

use std::fmt::Debug;

use async_trait::async_trait;
use jiff::Timestamp;
use shortener_core::{Digest, PasswordHash, User, UserId, UserName};

use crate::Result;

/// Suspended and deleted users are left out. Each change of a password begins a new epoch.
#[async_trait]
pub trait SignInStore: Debug + Send + Sync {
    async fn password(&self, name: &UserName) -> Result<Option<(Epoch, PasswordHash)>>;

    /// Does nothing unless that is still the user's epoch.
    async fn change_password(&self, epoch: Epoch, new: &PasswordHash) -> Result<Option<Epoch>>;

    /// Replaces any earlier invitation, and says whether it did anything.
    async fn invite(
        &self,
        user: UserId,
        pass: StoredToken,
        if_set: IfPasswordIsSet,
    ) -> Result<bool>;

    async fn invited(&self, invitation: Digest, now: Timestamp) -> Result<Option<User>>;

    /// Sets the password and uses the invitation up.
    async fn accept(
        &self,
        invitation: Digest,
        now: Timestamp,
        password: &PasswordHash,
    ) -> Result<Option<Epoch>>;

    /// Also ends all but the user's newest `keep`.
    async fn insert_sign_in(&self, epoch: Epoch, pass: StoredToken, keep: u16) -> Result<()>;

    async fn signed_in(&self, sign_in: Digest, now: Timestamp) -> Result<Option<User>>;

    async fn delete_sign_in(&self, sign_in: Digest) -> Result<()>;
}

/// A stretch of one user's life, in which their password stays the same and they are not suspended.
#[derive(Debug, Clone, Copy)]
pub struct Epoch {
    pub(crate) user: UserId,
    pub(crate) number: i64,
}

/// What is stored of a token.
#[derive(Debug, Clone, Copy)]
pub struct StoredToken {
    pub digest: Digest,
    pub expires_at: Timestamp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IfPasswordIsSet {
    RemoveIt,
    DoNothing,
}
