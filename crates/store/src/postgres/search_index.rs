//! The trigram index behind searches. It is the operator's choice, as it nearly doubles a link's size.
//!
//! Each partition has an index of its own: one on the whole table could not be built beside writes.

use tokio_postgres::Client;

use super::{PostgresUrl, connect};
use crate::sql::trigrams::indexed_text;
use crate::{Result, StoreError};

/// Any number would do, so long as every release uses the same.
const LOCK: i64 = 0x5345_4152_4348;

/// The partitions that have no finished index.
pub(super) const UNINDEXED: &str = "
    SELECT relid::text AS name FROM pg_partition_tree('links') WHERE isleaf AND NOT EXISTS
        (SELECT FROM pg_index WHERE indisvalid AND indexrelid = to_regclass(relid || '_search'))";

#[derive(Debug)]
pub struct SearchIndex(Client);

impl SearchIndex {
    /// Fails while another is open. The connection has no deadline, since a build can take hours.
    pub async fn open(url: &PostgresUrl) -> Result<Self> {
        let (client, _task) = connect::connect(&url.writable()).await?;
        if !client.query_one("SELECT pg_try_advisory_lock($1)", &[&LOCK]).await?.get::<_, bool>(0) {
            return Err(StoreError::Unavailable("another run is at work on the index".to_owned()));
        }
        let setup = "SET statement_timeout = 0; SET client_min_messages = warning;
                     SET maintenance_work_mem = '256MB'";
        client.batch_execute(setup).await?;
        Ok(Self(client))
    }

    /// Builds the parts that are missing, and tells `progress` how many are left before each.
    /// Returns how many it built.
    pub async fn build(&self, progress: impl Fn(usize)) -> Result<usize> {
        let partitions = self.names(UNINDEXED).await?;
        self.0.batch_execute("CREATE EXTENSION IF NOT EXISTS pg_trgm").await?;
        let searched = indexed_text().replace("l.", "");
        for (done, partition) in partitions.iter().enumerate() {
            progress(partitions.len() - done);
            // A build that was interrupted leaves an index that slows writes and serves no search.
            self.drop_from(partition).await?;
            let create = format!(
                "CREATE INDEX CONCURRENTLY {partition}_search ON {partition}
                 USING gin ({searched} gin_trgm_ops)"
            );
            self.0.batch_execute(&create).await?;
        }
        Ok(partitions.len())
    }

    pub async fn remove(&self) -> Result<()> {
        let all = "SELECT relid::text FROM pg_partition_tree('links') WHERE isleaf";
        for partition in self.names(all).await? {
            self.drop_from(&partition).await?;
        }
        Ok(())
    }

    async fn drop_from(&self, partition: &str) -> Result<()> {
        let sql = format!("DROP INDEX CONCURRENTLY IF EXISTS {partition}_search");
        Ok(self.0.batch_execute(&sql).await?)
    }

    async fn names(&self, sql: &str) -> Result<Vec<String>> {
        Ok(self.0.query(sql, &[]).await?.iter().map(|row| row.get(0)).collect())
    }
}
