//! Checks the passwords that visitors send: one at a time, off the workers, and only so often.

use std::sync::Arc;
use std::time::Duration;

use actix_web::HttpRequest;
use actix_web::dev::Payload;
use actix_web::web::UrlEncoded;
use quick_cache::sync::Cache;
use runtime::{GuessLimit, Limited, ProxySettings};
use serde::Deserialize;
use shortener_core::{Digest, LinkId, Password, PasswordHash};
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use crate::RedirectSettings;
use crate::pages::Asking;

/// The longest password, with each of its bytes escaped.
const LONGEST_FORM: usize = 4_096;
const FORM_DEADLINE: Duration = Duration::from_secs(10);
const QUEUE: usize = 100;
const WAIT: Duration = Duration::from_secs(2);
const REMEMBERED: usize = 1_000;

#[derive(Deserialize)]
struct Form {
    password: Password,
}

/// None unless the body is our form, filled in.
pub(crate) async fn sent_in(request: &HttpRequest, body: &mut Payload) -> Option<Password> {
    let form = UrlEncoded::<Form>::new(request, body).limit(LONGEST_FORM);
    let Form { password } = timeout(FORM_DEADLINE, form).await.ok()?.ok()?;
    (!password.is_empty()).then_some(password)
}

#[derive(Debug)]
pub(crate) struct Passwords {
    proxies: ProxySettings,
    guesses: GuessLimit<LinkId>,
    /// So that a crowd which knows a password costs one slow hash, and not one each.
    admitted: Cache<Digest, ()>,
    queue: Semaphore,
    turn: Arc<Semaphore>,
}

impl Passwords {
    pub fn new(settings: &RedirectSettings, proxies: &ProxySettings) -> Self {
        Self {
            proxies: proxies.clone(),
            guesses: GuessLimit::new(settings.password_rate, settings.link_password_rate),
            admitted: Cache::new(REMEMBERED),
            queue: Semaphore::new(QUEUE),
            turn: Semaphore::new(1).into(),
        }
    }

    pub async fn check(
        &self,
        request: &HttpRequest,
        link: LinkId,
        hash: &PasswordHash,
        guess: Password,
    ) -> Result<(), Asking> {
        // Counted first, since one who hangs up has still learnt that the guess was not the remembered one.
        let counted = self.guesses.admit(self.proxies.sender(request), link)?;
        let pair = hash.paired_with(&guess);
        if self.admitted.get(&pair).is_none() {
            if !self.verify(hash.clone(), guess).await.ok_or(Asking::Busy)? {
                return Err(Asking::Wrong);
            }
            self.admitted.insert(pair, ());
        }
        counted.refund();
        Ok(())
    }

    async fn verify(&self, hash: PasswordHash, guess: Password) -> Option<bool> {
        let _place = self.queue.try_acquire().ok()?;
        let turn = timeout(WAIT, self.turn.clone().acquire_owned()).await.ok()?.ok()?;
        // The turn goes with the work, which runs on if the visitor hangs up.
        spawn_blocking(move || (hash.admits(&guess), drop(turn)).0).await.ok()
    }
}

impl From<Limited> for Asking {
    fn from(limited: Limited) -> Self {
        Self::TooOften(limited)
    }
}
