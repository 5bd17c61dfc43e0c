use jiff::Timestamp;
use shortener_core::{ApiKey, KeyId, KeySecret, Scope, Scopes, UserId, parse_instant};
use store::{NewKey, Page};
use tracing::instrument;

use super::Accounts;
use crate::error::{invalid, optional};
use crate::{Action, Actor, Credential, Grant, Paging, Principal, Reason, Refusal, Result, now};

/// How many usable keys a user can give themselves. An admin can make any number.
const MAX_KEYS: usize = 100;

/// What is left out is taken from the caller's own key.
#[derive(Debug, Default)]
pub struct KeyRequest {
    pub name: String,
    pub user: Option<String>,
    pub scopes: Option<Vec<String>>,
    pub expires_at: Option<String>,
}

/// The only time that a secret is at hand.
#[derive(Debug)]
pub struct IssuedKey {
    pub key: ApiKey,
    pub secret: KeySecret,
}

/// What becomes of the keys that a revoked key made, and of those that they made.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ChildKeys {
    Revoke,
    Keep,
}

#[derive(Debug)]
pub struct Revocation {
    pub key: ApiKey,
    /// The keys that were revoked with it.
    pub descendants: Vec<ApiKey>,
}

impl Accounts {
    /// A key can make no key that does more, or lasts longer, than itself.
    #[instrument(skip_all, fields(%actor))]
    pub async fn create_key(&self, actor: &Actor, request: &KeyRequest) -> Result<IssuedKey> {
        let grant = actor.authorize(Action::ChangeKeys)?;
        let maker = grant.principal;
        let user = match &request.user {
            Some(name) => grant.user_named(&*self.store, "user", name).await?,
            None => maker.user.clone(),
        };
        if !maker.has_unlimited_keys() && self.store.usable_keys(user.id, now()).await? >= MAX_KEYS
        {
            let detail = format!("You have {MAX_KEYS} keys already. Revoke one first.");
            return Err(Reason::TooLarge.because(detail).into());
        }
        let parent = if let Credential::Key(id) = maker.credential { Some(id) } else { None };
        let secret = KeySecret::random(&mut rand::rng());
        let key = NewKey {
            name: request.name.parse().map_err(invalid("name"))?,
            user,
            scopes: scopes(maker, request.scopes.as_deref())?,
            prefix: secret.prefix().to_owned(),
            digest: secret.digest(),
            parent,
            created_at: now(),
            expires_at: expiry(maker, request.expires_at.as_deref())?,
        };
        let key = self.store.insert_key(key).await?;
        // A revocation of the parent that did not see the new key is seen here, before anyone has the secret.
        if let Some(parent) = parent
            && self.store.key(parent).await?.is_none()
        {
            self.store.revoke_key(key.id, now()).await?;
            return Err(Reason::Unauthenticated.because("This API key has been revoked.").into());
        }
        Ok(IssuedKey { key, secret })
    }

    /// Makes a key for `admin`, unless there has ever been one.
    #[instrument(skip_all)]
    pub async fn create_first_key(&self) -> Result<Option<IssuedKey>> {
        if self.store.ever_had_key(UserId::ADMIN).await? {
            return Ok(None);
        }
        let request = KeyRequest { name: "first key".to_owned(), ..KeyRequest::default() };
        self.create_key(&Actor::System, &request).await.map(Some)
    }

    #[instrument(skip_all, fields(%actor))]
    pub async fn keys(
        &self,
        actor: &Actor,
        user: Option<&str>,
        paging: &Paging,
    ) -> Result<Page<ApiKey>> {
        let grant = actor.authorize(Action::ReadKeys)?;
        let users = grant.owners_named(&*self.store, "user", user).await?;
        Ok(self.store.keys(users, paging.parse()?).await?)
    }

    #[instrument(skip_all, fields(%actor))]
    pub async fn key(&self, actor: &Actor, id: &str) -> Result<ApiKey> {
        let (key, is_revoked) = self.covered_key(actor.authorize(Action::ReadKeys)?, id).await?;
        if is_revoked { Err(no_such_key().into()) } else { Ok(key) }
    }

    /// A key that was revoked while its children were kept can be revoked again, to take them along.
    #[instrument(skip_all, fields(%actor))]
    pub async fn revoke_key(
        &self,
        actor: &Actor,
        id: &str,
        children: ChildKeys,
    ) -> Result<Revocation> {
        let (key, was_revoked) = self.covered_key(actor.authorize(Action::ChangeKeys)?, id).await?;
        self.store.revoke_key(key.id, now()).await?;
        let mut descendants = Vec::new();
        // A key may make another in the very moment of its revocation, so this goes on until none is found.
        while children == ChildKeys::Revoke
            && let more = self.store.revoke_descendants(key.id, now()).await?
            && !more.is_empty()
        {
            descendants.extend(more);
        }
        if was_revoked && descendants.is_empty() {
            return Err(no_such_key().into());
        }
        descendants.sort_by_key(|key| key.id.0);
        Ok(Revocation { key, descendants })
    }

    /// Also says whether the key has been revoked.
    async fn covered_key(&self, grant: Grant<'_>, id: &str) -> Result<(ApiKey, bool)> {
        let key = self.store.any_key(id.parse().map(KeyId).map_err(|_| no_such_key())?).await?;
        Ok(key.filter(|(key, _)| grant.covers(Some(key.user.id))).ok_or_else(no_such_key)?)
    }
}

fn no_such_key() -> Refusal {
    Reason::NotFound.because("There is no key with that id.")
}

fn scopes(maker: &Principal, names: Option<&[String]>) -> Result<Scopes, Refusal> {
    let Some(names) = names else { return Ok(maker.scopes) };
    let wanted = names.iter().map(|name| name.parse()).collect::<Result<Vec<Scope>, _>>();
    let wanted = wanted.map_err(invalid("scopes"))?;
    if wanted.is_empty() {
        return Err(invalid("scopes")("must have read, write or both"));
    }
    match wanted.iter().find(|&&scope| !maker.scopes.contains(scope)) {
        Some(scope) => {
            Err(Reason::Forbidden.at("scopes", format!("has {scope}; your key has not")))
        }
        None => Ok(Scopes::from(wanted.as_slice())),
    }
}

fn expiry(maker: &Principal, text: Option<&str>) -> Result<Option<Timestamp>, Refusal> {
    const FIELD: &str = "expires_at";
    match (optional(FIELD, text, parse_instant)?, maker.expires_at) {
        (Some(wanted), _) if wanted <= now() => Err(invalid(FIELD)("is in the past")),
        (Some(wanted), Some(own)) if wanted > own => {
            Err(Reason::Forbidden.at(FIELD, format!("is later than your key's own, {own}")))
        }
        (wanted, own) => Ok(wanted.or(own)),
    }
}
