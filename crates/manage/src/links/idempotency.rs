//! Lets a client repeat a create whose answer it never got, without making a second link.
//!
//! A create with an `Idempotency-Key` stores an *idempotency record* in the same transaction as its
//! links. The record holds a *fingerprint*, which is a hash of the request, and what was done for
//! each link. A repeat with the same key and fingerprint is answered from the record.

use std::time::Duration;

use shortener_core::{Digest, Label, Link};
use store::{IdempotencyKey, NewIdempotencyRecord, StoreError, Stores};

use super::passwords::HashedRequest;
use super::plan::Step;
use crate::background::{PRUNE_INTERVAL, repeat};
use crate::error::invalid;
use crate::{Actor, Reason, Refusal, Result, now};

const FIELD: &str = "Idempotency-Key";
const RECORD_LIFETIME: Duration = Duration::from_hours(24);

/// The key and the fingerprint of a create that came with an `Idempotency-Key`.
#[derive(Debug)]
pub(super) struct IdempotentRequest {
    key: IdempotencyKey,
    fingerprint: Digest,
}

impl IdempotentRequest {
    /// Validates the key, and takes the fingerprint of the requests. Each user has keys of their
    /// own, and so has each anonymous caller's address.
    pub fn new(
        actor: &Actor,
        key: &str,
        requests: &[Result<HashedRequest, Refusal>],
    ) -> Result<Self, Refusal> {
        let key: Label<255> = key.parse().map_err(invalid(FIELD))?;
        let user = actor.principal().map(|principal| principal.user.id);
        let key = match actor {
            Actor::Anonymous { client } => {
                Digest::of([&client.0, key.as_str().as_bytes()].concat())
            }
            _ => Digest::of(key.as_str()),
        };
        // The parsed requests are hashed, not the body, so that the order of fields makes no
        // difference.
        let parsed: Vec<_> = requests
            .iter()
            .map(|request| request.as_ref().map_err(|refusal| (refusal.reason, &refusal.field)))
            .collect();
        Ok(Self {
            key: IdempotencyKey { user, key, since: now() - RECORD_LIFETIME },
            fingerprint: Digest::of(to_json(&parsed)),
        })
    }

    /// Derives the salt for a request's passwords from its idempotency key.
    ///
    /// A repeat then gets the same password hashes, and so the same fingerprint. With a random
    /// salt, recognising it would mean storing a fast, and therefore weak, hash of the password.
    pub fn salt(actor: &Actor, key: &str) -> [u8; 16] {
        let user = actor.principal().map_or(0, |principal| principal.user.id.0);
        let Digest(bytes) = Digest::of(format!("salt {user} {}", key.trim()));
        *bytes.first_chunk().expect("a digest has 32 bytes")
    }

    /// Builds the idempotency record to store with the links of a plan.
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

    /// Returns the steps and the inserted links of an earlier request with this key, if there was
    /// one. It refuses if that was a different request.
    pub async fn earlier_outcome(
        &self,
        stores: &Stores,
    ) -> Result<Option<(Vec<Step>, Vec<Option<Link>>)>> {
        let Some(record) = stores.idempotency.record(self.key).await? else { return Ok(None) };
        if record.fingerprint != self.fingerprint {
            let problem = "was used for a different request in the last 24 hours; use a new key";
            return Err(Reason::IdempotencyMismatch.at(FIELD, problem).into());
        }
        let steps = serde_json::from_str(&record.outcomes)
            .map_err(|error| StoreError::Unreadable(format!("an idempotency record: {error}")))?;
        Ok(Some((steps, record.links)))
    }
}

fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("requests and steps are plain data")
}

/// Starts the task that deletes idempotency records as they expire.
pub(crate) fn prune_idempotency_records(stores: &Stores) {
    let store = stores.idempotency.clone();
    repeat("prune_idempotency_records", PRUNE_INTERVAL, store, async |store| {
        Ok(store.prune_records(now() - RECORD_LIFETIME).await? > 0)
    });
}
