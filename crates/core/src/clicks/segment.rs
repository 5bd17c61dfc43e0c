//! The form in which the primary stores rows.
//!
//! A *segment* holds rows of one hour, sorted by link and stored column by column. Each dimension has a
//! dictionary of up to 256 values and one byte for each row, so a row takes some 13 bytes where a row of
//! an SQL table would take 150, and a filter tests each value once instead of each row.

use std::ops::{Range, RangeInclusive};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use strum::EnumCount;

use super::packed::{FORMAT, pack, unpack};
use super::summary::summarise;
use super::{Dimension, Hour, Kind, Quarter, Row, Rows, UnpackError, Values};
use crate::LinkId;

/// A segment ends with the first link that takes it to this many rows. A question about one link reads
/// that link's segments whole, so they are kept small.
const TARGET_ROWS: usize = 1_024;
const MAX_VALUES: usize = u8::MAX as usize + 1;
/// A link with fewer rows than this in a segment is not worth summarising.
const MIN_ROWS_TO_SUMMARISE: usize = 64;

/// A segment that is ready to be stored.
#[derive(Debug)]
pub struct PackedSegment {
    pub hour: Hour,
    /// Its first link and its last.
    pub links: RangeInclusive<LinkId>,
    pub row_count: usize,
    pub detail: Vec<u8>,
    /// A segment with far fewer rows that gives the same answer, if the question covers the whole hour and
    /// has no filter on the visit.
    pub summary: Option<Vec<u8>>,
}

/// A stored segment, unpacked for reading.
#[derive(Debug, Serialize, Deserialize)]
pub struct Segment<'a> {
    pub(super) hour: Hour,
    /// For each link, how far its id is from that of the link before, and its number of rows.
    links: Vec<(i64, usize)>,
    /// For each row, its quarter in the two lowest bits, its kind in the next two, and its `old_quarters`.
    flags: &'a [u8],
    pub(super) counts: Vec<u64>,
    pub(super) visitors: Vec<u64>,
    /// One for each dimension. A list, and not an array, so that a later release can add to it.
    #[serde(borrow)]
    columns: Vec<Column<'a>>,
}

/// The values that a segment's rows have in one dimension.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Column<'a> {
    #[serde(borrow)]
    pub values: Vec<&'a str>,
    /// For each row, the position of its value. It is empty if there is only one value.
    codes: &'a [u8],
}

impl Column<'_> {
    /// The position of this row's value in `values`.
    pub fn code(&self, row: usize) -> usize {
        self.codes.get(row).map_or(0, |&code| code.into())
    }
}

impl<'a> Segment<'a> {
    /// Unpacks a segment, and checks it so that reading it cannot panic.
    pub fn unpack(packed: &'a [u8]) -> Result<Self, UnpackError> {
        let segment: Self = unpack(FORMAT, packed)?;
        let rows = segment.flags.len();
        let is_sound = |column: &Column<'_>| {
            (column.codes.is_empty() || column.codes.len() == rows)
                && usize::from(column.codes.iter().copied().max().unwrap_or(0))
                    < column.values.len()
                && column.values.len() <= MAX_VALUES
        };
        let is_sound = segment.links.iter().try_fold(0_usize, |sum, link| sum.checked_add(link.1))
            == Some(rows)
            && [segment.counts.len(), segment.visitors.len()] == [rows; 2]
            && segment.flags.iter().all(|flags| Kind::from_repr(flags >> 2 & 3).is_some())
            && segment.columns.len() >= Dimension::COUNT
            && segment.columns.iter().all(is_sound);
        is_sound.then_some(segment).ok_or(UnpackError::Damaged)
    }

    /// The segment's rows, in order.
    pub fn rows(&self) -> impl Iterator<Item = Row<&'a str>> {
        self.links().flat_map(move |(link, rows)| {
            rows.map(move |row| {
                let (quarter, kind, old_quarters) = self.flags(row);
                let values = std::array::from_fn(|dimension| {
                    let column = &self.columns[dimension];
                    column.values[column.code(row)]
                });
                let (count, visitors) = (self.counts[row], self.visitors[row]);
                Row { link, quarter, kind, values, old_quarters, count, visitors }
            })
        })
    }

    /// Each link, with the positions of its rows.
    pub(super) fn links(&self) -> impl Iterator<Item = (LinkId, Range<usize>)> {
        self.links.iter().scan((0_i64, 0), |(id, end), &(distance, rows)| {
            (*id, *end) = (id.wrapping_add(distance), *end + rows);
            Some((LinkId(*id), *end - rows..*end))
        })
    }

    /// A row's quarter, kind and `old_quarters`.
    pub(super) fn flags(&self, row: usize) -> (Quarter, Kind, u8) {
        let flags = self.flags[row];
        let kind = Kind::from_repr(flags >> 2 & 3).unwrap_or(Kind::Refused);
        (self.hour.quarter(flags & 3), kind, flags >> 4)
    }

    pub(super) fn column(&self, dimension: Dimension) -> &Column<'a> {
        &self.columns[dimension as usize]
    }
}

