//! Adapts the number of rows that an import commits together.
//!
//! A commit rewrites index pages all over the database, so a large one costs less per row. But
//! other writers wait for each commit, and the stores have deadlines.

use std::time::Duration;

const MIN_ROWS: u32 = 2_000;
const MAX_ROWS: u32 = 16_000;
const TARGET_BATCH_TIME: Duration = Duration::from_secs(1);

/// How many rows the next batch should have, so that storing it takes about [`TARGET_BATCH_TIME`].
#[derive(Debug, Clone, Copy)]
pub(super) struct BatchSize {
    rows: u32,
}

impl BatchSize {
    pub const INITIAL: Self = Self { rows: MIN_ROWS };

    pub fn rows(self) -> usize {
        self.rows as usize
    }

    /// Returns the size for the next batch, given how many rows the last one wrote and how long it
    /// took.
    ///
    /// Only written rows count, because the others are quick and say nothing about the next batch.
    /// The size at most doubles, since one quick batch is little evidence.
    pub fn after(self, written: u64, took: Duration) -> Self {
        let rows_in_target_time =
            TARGET_BATCH_TIME.as_micros() * u128::from(written) / took.as_micros().max(1);
        let rows = u32::try_from(rows_in_target_time).unwrap_or(u32::MAX).min(2 * self.rows);
        Self { rows: rows.clamp(MIN_ROWS, MAX_ROWS) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_grow_while_they_are_quick_and_shrink_at_once_when_one_is_slow() {
        let mut batch_size = BatchSize::INITIAL;

        let sizes = [0, 10, 10, 10, 2_000, 9_000].map(|millis| {
            batch_size = batch_size.after(batch_size.rows.into(), Duration::from_millis(millis));
            batch_size.rows()
        });

        assert_eq!(sizes, [4_000, 8_000, 16_000, 16_000, 8_000, 2_000]);
    }

    #[test]
    fn a_batch_that_wrote_nothing_is_no_reason_to_grow() {
        assert_eq!(BatchSize::INITIAL.after(0, Duration::from_millis(1)).rows(), 2_000);
    }
}
