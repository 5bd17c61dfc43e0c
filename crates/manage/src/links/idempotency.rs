//! Lets a client repeat a create whose answer it never got, without making a second link.

use std::time::Duration;

use shortener_core::{Digest, Label, Link};
use store::{Claim, ReceiptKey, StoreError, Stores};

use super::Links;
use super::passwords::Hashed;
use super::plan::Step;
use crate::chores::{BETWEEN_PRUNINGS, repeat};
use crate::error::invalid;
use crate::{Caller, Reason, Refusal, Result, now};

const FIELD: &str = "Idempotency-Key";
const LIFETIME: Duration = Duration::from_hours(24);

#[derive(Debug)]
pub(super) struct Idempotency {
    key: ReceiptKey,
    fingerprint: Digest,
}

impl Idempotency {
    pub fn new(
        caller: &Caller,
        key: &str,
        requests: &[Result<Hashed, Refusal>],
    ) -> Result<Self, Refusal> {
        let key: Label<255> = key.parse().map_err(invalid(FIELD))?;
        let (user, key) = match caller {
            Caller::Member(member) => (Some(member.user.id), Digest::of(key.as_str())),
            Caller::Anonymous { client } => {
                (None, Digest::of([&client.0, key.as_str().as_bytes()].concat()))
            }
        };
        // What was understood is compared, so that the order of fields makes no difference.
        let understood: Vec<_> = requests
            .iter()
            .map(|request| request.as_ref().map_err(|refusal| (refusal.reason, &refusal.field)))
            .collect();
        Ok(Self {
            key: ReceiptKey { user, key, since: now() - LIFETIME },
            fingerprint: Digest::of(to_json(&understood)),
        })
    }

    /// A repeat must hash its password as the first request did, or it could not be recognised
    /// without keeping a quick hash of that.
    pub fn salt(caller: &Caller, key: &str) -> [u8; 16] {
        let user = caller.member().map_or(0, |member| member.user.id.0);
        let Digest(bytes) = Digest::of(format!("salt {user} {}", key.trim()));
        *bytes.first_chunk().expect("a digest has 32 bytes")
    }

    pub fn claim(&self, steps: &[Step]) -> Claim {
        let reused = steps.iter().filter_map(|step| match step {
            Step::Reuse(Some(link)) => Some(link.id),
            _ => None,
        });
        Claim {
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
        let Some(receipt) = stores.receipts.receipt(self.key).await? else { return Ok(None) };
        if receipt.fingerprint != self.fingerprint {
            let complaint = "was used for a different request in the last 24 hours; use a new key";
            return Err(Reason::IdempotencyMismatch.at(FIELD, complaint).into());
        }
        let steps = serde_json::from_str(&receipt.outcomes)
            .map_err(|error| StoreError::Unreadable(format!("a receipt: {error}")))?;
        Ok(Some((steps, receipt.links)))
    }
}

fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("requests and steps are plain data")
}

impl Links {
    /// Deletes receipts as they expire, for ever. Any number of nodes may run it at once.
    pub async fn prune_receipts(&self) {
        let prune =
            || async { Ok(self.stores.receipts.prune_receipts(now() - LIFETIME).await? > 0) };
        repeat("prune idempotency keys", BETWEEN_PRUNINGS, prune).await;
    }
}
