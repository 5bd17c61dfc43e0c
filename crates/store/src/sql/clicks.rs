//! Implements [`ClickStore`], and builds the statement that stores a click batch.
//!
//! Two columns of `click_batches` keep older names: `folded_at` is when a batch was aggregated, and
//! `lane` is its partition.

use std::ops::Range;

use async_trait::async_trait;
use jiff::Timestamp;
use shortener_core::clicks::{Day, Hour, Subject};
use shortener_core::{LinkId, Owners, Tag, UserId};
use tracing::instrument;

use super::values::{Row, Time};
use super::{Engine, Query};
use crate::{Batch, ClickStore, Result};

/// The statement that stores a batch. A retry updates the existing row, because only a commit that
/// writes something waits for a standby.
pub(crate) fn append(batch: &Batch) -> Query {
    let sql = "INSERT INTO click_batches (id, sent_at, lane, clicks) VALUES ($1, $2, $3, $4)
               ON CONFLICT (id) DO UPDATE SET sent_at = $2";
    let query = Query::new(sql).with(batch.id.to_vec()).with(Time(Timestamp::now()));
    query.with(i16::from(batch.partition)).with(batch.clicks.to_vec())
}

#[async_trait]
impl<E: Engine> ClickStore for E {
    #[instrument(skip_all)]
    async fn oldest_waiting(&self) -> Result<Option<Timestamp>> {
        let sql = "SELECT min(sent_at) AS oldest FROM click_batches WHERE folded_at IS NULL";
        Ok(self.read(Query::new(sql), |row| row.optional_time("oldest")).await?[0])
    }

    #[instrument(skip_all)]
    async fn kept_days(&self) -> Result<Range<Day>> {
        let query = Query::new(
            "SELECT coalesce((SELECT min(day) FROM click_hours), 0) AS first,
                    coalesce((SELECT max(day) + 1 FROM click_hours), 0) AS beyond",
        );
        let days = |row: &Row<'_>| Ok(Day(row.get("first")?)..Day(row.get("beyond")?));
        Ok(self.read(query, days).await?.remove(0))
    }

    #[instrument(skip_all)]
    async fn hours(&self, wanted: &[(Subject, Day)]) -> Result<Vec<(Hour, Vec<u8>)>> {
        let rows = wanted
            .iter()
            .map(|&(subject, day)| format!("({}, {})", day.0, subject_number(subject)));
        let query = Query::new(format!(
            "WITH wanted (day, subject) AS (VALUES {})
             SELECT h.hour, h.clicks FROM wanted CROSS JOIN click_hours h
             WHERE h.day = wanted.day AND h.subject = wanted.subject",
            rows.collect::<Vec<_>>().join(", ")
        ));
        self.scan(query, hour).await
    }

    #[instrument(skip_all)]
    async fn total(&self, owners: Owners) -> Result<u64> {
        let mut query = Query::new(
            "SELECT CAST(coalesce(sum(clicks), 0) AS BIGINT) AS total FROM click_totals WHERE true",
        );
        if let Some(owner) = owners.only() {
            query.and("user_id = ?", owner.0);
        }
        Ok(self.scan(query, |row| row.get::<i64>("total")).await?[0].cast_unsigned())
    }

    #[instrument(skip_all)]
    async fn tagged(&self, tag: &Tag, owners: Owners, limit: u16) -> Result<Vec<LinkId>> {
        let mut query = Query::new("SELECT id FROM link_tags WHERE tag = $1").with(tag.to_string());
        if let Some(owner) = owners.only() {
            query.and("user_id = ?", owner.0);
        }
        self.scan(query.limited("created_at, id", limit.into()), |row| row.get("id").map(LinkId))
            .await
    }

    #[instrument(skip_all)]
    async fn prune_hours(&self, before: Day) -> Result<usize> {
        let query = Query::new(
            "DELETE FROM click_hours WHERE (day, subject, hour) IN
                 (SELECT day, subject, hour FROM click_hours WHERE day < $1
                  ORDER BY day, subject, hour LIMIT 2000)
             RETURNING day",
        );
        Ok(self.write(query.with(before.0), |_| Ok(())).await?.len())
    }

    #[instrument(skip_all)]
    async fn prune_batches(&self, before: Timestamp) -> Result<usize> {
        let query = Query::new(
            "DELETE FROM click_batches WHERE id IN
                 (SELECT id FROM click_batches WHERE folded_at < $1 ORDER BY folded_at LIMIT 2000)
             RETURNING sent_at",
        );
        Ok(self.write(query.with(Time(before)), |_| Ok(())).await?.len())
    }
}

/// Encodes a subject for the column `click_hours.subject`: a link's id, an owner's id negated, or
/// zero for all links.
pub(super) fn subject_number(subject: Subject) -> i64 {
    match subject {
        Subject::Everything => 0,
        Subject::Owner(owner) => -owner.0,
        Subject::Link(link) => link.0,
    }
}

/// Decodes the column that [`subject_number`] encodes.
pub(super) fn subject(row: &Row<'_>) -> Result<Subject> {
    Ok(match row.get::<i64>("subject")? {
        0 => Subject::Everything,
        number @ ..0 => Subject::Owner(UserId(-number)),
        number => Subject::Link(LinkId(number)),
    })
}

fn hour(row: &Row<'_>) -> Result<(Hour, Vec<u8>)> {
    Ok((Hour(row.get("hour")?), row.get("clicks")?))
}
