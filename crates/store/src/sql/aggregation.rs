//! Aggregates click batches: takes the oldest waiting ones, and adds them to `click_hours` and
//! `click_totals`.
//!
//! The caller provides the transaction, and ensures that no other node aggregates at the same time.
//! Two columns of `click_batches` keep older names: `folded_at` is when a batch was aggregated, and
//! `lane` is its partition. In `click_totals`, `counted_at` is when a link's clicks were last
//! aggregated, and `shorten_url` is its code.

use jiff::{SignedDuration, Timestamp};
use shortener_core::clicks::{Aggregation, FORMAT, Hour, Subject, pack};

use super::bulk::{Cells, Table, in_bulk};
use super::clicks::{subject, subject_number};
use super::values::{List, Row, Time};
use super::{Engine, Query, Transaction};
use crate::{Aggregated, Result};

/// The most batches that one aggregation takes.
const MAX_BATCHES: i64 = 256;
/// An aggregation takes no more batches once it has read this many bytes.
const TARGET_BYTES: i32 = 4 << 20;
/// An aggregation takes no more batches once it has this many rows to write.
const TARGET_ROWS: usize = 16_000;
/// Small batches are read together, up to about this size.
const BYTES_PER_READ: i32 = 128 << 10;

const HOURS: Table<4> = Table {
    name: "click_hours",
    columns: [("day", "integer"), ("subject", "bigint"), ("hour", "integer"), ("clicks", "bytea")],
};
const TOTALS: Table<7> = Table {
    name: "click_totals AS t",
    columns: [
        ("link_id", "bigint"),
        ("user_id", "bigint"),
        ("clicks", "bigint"),
        ("last_clicked_at", "timestamptz"),
        ("counted_at", "timestamptz"),
        ("shorten_url", "text"),
        ("domain", "text"),
    ],
};

/// Runs one aggregation in the given transaction, which the caller commits.
pub(crate) async fn aggregate(transaction: &impl Transaction) -> Result<Aggregated> {
    let (mut aggregation, mut summary, mut bytes) =
        (Aggregation::default(), Aggregated::default(), 0);
    let mut waiting = oldest_batches(transaction).await?.into_iter().peekable();
    while waiting.peek().is_some()
        && bytes < TARGET_BYTES
        && aggregation.hours.len() + aggregation.totals.len() < TARGET_ROWS
    {
        let (mut ids, read_until) = (Vec::new(), bytes + BYTES_PER_READ);
        while let Some((id, size)) = waiting.next_if(|_| bytes < read_until) {
            ids.push(id);
            bytes += size;
        }
        for batch in take_batches(transaction, &ids).await? {
            summary.batches += 1;
            // An unreadable batch is counted and dropped. Left waiting, it would hold up all later
            // ones.
            summary.unreadable += usize::from(aggregation.add_batch(&batch).is_err());
        }
    }
    summary.unreadable += add_hours(transaction, &mut aggregation).await?;
    add_totals(transaction, &aggregation).await?;
    Ok(Aggregated { rows: aggregation.hours.len() + aggregation.totals.len(), ..summary })
}

/// The ids and sizes of the oldest waiting batches, all from the partition of the very oldest. A
/// batch in a newer format is left for the release that wrote it.
async fn oldest_batches(transaction: &impl Transaction) -> Result<Vec<(Vec<u8>, i32)>> {
    let waiting = "FROM click_batches WHERE folded_at IS NULL AND substr(clicks, 1, 1) <= $1";
    let sql = format!(
        "SELECT id, length(clicks) AS bytes {waiting}
         AND lane = (SELECT lane {waiting} ORDER BY sent_at LIMIT 1)"
    );
    let query = Query::new(sql).with(vec![FORMAT]).limited("sent_at", MAX_BATCHES);
    transaction.run(query, |row| Ok((row.get("id")?, row.get("bytes")?))).await
}

/// Returns the packed clicks of these batches, and marks the batches as aggregated.
async fn take_batches(transaction: &impl Transaction, ids: &[Vec<u8>]) -> Result<Vec<Vec<u8>>> {
    let bind = |query: &mut Query, id: &Vec<u8>| query.bind(id.clone());
    let read =
        in_bulk(ids, bind, |ids| format!("SELECT clicks FROM click_batches WHERE id IN ({ids})"));
    let batches = transaction.run_all(read, |row| row.get("clicks")).await?;

    let mark = in_bulk(ids, bind, |placeholders| {
        let time_parameter = placeholders.matches('$').count() + 1;
        format!(
            "UPDATE click_batches SET clicks = NULL, folded_at = ${time_parameter}
             WHERE id IN ({placeholders})"
        )
    });
    let mark = mark.into_iter().map(|query| query.with(Time(Timestamp::now()))).collect();
    transaction.run_all(mark, ignore_row).await?;
    Ok(batches)
}

