//! Implements [`ClickDetail`] on the table `click_segments`.
//!
//! The database only finds the segments, and `core` sums them. One statement always reads whole hours, so
//! a compaction between two statements cannot make a row count twice or not at all.

use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use shortener_core::clicks::{
    Answer, Day, Hour, PackedSegment, Question, Rows, Segment, UnpackError,
};
use tokio::task::spawn_blocking;
use tracing::instrument;

use super::ignore_row;
use crate::sql::bulk::{Cells, Table};
use crate::sql::values::Row;
use crate::sql::{Engine, Query, Transaction};
use crate::{ClickDetail, Result, StoreError};

/// One statement reads hours until they have this many bytes.
const BYTES_PER_READ: i64 = 4 << 20;
/// A question is refused if it needs more bytes than these from one hour, which must fit in memory, or in all.
const MAX_BYTES_PER_HOUR: i64 = 128 << 20;
const MAX_BYTES: i64 = 1 << 30;
/// Up to this many links are each compared with a segment's range of links. Of more, only the ends are.
const MAX_LINKS_COMPARED: usize = 100;

const SEGMENTS: Table<7> = Table {
    name: "click_segments",
    columns: [
        ("hour", "integer"),
        ("first_link", "bigint"),
        ("last_link", "bigint"),
        ("row_count", "integer"),
        ("level", "smallint"),
        ("summary", "bytea"),
        ("detail", "bytea"),
    ],
};

/// How far a segment has been merged with others. This is the column `level`.
#[derive(Debug, Clone, Copy)]
pub(super) enum Level {
    /// As an aggregation wrote it.
    Fresh = 0,
    /// Merged while its hour was still going on.
    Merged = 1,
    /// Merged for the last time.
    Final = 2,
}

/// Stores rows as new segments.
pub(super) async fn insert<T: Transaction>(
    transaction: &T,
    rows: Rows,
    level: Level,
) -> Result<()> {
    let cells = |PackedSegment { hour, links, row_count, detail, summary }| -> Cells<7> {
        [
            Box::new(hour.0),
            Box::new(links.start().0),
            Box::new(links.end().0),
            Box::new(i32::try_from(row_count).unwrap_or(i32::MAX)),
            Box::new(level as i16),
            Box::new(summary),
            Box::new(detail),
        ]
    };
    let write =
        T::Engine::inserts(&SEGMENTS, rows.into_segments().into_iter().map(cells).collect(), "");
    transaction.run_all(write, ignore_row).await.map(drop)
}

#[async_trait]
impl<E: Engine> ClickDetail for E {
    #[instrument(skip_all)]
    async fn answer(&self, question: &Arc<Question>) -> Result<Answer> {
        let bytes = choice(question, |column| format!("length({column})"));
        let sizes = Query::new(format!(
            "SELECT hour, CAST(sum({bytes}) AS BIGINT) AS bytes {} GROUP BY hour ORDER BY hour",
            matching(question, &question.hours())
        ));
        let decode = |row: &Row<'_>| Ok((Hour(row.get("hour")?), row.get("bytes")?));
        let mut answer = Answer::default();
        for hours in divide(&self.scan(sizes, decode).await?)? {
            let sql = format!(
                "SELECT {} AS packed {}",
                choice(question, str::to_owned),
                matching(question, &hours)
            );
            let segments = self.scan(Query::new(sql), |row| row.get::<Vec<u8>>("packed")).await?;
            let question = question.clone();
            let sum = move || {
                for packed in segments {
                    answer.add_segment(&question, &Segment::unpack(&packed)?);
                }
                Ok::<_, UnpackError>(answer)
            };
            answer = spawn_blocking(sum).await??;
        }
        Ok(answer)
    }

    /// Leaves alone what is on its way to ClickHouse, since a transfer must not change.
    #[instrument(skip_all)]
    async fn prune(&self, before: Day) -> Result<bool> {
        let query = Query::new(
            "DELETE FROM click_segments WHERE NOT is_moving AND id IN
                 (SELECT id FROM click_segments WHERE hour < $1 AND NOT is_moving ORDER BY hour LIMIT 200)
             RETURNING hour",
        );
        Ok(!self.write(query.with(before.first_hour().0), ignore_row).await?.is_empty())
    }
}

/// SQL that applies `of` to a segment's summary where that can answer the question, and else to its detail.
fn choice(question: &Question, of: fn(&str) -> String) -> String {
    let (summary, detail) = (of("summary"), of("detail"));
    let Range { start: Hour(start), end: Hour(end) } = question.whole_hours();
    if question.filters_visits() {
        detail
    } else {
        format!(
            "CASE WHEN hour >= {start} AND hour < {end} THEN coalesce({summary}, {detail}) ELSE {detail} END"
        )
    }
}

/// The `FROM` and `WHERE` clauses for the segments of these hours that may have rows of the question's links.
fn matching(question: &Question, hours: &Range<Hour>) -> String {
    let ids = question.links.as_ref().map(|links| links.iter().map(|link| link.0));
    let has_links = match ids {
        None => "true".to_owned(),
        Some(ids) if ids.len() <= MAX_LINKS_COMPARED => {
            let each = ids.map(|id| format!("(first_link <= {id} AND last_link >= {id})"));
            each.reduce(|all, next| format!("{all} OR {next}"))
                .unwrap_or_else(|| "false".to_owned())
        }
        Some(ids) => {
            let (first, last) =
                ids.fold((i64::MAX, 0), |(first, last), id| (first.min(id), last.max(id)));
            format!("first_link <= {last} AND last_link >= {first}")
        }
    };
    format!(
        "FROM click_segments WHERE hour >= {} AND hour < {} AND ({has_links})",
        hours.start.0, hours.end.0
    )
}

/// Divides hours, given in order with their sizes, into the ranges that one statement each is to read.
fn divide(sizes: &[(Hour, i64)]) -> Result<Vec<Range<Hour>>> {
    let bytes = sizes.iter().map(|&(_, bytes)| bytes);
    if bytes.clone().sum::<i64>() > MAX_BYTES || bytes.max() > Some(MAX_BYTES_PER_HOUR) {
        return Err(StoreError::TooSlow);
    }
    let (mut ranges, mut in_last) = (Vec::<Range<Hour>>::new(), 0);
    for &(hour, bytes) in sizes {
        match ranges.last_mut() {
            Some(last) if in_last + bytes <= BYTES_PER_READ => {
                (last.end, in_last) = (Hour(hour.0 + 1), in_last + bytes);
            }
            _ => {
                ranges.push(hour..Hour(hour.0 + 1));
                in_last = bytes;
            }
        }
    }
    Ok(ranges)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hours_are_read_whole_and_a_few_megabytes_at_a_time() {
        let sizes = [(1, 1 << 20), (5, 2 << 20), (6, 2 << 20), (7, 9 << 20), (8, 1)];

        let ranges = divide(&sizes.map(|(hour, bytes)| (Hour(hour), bytes))).unwrap();

        assert_eq!(
            ranges,
            [1..6, 6..7, 7..8, 8..9].map(|range| Hour(range.start)..Hour(range.end))
        );
    }

    #[test]
    fn a_question_about_too_many_clicks_is_refused_before_any_are_read() {
        assert!(matches!(divide(&[(Hour(1), MAX_BYTES_PER_HOUR + 1)]), Err(StoreError::TooSlow)));
        assert!(matches!(divide(&[(Hour(1), MAX_BYTES_PER_HOUR); 9]), Err(StoreError::TooSlow)));
    }
}
