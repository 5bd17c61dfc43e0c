//! Tunes how many database pages a writing connection keeps in its cache and in the write-ahead
//! log.

use rusqlite::Connection;

/// How many pages the log may hold before a checkpoint copies them into the main file. Creating
/// links changes pages all over the indexes. With a log of up to 64 MB, a page that is changed many
/// times is copied only once.
const CHECKPOINT_THRESHOLD_PAGES: i32 = 16_000;

/// The usual size of the page cache. A larger one would slow small commits, each of which scans the
/// whole cache.
const CACHE_PAGES: i32 = 2_000;
/// The size of the page cache during a large write.
const LARGE_WRITE_CACHE_PAGES: i32 = 6_000;

pub(super) fn set_up(connection: &Connection) -> rusqlite::Result<()> {
    connection.pragma_update(None, "wal_autocheckpoint", CHECKPOINT_THRESHOLD_PAGES)?;
    connection.pragma_update(None, "cache_size", CACHE_PAGES)
}

/// Enlarges the page cache.
pub(super) fn before_large_write(connection: &Connection) -> rusqlite::Result<()> {
    connection.pragma_update(None, "cache_size", LARGE_WRITE_CACHE_PAGES)
}

/// Restores the usual page cache, and runs a checkpoint if the log is full.
///
/// SQLite restarts the log only once all of it has been copied. Another connection may have added a
/// few pages during the automatic checkpoint, and leaving those would let the log grow without end.
pub(super) fn after_large_write(connection: &Connection) -> rusqlite::Result<()> {
    if wal_pages(connection)? >= CHECKPOINT_THRESHOLD_PAGES {
        connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)")?;
    }
    connection.pragma_update(None, "cache_size", CACHE_PAGES)
}

/// How many pages the write-ahead log holds.
fn wal_pages(connection: &Connection) -> rusqlite::Result<i32> {
    connection.query_one("PRAGMA wal_checkpoint(NOOP)", [], |row| row.get(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_log_restarts_after_a_large_write() {
        let folder = tempfile::tempdir().unwrap();
        let connection = Connection::open(folder.path().join("db")).unwrap();
        let overfill = format!(
            "PRAGMA page_size = 512; PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0;
             CREATE TABLE t (b); INSERT INTO t VALUES (zeroblob(512 * {CHECKPOINT_THRESHOLD_PAGES}))"
        );
        connection.execute_batch(&overfill).unwrap();
        assert!(wal_pages(&connection).unwrap() > CHECKPOINT_THRESHOLD_PAGES);

        after_large_write(&connection).unwrap();
        connection.execute_batch("INSERT INTO t VALUES (1)").unwrap();

        assert!(wal_pages(&connection).unwrap() < 10);
    }
}
