//! A SQLite database by its path, and the connections that can be made to it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::guard::Guard;
use super::pages;
use crate::Result;

const FOR_WRITING: &str = "
    PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;
    PRAGMA temp_store = MEMORY";

/// How long to wait for another process, such as a command, to finish its write.
const BUSY_TIMEOUT: Duration = Duration::from_secs(2);
/// SQLite's own pauses grow to 100 ms, and would miss the gaps between an import's batches.
const BUSY_PAUSE: Duration = Duration::from_millis(2);

/// Its clones share what has been seen of the file.
#[derive(Debug, Clone)]
pub struct SqliteFile {
    path: PathBuf,
    pub(super) guard: Arc<Guard>,
}

/// A connection for reading.
#[derive(Debug)]
pub(crate) struct Reader {
    pub connection: Connection,
    /// Whether it does without SQLite's shared index, and so would not see another's writes.
    pub is_snapshot: bool,
}

impl SqliteFile {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), guard: Arc::default() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Makes the file if there is none.
    pub(super) fn open_for_writing(&self) -> Result<Connection> {
        self.guard.check()?;
        let connection = Connection::open(&self.path)?;
        connection.busy_handler(Some(wait_for_the_lock))?;
        connection.set_prepared_statement_cache_capacity(128);
        connection.execute_batch(FOR_WRITING)?;
        pages::set_up(&connection)?;
        Ok(connection)
    }

    /// Works on a full or read-only disk too, where SQLite cannot make the files that it keeps beside
    /// the database. Nobody can be writing then, so those are not needed.
    pub(crate) fn open_for_reading(&self) -> rusqlite::Result<Reader> {
        let open = |address: &Path, flags, set_up| {
            let connection =
                Connection::open_with_flags(address, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
            connection.busy_timeout(BUSY_TIMEOUT)?;
            connection.execute_batch(set_up)?;
            connection.query_one("SELECT count(*) FROM sqlite_schema", [], |_| Ok(()))?;
            Ok::<_, rusqlite::Error>(connection)
        };
        let error = match open(&self.path, OpenFlags::SQLITE_OPEN_READ_WRITE, "") {
            Ok(connection) => return Ok(Reader { connection, is_snapshot: false }),
            Err(error) => error,
        };
        let (
            Ok(path),
            Some(
                ErrorCode::CannotOpen
                | ErrorCode::ReadOnly
                | ErrorCode::DiskFull
                | ErrorCode::SystemIoFailure,
            ),
        ) = (self.path.canonicalize(), error.sqlite_error_code())
        else {
            return Err(error);
        };
        // An immutable database is read without its log, so one that has a log gets an index in memory instead.
        let has_log = beside(&path, "-wal").metadata().is_ok_and(|log| log.len() > 0);
        let (parameter, set_up) = if has_log {
            ("vfs=unix-none", "PRAGMA locking_mode = EXCLUSIVE")
        } else {
            ("immutable=1", "")
        };
        let address = format!(
            "file:{}?{parameter}",
            percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC)
        );
        let connection = open(
            address.as_ref(),
            OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI,
            set_up,
        )?;
        Ok(Reader { connection, is_snapshot: true })
    }
}

impl fmt::Display for SqliteFile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.display().fmt(formatter)
    }
}

/// The path of one of the files that SQLite keeps beside a database.
pub(super) fn beside(database: &Path, suffix: &str) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Says whether to try again.
fn wait_for_the_lock(attempts: i32) -> bool {
    thread::sleep(BUSY_PAUSE);
    BUSY_PAUSE * attempts.unsigned_abs() < BUSY_TIMEOUT
}
