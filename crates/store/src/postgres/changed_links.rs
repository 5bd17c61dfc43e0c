//! Implements [`ChangedLinks`] on PostgreSQL, by reading links in the order of `updated_at`. The
//! column `shorten_url` is a link's code.

use async_trait::async_trait;
use jiff::Timestamp;
use shortener_core::{LinkKey, Target};

use super::connection::Connection;
use super::{Postgres, citus, wait_for_standby};
use crate::sql::values::{Row, Time};
use crate::sql::{Engine, Query, Transaction, link_columns, targets};
use crate::{ChangedLinks, Cursor, Page, Period, Result};

const PAGE_SIZE: u16 = 500;

impl Postgres {
    /// Does the work of both [`ChangedLinks::clock`] and [`ChangedLinks::check_workers`], in one query unless there are workers.
    async fn clock_and_workers(&self) -> Result<(Timestamp, usize)> {
        let query = Query::new(format!(
            "SELECT clock_timestamp() AS now, {} AS is_distributed",
            citus::IS_DISTRIBUTED
        ));
        let (now, is_distributed): (_, bool) =
            self.read(query, |row| Ok((row.time("now")?, row.get("is_distributed")?))).await?[0];
        if !is_distributed {
            return Ok((now, 0));
        }
        let starts = self.read(citus::workers(), citus::worker_start).await?;
        self.write(citus::record_starts(&starts), |_| Ok(())).await?;
        Ok((now, starts.len()))
    }
}

#[async_trait]
impl ChangedLinks for Postgres {
    async fn clock(&self) -> Result<Timestamp> {
        self.clock_and_workers().await.map(|(now, _)| now)
    }

    async fn check_workers(&self) -> Result<usize> {
        self.clock_and_workers().await.map(|(_, workers)| workers)
    }

    async fn changed(
        &self,
        period: Period,
        after: Option<Cursor>,
    ) -> Result<Page<(LinkKey, Target)>> {
        let upper_bound = after.unwrap_or(Cursor::new(period.until, i64::MAX));
        let query = Query::new(format!(
            "SELECT id, user_id, shorten_url, domain, url, options, status, is_alias, updated_at, first_code
             FROM links WHERE updated_at > $1 AND (updated_at, id) < ($2, $3)
             ORDER BY updated_at DESC, id DESC LIMIT {}",
            PAGE_SIZE + 1
        ));
        let query =
            query.with(Time(period.after)).with(Time(upper_bound.time)).with(upper_bound.id);
        // Read and wait in one transaction, so that a failover in between cannot make another
        // server confirm what this one returned.
        let read_and_confirm = async |connection: &Connection| {
            let transaction = connection.transaction().await?;
            let changes = transaction.run(query, change).await?;
            if !changes.is_empty() {
                transaction.run(wait_for_standby(), |_| Ok(())).await?;
                transaction.commit().await?;
            }
            Ok(Page::cut(changes, PAGE_SIZE))
        };
        self.writes.run(read_and_confirm).await
    }
}

fn change(row: &Row<'_>) -> Result<(Cursor, (LinkKey, Target))> {
    let cursor = Cursor::new(row.time("updated_at")?, row.get("id")?);
    Ok((cursor, (link_columns::key(row)?, targets::target(row)?)))
}
