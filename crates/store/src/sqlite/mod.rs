//! The SQLite back end. Writes go through a writer thread and reads through pools of connections.
//! With the write-ahead log, neither blocks the other.

mod backup;
mod clicks;
mod feed;
mod file;
mod guard;
mod pages;
mod readers;
mod search_table;
mod targets;
mod writer;

use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::FutureExt;
use prometheus::Registry;
use rusqlite::{Connection, ErrorCode, ToSql, params_from_iter};
use shortener_core::{Link, LinkId, Subscriptions};
use tokio::time::{Instant, sleep};

use crate::sql::bulk::{self, Cells, Table};
use crate::sql::insert::{self, InsertedLinks};
use crate::sql::values::Row;
use crate::sql::{Decode, Engine, Query, idempotency, spellings};
use crate::{Insertion, LinkWriter, NewIdempotencyRecord, NewLink, Result, StoreError, metrics};
pub use backup::back_up;
pub(crate) use clicks::RedirectWriter;
pub(crate) use embedded::migrations::runner;
pub(crate) use feed::Feed;
pub use file::SqliteFile;
use readers::Readers;
pub use search_table::SearchTable;
pub(crate) use targets::Targets;
use writer::{Size, WriteScope, Writer};

mod embedded {
    refinery::embed_migrations!("../../migrations/sqlite");
}

/// How long to wait for another process to finish migrating.
const MIGRATION_WAIT: Duration = Duration::from_secs(30);

/// A large insert builds the statements for this many links at a time, so that they are never all
/// in memory.
const ROWS_PER_PART: usize = 1_024;

/// The write tier's connections to a SQLite file.
#[derive(Debug)]
pub(crate) struct Sqlite {
    readers: Readers,
    writer: Writer,
}

impl Sqlite {
    pub fn open(file: &SqliteFile, registry: &Registry) -> Result<Self> {
        Ok(Self {
            readers: Readers::open("read", file, registry)?,
            writer: Writer::start(file.clone())?.timed_by(metrics::time_calls(registry, "write")),
        })
    }
}

#[async_trait]
impl Engine for Sqlite {
    const NEXT_VERSION: &str =
        "max(CAST(unixepoch('subsec') * 1000000 AS INTEGER), coalesce(links.updated_at, 0) + 1)";
    const HAS_LINK_TRIGGERS: bool = true;
    const NEW_LINK_ID: &str = "(SELECT max(id) + 1 FROM links)";

    const MISSING_SEARCH_INDEXES: &str = search_table::IS_MISSING;
    const DATABASE_BYTES: &str =
        "(SELECT page_count * page_size FROM pragma_page_count, pragma_page_size)";
    const LAST_LINK_ID: &str = "SELECT coalesce(max(id), 0) AS id FROM links";
    const SAMPLE_SIZE: i64 = 3_000;
    const SEARCH_TABLE_CONDITION: Option<&str> =
        Some("l.id IN (SELECT rowid FROM link_search WHERE link_search MATCH ?)");

    fn seconds_ago(seconds: u64) -> String {
        format!("(unixepoch() - {seconds}) * 1000000")
    }

