//! Read replicas, each of whose answers is judged by how far that server had got when it gave it.
//! One URL may be a balancer over several servers, so no verdict on a whole replica would do.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::RwLock;
use prometheus::{Gauge, GaugeVec, IntCounter, IntCounterVec, IntGauge, Opts, Registry};
use shortener_core::{LinkKey, Target, Version};
use tokio::time::{Instant, sleep};

use super::PostgresUrl;
use super::lag::{LogHistory, Position};
use super::lookups::Lookups;
use super::pool::{Limits, Pool};
use super::targets::LIMITS;
use crate::Result;
use crate::sql::Query;
use crate::sql::targets::target;
use crate::sql::values::Row;

const SAMPLE_INTERVAL: Duration = Duration::from_millis(250);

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

pub(super) type Replica = Lookups<(Target, Position)>;

#[derive(Debug)]
pub(super) struct Replicas {
    servers: Vec<Replica>,
    turn: AtomicUsize,
    history: Arc<RwLock<LogHistory>>,
    max_lag: Duration,
    /// For a lagging, a missing and a failed answer.
    fallbacks: [IntCounter; 3],
}

impl Replicas {
    pub fn open(
        primary: &PostgresUrl,
        urls: &[PostgresUrl],
        max_lag: Duration,
        registry: &Registry,
    ) -> Result<Self> {
        let (fallbacks, lags) = register_metrics(registry).expect("a process has one such set");
        let history = Arc::default();
        if !urls.is_empty() {
            // Its own connection: were it queued behind a flood, every replica would look stale.
            let limits = Limits { connections: 1, ..LIMITS };
            let pool = Pool::open("log-position", primary.writable(), limits, registry)?;
            let standbys = register_standbys(registry).expect("a process has one such gauge");
            tokio::spawn(sample_primary(pool, Arc::downgrade(&history), standbys));
        }
        let (mut servers, columns) = (Vec::new(), format!("link.*, (SELECT {POSITION})"));
        for (number, url) in (1..).zip(urls) {
            let name = format!("replica-{number}");
            let pool = Pool::open(&name, url.clone(), LIMITS, registry)?;
            let replica = Lookups::new(pool, &columns, |row| Ok((target(row)?, position(row)?)));
            let gauge = lags.with_label_values(&[name]);
            tokio::spawn(report_lag(replica.pool.clone(), Arc::downgrade(&history), gauge));
            servers.push(replica);
        }
        let fallbacks =
            ["lagging", "missing", "failed"].map(|reason| fallbacks.with_label_values(&[reason]));
        Ok(Self { servers, turn: AtomicUsize::new(0), history, max_lag, fallbacks })
    }

    /// All of them, starting each time with the next.
    pub fn in_turn(&self) -> impl Iterator<Item = &Replica> + Send {
        let turn = self.turn.fetch_add(1, Ordering::Relaxed);
        let (earlier, later) =
            self.servers.split_at(turn.checked_rem(self.servers.len()).unwrap_or(0));
        later.iter().chain(earlier)
    }

    pub async fn ask(&self, replica: &Replica, key: &LinkKey, at_least: Version) -> Answer {
        match replica.find(key).await {
            Ok(Some((target, position))) => {
                let is_near =
                    self.history.read().lag(position).is_some_and(|lag| lag <= self.max_lag);
                let is_recent = is_near && target.version >= at_least;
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

async fn read_position(pool: &Pool) -> Option<Position> {
    pool.fetch(&Query::new(format!("SELECT {POSITION}")), position).await.ok()?.pop()
}

/// It counts the standbys too: behind one replica URL, the loss of one shows nowhere else.
async fn sample_primary(pool: Pool, history: Weak<RwLock<LogHistory>>, standbys: IntGauge) {
    let query = Query::new(format!("SELECT {POSITION}, count(*) FROM pg_stat_replication"));
    while let Some(history) = history.upgrade() {
        let asked = Instant::now();
        let sample = pool.fetch(&query, |row| Ok((position(row)?, row.get("count")?))).await;
        if let Ok(&[(position, count)]) = sample.as_deref() {
            history.write().record(asked, position);
            standbys.set(count);
        }
        sleep(SAMPLE_INTERVAL).await;
    }
}

/// Also lets the pool notice an outage before a visitor does.
async fn report_lag(pool: Arc<Pool>, history: Weak<RwLock<LogHistory>>, gauge: Gauge) {
    gauge.set(f64::INFINITY);
    while let Some(history) = history.upgrade() {
        let lag = read_position(&pool).await.and_then(|position| history.read().lag(position));
        gauge.set(lag.map_or(f64::INFINITY, |lag| lag.as_secs_f64()));
        sleep(SAMPLE_INTERVAL).await;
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
