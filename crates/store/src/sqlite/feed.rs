//! Reads the change feed from SQLite, where entries are committed in the order of their ids.

use async_trait::async_trait;
use jiff::Timestamp;
use prometheus::Registry;
use rusqlite::Connection;

use super::readers::Readers;
use super::{Sqlite, SqliteFile, fetch};
use crate::sql::feed::{self, READ_LIMIT};
use crate::sql::{Engine, Query};
use crate::{ChangeFeed, Changes, FeedPosition, FeedStart, Result, StoreError};

/// Selects the last id that was given out, which stays known after its entry has been deleted.
const LAST_ID: &str =
    "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'link_changes'";

/// The [`ChangeFeed`] for SQLite.
#[derive(Debug)]
pub(crate) struct Feed(Readers);

impl Feed {
    pub fn open(file: &SqliteFile, registry: &Registry) -> Result<Self> {
        Readers::open("feed", file, registry).map(Self)
    }
}

#[async_trait]
impl ChangeFeed for Feed {
    async fn read(&self, start: &FeedStart) -> Result<Changes> {
        let start = start.clone();
        self.0.run(move |connection| read(connection, &start)).await
    }
}

fn read(connection: &mut Connection, start: &FeedStart) -> Result<Changes> {
    let transaction = connection.transaction()?;
    let last_id: i64 = transaction.prepare_cached(LAST_ID)?.query_one([], |row| row.get(0))?;
    let position =
        FeedPosition { seen: last_id.to_string(), time: Timestamp::now(), incarnation: None };

    let mut query =
        Query::new("SELECT updated_at, shorten_url, domain FROM link_changes WHERE true");
    match start {
        FeedStart::Ago(time) => {
            query.and_sql(&format!("logged_at >= {}", Sqlite::seconds_ago(time.as_secs())));
        }
        FeedStart::After(last) => {
            let seen: i64 = last.seen.parse().map_err(StoreError::unreadable)?;
            // Ids go back only if an older copy of the database has been restored into the file.
            if last_id < seen {
                return Ok(Changes { links: None, position });
            }
            query.and("id > ?", seen);
        }
    }
    query.sql = format!("{} LIMIT {READ_LIMIT}", query.sql);
    Ok(feed::changes(start, fetch(&transaction, &query, feed::entry)?, position))
}
