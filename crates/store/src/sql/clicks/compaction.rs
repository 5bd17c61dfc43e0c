//! Merges the many small segments that aggregations write into few, in which each link's rows lie together
//! and equal rows are added up.

use jiff::Timestamp;
use shortener_core::clicks::{Hour, Rows, Segment};

use super::ignore_row;
use super::segments::{self, Level};
use crate::sql::values::Row;
use crate::sql::{Query, Transaction};
use crate::{Aggregated, Result};

/// An hour that is still going on is compacted once it has this many fresh segments.
const MAX_FRESH_SEGMENTS: i32 = 500;
/// One step takes no more segments once it has this many rows, or this many segments.
const TARGET_ROWS: i32 = 100_000;
const MAX_SEGMENTS: i32 = 5_000;

/// The query for the first hour that needs compacting, if there is one.
pub(super) fn due_hour() -> Query {
    let sql = format!(
        "SELECT hour, hour < $1 AS is_over FROM click_segments WHERE level < 2 AND NOT is_moving GROUP BY hour
         HAVING hour < $1 OR count(*) FILTER (WHERE level = 0) >= {MAX_FRESH_SEGMENTS} ORDER BY hour LIMIT 1"
    );
    Query::new(sql).with(Hour::of(Timestamp::now()).0)
}

pub(super) async fn compact(transaction: &impl Transaction) -> Result<Aggregated> {
    let due = transaction
        .run(due_hour(), |row| Ok((row.get::<i32>("hour")?, row.get("is_over")?)))
        .await?;
    let Some(&(hour, is_over)) = due.first() else { return Ok(Aggregated::default()) };
    let level = if is_over { Level::Final } else { Level::Merged };

    // Segments with neighbouring links go together. The delete checks `is_moving` again, because a transfer
    // may have started since the subquery's snapshot.
    let take = format!(
        "DELETE FROM click_segments WHERE NOT is_moving AND id IN (
             SELECT id FROM (
                 SELECT id, sum(row_count) OVER (ORDER BY first_link, id) - row_count AS rows_before
                 FROM click_segments WHERE hour = $1 AND level < 2 AND level < $2 AND NOT is_moving
                 ORDER BY first_link, id LIMIT {MAX_SEGMENTS}) candidates
             WHERE rows_before < {TARGET_ROWS})
         RETURNING first_link, last_link, row_count, detail"
    );
    let take = Query::new(take).with(hour).with(level as i16);
    let decode = |row: &Row<'_>| {
        let links: (i64, i64) = (row.get("first_link")?, row.get("last_link")?);
        Ok((links, row.get::<i32>("row_count")?, row.get::<Vec<u8>>("detail")?))
    };
    let (mut rows, mut summary) = (Rows::default(), Aggregated::default());
    for ((first, last), row_count, detail) in transaction.run(take, decode).await? {
        summary.taken += 1;
        if let Ok(segment) = Segment::unpack(&detail) {
            segment.rows().for_each(|row| rows.add(row));
            continue;
        }
        // It may be from a later release, so it is put back as it was, at a level that is left alone.
        summary.unreadable += 1;
        let put_back =
            "INSERT INTO click_segments (hour, first_link, last_link, row_count, level, detail)
                        VALUES ($1, $2, $3, $4, 2, $5)";
        let put_back =
            Query::new(put_back).with(hour).with(first).with(last).with(row_count).with(detail);
        transaction.run(put_back, ignore_row).await?;
    }
    segments::insert(transaction, rows, level).await?;
    Ok(summary)
}
