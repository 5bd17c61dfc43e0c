//! How long the requests of a paced load took, in windows of 10 s.

use std::time::Duration;

use anyhow::ensure;
use hdrhistogram::Histogram;

/// The latencies and errors of one paced load.
#[derive(Debug, Default)]
pub struct LatencyRecord {
    /// The latencies in microseconds, with a histogram for each window in which requests were due.
    pub windows: Vec<Histogram<u64>>,
    /// Requests that were still waiting for a connection, well after the load should have ended.
    pub unsent: u64,
    errors: u64,
    first_error: Option<anyhow::Error>,
}

impl LatencyRecord {
    pub const WINDOW: Duration = Duration::from_secs(10);

    fn window_at(time: Duration) -> usize {
        usize::try_from(time.as_secs() / Self::WINDOW.as_secs()).unwrap_or(usize::MAX)
    }

    pub(super) fn add<T>(&mut self, due: Duration, took: Duration, outcome: anyhow::Result<T>) {
        let window = Self::window_at(due);
        if self.windows.len() <= window {
            self.windows.resize_with(window + 1, empty);
        }
        self.windows[window] += u64::try_from(took.as_micros()).unwrap_or(u64::MAX);
        if let Err(error) = outcome {
            self.errors += 1;
            self.first_error.get_or_insert(error);
        }
    }

    pub fn all(&self) -> Histogram<u64> {
        self.windows.iter().fold(empty(), |all, window| all + window)
    }

    /// Fails if any answer was wrong.
    pub fn check_answers(&self) -> anyhow::Result<()> {
        match &self.first_error {
            Some(first) => anyhow::bail!("{} requests failed; the first: {first:#}", self.errors),
            None => Ok(()),
        }
    }

    /// Fails if any answer was wrong, or if the load did not keep its rate.
    pub fn check(&self) -> anyhow::Result<()> {
        self.check_answers()?;
        ensure!(self.unsent == 0, "the load fell behind by {} requests", self.unsent);
        Ok(())
    }

    /// The Markdown headings of the cells that [`Self::cells`] gives.
    pub const HEADINGS: &str = "Requests | Errors | p50 | p99 | p99.9 | Slowest |\n| --- | --- | --- | --- | --- | --- | --- |";

    pub fn cells(&self) -> String {
        let all = self.all();
        let times =
            [0.5, 0.99, 0.999, 1.0].map(|quantile| format!("{:.1} ms", millis(&all, quantile)));
        format!("{} | {} | {} |", all.len(), self.errors + self.unsent, times.join(" | "))
    }
}

/// A quantile of a histogram of microseconds, in milliseconds.
#[expect(clippy::cast_precision_loss, reason = "it is far below 2^53")]
pub fn millis(micros: &Histogram<u64>, quantile: f64) -> f64 {
    micros.value_at_quantile(quantile) as f64 / 1e3
}

fn empty() -> Histogram<u64> {
    Histogram::new(3).expect("three digits are allowed")
}
