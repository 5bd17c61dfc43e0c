//! Loads a link from the layers beyond memory: Redis, and then the database.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use cache::Cache;
use shortener_core::{LinkKey, Target};
use store::{Found, Source, TargetStore};
use tokio::time::timeout;

use super::answer::{Answer, Layer};
use super::memory::KnownVersions;
use crate::incidents::{Incident, IncidentLog};

/// How long Redis has to answer before the database is asked as well. A command times out only after several times the
/// latency objective, so visitors would otherwise feel each pause of Redis.
const HEDGE_DELAY: Duration = Duration::from_millis(20);

/// Asks the stores for links, and fills Redis with what the database has.
#[derive(Debug)]
pub(crate) struct Loader {
    pub cache: Option<Cache>,
    pub store: Arc<dyn TargetStore>,
    pub incidents: Arc<IncidentLog>,
}

impl Loader {
    /// Finds the link in the first store that has its latest version, or else the newest copy of it. It calls
    /// `before_database` if Redis is not enough.
    pub(super) async fn load(
        &self,
        key: &LinkKey,
        versions: KnownVersions,
        before_database: impl FnOnce(),
    ) -> Answer {
        let mut redis = pin!(self.ask_redis(key));
        let mut database = Box::pin(async {
            before_database();
            self.store.target(key, versions.latest).await
        });
        let (copy, outcome) = if let Ok(copy) = timeout(HEDGE_DELAY, &mut redis).await {
            (copy, None)
        } else {
            tokio::select! {
                biased;
                copy = &mut redis => (copy, None),
                outcome = &mut database => {
                    let has_failed = matches!(outcome, Err(_) | Ok(Some(Found { source: Source::StaleReplica, .. })));
                    (if has_failed { redis.await } else { None }, Some(outcome))
                }
            }
        };
        let old_copy = match copy {
            Some(copy) if copy.version >= versions.latest => {
                return Answer::found(copy, Layer::Redis);
            }
            copy => copy,
        };
        let outcome = match outcome {
            Some(outcome) => outcome,
            None => database.await,
        };
        let stale_row = match outcome {
            Ok(None) => return Answer::NOT_FOUND,
            // The write tier puts each change again after `--max-replica-lag`. An older copy that was
            // put later than that could stay in Redis until it expires, so a stale one is not put.
            Ok(Some(Found { target, source: Source::StaleReplica })) => Some(target),
            Ok(Some(found)) => {
                self.fill_redis(key, &found, old_copy.is_some());
                let layer =
                    if found.source == Source::Replica { Layer::Replica } else { Layer::Primary };
                return Answer::found(found.target, layer);
            }
            Err(error) => {
                self.incidents.set_cause(
                    Incident::NoLookup,
                    format!("for {}: {error}", cache::entry::key(key)),
                );
                None
            }
        };
        let copies = stale_row.into_iter().chain(old_copy);
        let newest =
            copies.filter(|copy| copy.version >= versions.cached).max_by_key(|copy| copy.version);
        newest.map_or(Answer::UNAVAILABLE, |copy| Answer::found(copy, Layer::Stale))
    }

    pub(super) async fn ask_redis(&self, key: &LinkKey) -> Option<Target> {
        self.cache.as_ref()?.get(key).await.ok()?
    }

    fn fill_redis(&self, key: &LinkKey, Found { target, source }: &Found, has_old_copy: bool) {
        let Some(cache) = &self.cache else { return };
        match source {
            // A brief put would soon leave Redis with no copy at all, at a time when the replicas may be down.
            Source::PrimaryMaybeUnreplicated if has_old_copy => {}
            Source::PrimaryMaybeUnreplicated => cache.put_briefly(key.clone(), target.clone()),
            _ => cache.put_later(key.clone(), target.clone()),
        }
    }
}
