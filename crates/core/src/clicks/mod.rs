//! Click analytics: what is recorded of a click, how clicks are added up, and the statistics that
//! are computed from the sums.
//!
//! A redirect node adds its [`Click`]s up into one [`LinkCounts`] for each link, and stores a list
//! of those as a *batch*. A write node adds many batches together in an [`Aggregation`], which
//! updates each link's total and its hourly counts. [`Statistics`] sums the stored hours over a
//! [`Calendar`]. Batches and hours are stored *packed*, which means serialised by [`pack`].
//!
//! Throughout, `people` is a number of clicks by people as opposed to bots. It is not a number of
//! distinct visitors.

mod aggregation;
mod breakdown;
mod calendar;
mod click;
mod counts;
mod packed;
mod statistics;
mod time;

pub use aggregation::{Aggregation, Subject, Total};
pub use breakdown::Breakdown;
pub use calendar::{Calendar, Interval, InvalidCalendar, InvalidTime, parse_time, parse_zone};
pub use click::{Click, Country, Referrer};
pub use counts::{Breakdowns, ClickedLink, HourCounts, LinkCounts};
pub use packed::{FORMAT, UnpackError, pack, unpack};
pub use statistics::Statistics;
pub use time::{Day, Hour};
