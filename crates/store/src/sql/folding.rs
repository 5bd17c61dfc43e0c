//! The steps of a fold. The caller holds a transaction open, in which nobody else is folding.

use jiff::{SignedDuration, Timestamp};
use shortener_core::clicks::{FORMAT, Fold, Hour, Subject, pack};

use super::bulk::{Cells, Table, in_bulk};
use super::clicks::{number, subject};
use super::values::{List, Row, Time};
use super::{Engine, Query, Transaction};
use crate::{Folded, Result};

/// A fold takes batches until it has this many, or this many bytes, or this many rows to write.
const MOST_BATCHES: i64 = 256;
const ENOUGH_BYTES: i32 = 4 << 20;
const ENOUGH_ROWS: usize = 16_000;
/// Small batches are read together, up to about this size.
const BYTES_AT_ONCE: i32 = 128 << 10;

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

pub(crate) async fn fold(open: &impl Transaction) -> Result<Folded> {
    let (mut fold, mut folded, mut bytes) = (Fold::default(), Folded::default(), 0);
    let mut waiting = oldest_batches(open).await?.into_iter().peekable();
    while waiting.peek().is_some()
        && bytes < ENOUGH_BYTES
        && fold.hours.len() + fold.totals.len() < ENOUGH_ROWS
    {
        let (mut ids, enough) = (Vec::new(), bytes + BYTES_AT_ONCE);
        while let Some((id, size)) = waiting.next_if(|_| bytes < enough) {
            ids.push(id);
            bytes += size;
        }
        for batch in take_batches(open, &ids).await? {
            folded.batches += 1;
            // Left waiting, one that cannot be read would hold up all that come after it.
            folded.unreadable += usize::from(fold.add_batch(&batch).is_err());
        }
    }
    folded.unreadable += add_hours(open, &mut fold).await?;
    add_totals(open, &fold).await?;
    Ok(Folded { rows: fold.hours.len() + fold.totals.len(), ..folded })
}

/// Their ids and sizes. A batch in a later format is left for the release that wrote it.
async fn oldest_batches(open: &impl Transaction) -> Result<Vec<(Vec<u8>, i32)>> {
    let waiting = "FROM click_batches WHERE folded_at IS NULL AND substr(clicks, 1, 1) <= $1";
    let sql = format!(
        "SELECT id, length(clicks) AS bytes {waiting}
         AND lane = (SELECT lane {waiting} ORDER BY sent_at LIMIT 1)"
    );
    let query = Query::new(sql).with(vec![FORMAT]).limited("sent_at", MOST_BATCHES);
    open.run(query, |row| Ok((row.get("id")?, row.get("bytes")?))).await
}

async fn take_batches(open: &impl Transaction, ids: &[Vec<u8>]) -> Result<Vec<Vec<u8>>> {
    let bind = |query: &mut Query, id: &Vec<u8>| query.bind(id.clone());
    let read =
        in_bulk(ids, bind, |ids| format!("SELECT clicks FROM click_batches WHERE id IN ({ids})"));
    let batches = open.run_all(read, |row| row.get("clicks")).await?;

    let mark = in_bulk(ids, bind, |ids| {
        let now = ids.matches('$').count() + 1;
        format!("UPDATE click_batches SET clicks = NULL, folded_at = ${now} WHERE id IN ({ids})")
    });
    let mark = mark.into_iter().map(|query| query.with(Time(Timestamp::now()))).collect();
    open.run_all(mark, nothing).await?;
    Ok(batches)
}

/// Returns how many stored hours could not be read. Those are left as they are.
async fn add_hours<T: Transaction>(open: &T, fold: &mut Fold) -> Result<usize> {
    // Each hour in the order of the index, so that neighbours are read and written together.
    let mut keys: Vec<_> = fold.hours.keys().copied().collect();
    keys.sort_unstable_by_key(|&(subject, hour)| (hour, number(subject)));

    for of_one_hour in keys.chunk_by(|(_, one), (_, next)| one == next) {
        let (_, hour) = of_one_hour[0];
        let read = stored_hour::<T::Engine>(hour, of_one_hour.iter().map(|&(subject, _)| subject));
        let decode = |row: &Row<'_>| Ok((subject(row)?, row.get::<Option<Vec<u8>>>("clicks")?));
        for (subject, stored) in open.run(read, decode).await? {
            if stored.is_some_and(|stored| fold.add_stored_hour((subject, hour), &stored).is_err())
            {
                fold.hours.remove(&(subject, hour));
            }
        }
    }
    let unreadable = keys.len() - fold.hours.len();
    keys.retain(|key| fold.hours.contains_key(key));
    fold.thin_breakdowns();

    let row = |key @ (subject, hour): (_, Hour)| -> Cells<4> {
        let clicks = pack(&fold.hours[&key]);
        [Box::new(hour.day().0), Box::new(number(subject)), Box::new(hour.0), Box::new(clicks)]
    };
    let replace = "ON CONFLICT (day, subject, hour) DO UPDATE SET clicks = excluded.clicks";
    let write = T::Engine::inserts(&HOURS, keys.into_iter().map(row).collect(), replace);
    open.run_all(write, nothing).await?;
    Ok(unreadable)
}

/// A subquery for each subject, since for a join a planner may read the whole day.
pub(crate) fn stored_hour<E: Engine>(hour: Hour, subjects: impl Iterator<Item = Subject>) -> Query {
    let sql = format!(
        "SELECT subject, (SELECT clicks FROM click_hours h
                          WHERE day = $1 AND h.subject = wanted.subject AND hour = $2) AS clicks
         FROM (SELECT CAST(value AS BIGINT) AS subject FROM ({}) items) wanted",
        E::items("$3")
    );
    let subjects = List(subjects.map(|subject| number(subject).to_string()).collect());
    Query::new(sql).with(hour.day().0).with(hour.0).with(subjects)
}

async fn add_totals<T: Transaction>(open: &T, fold: &Fold) -> Result<()> {
    let counted_at = stamp(open).await?;
    let mut totals: Vec<_> = fold.totals.iter().collect();
    totals.sort_unstable_by_key(|(id, _)| **id);
    let rows = totals.into_iter().map(|(id, total)| -> Cells<7> {
        [
            Box::new(id.0),
            Box::new(total.owner.map(|owner| owner.0)),
            Box::new(total.people.cast_signed()),
            // A poller may go on from this time, so a fast clock must not carry it past the stamp.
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
    open.run_all(write, nothing).await.map(drop)
}

/// Later than every stamp before it, whatever the nodes' clocks say.
async fn stamp(open: &impl Transaction) -> Result<Timestamp> {
    let query =
        Query::new("SELECT max(counted_at) AS last FROM click_totals WHERE counted_at IS NOT NULL");
    let last = open.run(query, |row| row.optional_time("last")).await?[0];
    Ok(Timestamp::now().max(last.unwrap_or(Timestamp::UNIX_EPOCH) + SignedDuration::from_micros(1)))
}

#[expect(clippy::unnecessary_wraps, reason = "it is a decoder")]
fn nothing(_: &Row<'_>) -> Result<()> {
    Ok(())
}
