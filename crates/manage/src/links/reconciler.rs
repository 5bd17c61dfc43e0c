//! The reconciler, which keeps outdated versions of links from staying in Redis.
//!
//! Three things can leave one there: a writer's put was lost, a reader filled a missing key from a
//! lagging replica, or Redis lost recent writes by a failover or by loading a snapshot. Putting
//! changed links into Redis again fixes all three. A put never lowers a version, so every write
//! node runs this, with no leader.
//!
//! A redirect node keeps what it reads from Redis. It remembers each change for [`LagSettings::max_staleness`], and so
//! recognises an old version only for that long. Whenever one may have stayed in Redis for longer, the reconciler tells the
//! nodes through the change feed to load their links again.

use std::collections::VecDeque;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use cache::{Cache, CacheError};
use jiff::Timestamp;
use prometheus::{IntCounter, IntGauge, Registry};
use store::{ChangedLinks, Cursor, FeedWriter, LagSettings, Period, StoreError};
use tokio::sync::Notify;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep};

use crate::timing::MAX_COMMIT_DELAY;

const TICK_INTERVAL: Duration = Duration::from_millis(500);

/// How often the redirect nodes are told to load their links again, for as long as puts come late.
const INVALIDATION_INTERVAL: Duration = Duration::from_secs(3);

/// Why a page of changed links could not be put into Redis.
#[derive(Debug, thiserror::Error)]
enum PutError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Cache(#[from] CacheError),
}

/// The background task that puts recently changed links into Redis again.
#[derive(Debug)]
pub(crate) struct Reconciler {
    changes: Arc<dyn ChangedLinks>,
    feed: Arc<dyn FeedWriter>,
    cache: Cache,
    lag: LagSettings,
    /// Is notified after each put that came too late for the redirect nodes to recognise the version that it replaced.
    late_puts: Notify,
    links_put: IntCounter,
    last_pass: IntGauge,
}

impl Reconciler {
    pub fn new(
        changes: Arc<dyn ChangedLinks>,
        feed: Arc<dyn FeedWriter>,
        cache: Cache,
        lag: LagSettings,
        registry: &Registry,
    ) -> prometheus::Result<Self> {
        // In the names of these metrics, "mend" means "reconcile".
        let links_put = IntCounter::new("shortener_mend_puts_total", "Changed links put again")?;
        let help = "When the reconciler of Redis last finished a pass";
        let last_pass = IntGauge::new("shortener_mend_last_pass_timestamp_seconds", help)?;
        registry.register(Box::new(links_put.clone()))?;
        registry.register(Box::new(last_pass.clone()))?;
        Ok(Self { changes, feed, cache, lag, late_puts: Notify::new(), links_put, last_pass })
    }

    pub fn start(self) {
        let this = Arc::new(self);
        tasks::supervise("reconcile_cache", move || this.clone().run());
    }

    /// Runs for ever, and starts over each time that Redis comes back.
    async fn run(self: Arc<Self>) {
        loop {
            let connection = self.cache.next_connected_period().await;
            let reconcile = async {
                let start = retry_until_ok(|| self.changes.clock()).await;
                tokio::join!(
                    self.replay_recent_changes(start),
                    self.follow_changes(start),
                    self.invalidate_after_late_puts()
                );
            };
            tokio::select! {
                () = connection.ended() => {}
                () = reconcile => {}
            }
        }
    }

    /// Puts every link that changed before `start`, as far back as the oldest entry that Redis
    /// could still hold.
    async fn replay_recent_changes(&self, start: Timestamp) {
        let lookback = self.cache.max_lifetime() + self.lag.max_replica_lag + MAX_COMMIT_DELAY;
        self.put_again(Period { after: start - lookback, until: start }, Instant::now()).await;
    }

    /// Makes the redirect nodes load their links again soon after each late put. It never returns.
    async fn invalidate_after_late_puts(&self) {
        loop {
            self.late_puts.notified().await;
            retry_until_ok(|| self.feed.invalidate_all()).await;
            sleep(INVALIDATION_INTERVAL).await;
        }
    }

    /// Puts the links that change from `start` on, at the times that [`Schedule`] gives. It never
    /// returns.
    async fn follow_changes(&self, start: Timestamp) {
        let mut schedule = Schedule::new(start, self.lag.max_replica_lag);

        let mut ticks = interval(TICK_INTERVAL);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            ticks.tick().await;
            let started = Instant::now();
            let now = retry_until_ok(|| self.changes.clock()).await;
            let periods = schedule.tick(now);
            let late_after = started + self.lag.max_staleness().saturating_sub(schedule.span());
            for period in periods {
                self.put_again(period, late_after).await;
            }
            self.last_pass.set(Timestamp::now().as_second());
        }
    }

    /// Puts every link that changed in the period, and retries until all are in Redis.
    async fn put_again(&self, period: Period, late_after: Instant) {
        let mut after = None;
        while let Some(next) = retry_until_ok(|| self.put_page(period, after, late_after)).await {
            after = Some(next);
        }
    }

    /// Puts one page of the links that changed in the period, and returns the cursor of the next.
    async fn put_page(
        &self,
        period: Period,
        after: Option<Cursor>,
        late_after: Instant,
    ) -> Result<Option<Cursor>, PutError> {
        let page = self.changes.changed(period, after).await?;
        self.cache.put(&page.items).await?;
        self.links_put.inc_by(page.items.len() as u64);
        if !page.items.is_empty() && Instant::now() >= late_after {
            self.late_puts.notify_one();
        }
        Ok(page.next)
    }
}

