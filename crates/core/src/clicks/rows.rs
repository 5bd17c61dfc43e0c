//! The rows of click detail, while they are in memory.

use compact_str::CompactString;
use foldhash::HashMap;

use super::sources::source_of;
use super::{Dimension, Kind, Quarter, Values};
use crate::{Domain, LinkId};

/// Visits to one link, in one quarter of an hour, that are alike in every dimension. `V` is the type of a
/// value: text, or its number in [`Rows`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Row<V> {
    pub link: LinkId,
    pub quarter: Quarter,
    pub kind: Kind,
    pub values: Values<V>,
    /// Zero, unless the row is from the first stored format, whose breakdowns were by the hour and did not
    /// say which values went together. It then has a bit for each quarter of the hour that those
    /// breakdowns covered, and the row's values are true only in a sum over all those quarters.
    pub old_quarters: u8,
    pub count: u64,
    /// How many of the clicks were a browser's first on this link in that day.
    pub visitors: u64,
}

impl<V> Row<V> {
    pub fn new(link: LinkId, quarter: Quarter, kind: Kind, values: Values<V>, count: u64) -> Self {
        Self { link, quarter, kind, values, old_quarters: 0, count, visitors: 0 }
    }

    fn with_values<W>(&self, values: Values<W>) -> Row<W> {
        let Self { link, quarter, kind, old_quarters, count, visitors, values: _ } = *self;
        Row { link, quarter, kind, values, old_quarters, count, visitors }
    }
}

/// A growing list of rows. Each distinct value is held once, and the rows refer to it by number.
#[derive(Debug)]
pub struct Rows {
    pub(super) list: Vec<Row<u32>>,
    /// The values by number. Number 0 is the empty string.
    pub(super) values: Vec<CompactString>,
    numbers: HashMap<CompactString, u32>,
    /// The number of each referrer's source, by the referrer's number.
    sources: HashMap<u32, u32>,
}

impl Default for Rows {
    fn default() -> Self {
        let (numbers, sources) = Default::default();
        Self { list: Vec::new(), values: vec![CompactString::default()], numbers, sources }
    }
}

impl Rows {
    pub fn len(&self) -> usize {
        self.list.len()
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// How many visits the rows have, of any kind.
    pub fn visits(&self) -> u64 {
        self.list.iter().map(|row| row.count).sum()
    }

    /// Adds a row that has all of its values.
    pub fn add(&mut self, row: Row<&str>) {
        let values = row.values.map(|value| self.number(value));
        self.list.push(row.with_values(values));
    }

    /// Adds a row from a redirect node, and gives it its source and its link's domain.
    pub(super) fn add_visits(&mut self, row: Row<&str>, domain: &Domain) {
        let mut values = row.values.map(|value| self.number(value));
        let referrer = values[Dimension::Referrer as usize];
        values[Dimension::Source as usize] =
            self.sources.get(&referrer).copied().unwrap_or_else(|| {
                let source = self.number(source_of(row.values[Dimension::Referrer as usize]));
                *self.sources.entry(referrer).or_insert(source)
            });
        values[Dimension::Domain as usize] = self.number(domain.as_str());
        self.list.push(row.with_values(values));
    }

    /// Sorts the rows by hour and link, and adds up those that are alike.
    pub(super) fn sort_and_merge(&mut self) {
        let key = |row: &Row<u32>| (row.values, row.kind, row.quarter, row.old_quarters);
        let place = |row: &Row<u32>| (row.quarter.hour(), row.link);
        self.list.sort_unstable_by(|one, next| {
            place(one).cmp(&place(next)).then_with(|| key(one).cmp(&key(next)))
        });
        self.list.dedup_by(|next, kept| {
            let is_alike = next.link == kept.link && key(next) == key(kept);
            if is_alike {
                (kept.count, kept.visitors) =
                    (kept.count + next.count, kept.visitors + next.visitors);
            }
            is_alike
        });
    }

    fn number(&mut self, value: &str) -> u32 {
        if value.is_empty() {
            return 0;
        }
        self.numbers.get(value).copied().unwrap_or_else(|| {
            let number =
                self.values.len().try_into().expect("rows in memory are far fewer than 2^32");
            self.values.push(value.into());
            self.numbers.insert(value.into(), number);
            number
        })
    }
}
