//! Measures a replica's lag by comparing its position in the write-ahead log (WAL) with recent
//! samples of the primary's.
//!
//! The replica's own replay timestamps are no use for this: they age while the primary is idle, and
//! a replica that has lost its connection believes that it has caught up.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

/// How long a sample is kept. It is longer than the largest `--max-replica-lag` allowed.
const SAMPLE_RETENTION: Duration = Duration::from_mins(15);

/// A position in the write-ahead log, in bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct WalPosition(pub i64);

/// Recent samples of the primary's position in the write-ahead log.
#[derive(Debug, Default)]
pub(super) struct WalSamples {
    /// Sorted by both time and position.
    samples: VecDeque<(Instant, WalPosition)>,
}

impl WalSamples {
    /// Adds a sample. `asked_at` is when the query for it was sent, so the position covers
    /// everything that was committed before then.
    pub fn record(&mut self, asked_at: Instant, position: WalPosition) {
        // A promoted standby may start behind the old primary's position, so drop the samples that
        // are ahead of it.
        while self.samples.pop_back_if(|(_, earlier)| *earlier > position).is_some() {}
        while self.samples.pop_front_if(|(then, _)| asked_at - *then > SAMPLE_RETENTION).is_some() {
        }
        self.samples.push_back((asked_at, position));
    }

    /// An upper bound on the lag of a replica at this position: the age of the newest sample that
    /// it has reached. Returns `None` if it is behind every sample.
    pub fn lag(&self, replica: WalPosition) -> Option<Duration> {
        let reached = self.samples.partition_point(|(_, primary)| *primary <= replica);
        Some(self.samples.get(reached.checked_sub(1)?)?.0.elapsed())
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

    /// Records one sample a second, ending now.
    async fn sampled(positions: &[i64]) -> WalSamples {
        let mut wal = WalSamples::default();
        for &position in positions {
            advance(Duration::from_secs(1)).await;
            wal.record(Instant::now(), WalPosition(position));
        }
        wal
    }

    fn seconds(wal: &WalSamples, position: i64) -> Option<u64> {
        wal.lag(WalPosition(position)).map(|lag| lag.as_secs())
    }

    #[tokio::test(start_paused = true)]
    async fn lag_is_the_age_of_the_last_sample_reached() {
        let wal = sampled(&[10, 20, 30]).await;
        let lags = [9, 10, 29, 30, 99].map(|position| seconds(&wal, position));
        assert_eq!(lags, [None, Some(2), Some(1), Some(0), Some(0)]);
    }

    #[tokio::test(start_paused = true)]
    async fn an_idle_primary_makes_no_lag_but_a_silent_one_does() {
        let wal = sampled(&[10; 60]).await;
        assert_eq!(seconds(&wal, 10), Some(0));

        advance(Duration::from_secs(30)).await;
        assert_eq!(seconds(&wal, 10), Some(30));
    }

    #[tokio::test(start_paused = true)]
    async fn a_new_primary_may_start_further_back() {
        let wal = sampled(&[10, 50, 60, 40, 45]).await;
        assert_eq!([39, 40, 45].map(|at| seconds(&wal, at)), [Some(4), Some(1), Some(0)]);
    }

    #[tokio::test(start_paused = true)]
    async fn old_samples_are_dropped() {
        assert_eq!(sampled(&[1; 2_000]).await.samples.len(), 901);
    }
}
