//! Chooses the PostgreSQL server that answers a redirect's lookup: a replica that is recent enough,
//! else the primary. If the primary fails, the newest row on any replica is used.

use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::join_all;
use prometheus::Registry;
use shortener_core::{Domain, DomainSettings, IncarnationId, LinkKey, Target, Version};
use tokio::sync::watch;

use super::PostgresUrl;
use super::lookups::Lookups;
use super::plans::PlanCacheMode;
use super::pool::{Limits, Pool};
use super::replicas::{Answer, Replicas};
use crate::sql::domains::{SELECT_DOMAINS, domain, gather};
use crate::sql::targets::{READINESS_CHECK, any_link_on, recently_clicked};
use crate::sql::{Query, link_columns};
use crate::{Found, Result, Source, StoreError, TargetStore};

/// The limits of a pool for lookups. It is small, so that a flood of unknown codes cannot keep the
/// primary from serving creates.
pub(super) const LOOKUP_LIMITS: Limits = Limits {
    max_connections: 8,
    max_queued: 1_024,
    max_wait: Duration::from_millis(500),
    deadline: Duration::from_secs(1),
    plans: PlanCacheMode::Generic,
};

/// The [`TargetStore`] for PostgreSQL.
#[derive(Debug)]
pub(crate) struct Targets {
    primary: Lookups,
    replicas: Replicas,
}

impl Targets {
    pub fn open(
        primary: &PostgresUrl,
        replicas: &[PostgresUrl],
        max_lag: Duration,
        incarnation: watch::Receiver<Option<IncarnationId>>,
        registry: &Registry,
    ) -> Result<Self> {
        Ok(Self {
            primary: Lookups::new(
                Pool::open("lookup", primary.writable(), LOOKUP_LIMITS, registry)?,
                None,
            ),
            replicas: Replicas::open(primary, replicas, max_lag, incarnation, registry)?,
        })
    }
}

#[async_trait]
impl TargetStore for Targets {
    async fn target(&self, key: &LinkKey, min_version: Version) -> Result<Option<Found>> {
        let found = |source| move |target| Found { target, source };
        let mut replicas = self.replicas.round_robin();
        let mut stale_rows: Vec<Target> = Vec::new();
        let mut last_answer = None;
        for replica in replicas.by_ref() {
            match self.replicas.look_up(replica, key, min_version).await {
                Answer::Recent(target) => return Ok(Some(found(Source::Replica)(target))),
                // Only the primary can confirm that a link does not exist, so no other replica is asked.
                Answer::NotFound => {
                    last_answer = Some(Answer::NotFound);
                    break;
                }
                answer => {
                    stale_rows.extend(answer.target());
                    last_answer = Some(answer);
                }
            }
        }
        if let Some(answer) = &last_answer {
            self.replicas.count_fallback(answer);
        }

        let failure = match self.primary.find(key).await {
            Ok(row) => return Ok(row.map(|(row, _)| from_primary(row, last_answer.is_some()))),
            Err(failure) => failure,
        };
        // Try the remaining replicas too: a commit waits for only one standby, so another may have
        // a row that the first lacked.
        for replica in replicas {
            stale_rows.extend(self.replicas.look_up(replica, key, min_version).await.target());
        }
        let newest = stale_rows.into_iter().max_by_key(|row| row.version);

        newest.map(found(Source::StaleReplica)).map(Some).ok_or(failure)
    }

    async fn recently_clicked(&self, limit: u32) -> Result<Vec<LinkKey>> {
        self.primary.pool.fetch(&recently_clicked(limit), link_columns::key).await
    }

    async fn has_links_on(&self, domain: &Domain) -> Result<bool> {
        Ok(!self.primary.pool.fetch(&any_link_on(domain), |_| Ok(())).await?.is_empty())
    }

    async fn domains(&self, may_be_stale: bool) -> Result<Vec<(Domain, DomainSettings)>> {
        let query = Query::new(SELECT_DOMAINS);
        let mut outcome = self.primary.pool.fetch(&query, domain).await;
        if may_be_stale {
            for replica in self.replicas.round_robin() {
                if outcome.is_err() {
                    outcome = replica.lookups.pool.fetch(&query, domain).await.or(outcome);
                }
            }
        }
        outcome.map(gather)
    }

    async fn check(&self) -> Result<()> {
        let query = Query::new(READINESS_CHECK);
        let replicas = self.replicas.round_robin().map(|replica| &replica.lookups.pool);
        let pools = [&self.primary.pool].into_iter().chain(replicas).collect::<Vec<_>>();
        let mut outcomes = join_all(pools.iter().map(|pool| pool.fetch(&query, |_| Ok(())))).await;
        // Report a misconfiguration on any server first, else any success, else the primary's
        // failure.
        outcomes.sort_by_key(|outcome| match outcome {
            Err(StoreError::Misconfigured(_) | StoreError::Forbidden(_)) => 0,
            Ok(_) => 1,
            Err(_) => 2,
        });
        outcomes.swap_remove(0).map(drop)
    }
}

/// Wraps a row from the primary, and marks it if a failover could still undo it.
fn from_primary(target: Target, has_replicas: bool) -> Found {
    // A generated code that was never edited is safe: nobody learns the code until its create is
    // durable.
    let may_be_undone = has_replicas && (target.is_alias || target.version > Version::default());
    Found {
        target,
        source: if may_be_undone { Source::PrimaryMaybeUnreplicated } else { Source::Primary },
    }
}
