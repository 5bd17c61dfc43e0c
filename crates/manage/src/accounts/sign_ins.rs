//! Signing in to the web app with a password, signing out, and changing the password.
//!
//! A sign-in belongs to an [`Epoch`] of its user. A new password or a suspension begins a new
//! epoch, which ends all earlier sign-ins.

use std::time::Duration;

use shortener_core::{Digest, Password, PasswordHash, Token, User, UserName};
use store::{Epoch, StoredToken};
use tokio::time::sleep;
use tracing::instrument;

use super::Accounts;
use crate::error::invalid;
use crate::{Action, Actor, Credential, Principal, Reason, Result, now};

/// How many days a sign-in lasts.
pub const SIGN_IN_DAYS: u16 = 30;
/// The minimum length of a user's password, in characters.
pub const MIN_PASSWORD_LENGTH: usize = 10;
/// How many sign-ins a user can have at once. A further one ends the oldest.
const MAX_SIGN_INS_PER_USER: u16 = 50;

impl Accounts {
    /// Checks a user's name and password, and returns the token of a new sign-in.
    #[instrument(skip_all)]
    pub async fn sign_in(&self, name: &str, password: Password) -> Result<Token> {
        let wrong = || Reason::Forbidden.because("That name and password do not go together.");
        let epoch = self.verify(name.parse().ok(), password).await?.ok_or_else(wrong)?;
        self.begin_sign_in(epoch).await
    }

    /// Returns the user whom a sign-in's token belongs to, if it is still valid. This is never
    /// cached, so that a sign-in ends on every node at once.
    #[instrument(skip_all)]
    pub async fn signed_in(&self, token: &str) -> Result<Option<Principal>> {
        let digest = Digest::of(token);
        let user = self.sign_ins.signed_in(digest, now()).await?;
        let principal = |user: User| {
            let role = user.role;
            Principal::unrestricted(user.into(), role, Credential::SignIn(digest))
        };
        Ok(user.map(principal))
    }

    /// Ends the sign-in that has this token.
    #[instrument(skip_all)]
    pub async fn sign_out(&self, token: &str) -> Result<()> {
        Ok(self.sign_ins.delete_sign_in(Digest::of(token)).await?)
    }

    /// Changes the actor's own password, which ends all their sign-ins, and returns the token of a
    /// new one.
    #[instrument(skip_all, fields(%actor))]
    pub async fn change_password(
        &self,
        actor: &Actor,
        current: Password,
        new: Password,
    ) -> Result<Token> {
        let name = actor.authorize(Action::ChangeOwnPassword)?.user().name.clone();
        let wrong = || Reason::Forbidden.at("current", "is wrong");
        let epoch = self.verify(Some(name), current).await?.ok_or_else(wrong)?;
        let hash = self.hash(new).await?;
        let epoch = self.sign_ins.change_password(epoch, &hash).await?.ok_or_else(wrong)?;
        self.begin_sign_in(epoch).await
    }

    /// Hashes a user's new password, or refuses one that is too short.
    pub(super) async fn hash(&self, password: Password) -> Result<PasswordHash> {
        if password.characters() < MIN_PASSWORD_LENGTH {
            let problem = format!("must have at least {MIN_PASSWORD_LENGTH} characters");
            return Err(invalid("password")(problem).into());
        }
        let hash = self.hash_queue.run(move || password.hash(rand::random())).await?;
        Ok(hash.map_err(invalid("password"))?)
    }

    pub(super) async fn begin_sign_in(&self, epoch: Epoch) -> Result<Token> {
        let (token, stored) = generate_token(SIGN_IN_DAYS);
        self.sign_ins.insert_sign_in(epoch, stored, MAX_SIGN_INS_PER_USER).await?;
        Ok(token)
    }

    /// Returns the user's current epoch if `guess` is their password.
    async fn verify(&self, name: Option<UserName>, guess: Password) -> Result<Option<Epoch>> {
        let stored = match name {
            Some(name) => self.sign_ins.password(&name).await?,
            None => None,
        };
        let Some((epoch, hash)) = stored else {
            // Waiting as long as a hash takes keeps the response time from revealing which names
            // exist.
            sleep(self.hash_queue.last_duration()).await;
            return Ok(None);
        };
        Ok(self.hash_queue.run(move || hash.verify(&guess).then_some(epoch)).await?)
    }
}

/// Generates a random token that is valid for `days`, and returns it with the form in which it is
/// stored.
pub(super) fn generate_token(days: u16) -> (Token, StoredToken) {
    let token = Token::random(&mut rand::rng());
    let expires_at = now() + Duration::from_hours(24) * days.into();
    let stored = StoredToken { digest: token.digest(), expires_at };
    (token, stored)
}
