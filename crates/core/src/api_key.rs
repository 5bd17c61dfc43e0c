//! API keys: their secrets and what they may do.

use std::fmt;

use jiff::Timestamp;
use rand::CryptoRng;
use rand::distr::{Alphanumeric, SampleString};
use secrecy::{ExposeSecret, SecretString};

use crate::{Digest, KeyName, Owner, UnknownName};

/// A key as it is listed. Its secret is not stored.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ApiKey {
    pub id: KeyId,
    pub name: KeyName,
    pub user: Owner,
    pub scopes: Scopes,
    /// The start of the secret, by which a person can tell keys apart.
    pub prefix: String,
    /// The key that made this one, if a key did.
    pub parent: Option<KeyId>,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct KeyId(pub i64);

/// A new key's secret. Its 238 random bits are past guessing, so a fast hash protects it as well
/// as a slow one would.
#[derive(Debug)]
pub struct KeySecret(SecretString);

impl KeySecret {
    /// Lets secret scanners recognise a leaked key.
    const MARK: &str = "shk_";

    pub fn random(rng: &mut impl CryptoRng) -> Self {
        Self(format!("{}{}", Self::MARK, Alphanumeric.sample_string(rng, 40)).into())
    }

    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }

    pub fn digest(&self) -> Digest {
        Digest::of(self.expose())
    }

    pub fn prefix(&self) -> &str {
        &self.expose()[..Self::MARK.len() + 4]
    }
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    serde::Serialize,
    serde::Deserialize,
    strum::Display,
    strum::IntoStaticStr,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
#[strum(parse_err_ty = UnknownName, parse_err_fn = UnknownName::of::<Self>)]
pub enum Scope {
    Read,
    Write,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Scopes {
    pub read: bool,
    pub write: bool,
}

impl Scopes {
    pub const ALL: Self = Self { read: true, write: true };

    pub fn contains(self, scope: Scope) -> bool {
        match scope {
            Scope::Read => self.read,
            Scope::Write => self.write,
        }
    }

    pub fn iter(self) -> impl Iterator<Item = Scope> {
        [Scope::Read, Scope::Write].into_iter().filter(move |&scope| self.contains(scope))
    }
}

impl From<&[Scope]> for Scopes {
    fn from(scopes: &[Scope]) -> Self {
        Self { read: scopes.contains(&Scope::Read), write: scopes.contains(&Scope::Write) }
    }
}

impl fmt::Display for Scopes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.iter().map(<&str>::from).collect::<Vec<_>>().join(","))
    }
}
