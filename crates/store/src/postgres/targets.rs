//! Which server answers a lookup: a replica that is recent enough, else the primary, else any.

use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::join_all;
use prometheus::Registry;
use shortener_core::{Domain, HistoryId, LinkKey, Target, Version};
use tokio::sync::watch;

use super::PostgresUrl;
use super::lookups::Lookups;
use super::plans::Plans;
use super::pool::{Limits, Pool};
use super::replicas::{Answer, Replicas};
use crate::sql::Query;
use crate::sql::targets::{CHECK, any_link_on, target};
use crate::{Found, Result, Source, StoreError, TargetStore};

/// Small, so that a flood of unknown codes cannot take the primary away from creates.
pub(super) const LIMITS: Limits = Limits {
    connections: 8,
    queue: 1_024,
    wait: Duration::from_millis(500),
    deadline: Duration::from_secs(1),
    plans: Plans::OnceForAllValues,
};

#[derive(Debug)]
pub(crate) struct Targets {
    primary: Lookups<Target>,
    replicas: Replicas,
}

impl Targets {
    pub fn open(
        primary: &PostgresUrl,
        replicas: &[PostgresUrl],
        max_lag: Duration,
        history: watch::Receiver<Option<HistoryId>>,
        registry: &Registry,
    ) -> Result<Self> {
        Ok(Self {
            primary: Lookups::new(
                Pool::open("lookup", primary.writable(), LIMITS, registry)?,
                "link.*",
                target,
            ),
            replicas: Replicas::open(primary, replicas, max_lag, history, registry)?,
        })
    }
}

#[async_trait]
impl TargetStore for Targets {
    async fn target(&self, key: &LinkKey, at_least: Version) -> Result<Option<Found>> {
        let found = |source| move |target| Found { target, source };
        let mut replicas = self.replicas.in_turn();
        let mut copies: Vec<Target> = Vec::new();
        let mut last_answer = None;
        for replica in replicas.by_ref() {
            match self.replicas.ask(replica, key, at_least).await {
                Answer::Recent(target) => return Ok(Some(found(Source::Replica)(target))),
                Answer::Missing => {
                    last_answer = Some(Answer::Missing);
                    break;
                }
                answer => {
                    copies.extend(answer.copy());
                    last_answer = Some(answer);
                }
            }
        }
        if let Some(answer) = &last_answer {
            self.replicas.count_fallback(answer);
        }

        let failure = match self.primary.find(key).await {
            Ok(row) => return Ok(row.map(|row| from_primary(row, last_answer.is_some()))),
            Err(failure) => failure,
        };
        // A commit waits for only one standby, so another may have what the first had not.
        for replica in replicas {
            copies.extend(self.replicas.ask(replica, key, at_least).await.copy());
        }
        let newest = copies.into_iter().max_by_key(|copy| copy.version);
        let newest = newest.filter(|copy| copy.version >= at_least);
        newest.map(found(Source::LaggingReplica)).map(Some).ok_or(failure)
    }

    async fn edit_count(&self) -> Result<Option<i64>> {
        Ok(None)
    }

    async fn has_links_on(&self, domain: &Domain) -> Result<bool> {
        Ok(!self.primary.pool.fetch(&any_link_on(domain), |_| Ok(())).await?.is_empty())
    }

    async fn check(&self) -> Result<()> {
        // Naming `history` keeps the node waiting until the schema is this release's.
        let query = Query::new(format!("{CHECK} AND EXISTS (SELECT FROM history)"));
        let replicas = self.replicas.in_turn().map(|replica| &replica.lookups.pool);
        let pools = [&self.primary.pool].into_iter().chain(replicas).collect::<Vec<_>>();
        let mut outcomes = join_all(pools.iter().map(|pool| pool.fetch(&query, |_| Ok(())))).await;
        // A wrong setting counts for most, then a success, then the primary's failure.
        outcomes.sort_by_key(|outcome| match outcome {
            Err(StoreError::Misconfigured(_) | StoreError::Forbidden(_)) => 0,
            Ok(_) => 1,
            Err(_) => 2,
        });
        outcomes.swap_remove(0).map(drop)
    }
}

fn from_primary(target: Target, has_replicas: bool) -> Found {
    // Nobody is told a generated code until its create is safe.
    let may_be_undone = has_replicas && (target.is_alias || target.version > Version::default());
    Found { target, source: if may_be_undone { Source::PrimaryAlone } else { Source::Primary } }
}
