//! Turns the database on a Citus coordinator into a distributed one.
//!
//! Each step can be repeated, and leaves a database on which the service runs. All tables are distributed in one
//! transaction, because Citus cannot join a table that is distributed with one that is not yet.

use std::time::Duration;

use tokio::time::sleep;
use tokio_postgres::Client;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;

use super::migrations::Lock;
use super::{PostgresUrl, citus, connect};

use crate::sql::values::Row;
use crate::{DatabaseUrl, StoreError};

/// The key of the advisory lock that is held meanwhile. The number is arbitrary, but every release must use the same one.
const DISTRIBUTION_LOCK: i64 = 0x0043_4954_5553;
/// How often a step tries to get its locks.
const MAX_ATTEMPTS: usize = 20;

/// Each table that has rows for each link, with its column for the link's code. `links` is first.
const TABLES: [(&str, &str); 6] = [
    ("links", "shorten_url"),
    ("link_tags", "shorten_url"),
    ("link_checks", "shorten_url"),
    ("click_totals", "shorten_url"),
    ("visit_counts", "shorten_url"),
    ("events", "subject"),
];
/// The primary keys that lack the code, which Citus needs in every unique index. No migration adds it, since that would
/// make these indexes larger for everyone, and the previous release names their columns in its statements.
const NARROW_KEYS: [(&str, &str); 3] = [
    ("link_tags", "tag, created_at, id"),
    ("click_totals", "link_id"),
    ("visit_counts", "link_id"),
];

/// Each requirement as an SQL condition, with what to do if it is not met. Each assumes those before it.
const REQUIREMENTS: [(&str, &str); 5] = [
    (
        "EXISTS (SELECT FROM pg_available_extensions WHERE name = 'citus')",
        "Citus is not installed on this server; install it on the coordinator and on each worker",
    ),
    (
        "current_setting('citus.version', true) IS NOT NULL",
        "this server has not loaded Citus; put citus first in shared_preload_libraries, and restart it",
    ),
    (
        "to_regclass('pg_dist_node') IS NOT NULL",
        "this database lacks the extension; run CREATE EXTENSION citus in it, on the coordinator and on each worker",
    ),
    (
        "citus_is_coordinator() AND EXISTS (SELECT FROM pg_dist_node WHERE groupid = 0 AND noderole = 'primary')",
        "this server is not registered as the coordinator; on that, run SELECT citus_set_coordinator_host('HOST', PORT)",
    ),
    (
        "EXISTS (SELECT FROM citus_get_active_worker_nodes())",
        "the coordinator has no workers; add each with SELECT citus_add_node('HOST', PORT)",
    ),
];

/// Why a database could not be distributed.
#[derive(Debug, thiserror::Error)]
pub enum DistributionError {
    #[error("{0}")]
    NotSetUp(&'static str),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<tokio_postgres::Error> for DistributionError {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Store(error.into())
    }
}

type Result<T> = std::result::Result<T, DistributionError>;

/// What distributing a database involves.
#[derive(Debug, Clone, Copy)]
pub struct DistributionPlan {
    pub workers: i64,
    pub is_distributed: bool,
    /// The size of the tables whose copying pauses writes, or `None` if there are no links to copy.
    pub bytes_to_copy: Option<u64>,
}

/// A connection to a coordinator, with the exclusive right to distribute its database.
#[derive(Debug)]
pub struct Distribution {
    client: Client,
    _lock: Lock,
}

impl Distribution {
    /// Checks that Citus is set up, and applies any missing migrations.
    pub async fn open(url: &PostgresUrl) -> Result<Self> {
        let (client, _task) = connect(&url.writable()).await?;
        let this = Self { client, _lock: Lock::take(url, DISTRIBUTION_LOCK, "1ms").await? };
        for (condition, advice) in REQUIREMENTS {
            if !this.holds(condition).await? {
                return Err(DistributionError::NotSetUp(advice));
            }
        }
        crate::migrate(&DatabaseUrl::Postgres(url.clone())).await?;
        if !url.has_pooler {
            this.client
                .batch_execute("SET statement_timeout = 0; SET maintenance_work_mem = '256MB'")
                .await?;
        }
        Ok(this)
    }

    pub async fn plan(&self) -> Result<DistributionPlan> {
        let is_distributed = self.holds(citus::IS_DISTRIBUTED).await?;
        let mut bytes_to_copy = None;
        if !is_distributed && self.holds("EXISTS (SELECT FROM links)").await? {
            let sizes =
                TABLES.map(|(table, _)| local_bytes(table, "pg_total_relation_size")).join(" + ");
            bytes_to_copy = Some(self.number(&sizes).await?.cast_unsigned());
        }
        let workers = self.number("(SELECT count(*) FROM citus_get_active_worker_nodes())").await?;
        Ok(DistributionPlan { workers, is_distributed, bytes_to_copy })
    }

