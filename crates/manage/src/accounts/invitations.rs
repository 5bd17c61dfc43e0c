//! Invitations: one-time URLs with which a user sets their password.
//!
//! There is no other way to set a first password, so whoever happens to visit a new service first
//! gains nothing.

use shortener_core::{Digest, Password, Token, User, UserId};
use store::IfPasswordIsSet;
use tracing::instrument;

use super::Accounts;
use super::sign_ins::generate_token;
use crate::{Action, Actor, Reason, Refusal, Result, now};

/// How many days an invitation is valid.
pub const INVITATION_DAYS: u16 = 7;

impl Accounts {
    /// Invites a user to set a new password, and returns the invitation's token. This also removes
    /// their current password, and ends their sign-ins and any earlier invitation.
    #[instrument(skip_all, fields(%actor))]
    pub async fn invite(&self, actor: &Actor, name: &str) -> Result<Token> {
        actor.authorize(Action::ManageUsers)?;
        let User { id, name, .. } = self.find_user(name).await?;
        let suspended =
            || Reason::Forbidden.because(format!("End the suspension of {name} first."));
        Ok(self.new_invitation(id, IfPasswordIsSet::RemoveIt).await?.ok_or_else(suspended)?)
    }

    /// Invites a user who has no password yet, and returns the invitation's token. If they have set
    /// one meanwhile, it stays and the request is refused.
    #[instrument(skip_all, fields(%actor))]
    pub async fn invite_newcomer(&self, actor: &Actor, name: &str) -> Result<Token> {
        actor.authorize(Action::ManageUsers)?;
        let User { id, name, .. } = self.find_user(name).await?;
        let too_late =
            || Reason::Forbidden.because(format!("By now, {name} has a password or is suspended."));
        Ok(self.new_invitation(id, IfPasswordIsSet::DoNothing).await?.ok_or_else(too_late)?)
    }

    /// Invites the user `admin` and returns the invitation's token, unless they have a password.
    #[instrument(skip_all)]
    pub async fn invite_first_admin(&self) -> Result<Option<Token>> {
        self.new_invitation(UserId::ADMIN, IfPasswordIsSet::DoNothing).await
    }

    /// Returns the user whom an invitation is for, or refuses if it is no longer valid.
    #[instrument(skip_all)]
    pub async fn invited(&self, token: &str) -> Result<User> {
        Ok(self.sign_ins.invited(Digest::of(token), now()).await?.ok_or_else(invalid_invitation)?)
    }

    /// Sets the invited user's password, which uses up the invitation, and returns the token of a
    /// new sign-in.
    #[instrument(skip_all)]
    pub async fn accept_invitation(&self, token: &str, password: Password) -> Result<Token> {
        // The token is checked first, so that an anonymous caller cannot trigger the slow hash.
        self.invited(token).await?;
        let hash = self.hash(password).await?;
        let epoch = self.sign_ins.accept(Digest::of(token), now(), &hash).await?;
        self.begin_sign_in(epoch.ok_or_else(invalid_invitation)?).await
    }

    /// Stores an invitation and returns its token. It returns `None` if the user is suspended, or
    /// if they have a password and `if_set` says to do nothing then.
    async fn new_invitation(&self, user: UserId, if_set: IfPasswordIsSet) -> Result<Option<Token>> {
        let (token, stored) = generate_token(INVITATION_DAYS);
        Ok(self.sign_ins.invite(user, stored, if_set).await?.then_some(token))
    }
}

fn invalid_invitation() -> Refusal {
    let detail = "This link has been used, has expired, or has been replaced by a newer one. \
                  If you have set a password, sign in. If not, ask an admin for another link.";
    Reason::NotFound.because(detail)
}
