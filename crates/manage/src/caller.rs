//! Who is asking, and what that lets them do.

use jiff::Timestamp;
use shortener_core::{Digest, KeyId, Owner, Role, Scope, Scopes, UserId, UserName};
use store::{AccountStore, Stores};

use crate::error::invalid;
use crate::{Reason, Refusal, Result, now};

#[derive(Debug, Clone)]
pub enum Caller {
    /// Only ever made where the operator allows anonymous links. `client` tells one from another.
    Anonymous {
        client: Digest,
    },
    Member(Member),
}

/// A user of any role, with the limits of the key that they came with.
#[derive(Debug, Clone)]
pub struct Member {
    pub user: Owner,
    pub role: Role,
    pub scopes: Scopes,
    pub expires_at: Option<Timestamp>,
    pub credential: Credential,
}

/// What a member proved who they are with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Credential {
    /// The admin key, or access to the database.
    Operator,
    Key(KeyId),
    /// The digest of a sign-in's token.
    SignIn(Digest),
}

impl Caller {
    /// Whoever has the database or the admin key acts as the user `admin`.
    pub fn operator() -> Self {
        let (user, role) = (Owner::admin(), Role::Admin);
        Self::Member(Member {
            user,
            role,
            scopes: Scopes::ALL,
            expires_at: None,
            credential: Credential::Operator,
        })
    }

    pub fn with_scope(&self, scope: Scope) -> Result<&Member, Refusal> {
        match self {
            Self::Anonymous { .. } => {
                Err(Reason::Unauthenticated.because("This needs an API key."))
            }
            Self::Member(member) if member.scopes.contains(scope) => Ok(member),
            Self::Member(_) => {
                Err(Reason::Forbidden.because(format!("This needs a key with the {scope} scope.")))
            }
        }
    }

    pub(crate) fn admin_with_scope(&self, scope: Scope) -> Result<&Member, Refusal> {
        let member = self.with_scope(scope)?;
        member.require(Role::Admin).map(|()| member)
    }

    pub(crate) fn member(&self) -> Option<&Member> {
        match self {
            Self::Anonymous { .. } => None,
            Self::Member(member) => Some(member),
        }
    }
}

impl Member {
    /// For work that takes long, such as an import: it must not outlast the rights that it began with.
    pub(crate) async fn check_again(&self, stores: &Stores) -> Result<()> {
        let user = match self.credential {
            Credential::Operator => return Ok(()),
            Credential::SignIn(digest) => stores.sign_ins.signed_in(digest, now()).await?,
            Credential::Key(id) => match stores.accounts.key(id).await? {
                Some(key) if key.expires_at.is_none_or(|expiry| expiry > now()) => {
                    stores.accounts.user_by_id(key.user.id).await?
                }
                _ => None,
            },
        };
        match user.filter(|user| !user.is_suspended) {
            Some(user) if user.role >= self.role => Ok(()),
            Some(_) => Err(Reason::Forbidden
                .because("Your role was changed meanwhile. Start again.")
                .into()),
            None => Err(Reason::Unauthenticated
                .because("Your key, sign-in or account was ended meanwhile.")
                .into()),
        }
    }

    pub(crate) fn require(&self, role: Role) -> Result<(), Refusal> {
        let refusal = || Reason::Forbidden.because(format!("This needs the {role} role."));
        (self.role >= role).then_some(()).ok_or_else(refusal)
    }

    /// Whether they own the thing, or have the role that reaches other people's.
    pub(crate) fn reaches(&self, owner: Option<UserId>, role: Role) -> bool {
        owner == Some(self.user.id) || self.role >= role
    }

    /// The user named in a field. Naming another takes `role`, and without it nobody learns which
    /// names exist.
    pub(crate) async fn name_user(
        &self,
        accounts: &dyn AccountStore,
        field: &str,
        name: &str,
        role: Role,
    ) -> Result<Owner> {
        let name: UserName = name.parse().map_err(invalid(field))?;
        if name == self.user.name {
            return Ok(self.user.clone());
        }
        if self.role < role {
            let complaint = format!("names another user, which needs the {role} role");
            return Err(Reason::Forbidden.at(field, complaint).into());
        }
        let unknown = || invalid(field)(format!("names {name}, but there is no such user"));
        Ok(accounts.user(&name).await?.ok_or_else(unknown)?.into())
    }

    /// Whose things a list shows: those of the named user, or else all that the caller reaches.
    pub(crate) async fn list_scope(
        &self,
        accounts: &dyn AccountStore,
        field: &str,
        name: Option<&str>,
        role: Role,
    ) -> Result<Option<UserId>> {
        Ok(match name {
            Some(name) => Some(self.name_user(accounts, field, name, role).await?.id),
            None => (self.role < role).then_some(self.user.id),
        })
    }
}
