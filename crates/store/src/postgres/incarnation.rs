//! Computes the database's [`IncarnationId`], and tracks it as it changes.
//!
//! An incarnation is a period in which the database has not gone back in time. Its id is computed
//! on the primary, and copied into a table of one row so that replicas can report it. That table is
//! named `history`, after an earlier term for an incarnation.

use std::sync::Arc;
use std::time::Duration;

use shortener_core::IncarnationId;
use tokio::sync::watch;
use tokio::time::sleep;

use super::connection::Connection;
use super::lookups::REQUIRE_PRIMARY_KEYS;
use super::pool::Pool;
use super::{PostgresUrl, connect};
use crate::sql::Query;
use crate::sql::values::Row;
use crate::{Result, StoreError};

const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// SQL that computes the incarnation id on the primary. A database can go back in time only through
/// another server, a restart of the same server, another database on it, or new files for its
/// tables. Each of those changes this hash, and so does a restart or failover of one of its Citus workers.
pub(super) const CURRENT_ID: &str = "('x' || left(md5(concat_ws(' ',
    extract(epoch FROM pg_postmaster_start_time()),
    (SELECT oid FROM pg_database WHERE datname = current_database()),
    pg_relation_filenode('links_p0'), (SELECT max(workers) FROM history))), 16))::bit(64)::bigint";

/// A select-list item for the incarnation id that was last stored on the primary, which is all that
/// a replica can know. [`stored_id`] decodes it.
pub(super) const STORED_ID: &str = "coalesce((SELECT max(id) FROM history), 0) AS history";

/// Polls the primary for the incarnation id, and publishes it on a channel.
#[derive(Debug)]
pub(super) struct IncarnationTracker {
    pub primary: Arc<Pool>,
    /// Asked for the id only if the primary fails before the id has ever been read.
    pub replicas: Vec<PostgresUrl>,
    /// The current id, or `None` until it has been read once. During an outage it keeps its last
    /// value.
    pub id: watch::Sender<Option<IncarnationId>>,
}

impl IncarnationTracker {
    /// Refreshes the id for ever.
    pub async fn follow(self: Arc<Self>) {
        let mut is_failing = false;
        loop {
            match (self.refresh().await, self.id.borrow().is_some()) {
                (Ok(()), _) => is_failing = false,
                (Err(StoreError::NotMigrated), true) if !is_failing => {
                    is_failing = true;
                    tracing::warn!(
                        "tables are missing, as during a restore; links that no cache has get 503"
                    );
                }
                // The pool logs an outage itself.
                (Err(_), _) => {}
            }
            sleep(POLL_INTERVAL).await;
        }
    }

    /// Reads the id from the primary. If that fails and no id is known yet, it takes one from a
    /// replica, but still returns the primary's error.
    pub async fn refresh(&self) -> Result<()> {
        let outcome =
            self.primary.run(async |connection| self.read_on_primary(connection).await).await;
        if outcome.is_err() && self.id.borrow().is_none() {
            for replica in &self.replicas {
                if let Ok(Ok(id)) =
                    tokio::time::timeout(Duration::from_secs(1), read_on_replica(replica)).await
                {
                    self.id.send_if_modified(|known| known.get_or_insert(id) == &id);
                    break;
                }
            }
        }
        outcome
    }

    async fn read_on_primary(&self, connection: &Connection) -> Result<()> {
        let query = Query::new(format!(
            "SELECT {CURRENT_ID} AS id, {STORED_ID} WHERE {REQUIRE_PRIMARY_KEYS}"
        ));
        let both = |row: &Row<'_>| Ok((IncarnationId(row.get("id")?), stored_id(row)?));
        let (current, stored) = connection.fetch(&query, both).await?[0];
        self.id.send_if_modified(|known| {
            let before = known.replace(current);
            if before.is_some_and(|before| before != current) {
                tracing::info!(
                    "the database was restarted, restored or failed over; Redis fills afresh"
                );
            }
            before != Some(current)
        });
        if stored != current {
            // This commit need not wait for a standby, since a failover would change the id anyway.
            let store = format!(
                "SET LOCAL synchronous_commit = local; UPDATE history SET id = {CURRENT_ID}"
            );
            connection.client.batch_execute(&store).await?;
        }
        Ok(())
    }
}

/// Reads the incarnation id once, for a tool that fills Redis itself.
pub async fn current_incarnation(url: &PostgresUrl) -> Result<IncarnationId> {
    let (client, _task) = connect(&url.writable()).await?;
    Ok(IncarnationId(client.query_typed_one(&format!("SELECT {CURRENT_ID}"), &[]).await?.get(0)))
}

/// Reads the stored id from a replica, so that a node which starts while the primary is down can
/// still use what Redis holds.
async fn read_on_replica(url: &PostgresUrl) -> Result<IncarnationId> {
    let (client, _task) = connect(url).await?;
    stored_id(&Row::Postgres(&client.query_typed_one(&format!("SELECT {STORED_ID}"), &[]).await?))
}

/// Decodes the column that [`STORED_ID`] selects.
pub(super) fn stored_id(row: &Row<'_>) -> Result<IncarnationId> {
    row.get("history").map(IncarnationId)
}
