//! Passwords and their Argon2 hashes.

use std::fmt;
use std::str::FromStr;

use argon2::Argon2;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

const MAX_CHARACTERS: usize = 255;

/// A password in plain text. It cannot be printed or serialised.
#[derive(Clone, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(from = "String")]
pub struct Password(String);

/// Why a password cannot be set.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum InvalidPassword {
    #[error("must not be longer than {MAX_CHARACTERS} characters")]
    TooLong,
    #[error("has a line break or another control character, which nobody could type")]
    Control,
}

impl From<String> for Password {
    /// Normalises the text to NFC, because keyboards differ in whether they compose accents.
    fn from(text: String) -> Self {
        Self(text.nfc().collect())
    }
}

impl Password {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The length in characters, not bytes.
    pub fn characters(&self) -> usize {
        self.0.chars().count()
    }

    /// Validates the password and hashes it with Argon2id, using 19 MiB and two passes. This keeps
    /// a core busy for about 20 ms.
    pub fn hash(&self, salt: [u8; 16]) -> Result<PasswordHash, InvalidPassword> {
        if self.characters() > MAX_CHARACTERS {
            return Err(InvalidPassword::TooLong);
        }
        if self.0.contains(char::is_control) {
            return Err(InvalidPassword::Control);
        }
        let hash = Argon2::default().hash_password_with_salt(self.0.as_bytes(), &salt);
        Ok(PasswordHash(hash.expect("the salt and the password are within its limits").to_string()))
    }
}

/// The hash of a password, as a PHC string, which includes its algorithm, costs and salt.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PasswordHash(String);

impl PasswordHash {
    /// Wraps a hash that was read from the database.
    pub fn from_stored(hash: String) -> Self {
        Self(hash)
    }

    /// The PHC string, which `Debug` hides.
    pub fn expose(&self) -> &str {
        &self.0
    }

    /// Whether `guess` is the password that was hashed. This keeps a core busy for about 20 ms.
    pub fn verify(&self, guess: &Password) -> bool {
        Argon2::default().verify_password(guess.0.as_bytes(), self.0.as_str()).is_ok()
    }

    /// A fast digest of this hash and a guess together, under which a caller can cache that the
    /// guess was right.
    pub fn cache_key(&self, guess: &Password) -> crate::Digest {
        crate::Digest::of(format!("{}\n{}", self.0, guess.0))
    }
}

/// Parses a hash from an exported file. Only this service's own parameters are accepted: with
/// higher costs, whoever wrote the file could make each visit as expensive as they liked.
impl FromStr for PasswordHash {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text
            .strip_prefix("$argon2id$v=19$m=19456,t=2,p=1$")
            .and_then(|rest| rest.split_once('$'));
        let is_base64 = |part: &str, length| {
            part.len() == length
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "+/".contains(c))
        };
        let is_ours = parts.is_some_and(|(salt, hash)| is_base64(salt, 22) && is_base64(hash, 43));
        is_ours.then(|| Self(text.to_owned())).ok_or("is not a hash that this service made")
    }
}

impl fmt::Debug for Password {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Password(…)")
    }
}

impl fmt::Debug for PasswordHash {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("PasswordHash(…)")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn password(text: &str) -> Password {
        text.to_owned().into()
    }

    #[test]
    fn a_hash_matches_only_its_password_however_accents_are_composed() {
        let hash = password("café ").hash([7; 16]).unwrap();

        assert!(hash.0.starts_with("$argon2id$v=19$m=19456,t=2,p=1$"), "{}", hash.0);
        assert!(hash.verify(&password("cafe\u{301} ")));
        assert!(["café", "Café ", ""].iter().all(|wrong| !hash.verify(&password(wrong))));
    }

    #[test]
    fn control_characters_and_overlong_passwords_are_refused() {
        assert_eq!(password("a\n").hash([7; 16]), Err(InvalidPassword::Control));
        assert_eq!(password(&"é".repeat(256)).hash([7; 16]), Err(InvalidPassword::TooLong));
    }
}
