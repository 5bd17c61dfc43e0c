//! The quarters of an hour, hours and days, in UTC, under which clicks are stored.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// The resolution at which clicks are stored. Every time zone's offset is a multiple of it.
pub(super) const QUARTER_HOUR_SECONDS: i64 = 15 * 60;

/// A quarter of an hour, as the number of them since the Unix epoch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Quarter(pub i32);

/// An hour in UTC, as the number of hours since the Unix epoch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Hour(pub i32);

/// A day in UTC, as the number of days since the Unix epoch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Day(pub i32);

impl Quarter {
    pub fn of(time: Timestamp) -> Self {
        Self::of_second(time.as_second())
    }

    /// The quarter that contains a Unix second.
    pub fn of_second(second: i64) -> Self {
        let quarters = second.div_euclid(QUARTER_HOUR_SECONDS);
        Self(quarters.try_into().expect("10,000 years have fewer than 2^31 quarters of an hour"))
    }

    /// The Unix second at which the quarter starts.
    pub fn start(self) -> i64 {
        i64::from(self.0) * QUARTER_HOUR_SECONDS
    }

    pub fn hour(self) -> Hour {
        Hour(self.0.div_euclid(4))
    }

    /// Which quarter of its hour this is, from 0 to 3.
    pub(super) fn index(self) -> u8 {
        self.0.to_le_bytes()[0] % 4
    }
}

impl Hour {
    pub fn of(time: Timestamp) -> Self {
        Quarter::of(time).hour()
    }

    pub fn day(self) -> Day {
        Day(self.0.div_euclid(24))
    }

    /// The quarter of this hour that has this index, from 0 to 3.
    pub fn quarter(self, index: u8) -> Quarter {
        Quarter(self.0.saturating_mul(4).saturating_add(index.into()))
    }
}

impl Day {
    pub fn of(time: Timestamp) -> Self {
        Hour::of(time).day()
    }

    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }

    pub fn first_hour(self) -> Hour {
        Hour(self.0 * 24)
    }
}
