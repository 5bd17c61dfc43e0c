//! Who is let in, and how often.

use actix_web::HttpRequest;
use actix_web::http::header::AUTHORIZATION;
use manage::{Authenticator, Caller, Reason};
use runtime::{Client, ProxySettings, RateLimit};
use shortener_core::Digest;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::WriteSettings;
use crate::{Problem, Result};

/// Each may hold several times its 8 MiB in memory.
const BATCHES_AT_ONCE: usize = 32;
/// And each of these its 64 MiB.
const IMPORTS_AT_ONCE: usize = 2;

#[derive(Debug)]
pub(crate) struct Gate {
    authenticator: Authenticator,
    proxies: ProxySettings,
    keys: RateLimit<Digest>,
    /// None unless anonymous callers are allowed.
    anonymous: Option<RateLimit<Client>>,
    batches: Semaphore,
    imports: Semaphore,
    /// By client, and also by name where clients cannot be told apart.
    guessers: RateLimit<(Client, Option<Digest>)>,
    guessed_names: RateLimit<Digest>,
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
            keys: RateLimit::per_minute(settings.key_rate),
            anonymous: settings
                .allow_anonymous
                .then(|| RateLimit::per_minute(settings.anonymous_rate)),
            batches: Semaphore::new(BATCHES_AT_ONCE),
            imports: Semaphore::new(IMPORTS_AT_ONCE),
            guessers: RateLimit::per_minute(settings.sign_in_rate),
            guessed_names: RateLimit::per_minute(settings.sign_in_rate.saturating_mul(3)),
        }
    }

    pub async fn caller(&self, request: &HttpRequest) -> Result<Caller> {
        let secret = bearer(request).ok_or_else(|| {
            Reason::Unauthenticated
                .because("Send an API key in the header `Authorization: Bearer KEY`.")
        })?;
        self.holder_of(secret).await
    }

    pub async fn holder_of(&self, secret: &str) -> Result<Caller> {
        let caller = self.authenticator.authenticate(secret).await?;
        // Only after that, so that made-up keys cannot crowd real ones out of the table.
        self.charge(secret).map(|()| caller)
    }

    /// For after a body that may have been slow to arrive. It is not counted a second time.
    pub async fn same_caller(&self, request: &HttpRequest) -> Result<Caller> {
        Ok(self.authenticator.authenticate(bearer(request).unwrap_or_default()).await?)
    }

    /// Counts a request against the rate of its key or sign-in.
    pub fn charge(&self, secret: &str) -> Result<()> {
        Ok(self.keys.spend(&Digest::of(secret))?)
    }

    /// A key that is sent must be right, even where none is needed.
    pub async fn caller_or_anonymous(&self, request: &HttpRequest) -> Result<Caller> {
        if self.allows_anonymous() && !request.headers().contains_key(AUTHORIZATION) {
            return self.anonymous(request);
        }
        self.caller(request).await
    }

    pub fn allows_anonymous(&self) -> bool {
        self.anonymous.is_some()
    }

    pub fn anonymous(&self, request: &HttpRequest) -> Result<Caller> {
        let closed = || Reason::Unauthenticated.because("This service takes no anonymous links.");
        self.anonymous.as_ref().ok_or_else(closed)?.spend(&self.proxies.client(request))?;
        Ok(Caller::Anonymous)
    }

    /// Runs a check of this user's password, unless too many have failed of late.
    pub async fn guess<T>(
        &self,
        request: &HttpRequest,
        name: &str,
        check: impl Future<Output = manage::Result<T>>,
    ) -> Result<T> {
        let name = Digest::of(name.trim().to_ascii_lowercase());
        // Behind an undeclared proxy everyone is one client, so a guesser must lock only one name.
        let guesser = (self.proxies.client(request), (!self.proxies.is_declared()).then_some(name));
        self.guessers.spend(&guesser).and_then(|()| self.guessed_names.spend(&name))?;
        let admitted = check.await?;
        self.guessers.refund(&guesser);
        self.guessed_names.refund(&name);
        Ok(admitted)
    }

    pub fn import_turn(&self) -> Result<SemaphorePermit<'_>> {
        let busy = |_| Problem::unavailable("Other imports are under way. Try again shortly.");
        self.imports.try_acquire().map_err(busy)
    }

    pub fn batch_turn(&self) -> Result<SemaphorePermit<'_>> {
        let busy = |_| Problem::unavailable("Too many batches are under way. Try again shortly.");
        self.batches.try_acquire().map_err(busy)
    }
}

fn bearer(request: &HttpRequest) -> Option<&str> {
    let (scheme, secret) = request.headers().get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim())
}