/// Calls `step` until it succeeds. Failures are logged only at debug level, because the stores log
/// their own outages, and the gauge of the last pass shows a stall.
async fn retry_until_ok<T, E: Display, F: Future<Output = Result<T, E>>>(
    step: impl Fn() -> F,
) -> T {
    loop {
        match step().await {
            Ok(value) => return value,
            Err(error) => tracing::debug!(%error, "the reconciler must wait"),
        }
        sleep(TICK_INTERVAL).await;
    }
}

/// Says which changes to put at each tick.
///
/// A change is put at once, in case the writer's put was lost. It is put again after the maximum
/// replica lag, when no replica that readers trust can still have the old version. Each of the two
/// is repeated after [`MAX_COMMIT_DELAY`], for rows that became visible late.
///
/// Delays are counted in ticks, so that they do not run out while the database is down.
#[derive(Debug)]
struct Schedule {
    /// The database's clock at each recent tick, the latest first.
    tick_times: VecDeque<Timestamp>,
    /// How many ticks after a change each of its four puts is due, in ascending order.
    delays: [usize; 4],
}

impl Schedule {
    fn new(start: Timestamp, max_replica_lag: Duration) -> Self {
        let ticks = |time: Duration| time.as_millis().div_ceil(TICK_INTERVAL.as_millis());
        let delays =
            [Duration::ZERO, MAX_COMMIT_DELAY, max_replica_lag, max_replica_lag + MAX_COMMIT_DELAY]
                .map(|delay| usize::try_from(ticks(delay)).expect("the lag is at most minutes"));
        // Ticks before the start are made up, because what changed then still needs its later puts.
        let earlier = std::iter::successors(Some(start), |&time| Some(time - TICK_INTERVAL));
        Self { tick_times: earlier.take(delays[3] + 2).collect(), delays }
    }

    /// Records a tick at the database's time `now`, and returns the periods whose changes are due.
    fn tick(&mut self, now: Timestamp) -> [Period; 4] {
        self.tick_times.pop_back();
        self.tick_times.push_front(now);
        self.delays.map(|delay| Period {
            after: self.tick_times[delay + 1],
            until: self.tick_times[delay],
        })
    }

    /// The age, at the latest tick, of the oldest change that was due then.
    fn span(&self) -> Duration {
        self.tick_times[0].duration_since(self.tick_times[self.delays[3] + 1]).unsigned_abs()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the clock's readings, in milliseconds, at which a change made at `changed_at` is
    /// put.
    fn puts_of(changed_at: i64, readings: impl Iterator<Item = i64>) -> Vec<i64> {
        let time = |millis| Timestamp::from_millisecond(millis).unwrap();
        let mut schedule = Schedule::new(time(0), Duration::from_secs(10));
        let covers =
            |period: &Period| period.after < time(changed_at) && time(changed_at) <= period.until;
        readings.filter(|&now| schedule.tick(time(now)).iter().any(covers)).collect()
    }

    fn ticks(from: i64, to: i64) -> impl Iterator<Item = i64> {
        (from..=to).step_by(500)
    }

    #[test]
    fn a_change_is_put_at_once_and_after_the_lag_and_both_puts_are_repeated() {
        assert_eq!(puts_of(1_200, ticks(500, 60_000)), [1_500, 4_500, 11_500, 14_500]);
    }

    #[test]
    fn a_change_from_just_before_the_start_gets_its_later_puts() {
        assert_eq!(puts_of(-4_800, ticks(500, 60_000)), [5_500, 8_500]);
    }

    #[test]
    fn the_last_put_comes_within_the_staleness_that_redirect_nodes_allow_for_unless_ticks_are_late()
    {
        let lag = LagSettings { max_replica_lag: Duration::from_secs(10) };
        let mut schedule = Schedule::new(Timestamp::UNIX_EPOCH, lag.max_replica_lag);
        let is_behind = |millis: &i64| {
            schedule.tick(Timestamp::from_millisecond(*millis).unwrap());
            schedule.span() > lag.max_staleness()
        };

        let behind: Vec<_> =
            ticks(500, 20_000).chain(ticks(30_000, 60_000)).filter(is_behind).collect();

        assert_eq!(behind, ticks(30_000, 43_000).collect::<Vec<_>>());
    }

    #[test]
    fn an_outage_of_the_database_uses_up_no_delay() {
        let readings = ticks(500, 1_500).chain(ticks(100_000, 200_000));
        assert_eq!(puts_of(1_200, readings), [1_500, 102_500, 109_500, 112_500]);
    }
}
