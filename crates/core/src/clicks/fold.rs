//! Many batches added up: what must be added to each stored row.

use foldhash::HashMap;
use jiff::Timestamp;

use super::tally::InPlace;
use super::{Breakdown, Hour, HourTally, LinkTally, Unpackable, unpack};
use crate::{LinkId, LinkKey, UserId};

/// What an hour's row is about. Owners and the whole have rows of their own, so that their
/// statistics cost the same however many links they have.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Subject {
    Everything,
    Owner(UserId),
    Link(LinkId),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Total {
    pub key: LinkKey,
    pub owner: Option<UserId>,
    pub people: u64,
    pub last_click: Timestamp,
}

#[derive(Debug, Default)]
pub struct Fold {
    /// Only links that people have clicked.
    pub totals: HashMap<LinkId, Total>,
    pub hours: HashMap<(Subject, Hour), HourTally>,
}

impl Fold {
    /// Adds all of it or, if it cannot be read, nothing.
    pub fn add_batch(&mut self, packed: &[u8]) -> Result<(), Unpackable> {
        for tally in unpack::<Vec<_>>(packed)? {
            self.add(tally);
        }
        Ok(())
    }

    pub fn add_stored_hour(
        &mut self,
        row: (Subject, Hour),
        packed: &[u8],
    ) -> Result<(), Unpackable> {
        unpack(packed).map(|tally| self.hours.entry(row).or_default().merge(&tally))
    }

    fn add(&mut self, LinkTally { link, key, people, last_click, hours }: LinkTally<InPlace<'_>>) {
        if people > 0 {
            let first = Total { key, owner: link.owner, people: 0, last_click };
            let total = self.totals.entry(link.id).or_insert(first);
            total.people += people;
            total.last_click = total.last_click.max(last_click);
        }
        for (hour, tally) in hours {
            let subjects = [Subject::Everything, Subject::Link(link.id)];
            for subject in subjects.into_iter().chain(link.owner.map(Subject::Owner)) {
                self.hours.entry((subject, hour)).or_default().merge(&tally);
            }
        }
    }

    pub fn thin_breakdowns(&mut self) {
        self.hours
            .values_mut()
            .flat_map(|tally| tally.breakdowns.each_mut())
            .for_each(Breakdown::thin);
    }
}
