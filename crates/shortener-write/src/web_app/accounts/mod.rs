//! The pages about people: signing in, passwords and keys, and what admins do to them.

pub(super) mod keys;
pub(super) mod own;
pub(super) mod people;
pub(super) mod person;
pub(super) mod sign_in;
pub(super) mod welcome;

use manage::{Reason, Refusal};
use shortener_core::Password;

const ROLES: [(&str, &str); 3] = [
    ("member", "Member: their own links"),
    ("editor", "Editor: all links"),
    ("admin", "Admin: all links and people"),
];

/// Nobody can be mailed a way back in, so a slip of the finger must not set the password.
fn typed_twice(password: Password, repeat: &Password) -> Result<Password, Refusal> {
    (password == *repeat)
        .then_some(password)
        .ok_or_else(|| Reason::InvalidField.at("repeat", "is not the same as the first"))
}
