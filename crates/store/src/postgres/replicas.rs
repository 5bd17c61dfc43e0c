//! Read replicas, each of whose answers is judged by how far that server had got when it gave it.
//! One URL may be a balancer over several servers, so no verdict on a whole replica would do.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::RwLock;
use prometheus::{Gauge, GaugeVec, IntCounter, IntCounterVec, IntGauge, Opts, Registry};
use shortener_core::{HistoryId, LinkKey, Target, Version};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use super::PostgresUrl;
use super::history::{STORED_ID, stored_id};
use super::lag::{LogHistory, Position};
use super::lookups::Lookups;
use super::pool::{Limits, Pool};
use super::targets::LIMITS;
use crate::sql::Query;
use crate::sql::targets::target;
use crate::sql::values::Row;
use crate::{Result, StoreError};

const SAMPLE_INTERVAL: Duration = Duration::from_millis(250);

/// How long to leave alone a server that refuses to give its position.
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(10);

/// How far a server has got. A replica's URL may lead to one that has been promoted.
const POSITION: &str = "(CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn()
                              ELSE pg_current_wal_flush_lsn() END - '0/0')::bigint AS position";

#[derive(Debug)]
pub(super) enum Answer {
    Recent(Target),
    /// From a server that is too far behind, or older than a version already seen.
    Old(Target),
    Missing,
    Failed,
}

impl Answer {
    pub fn copy(&self) -> Option<Target> {
        match self {
            Self::Recent(target) | Self::Old(target) => Some(target.clone()),
            Self::Missing | Self::Failed => None,
        }
    }
}

#[derive(Debug)]
pub(super) struct Replica {
    pub lookups: Lookups<(Target, Position, HistoryId)>,
    /// Every lookup would fail while this is set, so none is sent.
    refuses_position: Arc<AtomicBool>,
}

#[derive(Debug)]
pub(super) struct Replicas {
    servers: Vec<Replica>,
    turn: AtomicUsize,
    positions: Arc<RwLock<LogHistory>>,
    history: watch::Receiver<Option<HistoryId>>,
    max_lag: Duration,
    /// For a lagging, a missing and a failed answer.
    fallbacks: [IntCounter; 3],
}

impl Replicas {
    pub fn open(
        primary: &PostgresUrl,
        urls: &[PostgresUrl],
        max_lag: Duration,
        history: watch::Receiver<Option<HistoryId>>,
        registry: &Registry,
    ) -> Result<Self> {
        let (fallbacks, lags) = register_metrics(registry).expect("a process has one such set");
        let positions = Arc::default();
        if !urls.is_empty() {
            // Its own connection: were it queued behind a flood, every replica would look stale.
            let limits = Limits { connections: 1, ..LIMITS };
            let pool = Pool::open("log-position", primary.writable(), limits, registry)?;
            let standbys = register_standbys(registry).expect("a process has one such gauge");
            tokio::spawn(sample_primary(pool, Arc::downgrade(&positions), standbys));
        }
        let (mut servers, columns) =
            (Vec::new(), format!("link.*, (SELECT {POSITION}), {STORED_ID}"));
        for (number, url) in (1..).zip(urls) {
            let name = format!("replica-{number}");
            let pool = Pool::open(&name, url.clone(), LIMITS, registry)?;
            let lookups = Lookups::new(pool, &columns, |row| {
                Ok((target(row)?, position(row)?, stored_id(row)?))
            });
            let (gauge, refuses_position) =
                (lags.with_label_values(&[name]), Arc::<AtomicBool>::default());
            tokio::spawn(report_lag(
                lookups.pool.clone(),
                Arc::downgrade(&positions),
                gauge,
                refuses_position.clone(),
            ));
            servers.push(Replica { lookups, refuses_position });
        }
        let fallbacks =
            ["lagging", "missing", "failed"].map(|reason| fallbacks.with_label_values(&[reason]));
        Ok(Self { servers, turn: AtomicUsize::new(0), positions, history, max_lag, fallbacks })
    }

    /// All of them, starting each time with the next.
    pub fn in_turn(&self) -> impl Iterator<Item = &Replica> + Send {
        let turn = self.turn.fetch_add(1, Ordering::Relaxed);
        let (earlier, later) =
            self.servers.split_at(turn.checked_rem(self.servers.len()).unwrap_or(0));
        later.iter().chain(earlier)
    }

