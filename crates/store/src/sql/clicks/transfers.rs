//! Implements [`TransferStore`]. Each change first updates the one row of `clickhouse_transfer`, whose lock
//! puts the nodes in order.

use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use tracing::instrument;

use super::ignore_row;
use crate::sql::values::{Row, Time};
use crate::sql::{Engine, Query, Transaction};
use crate::{ClickTransfer, MAX_CLICKHOUSE_OUTAGE, Result, TransferState, TransferStore};

/// A transfer takes no more segments once it has this many rows, or this many segments. It stays far below
/// the million rows at which ClickHouse would split an insert.
const TARGET_ROWS: i32 = 200_000;
const MAX_SEGMENTS: usize = 2_000;

/// A condition that holds while the transfer with the token `$1` is the one under way.
const IS_CURRENT: &str = "EXISTS (SELECT 1 FROM clickhouse_transfer WHERE token = $1)";

/// Whether ClickHouse has not taken a transfer for [`MAX_CLICKHOUSE_OUTAGE`].
pub(super) async fn is_overdue(transaction: &impl Transaction) -> Result<bool> {
    let query = Query::new("SELECT id FROM clickhouse_transfer WHERE started_at < $1");
    let query = query.with(Time(Timestamp::now() - MAX_CLICKHOUSE_OUTAGE));
    Ok(!transaction.run(query, ignore_row).await?.is_empty())
}

#[async_trait]
impl<E: Engine> TransferStore for E {
    #[instrument(skip_all)]
    async fn state(&self) -> Result<Option<TransferState>> {
        let sql = "SELECT table_id, changes, started_at, (SELECT min(id) FROM click_segments) IS NOT NULL AS has_segments
                   FROM clickhouse_transfer";
        let decode = |row: &Row<'_>| {
            Ok(TransferState {
                table_id: row.get("table_id")?,
                changes: row.get("changes")?,
                started_at: row.optional_time("started_at")?,
                has_segments: row.get("has_segments")?,
            })
        };
        Ok(self.read(Query::new(sql), decode).await?.pop())
    }

    #[instrument(skip_all)]
    async fn enable(&self, table_id: &str) -> Result<()> {
        let sql =
            "INSERT INTO clickhouse_transfer (id, table_id, changes, leased_until, paused_until)
                   VALUES (1, $1, 0, $2, $2) ON CONFLICT (id) DO NOTHING";
        self.write(
            Query::new(sql).with(table_id.to_owned()).with(Time(Timestamp::UNIX_EPOCH)),
            ignore_row,
        )
        .await
        .map(drop)
    }

    #[instrument(skip_all)]
    async fn lease(&self, time: Duration) -> Result<Option<ClickTransfer>> {
        let (new_token, now) = (format!("{:032x}", rand::random::<u128>()), Timestamp::now());
        let lease = Query::new(
            "UPDATE clickhouse_transfer
             SET token = coalesce(token, $1), started_at = coalesce(started_at, $2), leased_until = $3,
                 changes = changes + 1
             WHERE leased_until <= $2 AND (token IS NOT NULL OR paused_until <= $2) RETURNING token",
        );
        let choose_segments = Query::new(format!(
            "UPDATE click_segments SET is_moving = true WHERE {IS_CURRENT} AND id IN (
                 SELECT id FROM (
                     SELECT id, sum(row_count) OVER (ORDER BY id) - row_count AS rows_before
                     FROM click_segments ORDER BY id LIMIT {MAX_SEGMENTS}) candidates
                 WHERE rows_before < {TARGET_ROWS})"
        ));
        let queries = vec![
            lease.with(new_token.clone()).with(Time(now)).with(Time(now + time)),
            choose_segments.with(new_token),
        ];
        let Some(token) = self.write_all(queries, |row| row.get::<String>("token")).await?.pop()
        else {
            return Ok(None);
        };
        let read = format!(
            "SELECT detail FROM click_segments WHERE is_moving AND {IS_CURRENT} ORDER BY id"
        );
        let segments =
            self.read(Query::new(read).with(token.clone()), |row| row.get("detail")).await?;
        let other = Query::new(
            "SELECT id FROM click_segments WHERE NOT is_moving ORDER BY id DESC LIMIT 1",
        );
        let has_all_segments = self.read(other, ignore_row).await?.is_empty();
        Ok(Some(ClickTransfer { token, segments, has_all_segments }))
    }

    #[instrument(skip_all)]
    async fn release(&self, token: &str) -> Result<()> {
        let query = Query::new("UPDATE clickhouse_transfer SET leased_until = $2 WHERE token = $1");
        self.write(query.with(token.to_owned()).with(Time(Timestamp::UNIX_EPOCH)), ignore_row)
            .await
            .map(drop)
    }

    #[instrument(skip_all)]
    async fn finish(&self, token: &str) -> Result<()> {
        let with_token = |sql: &str| Query::new(sql).with(token.to_owned());
        let end = "UPDATE clickhouse_transfer SET token = NULL, started_at = NULL, leased_until = $2 WHERE token = $1";
        let queries = vec![
            with_token("UPDATE clickhouse_transfer SET changes = changes + 1 WHERE token = $1"),
            with_token(&format!("DELETE FROM click_segments WHERE is_moving AND {IS_CURRENT}")),
            with_token(end).with(Time(Timestamp::UNIX_EPOCH)),
        ];
        self.write_all(queries, ignore_row).await.map(drop)
    }

    #[instrument(skip_all)]
    async fn pause(&self, time: Duration) -> Result<()> {
        let query =
            Query::new("UPDATE clickhouse_transfer SET paused_until = $1 WHERE paused_until < $1");
        self.write(query.with(Time(Timestamp::now() + time)), ignore_row).await.map(drop)
    }
}
