//! Adds stored hourly counts up into the statistics for a range of time.

use jiff::ZonedDateTime;

use super::counts::BorrowedBreakdown;
use super::{Breakdown, Breakdowns, Calendar, Hour, HourCounts, UnpackError, unpack};

/// How many values a breakdown keeps while hours are still being added. It is more than are shown,
/// so that a value which is common overall is not lost for being rare in the first hours.
const MAX_WORKING_VALUES: usize = 50 * Breakdown::MAX_VALUES;
const HOURS_BETWEEN_CAPS: usize = 200;

/// The clicks in a range of time. Start with [`Self::empty`], [`add`](Self::add) the stored hours,
/// and then call [`Self::finish`].
#[derive(Debug)]
pub struct Statistics {
    /// The number of clicks by people.
    pub people: u64,
    /// The number of clicks by bots.
    pub bots: u64,
    /// The start of each bucket, and the clicks by people in it.
    pub series: Vec<(ZonedDateTime, u64)>,
    /// People's clicks by referrer, country and so on. Breakdowns are stored by the hour, so if the
    /// range starts or ends within an hour they can cover more clicks than `people`.
    pub breakdowns: Breakdowns,
    /// The number of clicks that `breakdowns` covers.
    pub people_in_breakdowns: u64,
}

impl Statistics {
    pub fn empty(calendar: &Calendar) -> Self {
        let series = calendar.starts().iter().map(|start| (start.clone(), 0)).collect();
        Self {
            people: 0,
            bots: 0,
            series,
            breakdowns: Breakdowns::default(),
            people_in_breakdowns: 0,
        }
    }

    /// Adds packed hourly counts, in any order. Clicks outside the calendar's range are ignored.
    pub fn add(
        &mut self,
        calendar: &Calendar,
        hours: &[(Hour, Vec<u8>)],
    ) -> Result<(), UnpackError> {
        for chunk in hours.chunks(HOURS_BETWEEN_CAPS) {
            for (hour, packed) in chunk {
                self.add_hour(calendar, *hour, &unpack(packed)?);
            }
            self.breakdowns.cap(MAX_WORKING_VALUES);
        }
        Ok(())
    }

    fn add_hour(
        &mut self,
        calendar: &Calendar,
        hour: Hour,
        counts: &HourCounts<BorrowedBreakdown<'_>>,
    ) {
        let before = self.people;
        for (quarter, start) in hour.quarters().into_iter().enumerate() {
            if let Some(bucket) = calendar.bucket_of(start) {
                self.series[bucket].1 += counts.people[quarter];
                self.people += counts.people[quarter];
                self.bots += counts.bots[quarter];
            }
        }
        if self.people > before {
            self.breakdowns.merge(&counts.breakdowns);
            self.people_in_breakdowns += counts.people.iter().sum::<u64>();
        }
    }

    /// Cuts each breakdown down to the number of values that are shown.
    pub fn finish(mut self) -> Self {
        self.breakdowns.cap(Breakdown::MAX_VALUES);
        self
    }
}