impl Rows {
    /// Adds up the rows that are alike, and packs them all into segments.
    pub fn into_segments(mut self) -> Vec<PackedSegment> {
        self.sort_and_merge();
        let (mut rest, mut segments) = (self.list.as_slice(), Vec::new());
        while let Some(first) = rest.first() {
            let (detail, row_count) = self.pack_prefix(rest, TARGET_ROWS);
            let rows = rest.split_off(..row_count).unwrap_or_default();
            let (hour, links) = (first.quarter.hour(), first.link..=rows[row_count - 1].link);
            segments.push(PackedSegment {
                hour,
                links,
                row_count,
                detail,
                summary: self.pack_summary(rows),
            });
        }
        segments
    }

    /// Packs a summary of a segment's rows, if that has less than half as many.
    fn pack_summary(&self, rows: &[Row<u32>]) -> Option<Vec<u8>> {
        let by_link = || rows.chunk_by(|one, next| one.link == next.link);
        by_link().find(|rows| rows.len() >= MIN_ROWS_TO_SUMMARISE)?;
        let shortened = |rows: &[Row<u32>]| match rows.len() {
            ..MIN_ROWS_TO_SUMMARISE => rows.to_vec(),
            _ => summarise(rows),
        };
        let summary: Vec<_> = by_link().flat_map(shortened).collect();
        let (packed, row_count) = self.pack_prefix(&summary, usize::MAX);
        (row_count == summary.len() && 2 * row_count < rows.len()).then_some(packed)
    }

    /// Packs as many of the first rows as go into one segment, and says how many that is.
    fn pack_prefix(&self, rows: &[Row<u32>], target_rows: usize) -> (Vec<u8>, usize) {
        let hour = rows[0].quarter.hour();
        let (mut builders, mut length) = (Values::<ColumnBuilder>::default(), 0_usize);
        for row in rows {
            let is_new_link = length > 0 && rows[length - 1].link != row.link;
            if row.quarter.hour() != hour
                || (length >= target_rows && is_new_link)
                || builders.iter().any(|builder| builder.numbers.len() == MAX_VALUES)
            {
                break;
            }
            builders.iter_mut().zip(row.values).for_each(|(builder, value)| builder.push(value));
            length += 1;
        }
        let (rows, mut last_id) = (&rows[..length], 0_i64);
        let link = |rows: &[Row<u32>]| {
            let LinkId(id) = rows[0].link;
            (id.wrapping_sub(std::mem::replace(&mut last_id, id)), rows.len())
        };
        let flags =
            |row: &Row<u32>| row.quarter.index() | (row.kind as u8) << 2 | row.old_quarters << 4;
        let columns = builders.iter().map(|ColumnBuilder { numbers, codes, .. }| Column {
            values: numbers.iter().map(|&number| self.values[number as usize].as_str()).collect(),
            codes: if numbers.len() > 1 { codes } else { &[] },
        });
        let segment = Segment {
            hour,
            links: rows.chunk_by(|one, next| one.link == next.link).map(link).collect(),
            flags: &rows.iter().map(flags).collect::<Vec<_>>(),
            counts: rows.iter().map(|row| row.count).collect(),
            visitors: rows.iter().map(|row| row.visitors).collect(),
            columns: columns.collect(),
        };
        (pack(&segment), length)
    }
}

/// Collects one dimension of a segment.
#[derive(Default)]
struct ColumnBuilder {
    /// The dictionary, as the values' numbers in [`Rows`].
    numbers: Vec<u32>,
    code_by_number: HashMap<u32, u8>,
    codes: Vec<u8>,
}

impl ColumnBuilder {
    fn push(&mut self, number: u32) {
        let code = self.code_by_number.entry(number).or_insert_with(|| {
            self.numbers.push(number);
            u8::try_from(self.numbers.len() - 1).expect("a segment ends when a dictionary is full")
        });
        self.codes.push(*code);
    }
}

#[cfg(test)]
mod tests;
