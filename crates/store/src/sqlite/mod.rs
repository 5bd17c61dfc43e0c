//! SQLite: one writer, and pools of readers that the write-ahead log keeps out of its way.

mod backup;
mod clicks;
mod pages;
mod readers;
mod targets;
mod writer;

use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use async_trait::async_trait;
use prometheus::Registry;
use rusqlite::{Connection, ErrorCode, ToSql, params_from_iter};
use shortener_core::{Link, LinkId};
use tokio::time::{Instant, sleep};

use crate::sql::bulk::{self, Cells, Table};
use crate::sql::insert::{self, Stamps};
use crate::sql::values::Row;
use crate::sql::{Decode, Engine, Query, receipts};
use crate::{Claim, Insertion, LinkWriter, NewLink, Result, StoreError};
pub use backup::back_up;
pub(crate) use clicks::Counts;
pub(crate) use embedded::migrations::runner;
use readers::Readers;
pub(crate) use targets::Targets;
use writer::{Size, Step, Writer};

mod embedded {
    refinery::embed_migrations!("../../migrations/sqlite");
}

const FOR_WRITING: &str = "
    PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;
    PRAGMA temp_store = MEMORY";

/// How long to wait for another process, such as a command, to finish its write.
const BUSY_TIMEOUT: Duration = Duration::from_secs(2);
/// SQLite's own pauses grow to 100 ms, and would miss the gaps between an import's batches.
const BUSY_PAUSE: Duration = Duration::from_millis(2);
/// How long to wait for another process to finish migrating.
const MIGRATION_WAIT: Duration = Duration::from_secs(30);

const ROWS_AT_ONCE: usize = 1_024;

#[derive(Debug)]
pub(crate) struct Sqlite {
    readers: Readers,
    writer: Writer,
}

impl Sqlite {
    pub fn open(path: &Path, registry: &Registry) -> Result<Self> {
        let writer = Writer::start(open_for_writing(path)?)?;
        Ok(Self { readers: Readers::open("read", path, registry)?, writer })
    }
}

#[async_trait]
impl Engine for Sqlite {
    const NEXT_VERSION: &str =
        "max(CAST(unixepoch('subsec') * 1000000 AS INTEGER), coalesce(links.updated_at, 0) + 1)";
    const NEW_LINK_ID: &str = "(SELECT max(id) + 1 FROM links)";
    const LAST_TAKEDOWN_ID: &str = "last_insert_rowid()";
    const LIST_TYPE: &str = "TEXT";
    const MISSING_SEARCH_INDEXES: &str = "SELECT 1 WHERE false";

    async fn read<T: Send + 'static>(&self, query: Query, decode: Decode<T>) -> Result<Vec<T>> {
        self.readers.read(query, decode).await
    }

    async fn scan<T: Send + 'static>(&self, query: Query, decode: Decode<T>) -> Result<Vec<T>> {
        self.read(query, decode).await
    }

    async fn write<T: Send + 'static>(&self, query: Query, decode: Decode<T>) -> Result<Vec<T>> {
        self.writer.fetch(query, decode).await
    }

    async fn write_all<T: Send + 'static>(
        &self,
        queries: Vec<Query>,
        decode: Decode<T>,
    ) -> Result<Vec<T>> {
        let size = Size::of(queries.len());
        let in_one_step = move |step: Step<'_>| {
            let rows = fetch_all(&step, &queries, decode)?;
            step.commit()?;
            Ok(rows)
        };
        self.writer.run(size, in_one_step).await
    }

    fn items(list: &str) -> String {
        format!("SELECT value FROM json_each({list})")
    }

    /// `OR FAIL` spares SQLite the copies of pages by which it would undo a single statement.
    fn inserts<const N: usize>(table: &Table<N>, rows: Vec<Cells<N>>, end: &str) -> Vec<Query> {
        bulk::with_values(&format!("INSERT OR FAIL {}", table.target()), rows, end)
    }
}

