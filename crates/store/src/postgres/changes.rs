//! Implements [`ChangeFeed`] on PostgreSQL, by reading links in the order of `updated_at`. The
//! column `shorten_url` is a link's code.

use async_trait::async_trait;
use deadpool_postgres::ClientWrapper;
use jiff::Timestamp;
use shortener_core::{LinkKey, Target};

use super::{Postgres, fetch, wait_for_standby};
use crate::sql::values::{Row, Time};
use crate::sql::{Engine, Query, link_columns, targets};
use crate::{ChangeFeed, Cursor, Page, Period, Result};

const PAGE_SIZE: u16 = 500;

#[async_trait]
impl ChangeFeed for Postgres {
    async fn clock(&self) -> Result<Timestamp> {
        let query = Query::new("SELECT clock_timestamp() AS now");
        Ok(self.read(query, |row| row.time("now")).await?[0])
    }

    async fn changed(
        &self,
        period: Period,
        after: Option<Cursor>,
    ) -> Result<Page<(LinkKey, Target)>> {
        let upper_bound = after.unwrap_or(Cursor::new(period.until, i64::MAX));
        let query = Query::new(format!(
            "SELECT id, user_id, shorten_url, domain, url, options, status, is_alias, updated_at
             FROM links WHERE updated_at > $1 AND (updated_at, id) < ($2, $3)
             ORDER BY updated_at DESC, id DESC LIMIT {}",
            PAGE_SIZE + 1
        ));
        let query =
            query.with(Time(period.after)).with(Time(upper_bound.time)).with(upper_bound.id);
        // Read and wait_for_standby on one connection, so that a failover in between cannot make another
        // server wait_for_standby what this one returned.
        let read_and_confirm = async |client: &mut ClientWrapper| {
            let changes = fetch(client, &query, change).await?;
            if !changes.is_empty() {
                wait_for_standby(client).await?;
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
