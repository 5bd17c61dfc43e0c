//! Random tokens for sign-ins and invitations.

use rand::CryptoRng;
use rand::distr::{Alphanumeric, SampleString};
use secrecy::{ExposeSecret, SecretString};

use crate::Digest;

/// The secret of a sign-in or an invitation. It is too long to guess, and only its digest is
/// stored.
#[derive(Debug)]
pub struct Token(SecretString);

impl Token {
    pub fn random(rng: &mut impl CryptoRng) -> Self {
        Self(Alphanumeric.sample_string(rng, 40).into())
    }

    /// The secret itself, which `Debug` hides.
    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }

    pub fn digest(&self) -> Digest {
        Digest::of(self.expose())
    }
}
