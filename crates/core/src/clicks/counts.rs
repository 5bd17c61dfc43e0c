//! Click counts by link and by hour.
//!
//! These types are stored field by field in the order of their declaration, so changing one changes
//! the stored format: see the `packed` module. Their parameter `B` is the type of a breakdown,
//! either owned or borrowed from the packed bytes.

use std::array;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::time::quarter_of;
use super::{Breakdown, Click, Country, Hour, Referrer};
use crate::{Agent, LinkId, LinkKey, UserId};

/// The link that was clicked, and who owned it at the time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ClickedLink {
    pub id: LinkId,
    pub owner: Option<UserId>,
}

/// The clicks that one node has counted for one link since its last batch.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LinkCounts<B = Breakdown> {
    pub link: ClickedLink,
    pub key: LinkKey,
    /// The number of clicks by people.
    pub people: u64,
    /// The time of the last click by a person.
    #[serde(with = "jiff::fmt::serde::timestamp::microsecond::required")]
    pub last_click: Timestamp,
    /// The counts for each hour. It is empty if only the total is kept.
    pub hours: Vec<(Hour, HourCounts<B>)>,
}

/// A [`Breakdown`] that borrows its strings from the packed bytes. A map is packed exactly like a
/// list of pairs, and reading it as such a list is several times as fast.
pub(super) type BorrowedBreakdown<'a> = Vec<(&'a str, u64)>;

/// The clicks of one UTC hour.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct HourCounts<B = Breakdown> {
    /// Clicks by people in each quarter of the hour. Quarters are needed for time zones such as
    /// India's and Nepal's, whose offsets are not whole hours.
    pub people: [u64; 4],
    /// Clicks by bots in each quarter of the hour.
    pub bots: [u64; 4],
    pub breakdowns: Breakdowns<B>,
}

/// One breakdown for each dimension that the statistics show. Clicks by bots are not included.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Breakdowns<B = Breakdown> {
    pub referrers: B,
    pub countries: B,
    pub browsers: B,
    pub os: B,
    pub devices: B,
}

impl LinkCounts {
    /// Counts the given clicks on one link.
    pub fn of(link: ClickedLink, key: LinkKey, clicks: impl IntoIterator<Item = Click>) -> Self {
        let (mut people, mut last_click) = (0, Timestamp::UNIX_EPOCH);
        let mut hours: Vec<(Hour, HourCounts)> = Vec::with_capacity(1);
        for click in clicks {
            if click.agent != Agent::Bot {
                people += 1;
                last_click = last_click.max(click.at);
            }
            let hour = Hour::of(click.at);
            let index =
                hours.iter().position(|(existing, _)| *existing == hour).unwrap_or_else(|| {
                    hours.push((hour, HourCounts::default()));
                    hours.len() - 1
                });
            hours[index].1.add(&click);
        }
        for (_, counts) in &mut hours {
            counts.breakdowns.cap(Breakdown::MAX_VALUES);
        }
        Self { link, key, people, last_click, hours }
    }

    /// Discards the hourly counts and keeps only the total. Returns how many clicks the discarded
    /// hours had, including those by bots.
    pub fn drop_detail(&mut self) -> u64 {
        let hours = std::mem::take(&mut self.hours);
        hours.iter().flat_map(|(_, counts)| counts.people.iter().chain(&counts.bots)).sum()
    }
}

impl HourCounts {
    fn add(&mut self, click: &Click) {
        let Agent::Person(software) = click.agent else {
            self.bots[quarter_of(click.at)] += 1;
            return;
        };
        self.people[quarter_of(click.at)] += 1;
        let values = [
            click.referrer.as_ref().map(Referrer::as_str),
            click.country.as_ref().map(Country::as_str),
            software.browser.map(<&str>::from),
            software.os.map(<&str>::from),
            software.device.map(<&str>::from),
        ];
        for (breakdown, value) in self.breakdowns.each_mut().into_iter().zip(values) {
            if let Some(value) = value {
                breakdown.add(value, 1);
            }
        }
    }

    pub(super) fn merge(&mut self, other: &HourCounts<BorrowedBreakdown<'_>>) {
        self.people = array::from_fn(|quarter| self.people[quarter] + other.people[quarter]);
        self.bots = array::from_fn(|quarter| self.bots[quarter] + other.bots[quarter]);
        self.breakdowns.merge(&other.breakdowns);
    }
}

impl<B> Breakdowns<B> {
    fn each(&self) -> [&B; 5] {
        [&self.referrers, &self.countries, &self.browsers, &self.os, &self.devices]
    }
}

impl Breakdowns {
    pub(super) fn each_mut(&mut self) -> [&mut Breakdown; 5] {
        [
            &mut self.referrers,
            &mut self.countries,
            &mut self.browsers,
            &mut self.os,
            &mut self.devices,
        ]
    }

    pub(super) fn merge(&mut self, others: &Breakdowns<BorrowedBreakdown<'_>>) {
        for (breakdown, values) in self.each_mut().into_iter().zip(others.each()) {
            for &(value, clicks) in values {
                breakdown.add(value, clicks);
            }
        }
    }

    pub(super) fn cap(&mut self, max_values: usize) {
        for breakdown in self.each_mut() {
            breakdown.cap(max_values);
        }
    }
}
