//! The hours and days, in UTC, under which clicks are stored.

use std::ops::Range;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// The resolution at which clicks are stored. Every time zone's offset is a multiple of it.
pub(super) const QUARTER_HOUR_SECONDS: i64 = 15 * 60;
const HOUR_SECONDS: i64 = 4 * QUARTER_HOUR_SECONDS;

/// An hour in UTC, as the number of hours since the Unix epoch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Hour(pub i32);

/// A day in UTC, as the number of days since the Unix epoch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Day(pub i32);

impl Hour {
    pub fn of(time: Timestamp) -> Self {
        let hours = time.as_second().div_euclid(HOUR_SECONDS);
        Self(hours.try_into().expect("10,000 years have fewer than 2^31 hours"))
    }

    pub fn day(self) -> Day {
        Day(self.0.div_euclid(24))
    }

    /// The Unix second at which each quarter of this hour starts.
    pub(super) fn quarters(self) -> [i64; 4] {
        [0, 1, 2, 3]
            .map(|quarter| i64::from(self.0) * HOUR_SECONDS + quarter * QUARTER_HOUR_SECONDS)
    }
}

impl Day {
    pub fn of(time: Timestamp) -> Self {
        Hour::of(time).day()
    }

    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }

    /// Iterates over the days of a range.
    pub fn each(days: &Range<Self>) -> impl Iterator<Item = Self> + use<> {
        (days.start.0..days.end.0).map(Self)
    }
}

/// Which quarter of its hour a time lies in.
pub(super) fn quarter_of(time: Timestamp) -> usize {
    usize::try_from(time.as_second().rem_euclid(HOUR_SECONDS) / QUARTER_HOUR_SECONDS)
        .expect("it is from 0 to 3")
}
