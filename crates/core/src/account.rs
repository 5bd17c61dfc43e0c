//! Users and their roles.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::UnknownName;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct User {
    pub id: UserId,
    pub name: UserName,
    pub role: Role,
    /// Their keys and sign-ins stop, and their links go on.
    pub is_suspended: bool,
    pub has_password: bool,
    pub created_at: Timestamp,
}

/// A user, as named on what they own.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owner {
    pub id: UserId,
    pub name: UserName,
}

/// The id alone is hashed, since names are compared in any letter case.
impl Hash for Owner {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.id.hash(hasher);
    }
}

impl From<User> for Owner {
    fn from(user: User) -> Self {
        Self { id: user.id, name: user.name }
    }
}

impl Owner {
    /// The user that every database starts with.
    pub fn admin() -> Self {
        Self { id: UserId::ADMIN, name: UserName("admin".to_owned()) }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct UserId(pub i64);

/// Whose things a list, a sum or a permission covers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Owners {
    /// Every user's things, and those that have no owner.
    #[default]
    All,
    Only(UserId),
}

impl Owners {
    /// Whether a thing with this owner is covered. `None` is a thing that nobody owns.
    pub fn include(self, owner: Option<UserId>) -> bool {
        self == Self::All || self.only() == owner
    }

    /// The one user who is covered, unless all are.
    pub fn only(self) -> Option<UserId> {
        match self {
            Self::All => None,
            Self::Only(user) => Some(user),
        }
    }
}

impl UserId {
    pub const ADMIN: Self = Self(1);
}

/// Each role can do all that the ones before it can.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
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
pub enum Role {
    /// Works on their own links.
    Member,
    /// Works on all links.
    Editor,
    /// Also manages users, and other users' keys.
    Admin,
}

/// ASCII only and unique in any letter case, so that no name can pass for another.
#[derive(Debug, Clone, Eq, Serialize, Deserialize)]
pub struct UserName(String);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("must be 1 to 64 ASCII letters, digits or . _ - + @, starting with a letter or digit")]
pub struct InvalidUserName;

impl FromStr for UserName {
    type Err = InvalidUserName;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let name = text.trim();
        let is_valid = name.len() <= 64
            && name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-+@".contains(c));
        is_valid.then(|| Self(name.to_owned())).ok_or(InvalidUserName)
    }
}

impl UserName {
    pub fn from_stored(name: String) -> Self {
        Self(name)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl PartialEq for UserName {
    fn eq(&self, other: &Self) -> bool {
        self.0.eq_ignore_ascii_case(&other.0)
    }
}

impl fmt::Display for UserName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_safe_in_a_path_and_cannot_imitate_another() {
        assert_eq!("Ops@example.com".parse::<UserName>(), "ops@EXAMPLE.com".parse());
        for name in ["", "..", "a/b", "a b", "<b>", "аdmin", &"a".repeat(65)] {
            assert_eq!(name.parse::<UserName>(), Err(InvalidUserName), "{name}");
        }
    }
}
