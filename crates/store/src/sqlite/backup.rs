//! Makes a consistent backup of a SQLite database that may be in use.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;

use rusqlite::Connection;
use tempfile::NamedTempFile;

use super::{SqliteFile, folder_of};

/// Writes a backup of `database` to the new file `copy`. The file appears complete or not at all,
/// and never replaces an existing one.
pub fn back_up(database: &SqliteFile, copy: &Path) -> io::Result<()> {
    if copy.exists() {
        return Err(io::Error::new(
            ErrorKind::AlreadyExists,
            "that file already exists; choose a new name",
        ));
    }
    let source = database.open_for_reading().map_err(io::Error::other)?.connection;
    // A mistaken path must not pass for a good backup.
    if !source.table_exists(None, "links").map_err(io::Error::other)? {
        return Err(io::Error::other("it has no table of links; check --database-url"));
    }
    let partial = NamedTempFile::with_prefix_in(".partial-", folder_of(copy))?;
    source
        .execute("VACUUM INTO ?1", [partial.path().to_string_lossy()])
        .map_err(io::Error::other)?;
    // Reset the count of server starts in `user_version`, so that the `guard` module notices if
    // this copy is written over the original while a server is running.
    let reset = Connection::open(partial.path())
        .and_then(|copy| copy.pragma_update(None, "user_version", 0));
    reset.map_err(io::Error::other)?;
    partial.persist_noclobber(copy)?.sync_all()?;
    File::open(folder_of(copy))?.sync_all()
}
