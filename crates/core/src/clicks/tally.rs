//! The sums of clicks. They are stored as they are declared here: see `packed`.

use std::array;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::time::quarter_of;
use super::{Breakdown, Click, Country, Hour, Referrer};
use crate::{Agent, Browser, Device, LinkId, LinkKey, Os, UserId};

/// A link, and who owned it at the time of a click.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Clicked {
    pub id: LinkId,
    pub owner: Option<UserId>,
}

/// What one node has counted for one link since its last batch.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LinkTally<B = Breakdown> {
    pub link: Clicked,
    pub key: LinkKey,
    pub people: u64,
    /// The last click by a person.
    #[serde(with = "jiff::fmt::serde::timestamp::microsecond::required")]
    pub last_click: Timestamp,
    /// Empty where only totals are kept.
    pub hours: Vec<(Hour, HourTally<B>)>,
}

/// A map is packed as a list of pairs is. Reading it as one, in place, is several times as fast.
pub(super) type InPlace<'a> = Vec<(&'a str, u64)>;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct HourTally<B = Breakdown> {
    /// By quarters, for zones such as India's and Nepal's.
    pub people: [u64; 4],
    pub bots: [u64; 4],
    pub breakdowns: Breakdowns<B>,
}

/// Of people's clicks only.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Breakdowns<B = Breakdown> {
    pub referrers: B,
    pub countries: B,
    pub browsers: B,
    pub os: B,
    pub devices: B,
}

impl LinkTally {
    pub fn of(link: Clicked, key: LinkKey, clicks: impl IntoIterator<Item = Click>) -> Self {
        let (mut people, mut last_click) = (0, Timestamp::UNIX_EPOCH);
        let mut hours: Vec<(Hour, HourTally)> = Vec::with_capacity(1);
        for click in clicks {
            if click.agent != Agent::Bot {
                people += 1;
                last_click = last_click.max(click.at);
            }
            let hour = Hour::of(click.at);
            let place = hours.iter().position(|(held, _)| *held == hour).unwrap_or_else(|| {
                hours.push((hour, HourTally::default()));
                hours.len() - 1
            });
            hours[place].1.add(&click);
        }
        for (_, tally) in &mut hours {
            tally.breakdowns.cap(Breakdown::CAP);
        }
        Self { link, key, people, last_click, hours }
    }

    /// Leaves only the total, and returns how many clicks the hours had.
    pub fn drop_detail(&mut self) -> u64 {
        let hours = std::mem::take(&mut self.hours);
        hours.iter().flat_map(|(_, tally)| tally.people.iter().chain(&tally.bots)).sum()
    }
}

impl HourTally {
    fn add(&mut self, click: &Click) {
        let Agent::Person(software) = click.agent else {
            self.bots[quarter_of(click.at)] += 1;
            return;
        };
        self.people[quarter_of(click.at)] += 1;
        let values = [
            click.referrer.as_ref().map(Referrer::as_str),
            click.country.as_ref().map(Country::as_str),
            software.browser.map(Browser::as_str),
            software.os.map(Os::as_str),
            software.device.map(Device::as_str),
        ];
        for (breakdown, value) in self.breakdowns.each_mut().into_iter().zip(values) {
            if let Some(value) = value {
                breakdown.add(value, 1);
            }
        }
    }

    pub(super) fn merge(&mut self, other: &HourTally<InPlace<'_>>) {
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

    pub(super) fn merge(&mut self, others: &Breakdowns<InPlace<'_>>) {
        for (breakdown, values) in self.each_mut().into_iter().zip(others.each()) {
            for &(value, clicks) in values {
                breakdown.add(value, clicks);
            }
        }
    }

    pub(super) fn cap(&mut self, cap: usize) {
        for breakdown in self.each_mut() {
            breakdown.cap(cap);
        }
    }
}
