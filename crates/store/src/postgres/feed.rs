//! Reads the change feed from the PostgreSQL primary.
//!
//! Neither a time nor a sequence would do as a position, since a transaction can commit long after it drew one. So a
//! position is a snapshot, and the next read takes the entries of the transactions that this snapshot did not see.

use async_trait::async_trait;
use prometheus::Registry;
use shortener_core::IncarnationId;
use tokio::sync::watch;

use super::incarnation::CURRENT_ID;
use super::lookups::REQUIRE_PRIMARY_KEYS;
use super::plans::PlanCacheMode;
use super::pool::{Limits, Pool};
use super::targets::LOOKUP_LIMITS;
use super::{Postgres, PostgresUrl};
use crate::sql::feed::{self, Entry, READ_LIMIT};
use crate::sql::values::{Row, Time};
use crate::sql::{Engine, Query};
use crate::{ChangeFeed, Changes, FeedPosition, FeedStart, Result, StoreError};

/// The [`ChangeFeed`] for PostgreSQL.
#[derive(Debug)]
pub(crate) struct Feed {
    pool: Pool,
    /// The incarnation by which this node judges entries in Redis and rows on replicas.
    incarnation: watch::Receiver<Option<IncarnationId>>,
}

impl Feed {
    pub fn open(
        url: &PostgresUrl,
        incarnation: watch::Receiver<Option<IncarnationId>>,
        registry: &Registry,
    ) -> Result<Self> {
        let limits = Limits { max_connections: 1, plans: PlanCacheMode::Auto, ..LOOKUP_LIMITS };
        Ok(Self { pool: Pool::open("feed", url.writable(), limits, registry)?, incarnation })
    }
}

#[async_trait]
impl ChangeFeed for Feed {
    async fn read(&self, start: &FeedStart) -> Result<Changes> {
        // The table goes from empty to large within seconds of a job's start, so no plan is kept.
        let query = query(start);
        let rows = self
            .pool
            .run(async |connection| connection.scan_while(&query, row, |_| true).await)
            .await?;
        let (mut entries, mut position) = (Vec::new(), None);
        for row in rows {
            match row {
                FeedRow::Entry(entry) => entries.push(entry),
                FeedRow::Position(end) => position = Some(end),
            }
        }

        // Until the node has noticed a new incarnation, it would still take copies that are from the old one.
        let known = *self.incarnation.borrow();
        let Some(position) = position.filter(|position| position.incarnation == known) else {
            if known.is_some() {
                // It may also be this connection that still leads to the old database.
                self.pool.expire_connections();
            }
            return Err(StoreError::Unavailable("its incarnation is not known yet".to_owned()));
        };
        Ok(feed::changes(start, entries, position))
    }
}

/// A row of [`query`].
enum FeedRow {
    Entry(Entry),
    Position(FeedPosition),
}

/// The query for the entries and for the new position. It is one statement, so that both have the same snapshot.
fn query(start: &FeedStart) -> Query {
    let mut query = Query::new("");
    let is_new = match start {
        FeedStart::Ago(time) => format!("logged_at > {}", Postgres::seconds_ago(time.as_secs())),
        FeedStart::After(last) => {
            let seen = format!("{}::text::pg_snapshot", query.bind(last.seen.clone()));
            let last_read = query.bind(Time(last.time));
            // The time is compared too, because after a crash the server may give out its last transaction ids again. The upper
            // bounds leave out rows that were restored from another server's dump.
            format!(
                "xid >= pg_snapshot_xmax({seen}) AND xid < pg_snapshot_xmax(pg_current_snapshot())
                 OR xid = ANY (ARRAY(SELECT pg_snapshot_xip({seen})))
                 OR logged_at > {last_read} AND logged_at <= statement_timestamp()"
            )
        }
    };
    query.sql = format!(
        "SELECT pg_current_snapshot()::text AS snapshot, {CURRENT_ID} AS incarnation,
             statement_timestamp() AS updated_at, NULL AS shorten_url, NULL AS domain
         WHERE {REQUIRE_PRIMARY_KEYS}
         UNION ALL
         (SELECT NULL, NULL, updated_at, shorten_url, domain FROM link_changes WHERE {is_new} LIMIT {READ_LIMIT})"
    );
    query
}

fn row(row: &Row<'_>) -> Result<FeedRow> {
    let Some(seen) = row.get("snapshot")? else { return feed::entry(row).map(FeedRow::Entry) };
    let incarnation = Some(IncarnationId(row.get("incarnation")?));
    Ok(FeedRow::Position(FeedPosition { seen, time: row.time("updated_at")?, incarnation }))
}
