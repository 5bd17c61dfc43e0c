//! Who is let in, and how often.

use std::sync::Arc;

use actix_web::{HttpMessage, HttpRequest, web};
use manage::{Actor, Authenticator, Credential, Principal, Reason};
use runtime::{Client, GuessLimit, ProxySettings, RateLimit};
use shortener_core::{Digest, UserId};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};

use crate::WriteSettings;
use crate::{Problem, Result};

/// How many batches may run at once. Each holds several times its 8 MiB body in memory.
const BATCHES_AT_ONCE: usize = 32;
/// How many imports may run at once. Each holds several times its 64 MiB body in memory.
const IMPORTS_AT_ONCE: usize = 2;
/// How many exports may run at once. Each holds a page of links in memory for as long as its client takes.
const EXPORTS_AT_ONCE: usize = 8;

/// The bytes that all bodies together may take while it is not known who sends them.
const BYTES_FOR_STRANGERS: usize = 32 << 20;
/// A body up to this size is not counted there. Its connection has a larger buffer anyway.
const SMALL_BODY: usize = 16 << 10;

/// Whose requests `--key-rate` counts together. Only an admin's keys count apart: anyone else could raise
/// their own limit by making more. A user's sign-ins are apart from their keys, so that they can revoke
/// one that has run wild.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Account {
    Secret(Digest),
    KeysOf(UserId),
    SignInsOf(UserId),
}

#[derive(Debug)]
pub(crate) struct Gate {
    pub authenticator: Authenticator,
    proxies: ProxySettings,
    accounts: RateLimit<Account>,
    /// None unless anonymous callers are allowed.
    anonymous: Option<RateLimit<Client>>,
    batches: Semaphore,
    imports: Semaphore,
    exports: Arc<Semaphore>,
    strangers_bytes: Semaphore,
    /// By the digest of the name.
    guesses: GuessLimit<Digest>,
}

impl Gate {
    pub fn new(
        authenticator: Authenticator,
        settings: &WriteSettings,
        proxies: &ProxySettings,
    ) -> Self {
        Self {
            authenticator,
            proxies: proxies.clone(),
            accounts: RateLimit::per_minute(settings.key_rate),
            anonymous: settings
                .allow_anonymous
                .then(|| RateLimit::per_minute(settings.anonymous_rate)),
            batches: Semaphore::new(BATCHES_AT_ONCE),
            imports: Semaphore::new(IMPORTS_AT_ONCE),
            exports: Semaphore::new(EXPORTS_AT_ONCE).into(),
            strangers_bytes: Semaphore::new(BYTES_FOR_STRANGERS),
            guesses: GuessLimit::new(
                settings.sign_in_rate,
                settings.sign_in_rate.saturating_mul(3),
            ),
        }
    }

    /// The gate that the write tier has put on the request's scope.
    pub fn of(request: &HttpRequest) -> &Self {
        request.app_data::<web::Data<Self>>().expect("the tier's scope has it")
    }

    /// Authenticates an API key, and counts the request against its holder's rate limit.
    pub async fn key_holder(&self, request: &HttpRequest, secret: &str) -> Result<Actor> {
        let principal = self.authenticator.authenticate(secret).await?;
        // The limit comes second, so that made-up keys cannot crowd real ones out of its table.
        self.admit(request, &principal, secret)?;
        Ok(Actor::User(principal))
    }

    /// Notes on the request who sent it, and counts it against their rate.
    pub fn admit(&self, request: &HttpRequest, principal: &Principal, secret: &str) -> Result<()> {
        request.extensions_mut().insert(principal.clone());
        let account = match principal.credential {
            _ if principal.has_unlimited_keys() => Account::Secret(Digest::of(secret)),
            Credential::SignIn(_) => Account::SignInsOf(principal.user.id),
            Credential::Key(_) | Credential::AdminKey => Account::KeysOf(principal.user.id),
        };
        Ok(self.accounts.spend(&account)?)
    }

    /// Sets room aside for a body of this size, unless it is small or its sender is known.
    pub fn room_for_body(
        &self,
        request: &HttpRequest,
        bytes: usize,
    ) -> Result<Option<SemaphorePermit<'_>>> {
        if bytes <= SMALL_BODY || request.extensions().contains::<Principal>() {
            return Ok(None);
        }
        let busy =
            |_| Problem::unavailable("Too many large requests are under way. Try again shortly.");
        self.strangers_bytes
            .try_acquire_many(bytes.try_into().unwrap_or(u32::MAX))
            .map(Some)
            .map_err(busy)
    }

    pub fn allows_anonymous(&self) -> bool {
        self.anonymous.is_some()
    }

    pub fn anonymous(&self, request: &HttpRequest) -> Result<Actor> {
        let closed = || Reason::Unauthenticated.because("This service takes no anonymous links.");
        self.anonymous.as_ref().ok_or_else(closed)?.spend(&self.proxies.client(request))?;
        Ok(Actor::Anonymous { client: Digest::of(self.proxies.sender(request).client.to_string()) })
    }

    /// Runs a check of this user's password, unless too many have failed of late.
    pub async fn guess<T>(
        &self,
        request: &HttpRequest,
        name: &str,
        check: impl Future<Output = manage::Result<T>>,
    ) -> Result<T> {
        let name = Digest::of(name.trim().to_ascii_lowercase());
        let guess = self.guesses.admit(self.proxies.sender(request), name)?;
        let admitted = check.await?;
        guess.refund();
        Ok(admitted)
    }

    pub fn import_permit(&self) -> Result<SemaphorePermit<'_>> {
        let busy = |_| Problem::unavailable("Other imports are under way. Try again shortly.");
        self.imports.try_acquire().map_err(busy)
    }

    pub fn export_permit(&self) -> Result<OwnedSemaphorePermit> {
        let busy = |_| Problem::unavailable("Too many exports are under way. Try again shortly.");
        self.exports.clone().try_acquire_owned().map_err(busy)
    }

    pub fn batch_permit(&self) -> Result<SemaphorePermit<'_>> {
        let busy = |_| Problem::unavailable("Too many batches are under way. Try again shortly.");
        self.batches.try_acquire().map_err(busy)
    }
}