    /// Takes the steps that are left, and tells `progress` of each as it begins.
    pub async fn run(&self, shards: u16, progress: impl Fn(&str)) -> Result<()> {
        if !self.holds(citus::IS_DISTRIBUTED).await? {
            progress("Preparing the tables.");
            self.prepare().await?;
            progress("Copying them to the workers. Writes wait until that is done.");
            self.with_locks(&distributing(shards)).await?;
            self.record_workers().await?;
        }
        for table in TABLES.map(|(table, _)| table).into_iter().chain(["user_names"]) {
            if self.number(&local_bytes(table, "pg_relation_size")).await? > 0 {
                progress(&format!("Analysing {table}, and freeing its space on the coordinator."));
                self.client.batch_execute(&format!("ANALYZE {table}")).await?;
                self.with_locks(&format!(
                    "SELECT truncate_local_data_after_distributing_table('{table}')"
                ))
                .await?;
            }
        }
        Ok(())
    }

    /// Does what a write node would do next, so that this does not empty the cache once more later. That node is left to do it if a worker's state
    /// cannot be read.
    async fn record_workers(&self) -> Result<()> {
        let workers = self.client.query_typed(&citus::workers().sql, &[]).await?;
        let starts: crate::Result<Vec<_>> =
            workers.iter().map(|row| citus::worker_start(&Row::Postgres(row))).collect();
        if let Ok(record) = starts.as_deref().map(citus::record_starts) {
            self.client
                .query_typed(&record.sql, &[(record.params[0].as_ref(), Type::TEXT)])
                .await?;
        }
        Ok(())
    }

    /// Makes the changes that stop reads of a table, each for only a moment.
    async fn prepare(&self) -> Result<()> {
        self.with_locks(
            "DROP FUNCTION IF EXISTS index_link_tags, hand_over_clicks, find_visited_code, log_link_change CASCADE",
        )
        .await?;
        // A count without a code belongs to a link that has since been deleted, or has lost its limit.
        self.client.batch_execute(
            "UPDATE visit_counts v SET shorten_url = l.shorten_url FROM links l WHERE v.shorten_url IS NULL AND l.id = v.link_id;
             DELETE FROM visit_counts WHERE shorten_url IS NULL",
        ).await?;
        for (table, columns) in NARROW_KEYS {
            if self
                .holds(&format!("pg_get_indexdef('{table}_pkey'::regclass) LIKE '%shorten_url%'"))
                .await?
            {
                continue;
            }
            // A build that was interrupted leaves an index that cannot be used.
            self.client
                .batch_execute(&format!("DROP INDEX CONCURRENTLY IF EXISTS {table}_new_key"))
                .await?;
            self.client.batch_execute(&format!("CREATE UNIQUE INDEX CONCURRENTLY {table}_new_key ON {table} ({columns}, shorten_url)")).await?;
            self.with_locks(&format!(
                "ALTER TABLE {table} DROP CONSTRAINT {table}_pkey;
                 ALTER TABLE {table} ADD CONSTRAINT {table}_pkey PRIMARY KEY USING INDEX {table}_new_key"
            )).await?;
        }
        Ok(())
    }

    /// Runs statements in one transaction. Others queue behind a statement that waits for a lock, so it gives up
    /// soon, and is tried again.
    async fn with_locks(&self, sql: &str) -> Result<()> {
        let sql =
            format!("SET LOCAL lock_timeout = '500ms'; SET LOCAL statement_timeout = 0; {sql}");
        for _ in 1..MAX_ATTEMPTS {
            match self.client.batch_execute(&sql).await {
                Err(error) if error.code() == Some(&SqlState::LOCK_NOT_AVAILABLE) => {
                    sleep(Duration::from_secs(1)).await;
                }
                outcome => return Ok(outcome?),
            }
        }
        Ok(self.client.batch_execute(&sql).await?)
    }

    async fn holds(&self, condition: &str) -> Result<bool> {
        Ok(self.client.query_typed_one(&format!("SELECT {condition}"), &[]).await?.get(0))
    }

    async fn number(&self, sql: &str) -> Result<i64> {
        Ok(self.client.query_typed_one(&format!("SELECT ({sql})::bigint"), &[]).await?.get(0))
    }
}

/// SQL for what a table and its partitions take on the coordinator, as the function `size` measures it.
fn local_bytes(table: &str, size: &str) -> String {
    format!(
        "{size}('{table}') + (SELECT coalesce(sum({size}(relid)), 0) FROM pg_partition_tree('{table}') WHERE isleaf)"
    )
}

/// The statements that distribute the tables. They let reads go on.
fn distributing(shards: u16) -> String {
    let each = TABLES.map(|(table, column)| {
        let placement = if table == "links" {
            format!("shard_count => {shards}")
        } else {
            "colocate_with => 'links'".to_owned()
        };
        format!("SELECT create_distributed_table('{table}', '{column}', {placement});")
    });
    format!(
        "LOCK {}, user_names IN EXCLUSIVE MODE; SET LOCAL lock_timeout = 0;
         SET LOCAL client_connection_check_interval = '1s';
         SELECT create_reference_table('user_names'); {}
         CREATE TABLE two_phase_commits (id INTEGER PRIMARY KEY);
         SELECT citus_add_local_table_to_metadata('two_phase_commits')",
        TABLES.map(|(table, _)| table).join(", "),
        each.concat(),
    )
}
