//! How many pages a connection that writes keeps in memory, and in the log.

use rusqlite::Connection;

/// Creates change index pages all over. With a log of up to 64 MB, a page that is changed many times
/// is copied into the main file once.
const PAGES_IN_THE_LOG: i32 = 16_000;

/// More would slow small commits, each of which looks through all of them.
const USUAL_PAGES: i32 = 2_000;
const PAGES_FOR_LARGE_WORK: i32 = 6_000;

pub(super) fn set_up(connection: &Connection) -> rusqlite::Result<()> {
    connection.pragma_update(None, "wal_autocheckpoint", PAGES_IN_THE_LOG)?;
    connection.pragma_update(None, "cache_size", USUAL_PAGES)
}

pub(super) fn before_large_work(connection: &Connection) -> rusqlite::Result<()> {
    connection.pragma_update(None, "cache_size", PAGES_FOR_LARGE_WORK)
}

/// A full log starts over only if all of it has been copied. While that was being done, another
/// connection may have added to it; left there, those few pages would let it grow without end.
pub(super) fn after_large_work(connection: &Connection) -> rusqlite::Result<()> {
    if in_the_log(connection)? >= PAGES_IN_THE_LOG {
        connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)")?;
    }
    connection.pragma_update(None, "cache_size", USUAL_PAGES)
}

fn in_the_log(connection: &Connection) -> rusqlite::Result<i32> {
    connection.query_one("PRAGMA wal_checkpoint(NOOP)", [], |row| row.get(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_log_starts_over_after_large_work() {
        let folder = tempfile::tempdir().unwrap();
        let connection = Connection::open(folder.path().join("db")).unwrap();
        let overfill = format!(
            "PRAGMA page_size = 512; PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0;
             CREATE TABLE t (b); INSERT INTO t VALUES (zeroblob(512 * {PAGES_IN_THE_LOG}))"
        );
        connection.execute_batch(&overfill).unwrap();
        assert!(in_the_log(&connection).unwrap() > PAGES_IN_THE_LOG);

        after_large_work(&connection).unwrap();
        connection.execute_batch("INSERT INTO t VALUES (1)").unwrap();

        assert!(in_the_log(&connection).unwrap() < 10);
    }
}
