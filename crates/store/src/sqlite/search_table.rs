//! Builds and removes SQLite's index for searches, which is the FTS5 table `link_search`. It is optional, because it makes
//! the file larger and creates slower.
//!
//! Triggers index every link that is written once the table exists. The older links are indexed in short transactions, so
//! that a server can go on writing. Until all are, the table `link_search_progress` says how far that has got.

use std::thread;
use std::time::Duration;

use rusqlite::{Connection, Transaction};

use super::SqliteFile;
use super::writer::begin;
use crate::Result;
use crate::sql::trigrams::indexed_text;

/// A query that returns a row unless the index is complete.
pub(super) const IS_MISSING: &str = "
    SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = 'link_search')
        OR EXISTS (SELECT 1 FROM sqlite_schema WHERE name = 'link_search_progress')";

const LINKS_PER_STEP: i64 = 10_000;

/// The pause after each step, in which a server that waits for the write lock gets it.
const PAUSE: Duration = Duration::from_millis(10);

/// A connection through which to build or remove the index. Its methods block.
#[derive(Debug)]
pub struct SearchTable(Connection);

impl SearchTable {
    pub fn open(file: &SqliteFile) -> Result<Self> {
        file.open_for_writing().map(Self)
    }

    /// Builds the index, or finishes a build that was interrupted. Returns false if it was complete already. After each
    /// step it calls `progress` with about how many links are done.
    pub fn build(&mut self, progress: impl Fn(u64)) -> Result<bool> {
        let mut has_worked = false;
        while let transaction = begin(&mut self.0)?
            && transaction.prepare(IS_MISSING)?.exists([])?
        {
            let done = step(&transaction)?;
            transaction.commit()?;
            has_worked = true;
            progress(done.unsigned_abs());
            thread::sleep(PAUSE);
        }
        Ok(has_worked)
    }

    pub fn remove(&mut self) -> Result<()> {
        let transaction = begin(&mut self.0)?;
        transaction.execute_batch(
            "DROP TRIGGER IF EXISTS index_new_text; DROP TRIGGER IF EXISTS index_changed_text;
             DROP TABLE IF EXISTS link_search; DROP TABLE IF EXISTS link_search_progress",
        )?;
        Ok(transaction.commit()?)
    }
}

/// Indexes the next links, and returns the id at which to go on. Its progress is all in the database, so two builds may
/// run at once.
fn step(transaction: &Transaction<'_>) -> Result<i64> {
    let texts =
        format!("INTO link_search (rowid, text) SELECT l.id, {} FROM links l", indexed_text());
    if !transaction.table_exists(None, "link_search")? {
        // The table keeps neither the text nor where a trigram is in it, since each link that it finds is checked anyway.
        transaction.execute_batch(&format!(
            "CREATE VIRTUAL TABLE link_search USING fts5
                 (text, content = '', contentless_delete = 1, detail = none, tokenize = 'trigram case_sensitive 1');
             CREATE TABLE link_search_progress (last_id INTEGER NOT NULL, next_id INTEGER NOT NULL) STRICT;
             INSERT INTO link_search_progress SELECT coalesce(max(id), 0), coalesce(min(id), 0) FROM links;
             CREATE TRIGGER index_new_text AFTER INSERT ON links BEGIN
                 INSERT {texts} WHERE l.id = NEW.id;
             END;
             CREATE TRIGGER index_changed_text AFTER UPDATE ON links
             WHEN (OLD.id, OLD.url, OLD.search_text) IS NOT (NEW.id, NEW.url, NEW.search_text) BEGIN
                 DELETE FROM link_search WHERE rowid = OLD.id;
                 INSERT {texts} WHERE l.id = NEW.id;
             END"
        ))?;
    }
    let (end, is_complete): (i64, bool) = transaction.query_one(
        "UPDATE link_search_progress SET next_id = next_id + ? RETURNING next_id, next_id > last_id",
        [LINKS_PER_STEP],
        |row| row.try_into(),
    )?;
    transaction.execute(
        &format!("INSERT OR REPLACE {texts} WHERE l.id >= ? AND l.id < ?"),
        [end - LINKS_PER_STEP, end],
    )?;
    if is_complete {
        transaction.execute_batch("DROP TABLE link_search_progress")?;
    }
    Ok(end)
}
