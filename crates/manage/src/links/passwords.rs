//! Hashes the passwords of links.

use std::collections::{HashMap, HashSet};

use serde::Serialize;
use shortener_core::{Password, PasswordHash};
use tracing::instrument;

use super::{LinkRequest, Links};
use crate::error::invalid;
use crate::{Reason, Refusal, Result};

/// Some two seconds of hashing.
const MOST_IN_A_BATCH: usize = 100;

/// A request with the hash of its password, which is all of that to be kept or compared.
#[derive(Debug, Serialize)]
pub(super) struct Hashed {
    pub request: LinkRequest,
    pub password: Option<PasswordHash>,
}

impl Links {
    pub(super) async fn hash_all(
        &self,
        requests: Vec<Result<LinkRequest, Refusal>>,
        salt: impl Fn() -> [u8; 16],
    ) -> Result<Vec<Result<Hashed, Refusal>>> {
        let passwords: HashSet<_> = requests.iter().flatten().flat_map(|r| &r.password).collect();
        if passwords.len() > MOST_IN_A_BATCH {
            let problem =
                format!("has more than {MOST_IN_A_BATCH} different passwords; split the batch");
            return Err(Reason::TooLarge.at("links", problem).into());
        }
        let mut hashes = HashMap::new();
        for password in passwords {
            hashes.insert(password.clone(), self.hash(password.clone(), salt()).await?);
        }
        let with_hash = |mut request: LinkRequest| {
            let password =
                request.password.take().map_or(Ok(None), |given| hashes[&given].clone())?;
            Ok(Hashed { request, password })
        };
        Ok(requests.into_iter().map(|request| request.and_then(with_hash)).collect())
    }

    /// An empty password is none, as a form's blank field means.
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
