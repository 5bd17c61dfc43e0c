//! Divides a range of time into buckets: the hours, days, weeks or months of a time zone. Each bucket is
//! one point of a time series.

use std::ops::Range;

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ToSpan, ZonedDateTime};

use super::Quarter;
use super::time::QUARTER_HOUR_SECONDS;
use crate::UnknownName;

/// The length of a range whose start is not given.
const DEFAULT_DAYS: i64 = 30;
const MAX_BUCKETS: usize = 10_000;
/// The years that are accepted. They are far enough from the limits of `jiff`'s types that date
/// arithmetic cannot overflow in any zone.
const VALID_YEARS: Range<i16> = 1970..9000;

/// The length of each bucket of a time series.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    strum::Display,
    strum::IntoStaticStr,
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(serialize_all = "snake_case", const_into_str)]
#[strum(parse_err_ty = UnknownName, parse_err_fn = UnknownName::of::<Self>)]
pub enum Interval {
    Hour,
    #[default]
    Day,
    /// A week that starts on Monday.
    Week,
    Month,
}

/// The error for text that [`parse_time`] does not accept.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("must be a date such as 2026-12-25, or a time such as 2026-12-25T09:30:00Z, from 1970 on")]
pub struct InvalidTime;

/// Parses a date or a time into the range that it covers. A date gives that whole day in `zone`,
/// and a time gives an empty range at that instant. A time without an offset is read in `zone`.
pub fn parse_time(text: &str, zone: &TimeZone) -> Result<Range<Timestamp>, InvalidTime> {
    // A + that was not escaped in the query arrives as a space.
    let text = if text.contains(['T', 't']) { text.replace(' ', "+") } else { text.to_owned() };
    let time = match text.parse::<Timestamp>() {
        Ok(time) => time.to_zoned_datetime(zone.clone()),
        Err(_) => text
            .parse::<DateTime>()
            .and_then(|time| time.to_zoned_datetime(zone.clone()))
            .map_err(|_| InvalidTime)?,
    };
    if !VALID_YEARS.contains(&time.year()) {
        return Err(InvalidTime);
    }
    let is_a_date = !text.contains(['T', 't', ' ']);
    Ok(time.timestamp()..if is_a_date { Interval::Day.next(&time) } else { time }.timestamp())
}

/// Looks a time zone up by its IANA name.
pub fn parse_zone(name: &str) -> Result<TimeZone, &'static str> {
    // A + that was not escaped in the query arrives as a space.
    let zone = TimeZone::get(&name.replace(' ', "+")).ok().filter(|zone| !zone.is_unknown());
    zone.ok_or("must be the IANA name of a time zone, such as Europe/Madrid")
}

/// Why a range of time cannot be divided into buckets.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum InvalidCalendar {
    #[error("must be before `to`")]
    Backwards,
    #[error("would give more than {MAX_BUCKETS} buckets; choose a longer one or a shorter range")]
    TooManyBuckets,
}

/// A range of time, divided into the buckets of a time series.
#[derive(Debug)]
pub struct Calendar {
    /// The range in Unix seconds, widened to whole quarters of an hour, which is the resolution at
    /// which clicks are stored.
    seconds: Range<i64>,
    /// The start of each bucket, in order.
    starts: Vec<ZonedDateTime>,
}

impl Calendar {
    /// Divides `from..to` into buckets. Without `from`, the range is the 30 days in `zone` that end
    /// with `to`.
    pub fn new(
        from: Option<Timestamp>,
        to: Timestamp,
        zone: &TimeZone,
        interval: Interval,
    ) -> Result<Self, InvalidCalendar> {
        let last = to - SignedDuration::from_nanos(1);
        let from = from.unwrap_or_else(|| {
            midnight(zone.to_datetime(last).date() - (DEFAULT_DAYS - 1).days(), zone).timestamp()
        });
        if from >= to {
            return Err(InvalidCalendar::Backwards);
        }
        let quarter = |time: Timestamp| {
            time.as_second().div_euclid(QUARTER_HOUR_SECONDS) * QUARTER_HOUR_SECONDS
        };
        let first = interval.start(&from.to_zoned_datetime(zone.clone()));
        let starts: Vec<_> = std::iter::successors(Some(first), |start| Some(interval.next(start)))
            .take_while(|start| start.timestamp() < to)
            .take(MAX_BUCKETS + 1)
            .collect();
        if starts.len() > MAX_BUCKETS {
            return Err(InvalidCalendar::TooManyBuckets);
        }
        Ok(Self { seconds: quarter(from)..quarter(last) + QUARTER_HOUR_SECONDS, starts })
    }

    /// The quarters of an hour that the range touches.
    pub fn quarters(&self) -> Range<Quarter> {
        Quarter::of_second(self.seconds.start)..Quarter::of_second(self.seconds.end)
    }

    pub(super) fn starts(&self) -> &[ZonedDateTime] {
        &self.starts
    }

    /// The index of the bucket that contains a Unix second, or `None` if that is outside the range.
    pub(super) fn bucket_of(&self, second: i64) -> Option<usize> {
        let begun = self.starts.partition_point(|start| start.timestamp().as_second() <= second);
        begun.checked_sub(1).filter(|_| self.seconds.contains(&second))
    }
}

impl Interval {
    /// The start of the bucket that contains `time`. A change of the zone's offset also starts a
    /// new hour, since some changes do not come on the hour.
    fn start(self, time: &ZonedDateTime) -> ZonedDateTime {
        let zone = time.time_zone();
        match self {
            Self::Hour => {
                let mut changes = zone.preceding(time.timestamp() + SignedDuration::from_nanos(1));
                let change = changes.next().map_or(Timestamp::MIN, |change| change.timestamp());
                on_the_hour(time).max(change).to_zoned_datetime(zone.clone())
            }
            Self::Day => midnight(time.date(), zone),
            Self::Week => {
                midnight(time.date() - time.weekday().to_monday_zero_offset().days(), zone)
            }
            Self::Month => midnight(time.date().first_of_month(), zone),
        }
    }

    /// The start of the bucket after the one that begins at `start`. A change of the zone's offset
    /// also ends an hour.
    fn next(self, start: &ZonedDateTime) -> ZonedDateTime {
        let zone = start.time_zone();
        match self {
            Self::Hour => {
                let mut changes = zone.following(start.timestamp());
                let change = changes.next().map_or(Timestamp::MAX, |change| change.timestamp());
                (on_the_hour(start) + 1.hour()).min(change).to_zoned_datetime(zone.clone())
            }
            Self::Day => midnight(start.date() + 1.day(), zone),
            Self::Week => midnight(start.date() + 1.week(), zone),
            Self::Month => midnight(start.date().first_of_month() + 1.month(), zone),
        }
    }
}

/// Rounds down to a whole hour of local time.
fn on_the_hour(time: &ZonedDateTime) -> Timestamp {
    let past = i64::from(time.minute()) * 60 + i64::from(time.second());
    time.timestamp() - SignedDuration::new(past, time.subsec_nanosecond())
}

/// The start of a day. Where a clock change skips midnight, it is the first moment after the gap.
fn midnight(date: Date, zone: &TimeZone) -> ZonedDateTime {
    date.to_zoned_datetime(zone.clone()).expect("the year is in range")
}

#[cfg(test)]
mod tests;
