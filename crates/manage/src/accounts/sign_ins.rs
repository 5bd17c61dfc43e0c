//! Signing in with a password, and changing it.

use std::time::Duration;

use shortener_core::{Digest, Password, PasswordHash, Scope, Scopes, Token, UserName};
use store::{Epoch, Pass};

use super::Accounts;
use crate::error::invalid;
use crate::{Caller, Credential, Member, Reason, Result, now};

pub const SIGN_IN_DAYS: u16 = 30;
pub const SHORTEST_PASSWORD: usize = 10;
const SIGN_INS_A_USER: u16 = 50;

impl Accounts {
    pub async fn sign_in(&self, name: &str, password: Password) -> Result<Token> {
        let wrong = || Reason::Forbidden.because("That name and password do not go together.");
        let epoch = self.verify(name.parse().ok(), password).await?.ok_or_else(wrong)?;
        self.begin_sign_in(epoch).await
    }

    /// It is read afresh each time, so that a sign-in ends on every node at once.
    pub async fn signed_in(&self, token: &str) -> Result<Option<Member>> {
        let digest = Digest::of(token);
        let user = self.sign_ins.signed_in(digest, now()).await?;
        Ok(user.map(|user| Member {
            role: user.role,
            user: user.into(),
            scopes: Scopes::ALL,
            expires_at: None,
            credential: Credential::SignIn(digest),
        }))
    }

    pub async fn sign_out(&self, token: &str) -> Result<()> {
        Ok(self.sign_ins.delete_sign_in(Digest::of(token)).await?)
    }

    /// Ends all of the caller's sign-ins, and begins a new one.
    pub async fn change_password(
        &self,
        caller: &Caller,
        current: Password,
        new: Password,
    ) -> Result<Token> {
        let name = caller.with_scope(Scope::Write)?.user.name.clone();
        let wrong = || Reason::Forbidden.at("current", "is wrong");
        let epoch = self.verify(Some(name), current).await?.ok_or_else(wrong)?;
        let hash = self.hash(new).await?;
        let epoch = self.sign_ins.change_password(epoch, &hash).await?.ok_or_else(wrong)?;
        self.begin_sign_in(epoch).await
    }

    pub(super) async fn hash(&self, password: Password) -> Result<PasswordHash> {
        if password.characters() < SHORTEST_PASSWORD {
            let complaint = format!("must have at least {SHORTEST_PASSWORD} characters");
            return Err(invalid("password")(complaint).into());
        }
        let hash = self.hasher.run(move || password.hash(rand::random())).await?;
        Ok(hash.map_err(invalid("password"))?)
    }

    pub(super) async fn begin_sign_in(&self, epoch: Epoch) -> Result<Token> {
        let (token, pass) = draw_token(SIGN_IN_DAYS);
        self.sign_ins.insert_sign_in(epoch, pass, SIGN_INS_A_USER).await?;
        Ok(token)
    }

    async fn verify(&self, name: Option<UserName>, guess: Password) -> Result<Option<Epoch>> {
        let stored = match name {
            Some(name) => self.sign_ins.password(&name).await?,
            None => None,
        };
        let Some((epoch, hash)) = stored else {
            // So that the time taken does not tell which names exist.
            self.hasher.pretend().await;
            return Ok(None);
        };
        Ok(self.hasher.run(move || hash.admits(&guess).then_some(epoch)).await?)
    }
}

pub(super) fn draw_token(days: u16) -> (Token, Pass) {
    let token = Token::random(&mut rand::rng());
    let expires_at = now() + Duration::from_hours(24) * days.into();
    let pass = Pass { digest: token.digest(), expires_at };
    (token, pass)
}
