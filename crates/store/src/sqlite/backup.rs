//! A consistent copy of a database that may be in use.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;

use rusqlite::{Connection, OpenFlags};
use tempfile::NamedTempFile;

use super::{BUSY_TIMEOUT, folder_of};

/// `copy` appears whole or not at all, and never replaces a file.
pub fn back_up(database: &Path, copy: &Path) -> io::Result<()> {
    if copy.exists() {
        return Err(io::Error::new(
            ErrorKind::AlreadyExists,
            "that file already exists; choose a new name",
        ));
    }
    let source = Connection::open_with_flags(database, OpenFlags::SQLITE_OPEN_READ_WRITE)
        .map_err(io::Error::other)?;
    source.busy_timeout(BUSY_TIMEOUT).map_err(io::Error::other)?;
    // A mistaken path must not pass for a good backup.
    if !source.table_exists(None, "links").map_err(io::Error::other)? {
        return Err(io::Error::other("it has no table of links; check --database-url"));
    }
    let partial = NamedTempFile::with_prefix_in(".partial-", folder_of(copy))?;
    source
        .execute("VACUUM INTO ?1", [partial.path().to_string_lossy()])
        .map_err(io::Error::other)?;
    partial.persist_noclobber(copy)?.sync_all()?;
    File::open(folder_of(copy))?.sync_all()
}
