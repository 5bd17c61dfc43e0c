//! Creating links: plan from what is there, commit all at once, and plan again if another request
//! got in between.

use std::time::Duration;

use shortener_core::{Link, Scope};
use store::{Insertion, StoreError};
use tokio::time::{Instant, timeout_at};

use super::idempotency::Idempotency;
use super::plan::{Plan, Step, answers};
use super::{LinkRequest, Links};
use crate::{Caller, Reason, Refusal, Result};

pub const BATCH_LIMIT: usize = 1_000;

/// Even at 3.6 billion links only one drawn code in a thousand is in use, so this many attempts
/// fail only when something is broken.
const ATTEMPTS: usize = 10;

/// Each query has its own deadline, but a batch with `reuse` makes one for every link.
const PLANNING_DEADLINE: Duration = Duration::from_secs(15);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Created {
    pub link: Link,
    /// False if an existing link was reused.
    pub is_new: bool,
}

impl Links {
    pub async fn create(
        &self,
        caller: &Caller,
        request: LinkRequest,
        idempotency_key: Option<&str>,
    ) -> Result<Created> {
        if caller.member().is_some() {
            caller.with_scope(Scope::Write)?;
        } else if request != (LinkRequest { url: request.url.clone(), ..LinkRequest::default() }) {
            let detail = "Without an API key only `url` can be given.";
            return Err(Reason::Unauthenticated.because(detail).into());
        }
        Ok(self.create_all(caller, vec![Ok(request)], idempotency_key).await?.remove(0)?)
    }

    /// Answers each request in order. Those that a skin could not read come in as refusals.
    pub async fn create_batch(
        &self,
        caller: &Caller,
        requests: Vec<Result<LinkRequest, Refusal>>,
        idempotency_key: Option<&str>,
    ) -> Result<Vec<Result<Created, Refusal>>> {
        caller.with_scope(Scope::Write)?;
        if requests.len() > BATCH_LIMIT {
            let complaint = format!("has more than {BATCH_LIMIT} entries; split the batch");
            return Err(Reason::TooLarge.at("links", complaint).into());
        }
        self.create_all(caller, requests, idempotency_key).await
    }

    async fn create_all(
        &self,
        caller: &Caller,
        requests: Vec<Result<LinkRequest, Refusal>>,
        idempotency_key: Option<&str>,
    ) -> Result<Vec<Result<Created, Refusal>>> {
        let salt =
            || idempotency_key.map_or_else(rand::random, |key| Idempotency::salt(caller, key));
        let requests = self.hash_all(requests, salt).await?;
        let idempotency =
            idempotency_key.map(|key| Idempotency::new(caller, key, &requests)).transpose()?;
        let mut drafts = self.draft_all(caller, requests).await?;

        let give_up = Instant::now() + PLANNING_DEADLINE;
        for _ in 0..ATTEMPTS {
            let Plan { inserts, steps } = timeout_at(give_up, self.plan(caller, &mut drafts))
                .await
                .map_err(|_| StoreError::TooSlow)??;
            // Asked after planning: a plan that met the first request's links finds its receipt.
            if let Some(idempotency) = &idempotency
                && let Some((steps, inserted)) = idempotency.first_answer(&self.stores).await?
            {
                self.stores.link_writer.confirm().await?;
                return Ok(answers(steps, &inserted));
            }
            if steps.iter().all(|step| matches!(step, Step::Refuse(_))) {
                return Ok(answers(steps, &[]));
            }
            if inserts.is_empty() && idempotency.is_none() {
                self.stores.link_writer.confirm().await?;
                return Ok(answers(steps, &[]));
            }

            let claim = idempotency.as_ref().map(|idempotency| idempotency.claim(&steps));
            match self.stores.link_writer.insert(inserts, claim).await? {
                Insertion::Done(inserted) => {
                    self.publish(inserted.iter().map(|l| (l.key.clone(), l.target()))).await;
                    return Ok(answers(steps, &inserted.into_iter().map(Some).collect::<Vec<_>>()));
                }
                Insertion::CodesTaken(taken) => {
                    let links = drafts.iter_mut().flatten().map(|draft| &mut draft.link);
                    for link in links.filter(|link| !link.is_alias && taken.contains(&link.key)) {
                        link.key.code = (self.draw_code)();
                    }
                }
                Insertion::Raced => {}
            }
        }
        // Random codes cannot collide this often, but aliases can lose this many races.
        let has_aliases = drafts.iter().flatten().any(|draft| draft.link.is_alias);
        let no_free_code = StoreError::Internal(format!("no free code in {ATTEMPTS} attempts"));
        Err(if has_aliases { StoreError::Overloaded } else { no_free_code }.into())
    }
}
