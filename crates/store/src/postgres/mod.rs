//! The PostgreSQL back end, which also serves Citus. This module has the write tier's [`Engine`].

mod arrays;
mod changed_links;
mod citus;
mod clicks;
mod connect;
mod connection;
mod distribution;
mod feed;
mod incarnation;
mod lag;
mod links;
mod lookups;
mod migrations;
mod monitor;
mod plans;
mod pool;
mod replicas;
mod search_index;
mod targets;
mod timelines;
mod tls;
mod url;
mod visits;

use std::time::Duration;

use async_trait::async_trait;
use prometheus::Registry;

use crate::sql::bulk::{self, Cells, ROWS_IN_ONE_STATEMENT, Table};

use crate::Result;
use crate::sql::{Decode, Engine, Query};
use crate::timing::{POSTGRES_DEADLINE, POSTGRES_QUEUE_WAIT};
pub(crate) use clicks::Batches;
pub(crate) use connect::connect;
use connection::Connection;
pub(crate) use connection::SKIP_TRIGGERS;
pub use distribution::{Distribution, DistributionError, DistributionPlan};
pub(crate) use embedded::migrations::runner;
pub(crate) use feed::Feed;
pub use incarnation::current_incarnation;
pub(crate) use migrations::migrate;
pub use monitor::{Monitor, Node, NodeStatus, running_nodes};
use plans::PlanCacheMode;
use pool::{Limits, Pool};
pub use replicas::catches_up;
pub use search_index::SearchIndex;
pub(crate) use targets::Targets;
pub use url::PostgresUrl;
pub(crate) use visits::Visits;

mod embedded {
    refinery::embed_migrations!("../../migrations/postgres");
}

const AGGREGATION_LIMITS: Limits = clicks::background(Duration::from_secs(20));

/// The write tier's connection pools to the primary. Reads have a pool of their own, so that they
/// continue while commits wait for a standby.
#[derive(Debug)]
pub(crate) struct Postgres {
    reads: Pool,
    writes: Pool,
    /// The connection that aggregates clicks. In metrics and logs, this pool is called "fold".
    aggregations: Pool,
    /// The connection on which callers wait for an aggregation to end, so that they hold up no
    /// other read. In metrics and logs, this pool is called "fold-wait".
    aggregation_waits: Pool,
}

impl Postgres {
    pub fn open(url: &PostgresUrl, registry: &Registry) -> Result<Self> {
        let limits = Limits {
            max_connections: 8,
            max_queued: 1_024,
            max_wait: POSTGRES_QUEUE_WAIT,
            deadline: POSTGRES_DEADLINE,
            plans: PlanCacheMode::Auto,
        };
        Ok(Self {
            reads: Pool::open("read", url.writable(), limits, registry)?,
            writes: Pool::open("write", url.writable(), limits, registry)?,
            aggregations: Pool::open("fold", url.writable(), AGGREGATION_LIMITS, registry)?,
            aggregation_waits: Pool::open(
                "fold-wait",
                url.writable(),
                Limits { max_connections: 1, ..limits },
                registry,
            )?,
        })
    }
}

#[async_trait]
impl Engine for Postgres {
    const NEXT_VERSION: &str = "greatest(statement_timestamp(), $3::timestamptz + '1 microsecond')";
    const HAS_LINK_TRIGGERS: bool = false;
    const NEW_LINK_ID: &str = "excluded.id";

    const MISSING_SEARCH_INDEXES: &str = search_index::UNINDEXED;
    const DATABASE_BYTES: &str = "pg_database_size(current_database())";
    const LAST_LINK_ID: &str = "SELECT last_value AS id FROM links_id_seq";
    const SAMPLE_SIZE: i64 = 30_000;
    const SEARCH_TABLE_CONDITION: Option<&str> = None;

    fn seconds_ago(seconds: u64) -> String {
        format!("statement_timestamp() - interval '{seconds} s'")
    }

    fn sample_of_links(step: i64) -> String {
        format!("(SELECT * FROM links TABLESAMPLE SYSTEM (100.0 / {step}) REPEATABLE (1))")
    }

    async fn read<T: Send + 'static>(&self, query: Query, decode: Decode<T>) -> Result<Vec<T>> {
        self.reads.fetch(&query, decode).await
    }

    async fn scan_while<T: Send + 'static>(
        &self,
        query: Query,
        decode: Decode<T>,
        wants_more: impl for<'a> FnMut(&'a T) -> bool + Send + 'static,
    ) -> Result<Vec<T>> {
        self.reads
            .run(async |connection| connection.scan_while(&query, decode, wants_more).await)
            .await
    }

    async fn write<T: Send + 'static>(&self, query: Query, decode: Decode<T>) -> Result<Vec<T>> {
        self.writes.fetch(&query, decode).await
    }

    async fn write_then<T: Send + 'static>(
        &self,
        queries: Vec<Query>,
        decode: Decode<T>,
        then: impl for<'a> FnOnce(&'a [T]) -> Vec<Query> + Send + 'static,
    ) -> Result<Vec<T>> {
        let in_one_transaction = async |connection: &Connection| {
            let transaction = connection.transaction_by_keys().await?;
            let rows = transaction.pipeline(&queries, decode).await?;
            let following = then(&rows);
            transaction.pipeline(&following, |_| Ok(())).await?;
            transaction.commit().await?;
            Ok(rows)
        };
        self.writes.run(in_one_transaction).await
    }

    fn items(list: &str) -> String {
        format!("SELECT unnest({list}::text[]) AS value")
    }

    fn has_same_items(one: &str, other: &str) -> String {
        let [one, other] = [one, other].map(|list| format!("coalesce({list}::text[], '{{}}')"));
        format!("{one} @> {other} AND {one} <@ {other}")
    }

    /// Names the constraint, since its columns are not the same in a distributed database.
    fn on_key_conflict(table: &str) -> String {
        format!("ON CONFLICT ON CONSTRAINT {table}_pkey")
    }

    /// Sends many rows as arrays, but a few as `VALUES`, because for a few rows the server would
    /// plan the statement with arrays afresh each time.
    fn inserts<const N: usize>(table: &Table<N>, rows: Vec<Cells<N>>, suffix: &str) -> Vec<Query> {
        if rows.len() <= ROWS_IN_ONE_STATEMENT {
            bulk::with_values(&format!("INSERT {}", table.target()), rows, suffix)
        } else {
            vec![arrays::insert(table, rows, suffix)]
        }
    }
}

/// The statement that waits until a synchronous standby has everything that was committed before. A commit waits for
/// the standby only if it wrote to the write-ahead log. Locking a row does that, and this lock
/// blocks nobody. User 1 is the built-in admin, whose row always exists.
fn wait_for_standby() -> Query {
    Query::new("SELECT id FROM users WHERE id = 1 FOR KEY SHARE")
}
