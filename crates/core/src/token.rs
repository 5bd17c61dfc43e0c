//! The secret of a sign-in or an invitation.

use rand::CryptoRng;
use rand::distr::{Alphanumeric, SampleString};
use secrecy::{ExposeSecret, SecretString};

use crate::Digest;

/// Like a key's secret, it is past guessing, and only its digest is stored.
#[derive(Debug)]
pub struct Token(SecretString);

impl Token {
    pub fn random(rng: &mut impl CryptoRng) -> Self {
        Self(Alphanumeric.sample_string(rng, 40).into())
    }

    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }

    pub fn digest(&self) -> Digest {
        Digest::of(self.expose())
    }
}
