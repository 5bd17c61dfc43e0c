//! Who is asking, and how they proved it.

use std::fmt;
use std::sync::LazyLock;

use jiff::Timestamp;
use shortener_core::{Digest, KeyId, Owner, Role, Scopes};
use store::Stores;

use crate::{Reason, Result, now};

/// Whoever asks for a use case.
#[derive(Debug, Clone)]
pub enum Actor {
    /// A user who came with an API key or a sign-in.
    User(Principal),
    /// A caller without a key, where the operator allows those. `client` is a hash of their address.
    Anonymous { client: Digest },
    /// An operator who runs a command on the database. They act as the user `admin`.
    CommandLine,
    /// The service itself, as when it runs a job or makes the first key. It acts as the user `admin`.
    System,
}

/// An authenticated user, with the limits of the credential that they came with.
#[derive(Debug, Clone)]
pub struct Principal {
    pub user: Owner,
    pub(super) role: Role,
    pub(crate) scopes: Scopes,
    /// When their API key expires, if it does.
    pub(crate) expires_at: Option<Timestamp>,
    pub credential: Credential,
}

/// What a user proved their identity with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Credential {
    /// The secret in `SHORTENER_ADMIN_KEY`.
    AdminKey,
    Key(KeyId),
    /// A sign-in to the web app, by the digest of its token.
    SignIn(Digest),
}

/// The user `admin` with every right, as the admin key gives them.
pub(super) static ADMIN: LazyLock<Principal> =
    LazyLock::new(|| Principal::unrestricted(Owner::admin(), Role::Admin, Credential::AdminKey));

impl Actor {
    /// The user whose rights this actor has. An anonymous caller has none.
    pub fn principal(&self) -> Option<&Principal> {
        match self {
            Self::User(principal) => Some(principal),
            Self::Anonymous { .. } => None,
            Self::CommandLine | Self::System => Some(&ADMIN),
        }
    }

    /// Refuses if the actor's credential has ended or their role has been lowered since they were
    /// authenticated. Long work, such as an import, calls this so as not to outlast its rights.
    pub(crate) async fn reauthenticate(&self, stores: &Stores) -> Result<()> {
        let Self::User(Principal { role, credential, .. }) = self else { return Ok(()) };
        let user = match *credential {
            Credential::AdminKey => return Ok(()),
            Credential::SignIn(digest) => stores.sign_ins.signed_in(digest, now()).await?,
            Credential::Key(id) => match stores.accounts.key(id).await? {
                Some(key) if key.expires_at.is_none_or(|expiry| expiry > now()) => {
                    stores.accounts.user_by_id(key.user.id).await?
                }
                _ => None,
            },
        };
        let refusal = match user.filter(|user| !user.is_suspended) {
            Some(user) if user.role >= *role => return Ok(()),
            Some(_) => Reason::Forbidden.because("Your role was changed meanwhile. Start again."),
            None => {
                Reason::Unauthenticated.because("Your key, sign-in or account was ended meanwhile.")
            }
        };
        Err(refusal.into())
    }
}

impl Principal {
    /// A user whose credential has every scope and no expiry, as a sign-in has.
    pub(crate) fn unrestricted(user: Owner, role: Role, credential: Credential) -> Self {
        Self { user, role, scopes: Scopes::ALL, expires_at: None, credential }
    }

    /// The name of their role, to show to them.
    pub fn role_name(&self) -> &'static str {
        self.role.into()
    }
}

/// Names the actor for a log, with no secret and no address.
impl fmt::Display for Actor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::User(Principal { user, credential, .. }) => match credential {
                Credential::AdminKey => write!(formatter, "{} (admin key)", user.name),
                Credential::Key(KeyId(id)) => write!(formatter, "{} (key {id})", user.name),
                Credential::SignIn(_) => write!(formatter, "{} (sign-in)", user.name),
            },
            Self::Anonymous { .. } => formatter.write_str("(anonymous)"),
            Self::CommandLine => formatter.write_str("(command line)"),
            Self::System => formatter.write_str("(system)"),
        }
    }
}
