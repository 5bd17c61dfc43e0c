//! Adds stored hours up into the statistics of a range.

use jiff::ZonedDateTime;

use super::tally::InPlace;
use super::{Breakdown, Breakdowns, Calendar, Hour, HourTally, Unpackable, unpack};

/// While hours are added, more values are held than are shown, so that one which is common overall
/// is not lost for being rare in the first hours.
const WORKING_CAP: usize = 50 * Breakdown::CAP;
const HOURS_BETWEEN_CAPS: usize = 200;

#[derive(Debug)]
pub struct Statistics {
    pub people: u64,
    pub bots: u64,
    pub series: Vec<(ZonedDateTime, u64)>,
    /// These cover whole hours, so where the range cuts one they have more than `people`.
    pub breakdowns: Breakdowns,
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

    /// Takes packed hours, which may come in any order and lie outside the calendar.
    pub fn add(
        &mut self,
        calendar: &Calendar,
        hours: &[(Hour, Vec<u8>)],
    ) -> Result<(), Unpackable> {
        for chunk in hours.chunks(HOURS_BETWEEN_CAPS) {
            for (hour, packed) in chunk {
                self.add_hour(calendar, *hour, &unpack(packed)?);
            }
            self.breakdowns.cap(WORKING_CAP);
        }
        Ok(())
    }

    fn add_hour(&mut self, calendar: &Calendar, hour: Hour, tally: &HourTally<InPlace<'_>>) {
        let before = self.people;
        for (quarter, start) in hour.quarters().into_iter().enumerate() {
            if let Some(bucket) = calendar.bucket_of(start) {
                self.series[bucket].1 += tally.people[quarter];
                self.people += tally.people[quarter];
                self.bots += tally.bots[quarter];
            }
        }
        if self.people > before {
            self.breakdowns.merge(&tally.breakdowns);
            self.people_in_breakdowns += tally.people.iter().sum::<u64>();
        }
    }

    pub fn finish(mut self) -> Self {
        self.breakdowns.cap(Breakdown::CAP);
        self
    }
}
