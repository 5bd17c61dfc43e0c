//! Lets a client repeat a create whose answer it never got, without making a second link.

use std::time::Duration;

use shortener_core::{Digest, Label, Link};
use store::{IdempotencyKey, NewIdempotencyRecord, StoreError, Stores};

use super::passwords::Hashed;
use super::plan::Step;
use crate::background::{PRUNE_INTERVAL, repeat};
use crate::error::invalid;
use crate::{Actor, Reason, Refusal, Result, now};

const FIELD: &str = "Idempotency-Key";
const LIFETIME: Duration = Duration::from_hours(24);

#[derive(Debug)]
pub(super) struct Idempotency {
    key: IdempotencyKey,
    fingerprint: Digest,
}

impl Idempotency {
    pub fn new(
        actor: &Actor,
        key: &str,
        requests: &[Result<Hashed, Refusal>],
    ) -> Result<Self, Refusal> {
        let key: Label<255> = key.parse().map_err(invalid(FIELD))?;
        let user = actor.principal().map(|principal| principal.user.id);
        let key = match actor {
            Actor::Anonymous { client } => {
                Digest::of([&client.0, key.as_str().as_bytes()].concat())
            }
            _ => Digest::of(key.as_str()),
        };
        // What was understood is compared, so that the order of fields makes no difference.
        let understood: Vec<_> = requests
            .iter()
            .map(|request| request.as_ref().map_err(|refusal| (refusal.reason, &refusal.field)))
            .collect();
        Ok(Self {
            key: IdempotencyKey { user, key, since: now() - LIFETIME },
            fingerprint: Digest::of(to_json(&understood)),
        })
    }

    /// A repeat must hash its password as the first request did, or it could not be recognised
    /// without keeping a quick hash of that.
    pub fn salt(actor: &Actor, key: &str) -> [u8; 16] {
        let user = actor.principal().map_or(0, |principal| principal.user.id.0);
        let Digest(bytes) = Digest::of(format!("salt {user} {}", key.trim()));
        *bytes.first_chunk().expect("a digest has 32 bytes")
    }

    pub fn record(&self, steps: &[Step]) -> NewIdempotencyRecord {
        let reused = steps.iter().filter_map(|step| match step {
            Step::Reuse(Some(link)) => Some(link.id),
            _ => None,
        });
        NewIdempotencyRecord {
            key: self.key,
            fingerprint: self.fingerprint,
            outcomes: to_json(&steps),
            reused: reused.collect(),
            at: now(),
        }
    }

    /// What was done for the first request with this key, if there was one.
    pub async fn first_answer(
        &self,
        stores: &Stores,
    ) -> Result<Option<(Vec<Step>, Vec<Option<Link>>)>> {
        let Some(receipt) = stores.idempotency.receipt(self.key).await? else { return Ok(None) };
        if receipt.fingerprint != self.fingerprint {
            let problem = "was used for a different request in the last 24 hours; use a new key";
            return Err(Reason::IdempotencyMismatch.at(FIELD, problem).into());
        }
        let steps = serde_json::from_str(&receipt.outcomes)
            .map_err(|error| StoreError::Unreadable(format!("a receipt: {error}")))?;
        Ok(Some((steps, receipt.links)))
    }
}

fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("requests and steps are plain data")
}

/// Starts the task that deletes idempotency records as they expire.
pub(crate) fn prune_idempotency_records(stores: &Stores) {
    repeat(
        "prune_idempotency_records",
        PRUNE_INTERVAL,
        stores.idempotency.clone(),
        async |store| Ok(store.prune_records(now() - LIFETIME).await? > 0),
    );
}