    /// Takes one id from each `step`, at a scattered place, so that no pattern in the links can fall in step with it.
    fn sample_of_links(step: i64) -> String {
        format!(
            "(WITH RECURSIVE steps (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM steps WHERE n < {})
              SELECT links.* FROM steps CROSS JOIN links WHERE id = 1 + n * {step} + n * n * 7919 % 104729 % {step} LIMIT -1)",
            Self::SAMPLE_SIZE
        )
    }

    async fn read<T: Send + 'static>(&self, query: Query, decode: Decode<T>) -> Result<Vec<T>> {
        self.readers.read(query, decode).await
    }

    async fn scan_while<T: Send + 'static>(
        &self,
        query: Query,
        decode: Decode<T>,
        wants_more: impl for<'a> FnMut(&'a T) -> bool + Send + 'static,
    ) -> Result<Vec<T>> {
        self.readers
            .run(move |connection| fetch_while(connection, &query, decode, wants_more))
            .await
    }

    async fn write<T: Send + 'static>(&self, query: Query, decode: Decode<T>) -> Result<Vec<T>> {
        self.writer.fetch(query, decode).await
    }

    async fn write_then<T: Send + 'static>(
        &self,
        queries: Vec<Query>,
        decode: Decode<T>,
        then: impl for<'a> FnOnce(&'a [T]) -> Vec<Query> + Send + 'static,
    ) -> Result<Vec<T>> {
        let size = Size::of(queries.len());
        let write = move |scope: WriteScope<'_>| {
            let rows = fetch_all(&scope, &queries, decode)?;
            fetch_all(&scope, &then(&rows), |_| Ok(()))?;
            scope.commit()?;
            Ok(rows)
        };
        self.writer.run(size, write).await
    }

    fn items(list: &str) -> String {
        format!("SELECT value FROM json_each({list})")
    }

    fn has_same_items(one: &str, other: &str) -> String {
        let (one, other) = (Self::items(one), Self::items(other));
        format!("NOT EXISTS ({one} EXCEPT {other}) AND NOT EXISTS ({other} EXCEPT {one})")
    }

    fn on_key_conflict(_: &str) -> String {
        "ON CONFLICT".to_owned()
    }

    /// Uses `OR FAIL`, so that SQLite need not keep copies of pages in order to undo a single
    /// statement.
    fn inserts<const N: usize>(table: &Table<N>, rows: Vec<Cells<N>>, suffix: &str) -> Vec<Query> {
        bulk::with_values(&format!("INSERT OR FAIL {}", table.target()), rows, suffix)
    }
}

#[async_trait]
impl LinkWriter for Sqlite {
    async fn insert(
        &self,
        links: Vec<NewLink>,
        record: Option<NewIdempotencyRecord>,
        subscriptions: Arc<Subscriptions>,
    ) -> Result<Insertion> {
        let statements = insert::statements::<Self>(&links);
        self.writer
            .run(Size::of(links.len()), move |scope| {
                if run_sync(spellings::has_new_alias_of_same_spelling(&scope, &links))? {
                    return Ok(Insertion::Raced);
                }
                let insertion =
                    insert::outcome(links, fetch_all(&scope, &statements, insert::inserted_row)?);
                let Insertion::Done(stored) = &insertion else { return Ok(insertion) };
                fetch_all(
                    &scope,
                    &insert::following_statements::<Self>(stored, &subscriptions),
                    |_| Ok(()),
                )?;
                if let Some(record) = record
                    && !run_sync(idempotency::insert_record(&scope, record, stored))?
                {
                    return Ok(Insertion::Raced);
                }
                scope.commit()?;
                Ok(insertion)
            })
            .await
    }

    async fn insert_if_free(&self, links: Vec<Arc<Link>>) -> Result<Vec<Option<LinkId>>> {
        let size = Size::of(links.len());
        let write = move |scope: WriteScope<'_>| {
            let mut inserted = InsertedLinks::with_capacity(links.len());
            for part in insert::distinct(&links).chunks(ROWS_PER_PART) {
                let statements = insert::statements_skipping_taken::<Self>(part);
                inserted.extend(fetch_all(&scope, &statements, insert::inserted_row)?);
                fetch_all(&scope, &insert::dependent_statements::<Self>(part, &inserted), |_| {
                    Ok(())
                })?;
            }
            scope.commit()?;
            Ok(insert::ids(&links, inserted))
        };
        self.writer.run(size, write).await
    }

    fn is_distributed(&self) -> bool {
        false
    }

    /// Has nothing to wait for, because SQLite's readers see a commit only once it is on disk.
    async fn wait_until_durable(&self) -> Result<()> {
        Ok(())
    }
}

fn fetch<T>(connection: &Connection, query: &Query, decode: Decode<T>) -> Result<Vec<T>> {
    fetch_while(connection, query, decode, |_| true)
}

