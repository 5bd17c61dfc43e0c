//! Notices when the database file or its write-ahead log is deleted or replaced under a running
//! server. SQLite would go on committing to the file that it has open, which nobody will read
//! again.
//!
//! Here "the log" is the `-wal` file, and "the index" is the `-shm` file, which indexes the log. A
//! file that was deleted or renamed over is recognised by its inode. A database that was
//! overwritten in place is recognised by three numbers in its header.

use std::fs::File;
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::Connection;
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use super::SqliteFile;
use super::file::sidecar_path;
use crate::{Result, StoreError};

const POLL_INTERVAL: Duration = Duration::from_millis(250);
const CHECKPOINT_TRIES: usize = 100;
const CHECKPOINT_PAUSE: Duration = Duration::from_millis(10);

/// The offset of `user_version` in the database's header. Each start of a server increments it, so
/// a lower value shows that an older copy was written over the file.
const START_COUNT_OFFSET: u64 = 60;
/// The offset of `application_id` in the database's header. The first start of a server sets it at
/// random, so another value shows that another database was written over the file.
const ID_OFFSET: u64 = 68;
/// The offset of the count of schema changes in the database's header. The count starts again in a
/// copy made by SQLite's `.backup`.
const SCHEMA_VERSION_OFFSET: u64 = 40;
/// The offset of the count of commits in the `-shm` file.
const COMMITS_OFFSET: u64 = 8;
/// The offset of the number of pages in the log, in the `-shm` file.
const PAGES_OFFSET: u64 = 16;

/// Remembers which files a server opened, and makes reads and writes fail once one of them is lost.
#[derive(Debug, Default)]
pub(super) struct FileGuard {
    /// The files as the server first found them. It is never set in a one-off command, and in a
    /// server not until the database can be written.
    opened: OnceLock<OpenedFiles>,
    /// Never cleared once set, since the open connections can no longer be trusted.
    loss: OnceLock<FileLoss>,
}

/// Which of the database's files was deleted or replaced.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum FileLoss {
    #[error(
        "the database file was deleted or replaced; stop the server, and restore it as the manual says"
    )]
    Database,
    #[error("the database's -wal or -shm file was deleted or replaced; restart the server")]
    Log,
}

/// The identity of the database's files at the time that the server opened them.
#[derive(Debug)]
struct OpenedFiles {
    /// Keeps SQLite from removing the log, which it does when the last connection closes.
    connection: Mutex<Connection>,
    /// The database file. It stays open, because closing any handle to it would drop all of
    /// SQLite's locks on it.
    handle: File,
    database: Inode,
    log: Inode,
    index: Inode,
    /// The `-shm` file. It stays open, because closing it would drop SQLite's locks on it.
    index_handle: File,
    schema_version: i32,
    start_count: i32,
    id: i32,
}

/// A path, and the device and inode numbers that it had when it was first seen.
#[derive(Debug)]
struct Inode {
    path: PathBuf,
    number: (u64, u64),
}

impl FileGuard {
    /// Inspects the files, and fails if one has been lost. It takes a few microseconds, so every
    /// commit can afford it.
    pub fn check(&self) -> Result<()> {
        if let Some(loss) = self.opened.get().and_then(OpenedFiles::loss) {
            self.loss.get_or_init(|| loss);
        }
        self.check_last_seen()
    }

    /// Fails if an earlier check found a loss. It does not touch the files.
    pub fn check_last_seen(&self) -> Result<()> {
        self.loss.get().map_or(Ok(()), |loss| Err(StoreError::Unavailable(loss.to_string())))
    }
}

impl SqliteFile {
    /// Starts to guard the files, and returns a future that completes if one is lost. From then on,
    /// all reads and writes fail.
    pub fn watch(&self) -> impl Future<Output = FileLoss> + use<> {
        if let Err(cause) = self.poll() {
            tracing::error!(%cause, "cannot write to the database, so writes get 503 for now; is the disk full or read-only?");
        }
        let file = self.clone();
        async move {
            loop {
                sleep(POLL_INTERVAL).await;
                let watched = file.clone();
                if let Ok(Ok(Some(loss))) = spawn_blocking(move || watched.poll()).await {
                    return loss;
                }
            }
        }
    }

