//! Notices when the database or its log is deleted or replaced under a running server. SQLite would go
//! on committing to the file that it has open, which nobody will read again.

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
use super::file::beside;
use crate::{Result, StoreError};

const INTERVAL: Duration = Duration::from_millis(250);

/// Where the header has `user_version`, which counts the starts of a server, and `application_id`, which is
/// drawn at the first. They show that another file, or an older copy, was written over this one.
const STARTS_OFFSET: u64 = 60;
const ID_OFFSET: u64 = 68;
/// Where the header counts the changes of the schema. That count starts again in a copy by SQLite's `.backup`.
const SCHEMA_OFFSET: u64 = 40;
/// Where the `-shm` file counts the commits, and the pages in the log.
const COMMITS_OFFSET: u64 = 8;
const PAGES_OFFSET: u64 = 16;

#[derive(Debug, Default)]
pub(super) struct Guard {
    /// Empty in a command, and in a server until the file can be written.
    original: OnceLock<Original>,
    /// Set for good, since the open connections are no longer to be trusted.
    loss: OnceLock<Loss>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Loss {
    #[error(
        "the database file was deleted or replaced; stop the server, and restore it as the manual says"
    )]
    Database,
    #[error("the database's -wal or -shm file was deleted or replaced; restart the server")]
    Log,
}

#[derive(Debug)]
struct Original {
    /// Keeps the log from being removed, as it is when the last connection closes.
    connection: Mutex<Connection>,
    /// It stays open, because closing any handle to the file would drop all of SQLite's locks on it.
    handle: File,
    database: Inode,
    log: Inode,
    index: Inode,
    /// It stays open, because closing it would drop SQLite's locks on the `-shm` file.
    index_handle: File,
    schema: i32,
    starts: i32,
    id: i32,
}

/// A path, and the file that it led to.
#[derive(Debug)]
struct Inode {
    path: PathBuf,
    number: (u64, u64),
}

impl Guard {
    /// Looks at the files now. It takes a few microseconds, so each commit can afford it.
    pub fn check(&self) -> Result<()> {
        if let Some(loss) = self.original.get().and_then(Original::loss) {
            self.loss.get_or_init(|| loss);
        }
        self.check_last_seen()
    }

    pub fn check_last_seen(&self) -> Result<()> {
        self.loss.get().map_or(Ok(()), |loss| Err(StoreError::Unavailable(loss.to_string())))
    }
}

impl SqliteFile {
    /// Starts to guard the file, and gives a future that ends if it is lost. From then on, all reads and writes fail.
    pub fn watch(&self) -> impl Future<Output = Loss> + use<> {
        if let Err(cause) = self.look() {
            tracing::error!(%cause, "cannot write to the database, so writes get 503 for now; is the disk full or read-only?");
        }
        let file = self.clone();
        async move {
            loop {
                sleep(INTERVAL).await;
                let watched = file.clone();
                if let Ok(Ok(Some(loss))) = spawn_blocking(move || watched.look()).await {
                    return loss;
                }
            }
        }
    }

    fn look(&self) -> io::Result<Option<Loss>> {
        let Some(original) = self.guard.original.get() else {
            // Opening it for writing would make an empty one.
            let path = self.path().canonicalize()?;
            let original = Original::of(&path, self.open_for_writing().map_err(io::Error::other)?)?;
            self.guard.original.get_or_init(|| original);
            return Ok(None);
        };
        if self.guard.check().is_err() && original.loss() == Some(Loss::Log) {
            // The commits in the lost log can still be read through the handle that is open.
            if let Err(cause) =
                original.connection.lock().execute_batch("PRAGMA wal_checkpoint(FULL)")
            {
                tracing::error!(%cause, "cannot save the last writes from the lost log");
            }
        }
        Ok(self.guard.loss.get().copied())
    }
}

impl Original {
    fn of(path: &Path, connection: Connection) -> io::Result<Self> {
        count_a_start(&connection).map_err(io::Error::other)?;
        let (database, log) = (Inode::at(path)?, Inode::at(&beside(path, "-wal"))?);
        let handle = File::open(path)?;
        let (starts, id) = (number_at(&handle, STARTS_OFFSET)?, number_at(&handle, ID_OFFSET)?);
        let index = Inode::at(&beside(path, "-shm"))?;
        let (index_handle, schema) = (File::open(&index.path)?, number_at(&handle, SCHEMA_OFFSET)?);
        Ok(Self {
            connection: connection.into(),
            handle,
            database,
            log,
            index,
            index_handle,
            schema,
            starts,
            id,
        })
    }

    fn loss(&self) -> Option<Loss> {
        // A start that is still in the log reaches the header later, so the numbers may move forward.
        let is_same = number_at(&self.handle, ID_OFFSET)
            .is_ok_and(|id| id == self.id || self.id == 0)
            && number_at(&self.handle, STARTS_OFFSET).is_ok_and(|starts| starts >= self.starts)
            && number_at(&self.handle, SCHEMA_OFFSET).is_ok_and(|schema| schema >= self.schema);
        if !is_same || self.database.has_moved() {
            Some(Loss::Database)
        } else {
            (self.log.has_moved() || self.index.has_moved() || self.is_log_emptied())
                .then_some(Loss::Log)
        }
    }

    /// A checkpoint may empty the log too, but it first says so in the index.
    fn is_log_emptied(&self) -> bool {
        let state = || {
            [COMMITS_OFFSET, PAGES_OFFSET].map(|at| number_at(&self.index_handle, at).unwrap_or(0))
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

    fn has_moved(&self) -> bool {
        match self.path.metadata() {
            Ok(metadata) => (metadata.dev(), metadata.ino()) != self.number,
            Err(error) => error.kind() == io::ErrorKind::NotFound,
        }
    }
}

fn count_a_start(connection: &Connection) -> rusqlite::Result<()> {
    let read = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
    if read("application_id")? == 0 {
        connection.pragma_update(None, "application_id", rand::random_range(1..i32::MAX))?;
    }
    connection.pragma_update(None, "user_version", read("user_version")?.saturating_add(1))?;
    connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)")
}

fn number_at(file: &File, offset: u64) -> io::Result<i32> {
    let mut bytes = [0; 4];
    file.read_exact_at(&mut bytes, offset).map(|()| i32::from_be_bytes(bytes))
}