#[async_trait]
impl LinkWriter for Sqlite {
    async fn insert(&self, links: Vec<NewLink>, claim: Option<Claim>) -> Result<Insertion> {
        let statements = insert::statements::<Self>(&links);
        self.writer
            .run(Size::of(links.len()), move |step| {
                let insertion =
                    insert::outcome(links, fetch_all(&step, &statements, insert::written)?);
                let Insertion::Done(stored) = &insertion else { return Ok(insertion) };
                if let Some(claim) = claim
                    && fetch(&step, &receipts::claim(claim, stored), |_| Ok(()))?.is_empty()
                {
                    return Ok(Insertion::AlreadyClaimed);
                }
                step.commit()?;
                Ok(insertion)
            })
            .await
    }

    async fn insert_free(&self, links: Vec<Arc<Link>>) -> Result<Vec<Option<LinkId>>> {
        let size = Size::of(links.len());
        let in_one_step = move |step: Step<'_>| {
            let mut stamps = Stamps::with_capacity(links.len());
            // In parts, so that the statements of a large batch are never all in memory.
            for part in insert::distinct(&links).chunks(ROWS_AT_ONCE) {
                let statements = insert::free_statements::<Self>(part);
                stamps.extend(fetch_all(&step, &statements, insert::written)?);
                fetch_all(&step, &insert::count_statements::<Self>(part, &stamps), |_| Ok(()))?;
            }
            step.commit()?;
            Ok(insert::ids(&links, stamps))
        };
        self.writer.run(size, in_one_step).await
    }

    /// Readers see a commit only once it is on the disk.
    async fn confirm(&self) -> Result<()> {
        Ok(())
    }
}

fn fetch<T>(connection: &Connection, query: &Query, decode: Decode<T>) -> Result<Vec<T>> {
    // To SQLite `$2` is a name, numbered by where it first stands; `?2` is the second value.
    let mut statement = connection.prepare_cached(&query.sql.replace('$', "?"))?;
    let params = query.params.iter().map(|param| param.as_ref() as &dyn ToSql);
    statement.query_and_then(params_from_iter(params), |row| decode(&Row::Sqlite(row)))?.collect()
}

fn fetch_all<T>(connection: &Connection, queries: &[Query], decode: Decode<T>) -> Result<Vec<T>> {
    let mut rows = Vec::new();
    for query in queries {
        rows.extend(fetch(connection, query, decode)?);
    }
    Ok(rows)
}

fn open_for_writing(path: &Path) -> Result<Connection> {
    let open = || {
        let connection = Connection::open(path)?;
        connection.busy_handler(Some(wait_for_the_lock))?;
        connection.set_prepared_statement_cache_capacity(128);
        connection.execute_batch(FOR_WRITING)?;
        pages::set_up(&connection)?;
        Ok(connection)
    };
    open().map_err(|error: rusqlite::Error| cannot_open(path, &error))
}

/// Says whether to try again.
fn wait_for_the_lock(attempts: i32) -> bool {
    thread::sleep(BUSY_PAUSE);
    BUSY_PAUSE * attempts.unsigned_abs() < BUSY_TIMEOUT
}

fn cannot_open(path: &Path, error: &dyn std::error::Error) -> StoreError {
    StoreError::Misconfigured(format!("{}: {error}", path.display()))
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| folder != &Path::new("")).unwrap_or(Path::new("."))
}

pub(crate) async fn migrate(path: &Path, runner: &refinery::Runner) -> Result<refinery::Report> {
    // The lock is on the folder: closing any handle to the file itself would drop SQLite's locks.
    let folder = folder_of(path);
    let lock = File::open(folder).map_err(|error| cannot_open(folder, &error))?;
    let give_up = Instant::now() + MIGRATION_WAIT;
    while let Err(error) = lock.try_lock() {
        if Instant::now() > give_up {
            return Err(cannot_open(folder, &error));
        }
        sleep(Duration::from_millis(50)).await;
    }
    Ok(runner.run(&mut open_for_writing(path)?)?)
}

pub(crate) fn checkpoint(path: &Path) -> Result<()> {
    Ok(open_for_writing(path)?.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::OperationInterrupted) => Self::TooSlow,
            // SQLite has no code of its own for this.
            _ if error.to_string().starts_with("no such table") => Self::NotMigrated,
            _ => Self::Unavailable(error.to_string()),
        }
    }
}
