//! The one-time links that set a password. There is no other way to a first one, so whoever is first to
//! visit a new service gains nothing.

use shortener_core::{Digest, Password, Token, User, UserId};
use store::IfPasswordIsSet;
use tracing::instrument;

use super::Accounts;
use super::sign_ins::draw_token;
use crate::{Action, Actor, Reason, Refusal, Result, now};

pub const INVITATION_DAYS: u16 = 7;

impl Accounts {
    /// Also ends the user's password, sign-ins and earlier invitation.
    #[instrument(skip_all, fields(%actor))]
    pub async fn invite(&self, actor: &Actor, name: &str) -> Result<Token> {
        actor.authorize(Action::ManageUsers)?;
        let User { id, name, .. } = self.named(name).await?;
        let suspended =
            || Reason::Forbidden.because(format!("End the suspension of {name} first."));
        Ok(self.new_invitation(id, IfPasswordIsSet::RemoveIt).await?.ok_or_else(suspended)?)
    }

    /// The same for one who has no password yet. If they have set one meanwhile, it stays.
    #[instrument(skip_all, fields(%actor))]
    pub async fn invite_newcomer(&self, actor: &Actor, name: &str) -> Result<Token> {
        actor.authorize(Action::ManageUsers)?;
        let User { id, name, .. } = self.named(name).await?;
        let too_late =
            || Reason::Forbidden.because(format!("By now, {name} has a password or is suspended."));
        Ok(self.new_invitation(id, IfPasswordIsSet::DoNothing).await?.ok_or_else(too_late)?)
    }

    /// Invites the user `admin`, unless they have a password.
    #[instrument(skip_all)]
    pub async fn invite_first_admin(&self) -> Result<Option<Token>> {
        self.new_invitation(UserId::ADMIN, IfPasswordIsSet::DoNothing).await
    }

    #[instrument(skip_all)]
    pub async fn invited(&self, token: &str) -> Result<User> {
        Ok(self.sign_ins.invited(Digest::of(token), now()).await?.ok_or_else(void)?)
    }

    /// Gives the token of a new sign-in.
    #[instrument(skip_all)]
    pub async fn accept_invitation(&self, token: &str, password: Password) -> Result<Token> {
        // Before the slow hash, which a stranger must not be able to ask for.
        self.invited(token).await?;
        let hash = self.hash(password).await?;
        let epoch = self.sign_ins.accept(Digest::of(token), now(), &hash).await?;
        self.begin_sign_in(epoch.ok_or_else(void)?).await
    }

    async fn new_invitation(&self, user: UserId, if_set: IfPasswordIsSet) -> Result<Option<Token>> {
        let (token, pass) = draw_token(INVITATION_DAYS);
        Ok(self.sign_ins.invite(user, pass, if_set).await?.then_some(token))
    }
}

fn void() -> Refusal {
    let detail = "This link has been used, has expired, or has been replaced by a newer one. \
                  If you have set a password, sign in. If not, ask an admin for another link.";
    Reason::NotFound.because(detail)
}
