//! Checks the passwords that visitors send for protected links. Hashing is slow, so it runs one at
//! a time, off the worker threads, and guesses are rate-limited.

use std::time::Duration;

use actix_web::HttpRequest;
use actix_web::dev::Payload;
use actix_web::web::UrlEncoded;
use quick_cache::sync::Cache;
use runtime::{GuessLimit, Limited, ProxySettings};
use serde::Deserialize;
use shortener_core::{Digest, LinkId, Password, PasswordHash};
use tasks::{BlockingQueue, Busy};
use tokio::time::timeout;

use crate::RedirectSettings;
use crate::pages::PasswordPrompt;

/// The size limit of the form, which fits the longest password with every byte percent-encoded.
const MAX_FORM_BYTES: usize = 4_096;
const FORM_READ_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_CACHED_PASSWORDS: usize = 1_000;

#[derive(Deserialize)]
struct Form {
    password: Password,
}

/// Reads the password from a request's body. Returns `None` unless the body is our form, filled in.
pub(crate) async fn read_password(request: &HttpRequest, body: &mut Payload) -> Option<Password> {
    let form = UrlEncoded::<Form>::new(request, body).limit(MAX_FORM_BYTES);
    let Form { password } = timeout(FORM_READ_TIMEOUT, form).await.ok()?.ok()?;
    (!password.is_empty()).then_some(password)
}

/// Verifies link passwords, within `--password-rate` and `--link-password-rate`.
#[derive(Debug)]
pub(crate) struct PasswordChecker {
    proxies: ProxySettings,
    guesses: GuessLimit<LinkId>,
    /// Fast digests of the passwords that were right, so that many visitors who know one cost a
    /// single slow hash.
    verified: Cache<Digest, ()>,
    hash_queue: BlockingQueue,
}

impl PasswordChecker {
    pub fn new(settings: &RedirectSettings, proxies: &ProxySettings) -> Self {
        Self {
            proxies: proxies.clone(),
            guesses: GuessLimit::new(settings.password_rate, settings.link_password_rate),
            verified: Cache::new(MAX_CACHED_PASSWORDS),
            hash_queue: BlockingQueue::default(),
        }
    }

    /// Succeeds if `guess` is the link's password. The error says why the form must be shown again.
    pub async fn check(
        &self,
        request: &HttpRequest,
        link: LinkId,
        hash: &PasswordHash,
        guess: Password,
    ) -> Result<(), PasswordPrompt> {
        // The guess is counted first: a client that hangs up during the slow hash has still learnt
        // that its guess is not the cached password.
        let counted = self.guesses.admit(self.proxies.sender(request), link)?;
        let digest = hash.cache_key(&guess);
        if self.verified.get(&digest).is_none() {
            let hash = hash.clone();
            if !self.hash_queue.run(move || hash.verify(&guess)).await? {
                return Err(PasswordPrompt::Wrong);
            }
            self.verified.insert(digest, ());
        }
        counted.refund();
        Ok(())
    }
}

impl From<Limited> for PasswordPrompt {
    fn from(limited: Limited) -> Self {
        Self::TooManyAttempts(limited)
    }
}

impl From<Busy> for PasswordPrompt {
    fn from(_: Busy) -> Self {
        Self::Busy
    }
}
