use jiff::Timestamp;
use shortener_core::{ApiKey, KeyId, KeySecret, Role, Scope, Scopes, UserId, parse_instant};
use store::{NewKey, Page};

use super::Accounts;
use crate::error::{invalid, optional};
use crate::{Caller, Member, Paging, Reason, Refusal, Result, now};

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

impl Accounts {
    /// A key can make no key that does more, or lasts longer, than itself.
    pub async fn create_key(&self, caller: &Caller, request: &KeyRequest) -> Result<IssuedKey> {
        let member = caller.with_scope(Scope::Write)?;
        let user = match &request.user {
            Some(name) => member.name_user(&*self.store, "user", name, Role::Admin).await?,
            None => member.user.clone(),
        };
        let secret = KeySecret::random(&mut rand::rng());
        let key = NewKey {
            name: request.name.parse().map_err(invalid("name"))?,
            user,
            scopes: scopes(member, request.scopes.as_deref())?,
            prefix: secret.prefix().to_owned(),
            digest: secret.digest(),
            created_at: now(),
            expires_at: expiry(member, request.expires_at.as_deref())?,
        };
        Ok(IssuedKey { key: self.store.insert_key(key).await?, secret })
    }

    /// Makes a key for `admin`, unless there has ever been one.
    pub async fn create_first_key(&self) -> Result<Option<IssuedKey>> {
        if self.store.ever_had_key(UserId::ADMIN).await? {
            return Ok(None);
        }
        let request = KeyRequest { name: "first key".to_owned(), ..KeyRequest::default() };
        self.create_key(&Caller::operator(), &request).await.map(Some)
    }

    pub async fn keys(
        &self,
        caller: &Caller,
        user: Option<&str>,
        paging: &Paging,
    ) -> Result<Page<ApiKey>> {
        let member = caller.with_scope(Scope::Read)?;
        let user = member.list_scope(&*self.store, "user", user, Role::Admin).await?;
        Ok(self.store.keys(user, paging.parse()?).await?)
    }

    pub async fn key(&self, caller: &Caller, id: &str) -> Result<ApiKey> {
        self.key_within_reach(caller.with_scope(Scope::Read)?, id).await
    }

    pub async fn revoke_key(&self, caller: &Caller, id: &str) -> Result<ApiKey> {
        let key = self.key_within_reach(caller.with_scope(Scope::Write)?, id).await?;
        self.store.revoke_key(key.id, now()).await?;
        Ok(key)
    }

    async fn key_within_reach(&self, member: &Member, id: &str) -> Result<ApiKey> {
        let missing = || Reason::NotFound.because("There is no key with that id.");
        let key = self.store.key(id.parse().map(KeyId).map_err(|_| missing())?).await?;
        Ok(key.filter(|key| member.reaches(Some(key.user.id), Role::Admin)).ok_or_else(missing)?)
    }
}

fn scopes(member: &Member, names: Option<&[String]>) -> Result<Scopes, Refusal> {
    let Some(names) = names else { return Ok(member.scopes) };
    let wanted = names.iter().map(|name| name.parse()).collect::<Result<Vec<Scope>, _>>();
    let wanted = wanted.map_err(invalid("scopes"))?;
    if wanted.is_empty() {
        return Err(invalid("scopes")("must have read, write or both"));
    }
    match wanted.iter().find(|&&scope| !member.scopes.contains(scope)) {
        Some(scope) => {
            Err(Reason::Forbidden.at("scopes", format!("has {scope}; your key has not")))
        }
        None => Ok(Scopes::from(wanted.as_slice())),
    }
}

fn expiry(member: &Member, text: Option<&str>) -> Result<Option<Timestamp>, Refusal> {
    const FIELD: &str = "expires_at";
    match (optional(FIELD, text, parse_instant)?, member.expires_at) {
        (Some(wanted), _) if wanted <= now() => Err(invalid(FIELD)("is in the past")),
        (Some(wanted), Some(own)) if wanted > own => {
            Err(Reason::Forbidden.at(FIELD, format!("is later than your key's own, {own}")))
        }
        (wanted, own) => Ok(wanted.or(own)),
    }
}