/// Merges the aggregation's hourly counts with the stored ones, and writes the sums. Returns how
/// many stored hours could not be read; those are left as they are.
async fn add_hours<T: Transaction>(
    transaction: &T,
    aggregation: &mut Aggregation,
) -> Result<usize> {
    // Within each hour, follow the order of the index, so that neighbouring rows are read and
    // written together.
    let mut keys: Vec<_> = aggregation.hours.keys().copied().collect();
    keys.sort_unstable_by_key(|&(subject, hour)| (hour, subject_number(subject)));

    for of_one_hour in keys.chunk_by(|(_, one), (_, next)| one == next) {
        let (_, hour) = of_one_hour[0];
        let read = stored_hour::<T::Engine>(hour, of_one_hour.iter().map(|&(subject, _)| subject));
        let decode = |row: &Row<'_>| Ok((subject(row)?, row.get::<Option<Vec<u8>>>("clicks")?));
        for (subject, stored) in transaction.run(read, decode).await? {
            if stored.is_some_and(|stored| {
                aggregation.add_stored_hour((subject, hour), &stored).is_err()
            }) {
                aggregation.hours.remove(&(subject, hour));
            }
        }
    }
    let unreadable = keys.len() - aggregation.hours.len();
    keys.retain(|key| aggregation.hours.contains_key(key));
    aggregation.cap_breakdowns();

    let row = |key @ (subject, hour): (_, Hour)| -> Cells<4> {
        let clicks = pack(&aggregation.hours[&key]);
        [
            Box::new(hour.day().0),
            Box::new(subject_number(subject)),
            Box::new(hour.0),
            Box::new(clicks),
        ]
    };
    let replace = "ON CONFLICT (day, subject, hour) DO UPDATE SET clicks = excluded.clicks";
    let write = T::Engine::inserts(&HOURS, keys.into_iter().map(row).collect(), replace);
    transaction.run_all(write, ignore_row).await?;
    Ok(unreadable)
}

/// The query for the stored counts of these subjects in one hour. It uses a subquery for each
/// subject, because for a join the planner may read the whole day.
pub(crate) fn stored_hour<E: Engine>(hour: Hour, subjects: impl Iterator<Item = Subject>) -> Query {
    let sql = format!(
        "SELECT subject, (SELECT clicks FROM click_hours h
                          WHERE day = $1 AND h.subject = wanted.subject AND hour = $2) AS clicks
         FROM (SELECT CAST(value AS BIGINT) AS subject FROM ({}) items) wanted",
        E::items("$3")
    );
    let subjects = List(subjects.map(|subject| subject_number(subject).to_string()).collect());
    Query::new(sql).with(hour.day().0).with(hour.0).with(subjects)
}

/// Adds the aggregation's clicks to each link's total.
async fn add_totals<T: Transaction>(transaction: &T, aggregation: &Aggregation) -> Result<()> {
    let counted_at = next_counted_at(transaction).await?;
    let mut totals: Vec<_> = aggregation.totals.iter().collect();
    totals.sort_unstable_by_key(|(id, _)| **id);
    let rows = totals.into_iter().map(|(id, total)| -> Cells<7> {
        [
            Box::new(id.0),
            Box::new(total.owner.map(|owner| owner.0)),
            Box::new(total.people.cast_signed()),
            // A client that polls for clicks may resume from this time, so a redirect node's fast
            // clock must not put it after `counted_at`.
            Box::new(Time(total.last_click.min(counted_at))),
            Box::new(Time(counted_at)),
            Box::new(total.key.code.as_str().to_owned()),
            Box::new(total.key.domain.as_str().to_owned()),
        ]
    });
    let add = "ON CONFLICT (link_id) DO UPDATE
               SET clicks = t.clicks + excluded.clicks, counted_at = excluded.counted_at,
                   last_clicked_at = CASE WHEN t.last_clicked_at > excluded.last_clicked_at
                                     THEN t.last_clicked_at ELSE excluded.last_clicked_at END";
    let write = T::Engine::inserts(&TOTALS, rows.collect(), add);
    transaction.run_all(write, ignore_row).await.map(drop)
}

/// The `counted_at` for this aggregation. It is later than every earlier one, whatever the nodes'
/// clocks say.
async fn next_counted_at(transaction: &impl Transaction) -> Result<Timestamp> {
    let query =
        Query::new("SELECT max(counted_at) AS last FROM click_totals WHERE counted_at IS NOT NULL");
    let last = transaction.run(query, |row| row.optional_time("last")).await?[0];
    Ok(Timestamp::now().max(last.unwrap_or(Timestamp::UNIX_EPOCH) + SignedDuration::from_micros(1)))
}

/// A row decoder for statements whose rows are not needed.
#[expect(clippy::unnecessary_wraps, reason = "it is a decoder")]
fn ignore_row(_: &Row<'_>) -> Result<()> {
    Ok(())
}
