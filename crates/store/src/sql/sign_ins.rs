//! Implements [`SignInStore`] on the tables `users` and `sign_ins`. A user's password, epoch and
//! invitation are columns of `users`, where `invited_till` is the invitation's expiry.

use async_trait::async_trait;
use jiff::Timestamp;
use shortener_core::{Digest, PasswordHash, User, UserId, UserName};
use tracing::instrument;

use super::accounts::{USER, user};
use super::values::{Row, Time};
use super::{Engine, Query};
use crate::{Epoch, IfPasswordIsSet, Result, SignInStore, StoredToken};

const MAY_SIGN_IN: &str = "deleted_at IS NULL AND NOT is_suspended";
/// The condition that a user has the invitation `$1`, and that it is still valid at the time `$2`.
const IS_INVITED: &str = "invitation = $1 AND invited_till > $2";
/// The start of a statement that sets the password to `$3`, starts a new epoch, and cancels any
/// invitation.
const SET_PASSWORD: &str = "UPDATE users SET password = $3, epoch = epoch + 1, invitation = NULL";

#[async_trait]
impl<E: Engine> SignInStore for E {
    #[instrument(skip_all)]
    async fn password(&self, name: &UserName) -> Result<Option<(Epoch, PasswordHash)>> {
        let query = Query::new(format!(
            "SELECT id, epoch, password FROM users
             WHERE lower(name) = $1 AND password IS NOT NULL AND {MAY_SIGN_IN}"
        ));
        let epoch_and_hash =
            |row: &Row<'_>| Ok((epoch(row)?, PasswordHash::from_stored(row.get("password")?)));
        Ok(self.read(query.with(name.as_str().to_ascii_lowercase()), epoch_and_hash).await?.pop())
    }

    #[instrument(skip_all)]
    async fn change_password(&self, old: Epoch, new: &PasswordHash) -> Result<Option<Epoch>> {
        let sql = format!("{SET_PASSWORD} WHERE id = $1 AND epoch = $2 RETURNING id, epoch");
        let query = Query::new(sql).with(old.user.0).with(old.number).with(new.expose().to_owned());
        Ok(self.write(query, epoch).await?.pop())
    }

    #[instrument(skip_all)]
    async fn invite(
        &self,
        user: UserId,
        token: StoredToken,
        if_set: IfPasswordIsSet,
    ) -> Result<bool> {
        let sql = format!(
            "UPDATE users SET invitation = $1, invited_till = $2, password = NULL, epoch = epoch + 1
             WHERE id = $3 AND (password IS NULL OR $4) AND {MAY_SIGN_IN} RETURNING id"
        );
        let query = by_token(sql, token.digest, token.expires_at).with(user.0);
        let query = query.with(if_set == IfPasswordIsSet::RemoveIt);
        Ok(!self.write(query, |_| Ok(())).await?.is_empty())
    }

    #[instrument(skip_all)]
    async fn invited(&self, invitation: Digest, now: Timestamp) -> Result<Option<User>> {
        let sql = format!("SELECT {USER} FROM users WHERE {IS_INVITED} AND {MAY_SIGN_IN}");
        Ok(self.read(by_token(sql, invitation, now), user).await?.pop())
    }

    #[instrument(skip_all)]
    async fn accept(
        &self,
        invitation: Digest,
        now: Timestamp,
        password: &PasswordHash,
    ) -> Result<Option<Epoch>> {
        let sql =
            format!("{SET_PASSWORD} WHERE {IS_INVITED} AND {MAY_SIGN_IN} RETURNING id, epoch");
        let query = by_token(sql, invitation, now).with(password.expose().to_owned());
        Ok(self.write(query, epoch).await?.pop())
    }

    #[instrument(skip_all)]
    async fn insert_sign_in(&self, epoch: Epoch, token: StoredToken, keep: u16) -> Result<()> {
        let insert =
            "INSERT INTO sign_ins (digest, expires_at, user_id, epoch) VALUES ($1, $2, $3, $4)";
        let insert = by_token(insert, token.digest, token.expires_at);
        let trim = Query::new(format!(
            "DELETE FROM sign_ins WHERE user_id = $1 AND digest NOT IN
                 (SELECT digest FROM sign_ins WHERE user_id = $1 ORDER BY expires_at DESC LIMIT {keep})"
        ));
        let queries = vec![insert.with(epoch.user.0).with(epoch.number), trim.with(epoch.user.0)];
        self.write_all(queries, |_| Ok(())).await.map(drop)
    }

    #[instrument(skip_all)]
    async fn signed_in(&self, sign_in: Digest, now: Timestamp) -> Result<Option<User>> {
        let sql = format!(
            "SELECT {USER} FROM users WHERE {MAY_SIGN_IN} AND (id, epoch) IN
                 (SELECT user_id, epoch FROM sign_ins WHERE digest = $1 AND expires_at > $2)"
        );
        Ok(self.read(by_token(sql, sign_in, now), user).await?.pop())
    }

    #[instrument(skip_all)]
    async fn delete_sign_in(&self, sign_in: Digest) -> Result<()> {
        let query = Query::new("DELETE FROM sign_ins WHERE digest = $1").with(sign_in.0.to_vec());
        self.write(query, |_| Ok(())).await.map(drop)
    }
}

/// Binds a token's hash to `$1` and a time to `$2`.
fn by_token(sql: impl Into<String>, digest: Digest, time: Timestamp) -> Query {
    Query::new(sql).with(digest.0.to_vec()).with(Time(time))
}

fn epoch(row: &Row<'_>) -> Result<Epoch> {
    Ok(Epoch { user: UserId(row.get("id")?), number: row.get("epoch")? })
}