    /// Records the files' identity if that has not been done yet, and otherwise checks them. If the
    /// log is lost, it tries to save the commits that were in it.
    fn poll(&self) -> io::Result<Option<FileLoss>> {
        let Some(opened) = self.guard.opened.get() else {
            // This fails if the file is missing. Opening it for writing would create an empty
            // database.
            let path = self.path().canonicalize()?;
            let opened =
                OpenedFiles::of(&path, self.open_for_writing().map_err(io::Error::other)?)?;
            self.guard.opened.get_or_init(|| opened);
            return Ok(None);
        };
        if self.guard.check().is_err() && opened.loss() == Some(FileLoss::Log) {
            // The commits in the lost log can still be read through the handle that is open.
            if let Err(cause) =
                opened.connection.lock().execute_batch("PRAGMA wal_checkpoint(FULL)")
            {
                tracing::error!(%cause, "cannot save the last writes from the lost log");
            }
        }
        Ok(self.guard.loss.get().copied())
    }
}

impl OpenedFiles {
    fn of(path: &Path, connection: Connection) -> io::Result<Self> {
        record_server_start(&connection).map_err(io::Error::other)?;
        let (database, log) = (Inode::at(path)?, Inode::at(&sidecar_path(path, "-wal"))?);
        let handle = File::open(path)?;
        let (start_count, id) =
            (read_i32_at(&handle, START_COUNT_OFFSET)?, read_i32_at(&handle, ID_OFFSET)?);
        let index = Inode::at(&sidecar_path(path, "-shm"))?;
        let (index_handle, schema_version) =
            (File::open(&index.path)?, read_i32_at(&handle, SCHEMA_VERSION_OFFSET)?);
        Ok(Self {
            connection: connection.into(),
            handle,
            database,
            log,
            index,
            index_handle,
            schema_version,
            start_count,
            id,
        })
    }

    fn loss(&self) -> Option<FileLoss> {
        // The counts may grow: a change that is still in the log reaches the header at a later
        // checkpoint.
        let is_same = read_i32_at(&self.handle, ID_OFFSET)
            .is_ok_and(|id| id == self.id || self.id == 0)
            && read_i32_at(&self.handle, START_COUNT_OFFSET)
                .is_ok_and(|starts| starts >= self.start_count)
            && read_i32_at(&self.handle, SCHEMA_VERSION_OFFSET)
                .is_ok_and(|schema| schema >= self.schema_version);
        if !is_same || self.database.is_gone_or_replaced() {
            Some(FileLoss::Database)
        } else {
            (self.log.is_gone_or_replaced()
                || self.index.is_gone_or_replaced()
                || self.is_log_emptied())
            .then_some(FileLoss::Log)
        }
    }

    /// Whether something other than SQLite truncated the log. A checkpoint may truncate it too, but
    /// first sets the number of pages in the index to zero.
    fn is_log_emptied(&self) -> bool {
        let state = || {
            [COMMITS_OFFSET, PAGES_OFFSET]
                .map(|at| read_i32_at(&self.index_handle, at).unwrap_or(0))
        };
        let before @ [_, pages] = state();
        pages != 0 && self.log.path.metadata().is_ok_and(|log| log.len() == 0) && state() == before
    }
}

impl Inode {
    fn at(path: &Path) -> io::Result<Self> {
        let metadata = path.metadata()?;
        Ok(Self { path: path.to_owned(), number: (metadata.dev(), metadata.ino()) })
    }

    fn is_gone_or_replaced(&self) -> bool {
        match self.path.metadata() {
            Ok(metadata) => (metadata.dev(), metadata.ino()) != self.number,
            Err(error) => error.kind() == io::ErrorKind::NotFound,
        }
    }
}

/// Increments the count of server starts in the header, and gives the database a random id if it
/// has none.
fn record_server_start(connection: &Connection) -> rusqlite::Result<()> {
    let read = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
    if read("application_id")? == 0 {
        connection.pragma_update(None, "application_id", rand::random_range(1..i32::MAX))?;
    }
    connection.pragma_update(None, "user_version", read("user_version")?.saturating_add(1))?;
    // The guard reads these numbers from the file itself, and a query that began earlier keeps them in the log.
    // A full checkpoint would wait for that too, but would hold up every write meanwhile.
    for _ in 0..CHECKPOINT_TRIES {
        let is_complete = connection.query_one("PRAGMA wal_checkpoint(PASSIVE)", [], |row| {
            Ok(!row.get::<_, bool>(0)? && row.get::<_, i64>(1)? == row.get::<_, i64>(2)?)
        })?;
        if is_complete {
            break;
        }
        std::thread::sleep(CHECKPOINT_PAUSE);
    }
    Ok(())
}

/// Reads a big-endian 32-bit integer at an offset in a file.
fn read_i32_at(file: &File, offset: u64) -> io::Result<i32> {
    let mut bytes = [0; 4];
    file.read_exact_at(&mut bytes, offset).map(|()| i32::from_be_bytes(bytes))
}
