//! Turns clicks in the first stored format into rows.
//!
//! That format had, for each link and hour, the clicks in each quarter and five separate breakdowns. It did
//! not record which values went together. The rows that it gives have the same sums by quarter and by
//! value, and [`Row::old_quarters`] marks them as unfit for any question that combines dimensions.

use serde::Deserialize;

use super::packed::unpack;
use super::summary::pair_up;
use super::{Dimension, Hour, Kind, Row, Rows, UnpackError, Values};
use crate::{Domain, LinkId};

pub(super) const VERSION: u8 = 1;

const DIMENSIONS: [Dimension; 5] =
    [Dimension::Referrer, Dimension::Country, Dimension::Browser, Dimension::Os, Dimension::Device];

/// One link's clicks in one hour.
#[derive(Debug, Deserialize)]
pub(super) struct HourCounts<'a> {
    people: [u64; 4],
    bots: [u64; 4],
    /// People's clicks by value, for each of [`DIMENSIONS`]. Those with no value are left out.
    #[serde(borrow)]
    breakdowns: [Vec<(&'a str, u64)>; 5],
}

impl Rows {
    /// Adds one link's hour, as the table `click_hours` holds it.
    pub fn add_old_hour(
        &mut self,
        link: LinkId,
        domain: &Domain,
        hour: Hour,
        packed: &[u8],
    ) -> Result<(), UnpackError> {
        unpack(VERSION, packed).map(|counts| self.add_hour_counts(link, domain, hour, counts))
    }

    pub(super) fn add_hour_counts(
        &mut self,
        link: LinkId,
        domain: &Domain,
        hour: Hour,
        HourCounts { people, bots, breakdowns }: HourCounts<'_>,
    ) {
        let clicked = (0..).zip(people).filter(|&(_, clicks)| clicks > 0);
        let with_people = clicked.fold(0, |mask, (index, _)| mask | 1_u8 << index);
        let slots = |kind, counts: [u64; 4]| {
            (0..).zip(counts).filter(|&(_, count)| count > 0).map(move |(index, count)| Row {
                old_quarters: with_people | 1 << index,
                ..Row::new(link, hour.quarter(index), kind, Values::default(), count)
            })
        };
        let mut sums: Values<Vec<_>> = Values::default();
        for (dimension, breakdown) in DIMENSIONS.into_iter().zip(breakdowns) {
            sums[dimension as usize] = breakdown;
        }
        for row in
            pair_up(slots(Kind::Person, people), sums).into_iter().chain(slots(Kind::Bot, bots))
        {
            self.add_visits(row, domain);
        }
    }
}
