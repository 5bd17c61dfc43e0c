//! Who is let in, and how often.

use actix_web::HttpRequest;
use actix_web::http::header::AUTHORIZATION;
use manage::{Authenticator, Caller, Reason};
use runtime::{Client, ProxySettings, RateLimit};
use shortener_core::Digest;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::{Problem, Result};
use crate::WriteSettings;

/// Each may hold several times its 8 MiB in memory.
const BATCHES_AT_ONCE: usize = 32;

#[derive(Debug)]
pub(crate) struct Gate {
    authenticator: Authenticator,
    proxies: ProxySettings,
    keys: RateLimit<Digest>,
    /// None unless anonymous callers are allowed.
    anonymous: Option<RateLimit<Client>>,
    batches: Semaphore,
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
        }
    }

    pub(super) async fn caller(&self, request: &HttpRequest) -> Result<Caller> {
        let secret = bearer(request).ok_or_else(|| {
            Reason::Unauthenticated
                .because("Send an API key in the header `Authorization: Bearer KEY`.")
        })?;
        let caller = self.authenticator.authenticate(secret).await?;
        // Only after that, so that made-up keys cannot crowd real ones out of the table.
        self.keys.spend(&Digest::of(secret))?;
        Ok(caller)
    }

    /// For after a body that may have been slow to arrive. It is not counted a second time.
    pub(super) async fn same_caller(&self, request: &HttpRequest) -> Result<Caller> {
        Ok(self.authenticator.authenticate(bearer(request).unwrap_or_default()).await?)
    }

    /// A key that is sent must be right, even where none is needed.
    pub(super) async fn caller_or_anonymous(&self, request: &HttpRequest) -> Result<Caller> {
        match &self.anonymous {
            Some(limit) if !request.headers().contains_key(AUTHORIZATION) => {
                limit.spend(&self.proxies.client(request))?;
                Ok(Caller::Anonymous)
            }
            _ => self.caller(request).await,
        }
    }

    pub(super) fn batch_turn(&self) -> Result<SemaphorePermit<'_>> {
        let busy = |_| Problem::unavailable("Too many batches are under way. Try again shortly.");
        self.batches.try_acquire().map_err(busy)
    }
}

fn bearer(request: &HttpRequest) -> Option<&str> {
    let (scheme, secret) = request.headers().get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim())
}