/// Runs a statement and decodes its rows, up to and including the first for which `wants_more`
/// returns false.
fn fetch_while<T>(
    connection: &Connection,
    query: &Query,
    decode: Decode<T>,
    mut wants_more: impl FnMut(&T) -> bool,
) -> Result<Vec<T>> {
    // SQLite treats `$2` as a name, and numbers it by where it first appears. Only `?2` means the
    // second parameter.
    let mut statement = connection.prepare_cached(&query.sql.replace('$', "?"))?;
    let params = query.params.iter().map(|param| param.as_ref() as &dyn ToSql);
    let (mut rows, mut items) = (statement.query(params_from_iter(params))?, Vec::new());
    while items.last().is_none_or(&mut wants_more)
        && let Some(row) = rows.next()?
    {
        items.push(decode(&Row::Sqlite(row))?);
    }
    Ok(items)
}

/// Runs code that is shared with PostgreSQL to completion. That code is `async` only for
/// PostgreSQL's sake, and never waits on SQLite.
fn run_sync<T>(work: impl Future<Output = T>) -> T {
    work.now_or_never().expect("no statement awaits")
}

fn fetch_all<T>(connection: &Connection, queries: &[Query], decode: Decode<T>) -> Result<Vec<T>> {
    let mut rows = Vec::new();
    for query in queries {
        rows.extend(fetch(connection, query, decode)?);
    }
    Ok(rows)
}

fn cannot_open(path: &Path, error: &dyn std::error::Error) -> StoreError {
    StoreError::Misconfigured(format!("{}: {error}", path.display()))
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| folder != &Path::new("")).unwrap_or(Path::new("."))
}

/// Applies the missing migrations, and returns their names. It writes nothing to a file that is up
/// to date, since that may be on a full or read-only disk.
pub(crate) async fn migrate(file: &SqliteFile, runner: &refinery::Runner) -> Result<Vec<String>> {
    let is_applied = |connection: &Connection, migration: &refinery::Migration| {
        let sql = "SELECT 1 FROM refinery_schema_history WHERE version = ? AND checksum = ?";
        let values = (migration.version(), migration.checksum().to_string());
        connection.query_one(sql, values, |_| Ok(())).is_ok()
    };
    let is_up_to_date = file.open_for_reading().is_ok_and(|reader| {
        runner.get_migrations().iter().all(|migration| is_applied(&reader.connection, migration))
    });
    if is_up_to_date {
        return Ok(Vec::new());
    }
    // Lock the folder and not the file, because closing any handle to the file would drop SQLite's
    // own locks on it.
    let folder = folder_of(file.path());
    let lock = File::open(folder).map_err(|error| cannot_open(folder, &error))?;
    let give_up_at = Instant::now() + MIGRATION_WAIT;
    while let Err(error) = lock.try_lock() {
        if Instant::now() > give_up_at {
            return Err(cannot_open(folder, &error));
        }
        sleep(Duration::from_millis(50)).await;
    }
    let mut connection = file.open_for_writing().map_err(|error| match error {
        StoreError::Unavailable(cause) => StoreError::Misconfigured(format!("{file}: {cause}")),
        other => other,
    })?;
    Ok(crate::applied_names(&runner.run(&mut connection)?))
}

pub(crate) fn checkpoint(file: &SqliteFile) -> Result<()> {
    Ok(file.open_for_writing()?.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::OperationInterrupted) => Self::TooSlow,
            // SQLite has no distinct error code for a missing table.
            _ if error.to_string().starts_with("no such table") => Self::NotMigrated,
            None
            | Some(
                ErrorCode::Unknown
                | ErrorCode::ConstraintViolation
                | ErrorCode::TypeMismatch
                | ErrorCode::ApiMisuse
                | ErrorCode::ParameterOutOfRange
                | ErrorCode::TooBig
                | ErrorCode::InternalMalfunction,
            ) => Self::Internal(error.to_string()),
            Some(_) => Self::Unavailable(error.to_string()),
        }
    }
}
