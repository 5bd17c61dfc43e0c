//! How many rows to commit together. A commit rewrites index pages all over, so large ones are cheaper
//! by the row; but other writers wait for each, and the stores have deadlines.

use std::time::Duration;

const FEWEST_ROWS: u32 = 2_000;
const MOST_ROWS: u32 = 16_000;
const TIME_FOR_A_BATCH: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Copy)]
pub(super) struct BatchSize {
    rows: u32,
}

impl BatchSize {
    pub const AT_FIRST: Self = Self { rows: FEWEST_ROWS };

    pub fn rows(self) -> usize {
        self.rows as usize
    }

    /// The pace after a batch. Rows that were not written are quick, and say nothing of the next. It at
    /// most doubles, as one quick batch says little.
    pub fn after(self, written: u64, took: Duration) -> Self {
        let in_time = TIME_FOR_A_BATCH.as_micros() * u128::from(written) / took.as_micros().max(1);
        let rows = u32::try_from(in_time).unwrap_or(u32::MAX).min(2 * self.rows);
        Self { rows: rows.clamp(FEWEST_ROWS, MOST_ROWS) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_grow_while_they_are_quick_and_shrink_at_once_when_one_is_slow() {
        let mut batch_size = BatchSize::AT_FIRST;

        let sizes = [0, 10, 10, 10, 2_000, 9_000].map(|millis| {
            batch_size = batch_size.after(batch_size.rows.into(), Duration::from_millis(millis));
            batch_size.rows()
        });

        assert_eq!(sizes, [4_000, 8_000, 16_000, 16_000, 8_000, 2_000]);
    }

    #[test]
    fn a_batch_that_wrote_nothing_is_no_reason_to_grow() {
        assert_eq!(BatchSize::AT_FIRST.after(0, Duration::from_millis(1)).rows(), 2_000);
    }
}
