//! Rate limits, kept on each node in a table of fixed size.
//!
//! A general limiter would not do: the miss limit must be read without being spent and be refunded,
//! and a flood of new clients must not grow the table.

use std::convert::Infallible;
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use quick_cache::sync::Cache;
use tokio::time::Instant;

const MINUTE: Duration = Duration::from_mins(1);

/// When there are more, those seen least are forgotten, and start afresh.
const TRACKED: usize = 50_000;

/// Allows each key a burst of one period's worth, and after that the steady rate.
#[derive(Debug)]
pub struct RateLimit<K> {
    period: Duration,
    /// What one request costs. Zero when there is no limit.
    cost: Duration,
    /// When each key will have paid off all that it has spent.
    paid_off: Cache<K, Arc<Mutex<Instant>>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limited {
    pub retry_after_seconds: u64,
}

impl<K: Hash + Eq + Clone> RateLimit<K> {
    /// Zero means no limit.
    pub fn per_minute(rate: u32) -> Self {
        Self::per(MINUTE, rate)
    }

    pub(crate) fn per(period: Duration, rate: u32) -> Self {
        Self {
            period,
            cost: period.checked_div(rate).unwrap_or_default(),
            paid_off: Cache::new(TRACKED),
        }
    }

    /// Whether `spend` would succeed.
    pub fn check(&self, key: &K) -> Result<(), Limited> {
        let Some(paid_off) = self.paid_off.get(key) else { return Ok(()) };
        self.after_one_more(*paid_off.lock()).map(drop)
    }

    pub fn spend(&self, key: &K) -> Result<(), Limited> {
        let Some(paid_off) = self.account(key) else { return Ok(()) };
        let mut paid_off = paid_off.lock();
        *paid_off = self.after_one_more(*paid_off)?;
        Ok(())
    }

    /// Spends even past the limit, for work that can no longer be refused.
    pub fn charge(&self, key: &K) {
        if let Some(paid_off) = self.account(key) {
            let mut paid_off = paid_off.lock();
            *paid_off = (*paid_off).max(Instant::now()) + self.cost;
        }
    }

    pub fn refund(&self, key: &K) {
        if let Some(paid_off) = self.paid_off.peek(key) {
            *paid_off.lock() -= self.cost;
        }
    }

    fn account(&self, key: &K) -> Option<Arc<Mutex<Instant>>> {
        let fresh = || Ok::<_, Infallible>(Arc::new(Mutex::new(Instant::now())));
        (!self.cost.is_zero()).then(|| self.paid_off.get_or_insert_with(key, fresh).ok())?
    }

    fn after_one_more(&self, paid_off: Instant) -> Result<Instant, Limited> {
        let now = Instant::now();
        let later = paid_off.max(now) + self.cost;
        match later.saturating_duration_since(now + self.period) {
            Duration::ZERO => Ok(later),
            wait => {
                let retry_after_seconds = wait.as_secs() + u64::from(wait.subsec_nanos() > 0);
                Err(Limited { retry_after_seconds })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

    fn granted(limit: &RateLimit<u32>, key: u32) -> usize {
        (0..1_000).filter(|_| limit.spend(&key).is_ok()).count()
    }

    #[tokio::test(start_paused = true)]
    async fn a_burst_is_followed_by_the_steady_rate() {
        let limit = RateLimit::per_minute(30);
        assert_eq!((granted(&limit, 1), granted(&limit, 2)), (30, 30));
        assert_eq!(limit.check(&1), Err(Limited { retry_after_seconds: 2 }));

        advance(Duration::from_secs(10)).await;
        assert_eq!(limit.check(&1), Ok(()));
        assert_eq!(granted(&limit, 1), 5);

        advance(Duration::from_hours(1)).await;
        assert_eq!(granted(&limit, 1), 30);
    }

    #[tokio::test(start_paused = true)]
    async fn charges_past_the_limit_are_owed_unless_they_are_refunded() {
        let limit = RateLimit::per_minute(30);
        (0..45).for_each(|_| limit.charge(&1));
        assert_eq!(limit.check(&1), Err(Limited { retry_after_seconds: 32 }));

        (0..20).for_each(|_| limit.refund(&1));
        assert_eq!(granted(&limit, 1), 5);
    }

    #[test]
    fn zero_means_no_limit() {
        assert_eq!(granted(&RateLimit::per_minute(0), 1), 1_000);
    }

    #[tokio::test(start_paused = true)]
    async fn a_flood_of_new_keys_neither_grows_the_table_nor_frees_a_busy_one() {
        let limit = RateLimit::per_minute(1);
        limit.spend(&0).unwrap();
        for key in 1..150_000 {
            limit.spend(&key).unwrap();
            assert!(key % 100 != 0 || limit.spend(&0).is_err(), "freed after {key}");
        }
        assert!(limit.paid_off.len() <= TRACKED + 100);
    }
}
