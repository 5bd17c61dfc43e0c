//! Adds many click batches together in memory, so that each stored row is written once for all of
//! them.

use foldhash::HashMap;
use jiff::Timestamp;

use super::counts::BorrowedBreakdown;
use super::{Breakdown, Hour, HourCounts, LinkCounts, UnpackError, unpack};
use crate::{LinkId, LinkKey, UserId};

/// Whose clicks a row of hourly counts covers. Each owner, and the service as a whole, has rows of
/// its own, so that their statistics cost the same however many links they have.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Subject {
    Everything,
    Owner(UserId),
    Link(LinkId),
}

/// What an aggregation adds to one link's all-time total.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Total {
    pub key: LinkKey,
    pub owner: Option<UserId>,
    /// The number of new clicks by people.
    pub people: u64,
    pub last_click: Timestamp,
}

/// The sum of some click batches, arranged by the stored rows that it will change.
#[derive(Debug, Default)]
pub struct Aggregation {
    /// What to add to each link's total. Links that only bots clicked are left out.
    pub totals: HashMap<LinkId, Total>,
    /// The counts for each subject and hour.
    pub hours: HashMap<(Subject, Hour), HourCounts>,
}

impl Aggregation {
    /// Adds a packed batch. If the batch cannot be read, none of it is added.
    pub fn add_batch(&mut self, packed: &[u8]) -> Result<(), UnpackError> {
        for counts in unpack::<Vec<_>>(packed)? {
            self.add(counts);
        }
        Ok(())
    }

    /// Adds the counts that are already stored for an hour, so that the result can replace that
    /// row.
    pub fn add_stored_hour(
        &mut self,
        row: (Subject, Hour),
        packed: &[u8],
    ) -> Result<(), UnpackError> {
        unpack(packed).map(|counts| self.hours.entry(row).or_default().merge(&counts))
    }

    fn add(
        &mut self,
        LinkCounts { link, key, people, last_click, hours }: LinkCounts<BorrowedBreakdown<'_>>,
    ) {
        if people > 0 {
            let first = Total { key, owner: link.owner, people: 0, last_click };
            let total = self.totals.entry(link.id).or_insert(first);
            total.people += people;
            total.last_click = total.last_click.max(last_click);
        }
        for (hour, counts) in hours {
            let subjects = [Subject::Everything, Subject::Link(link.id)];
            for subject in subjects.into_iter().chain(link.owner.map(Subject::Owner)) {
                self.hours.entry((subject, hour)).or_default().merge(&counts);
            }
        }
    }

    /// Limits the number of values in every breakdown. Call this before the hours are stored.
    pub fn cap_breakdowns(&mut self) {
        self.hours
            .values_mut()
            .flat_map(|counts| counts.breakdowns.each_mut())
            .for_each(Breakdown::cap_with_decay);
    }
}