    pub async fn ask(&self, replica: &Replica, key: &LinkKey, at_least: Version) -> Answer {
        if replica.refuses_position.load(Ordering::Relaxed) {
            return Answer::Failed;
        }
        match replica.lookups.find(key).await {
            Ok(Some((target, position, history))) => {
                let is_of_this_history = *self.history.borrow() == Some(history);
                if !is_of_this_history {
                    // A connection stays with its database even when a restored one has taken over the name.
                    replica.lookups.pool.renew();
                }
                let is_near =
                    self.positions.read().lag(position).is_some_and(|lag| lag <= self.max_lag);
                let is_recent = is_of_this_history && is_near && target.version >= at_least;
                if is_recent { Answer::Recent(target) } else { Answer::Old(target) }
            }
            Ok(None) => Answer::Missing,
            Err(_) => Answer::Failed,
        }
    }

    /// Counts a lookup that goes on to the primary after this answer.
    pub fn count_fallback(&self, answer: &Answer) {
        let [lagging, missing, failed] = &self.fallbacks;
        match answer {
            Answer::Recent(_) => {}
            Answer::Old(_) => lagging.inc(),
            Answer::Missing => missing.inc(),
            Answer::Failed => failed.inc(),
        }
    }
}

fn position(row: &Row<'_>) -> Result<Position> {
    row.get("position").map(Position)
}

/// Whether a server that answers other queries is the cause of this failure to read its position. Unless
/// that was known already, it is logged with what to do.
async fn is_refusal<T>(pool: &Pool, outcome: &Result<T>, was_known: bool) -> bool {
    let Err(cause) = outcome else { return false };
    let is_passing = matches!(cause, StoreError::Overloaded | StoreError::TooSlow);
    if is_passing || pool.fetch(&Query::new("SELECT"), |_| Ok(())).await.is_err() {
        return false;
    }
    // The first failure may have been that of a connection which has been replaced since.
    let refuses = pool.fetch(&Query::new(format!("SELECT {POSITION}")), position).await.is_err();
    if refuses && !was_known {
        tracing::error!(
            %cause,
            "the database does not give its log position, so no replica can be used. Let this role run \
             pg_current_wal_flush_lsn and pg_last_wal_replay_lsn or, on Aurora, which lacks them, remove --replica-url"
        );
    }
    refuses
}

/// It counts the standbys too: behind one replica URL, the loss of one shows nowhere else.
async fn sample_primary(pool: Pool, positions: Weak<RwLock<LogHistory>>, standbys: IntGauge) {
    let query = Query::new(format!("SELECT {POSITION}, count(*) FROM pg_stat_replication"));
    let mut refuses = false;
    while let Some(positions) = positions.upgrade() {
        let asked = Instant::now();
        let sample = pool.fetch(&query, |row| Ok((position(row)?, row.get("count")?))).await;
        if let Ok(&[(position, count)]) = sample.as_deref() {
            positions.write().record(asked, position);
            standbys.set(count);
        }
        refuses = is_refusal(&pool, &sample, refuses).await;
        sleep(if refuses { PAUSE_AFTER_REFUSAL } else { SAMPLE_INTERVAL }).await;
    }
}

/// Also lets the pool notice an outage before a visitor does.
async fn report_lag(
    pool: Arc<Pool>,
    positions: Weak<RwLock<LogHistory>>,
    gauge: Gauge,
    refuses_position: Arc<AtomicBool>,
) {
    gauge.set(f64::INFINITY);
    while let Some(positions) = positions.upgrade() {
        let sample = pool.fetch(&Query::new(format!("SELECT {POSITION}")), position).await;
        let lag = sample.iter().flatten().find_map(|&position| positions.read().lag(position));
        gauge.set(lag.map_or(f64::INFINITY, |lag| lag.as_secs_f64()));
        let refuses = is_refusal(&pool, &sample, refuses_position.load(Ordering::Relaxed)).await;
        refuses_position.store(refuses, Ordering::Relaxed);
        sleep(if refuses { PAUSE_AFTER_REFUSAL } else { SAMPLE_INTERVAL }).await;
    }
}

fn register_metrics(registry: &Registry) -> prometheus::Result<(IntCounterVec, GaugeVec)> {
    let help = "Lookups that went on from the replicas to the primary";
    let fallbacks =
        IntCounterVec::new(Opts::new("shortener_replica_fallbacks_total", help), &["reason"])?;
    let help = "The most that a replica may be behind; infinite when that cannot be told";
    let lags = GaugeVec::new(Opts::new("shortener_replica_lag_seconds", help), &["replica"])?;
    registry.register(Box::new(fallbacks.clone()))?;
    registry.register(Box::new(lags.clone()))?;
    Ok((fallbacks, lags))
}

fn register_standbys(registry: &Registry) -> prometheus::Result<IntGauge> {
    let gauge = IntGauge::new("shortener_standbys", "The servers that stream from the primary")?;
    registry.register(Box::new(gauge.clone())).map(|()| gauge)
}
