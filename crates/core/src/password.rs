//! Passwords, and the hashes that are kept of them.

use std::fmt;
use std::str::FromStr;

use argon2::Argon2;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

const MAX_CHARACTERS: usize = 255;

/// A password as it was typed. It cannot be printed or serialised.
#[derive(Clone, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(from = "String")]
pub struct Password(String);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum InvalidPassword {
    #[error("must not be longer than {MAX_CHARACTERS} characters")]
    TooLong,
    #[error("has a line break or another control character, which nobody could type")]
    Control,
}

impl From<String> for Password {
    /// Keyboards differ in whether they compose accents.
    fn from(text: String) -> Self {
        Self(text.nfc().collect())
    }
}

impl Password {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn characters(&self) -> usize {
        self.0.chars().count()
    }

    /// Argon2id with 19 MiB and two passes. Like `admits`, it keeps a core busy for some 20 ms.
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

/// A PHC string, which names its own algorithm and costs.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PasswordHash(String);

impl PasswordHash {
    pub fn from_stored(hash: String) -> Self {
        Self(hash)
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    pub fn admits(&self, guess: &Password) -> bool {
        Argon2::default().verify_password(guess.0.as_bytes(), self.0.as_str()).is_ok()
    }

    /// A quick hash of this and a guess, by which to remember that it was admitted.
    pub fn paired_with(&self, guess: &Password) -> crate::Digest {
        crate::Digest::of(format!("{}\n{}", self.0, guess.0))
    }
}

/// For a hash from an export. One with higher costs would make each visit as dear as its maker likes.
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
    fn a_hash_admits_its_password_from_any_keyboard_and_no_other() {
        let hash = password("café ").hash([7; 16]).unwrap();

        assert!(hash.0.starts_with("$argon2id$v=19$m=19456,t=2,p=1$"), "{}", hash.0);
        assert!(hash.admits(&password("cafe\u{301} ")));
        assert!(["café", "Café ", ""].iter().all(|wrong| !hash.admits(&password(wrong))));
    }

    #[test]
    fn what_no_form_could_send_is_refused() {
        assert_eq!(password("a\n").hash([7; 16]), Err(InvalidPassword::Control));
        assert_eq!(password(&"é".repeat(256)).hash([7; 16]), Err(InvalidPassword::TooLong));
    }
}
