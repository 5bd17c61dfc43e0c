//! Keeps old versions of links from living on in Redis.
//!
//! Three things can leave one there: a writer's put was lost, a reader filled a missing key from a
//! lagging replica, or Redis went back in time. Putting changed links again mends all three. Puts
//! never lower a version, so every write node runs this, with no leader and no log.

use std::collections::VecDeque;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use cache::{Cache, CacheError};
use jiff::Timestamp;
use prometheus::{IntCounter, IntGauge, Registry};
use store::{ChangeFeed, Cursor, Period, StoreError};
use tokio::time::{MissedTickBehavior, interval, sleep};

use crate::timing::MAX_COMMIT_DELAY;

const TICK: Duration = Duration::from_millis(500);

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Cache(#[from] CacheError),
}

#[derive(Debug)]
pub(crate) struct Reconciler {
    changes: Arc<dyn ChangeFeed>,
    cache: Cache,
    max_lag: Duration,
    links_put: IntCounter,
    last_pass: IntGauge,
}

impl Reconciler {
    pub fn new(
        changes: Arc<dyn ChangeFeed>,
        cache: Cache,
        max_lag: Duration,
        registry: &Registry,
    ) -> prometheus::Result<Self> {
        let links_put = IntCounter::new("shortener_mend_puts_total", "Changed links put again")?;
        let help = "When the loop that mends Redis last finished a pass";
        let last_pass = IntGauge::new("shortener_mend_last_pass_timestamp_seconds", help)?;
        registry.register(Box::new(links_put.clone()))?;
        registry.register(Box::new(last_pass.clone()))?;
        Ok(Self { changes, cache, max_lag, links_put, last_pass })
    }

    pub fn start(self) {
        let this = Arc::new(self);
        tasks::supervise("reconcile_cache", move || this.clone().run());
    }

    /// Runs for ever, and starts over each time that Redis comes back.
    async fn run(self: Arc<Self>) {
        loop {
            let spell = self.cache.next_connected_period().await;
            let mend = async {
                let start = persist(|| self.changes.clock()).await;
                tokio::join!(self.replay(start), self.follow(start));
            };
            tokio::select! {
                () = spell.ended() => {}
                () = mend => {}
            }
        }
    }

    /// Puts all that changed within the life of the oldest entry that Redis could hold.
    async fn replay(&self, start: Timestamp) {
        let reach = self.cache.max_lifetime() + self.max_lag + MAX_COMMIT_DELAY;
        self.put_again(Period { after: start - reach, until: start }).await;
    }

    async fn follow(&self, start: Timestamp) {
        let mut schedule = Schedule::new(start, self.max_lag);
        let mut ticks = interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            ticks.tick().await;
            let now = persist(|| self.changes.clock()).await;
            for period in schedule.tick(now) {
                self.put_again(period).await;
            }
            self.last_pass.set(Timestamp::now().as_second());
        }
    }

    async fn put_again(&self, period: Period) {
        let mut after = None;
        while let Some(next) = persist(|| self.put_page(period, after)).await {
            after = Some(next);
        }
    }

    async fn put_page(
        &self,
        period: Period,
        after: Option<Cursor>,
    ) -> Result<Option<Cursor>, Failure> {
        let page = self.changes.changed(period, after).await?;
        self.cache.put(&page.items).await?;
        self.links_put.inc_by(page.items.len() as u64);
        Ok(page.next)
    }
}

/// Tries until it succeeds. The stores log their own outages, and the gauge shows a stall.
async fn persist<T, E: Display, F: Future<Output = Result<T, E>>>(step: impl Fn() -> F) -> T {
    loop {
        match step().await {
            Ok(value) => return value,
            Err(error) => tracing::debug!(%error, "mending must wait"),
        }
        sleep(TICK).await;
    }
}

/// Which changes are due. Those of each tick are put at once, for a lost put, and again when no
/// believed replica can still have what they replaced. Each is repeated for late commits.
///
/// Delays are counted in ticks, so that they stand still while the database does.
#[derive(Debug)]
struct Schedule {
    /// The database's clock at each recent tick, the latest first.
    marks: VecDeque<Timestamp>,
    delays: [usize; 4],
}

impl Schedule {
    fn new(start: Timestamp, max_lag: Duration) -> Self {
        let ticks = |time: Duration| time.as_millis().div_ceil(TICK.as_millis());
        let delays = [Duration::ZERO, MAX_COMMIT_DELAY, max_lag, max_lag + MAX_COMMIT_DELAY]
            .map(|delay| usize::try_from(ticks(delay)).expect("the lag is at most minutes"));
        // What changed just before the start is still owed its later puts.
        let earlier = std::iter::successors(Some(start), |&mark| Some(mark - TICK));
        Self { marks: earlier.take(delays[3] + 2).collect(), delays }
    }

    fn tick(&mut self, now: Timestamp) -> [Period; 4] {
        self.marks.pop_back();
        self.marks.push_front(now);
        self.delays.map(|delay| Period { after: self.marks[delay + 1], until: self.marks[delay] })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The clock's readings, in milliseconds, at which a change stamped at `stamp` is put.
    fn puts_of(stamp: i64, readings: impl Iterator<Item = i64>) -> Vec<i64> {
        let time = |millis| Timestamp::from_millisecond(millis).unwrap();
        let mut schedule = Schedule::new(time(0), Duration::from_secs(10));
        let covers = |period: &Period| period.after < time(stamp) && time(stamp) <= period.until;
        readings.filter(|&now| schedule.tick(time(now)).iter().any(covers)).collect()
    }

    fn ticks(from: i64, to: i64) -> impl Iterator<Item = i64> {
        (from..=to).step_by(500)
    }

    #[test]
    fn a_change_is_put_at_once_and_after_the_lag_and_each_again() {
        assert_eq!(puts_of(1_200, ticks(500, 60_000)), [1_500, 4_500, 11_500, 14_500]);
    }

    #[test]
    fn a_change_from_just_before_the_start_gets_its_later_puts() {
        assert_eq!(puts_of(-4_800, ticks(500, 60_000)), [5_500, 8_500]);
    }

    #[test]
    fn an_outage_of_the_database_uses_up_no_delay() {
        let readings = ticks(500, 1_500).chain(ticks(100_000, 200_000));
        assert_eq!(puts_of(1_200, readings), [1_500, 102_500, 109_500, 112_500]);
    }
}
