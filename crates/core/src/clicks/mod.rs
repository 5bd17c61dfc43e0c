//! Clicks: what is kept of one, how they add up, and the statistics made of the sums.

mod breakdown;
mod calendar;
mod click;
mod fold;
mod packed;
mod statistics;
mod tally;
mod time;

pub use breakdown::Breakdown;
pub use calendar::{Calendar, Interval, InvalidCalendar, InvalidTime, parse_time, parse_zone};
pub use click::{Click, Country, Referrer};
pub use fold::{Fold, Subject, Total};
pub use packed::{FORMAT, Unpackable, pack, unpack};
pub use statistics::Statistics;
pub use tally::{Breakdowns, Clicked, HourTally, LinkTally};
pub use time::{Day, Hour};
