//! Hashes the passwords of links.

use std::collections::{HashMap, HashSet};

use serde::Serialize;
use shortener_core::{Password, PasswordHash};
use tracing::instrument;

use super::{LinkRequest, Links};
use crate::error::invalid;
use crate::{Reason, Refusal, Result};

/// How many different passwords a batch may have. Hashing this many takes about two seconds.
const MAX_PASSWORDS_PER_BATCH: usize = 100;

/// A request whose password has been replaced by its hash, so that the password itself is never
/// kept or compared.
///
/// Its JSON form gives the fingerprint in stored idempotency records, so its fields must keep their
/// names and order.
#[derive(Debug, Serialize)]
pub(super) struct HashedRequest {
    pub request: LinkRequest,
    pub password: Option<PasswordHash>,
}

impl Links {
    /// Replaces each request's password by its hash. A password that several requests share is
    /// hashed once.
    pub(super) async fn hash_all(
        &self,
        requests: Vec<Result<LinkRequest, Refusal>>,
        salt: impl Fn() -> [u8; 16],
    ) -> Result<Vec<Result<HashedRequest, Refusal>>> {
        let passwords: HashSet<_> = requests.iter().flatten().flat_map(|r| &r.password).collect();
        if passwords.len() > MAX_PASSWORDS_PER_BATCH {
            let problem = format!(
                "has more than {MAX_PASSWORDS_PER_BATCH} different passwords; split the batch"
            );
            return Err(Reason::TooLarge.at("links", problem).into());
        }
        let mut hashes = HashMap::new();
        for password in passwords {
            hashes.insert(password.clone(), self.hash(password.clone(), salt()).await?);
        }
        let with_hash = |mut request: LinkRequest| {
            let password =
                request.password.take().map_or(Ok(None), |given| hashes[&given].clone())?;
            Ok(HashedRequest { request, password })
        };
        Ok(requests.into_iter().map(|request| request.and_then(with_hash)).collect())
    }

    /// Hashes a link's password. An empty one means no password, as a form's blank field does.
    ///
    /// The inner error is a refusal of this password. The outer one means that the queue for
    /// hashing is full.
    #[instrument(name = "hash_password", skip_all)]
    pub(super) async fn hash(
        &self,
        password: Password,
        salt: [u8; 16],
    ) -> Result<Result<Option<PasswordHash>, Refusal>> {
        if password.is_empty() {
            return Ok(Ok(None));
        }
        let hash = self.hash_queue.run(move || password.hash(salt)).await?;
        Ok(hash.map(Some).map_err(invalid("password")))
    }
}
