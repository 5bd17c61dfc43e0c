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
        let mut database = Box::pin(async {
            before_database();
            self.store.target(key, versions.latest).await
        });
        let (copy, outcome) = hedged(self.ask_redis(key), &mut database).await;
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

/// What the database has said about a link.
type Outcome = store::Result<Option<Found>>;

/// Asks Redis, and after [`HEDGE_DELAY`] the database too. Returns Redis's copy, and the database's outcome if that came first.
async fn hedged(
    redis: impl Future<Output = Option<Target>>,
    database: impl Future<Output = Outcome>,
) -> (Option<Target>, Option<Outcome>) {
    let mut redis = pin!(redis);
    if let Ok(copy) = timeout(HEDGE_DELAY, &mut redis).await {
        return (copy, None);
    }
    tokio::select! {
        biased;
        copy = &mut redis => (copy, None),
        outcome = database => {
            let has_failed = matches!(outcome, Err(_) | Ok(Some(Found { source: Source::StaleReplica, .. })));
            (if has_failed { redis.await } else { None }, Some(outcome))
        }
    }
}

#[cfg(test)]
mod tests {
    use shortener_core::{Destination, LinkId, TargetState, Version};
    use store::StoreError;
    use tokio::time::{Instant, sleep};

    use super::*;

    fn target() -> Target {
        Target {
            version: Version::default(),
            id: LinkId(1),
            owner: None,
            is_alias: false,
            forwards_path: false,
            state: TargetState::Active(Destination::from_stored("https://example.com/".to_owned())),
        }
    }

    /// Runs a lookup in which Redis has a copy after `redis_millis`, and the database takes 5 ms. Returns whether Redis's copy
    /// was used, and the milliseconds until the end.
    async fn look_up(redis_millis: u64, outcome: Outcome) -> (bool, u128) {
        let redis = async {
            sleep(Duration::from_millis(redis_millis)).await;
            Some(target())
        };
        let database = async {
            sleep(Duration::from_millis(5)).await;
            outcome
        };
        let start = Instant::now();
        let (copy, _) = hedged(redis, database).await;
        (copy.is_some(), start.elapsed().as_millis())
    }

    fn row_from(source: Source) -> Found {
        Found { target: target(), source }
    }

    #[tokio::test(start_paused = true)]
    async fn the_database_is_asked_only_once_redis_is_slow() {
        assert_eq!(look_up(19, Ok(Some(row_from(Source::Replica)))).await, (true, 19));
        assert_eq!(look_up(22, Ok(Some(row_from(Source::Replica)))).await, (true, 22));
        assert_eq!(look_up(200, Ok(Some(row_from(Source::Replica)))).await, (false, 25));
        assert_eq!(look_up(200, Ok(None)).await, (false, 25));
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_redis_is_awaited_if_the_database_has_no_sure_answer() {
        assert_eq!(look_up(200, Err(StoreError::Overloaded)).await, (true, 200));
        assert_eq!(look_up(200, Ok(Some(row_from(Source::StaleReplica)))).await, (true, 200));
    }
}
