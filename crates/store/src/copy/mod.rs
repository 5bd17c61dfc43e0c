//! Copies a whole SQLite database into an empty PostgreSQL one, in one transaction.
//!
//! The two have the same tables and columns, so this reads them from the schema, and a table that
//! is added later is copied too. Each table is read back and compared with its source by a
//! checksum.

mod rows;

use std::path::Path;
use std::pin::pin;

use futures_util::TryStreamExt;
use rusqlite::{Connection, OpenFlags};
use tokio_postgres::binary_copy::{BinaryCopyInWriter, BinaryCopyOutStream};
use tokio_postgres::types::Type;
use tokio_postgres::{GenericClient, Transaction};

use crate::postgres::{SKIP_TRIGGERS, connect};
use crate::{DatabaseUrl, PostgresUrl, StoreError};
use rows::{Checksum, from_postgres, from_sqlite};

/// SQL that lists the tables to copy. They come in the order of their creation, which puts each
/// after those that it refers to.
const LIST_TABLES: &str =
    "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'
                      AND name NOT LIKE 'link_search%' AND name NOT IN ('refinery_schema_history', 'link_changes', 'last_backup') ORDER BY rowid";

/// Tables that a migration or a first start fills. Rows in them do not mean that the target is in
/// use, and are replaced by the source's.
const SEEDED_TABLES: [&str; 3] = ["retention_clock", "server_settings", "visitor_salts"];

const ROWS_BETWEEN_REPORTS: u64 = 10_000;

/// Why a database could not be copied.
#[derive(Debug, thiserror::Error)]
pub enum CopyError {
    #[error("the target is not empty: it has rows in {0}; make a new database for the copy")]
    NotEmpty(String),
    #[error("the copy of {0} differs from its source, so nothing was kept")]
    Differs(String),
    #[error("cannot read the source: {0}")]
    Source(#[from] rusqlite::Error),
    #[error(transparent)]
    Target(#[from] StoreError),
}

impl From<tokio_postgres::Error> for CopyError {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Target(error.into())
    }
}

/// The summary of a finished copy.
#[derive(Debug)]
pub struct Copied {
    /// The name of each table, with its number of rows.
    pub tables: Vec<(String, u64)>,
    /// Whether the source was written to during the copy. The target lacks those writes.
    pub is_behind: bool,
}

/// Migrates `target` and copies all of `source` into it. `progress` is called now and then with a
/// table's name and the number of its rows sent so far.
pub async fn copy(
    source: &Path,
    target: &PostgresUrl,
    progress: impl Fn(&str, u64),
) -> Result<Copied, CopyError> {
    let source = Connection::open_with_flags(source, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    let version = || source.pragma_query_value(None, "data_version", |row| row.get::<_, i64>(0));
    let (snapshot, first_version) = (source.unchecked_transaction()?, version()?);
    let names: Vec<String> = snapshot
        .prepare(LIST_TABLES)?
        .query_map([], |row| row.get(0))?
        .collect::<Result<_, _>>()?;

    let (mut client, _task) = connect(&target.writable()).await?;

    // Check before migrating as well as under the lock, so that a database which is refused is left
    // untouched.
    check_empty(&client, &names).await?;
    crate::migrate(&DatabaseUrl::Postgres(target.clone())).await?;
    let transaction = client.transaction().await?;
    transaction.batch_execute(&format!("SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0; {SKIP_TRIGGERS}")).await?;
    transaction.batch_execute(&format!("LOCK {} IN EXCLUSIVE MODE", names.join(", "))).await?;
    check_empty(&transaction, &names).await?;
    for table in ["users", "events"].iter().chain(&SEEDED_TABLES) {
        transaction.batch_execute(&format!("DELETE FROM {table}")).await?;
    }

    let mut tables = Vec::new();
    for name in names {
        let table = Table::of(&transaction, &name).await?;
        let sent = table.send(&snapshot, &transaction, &progress).await?;
        if table.checksum(&transaction).await? != sent {
            return Err(CopyError::Differs(name));
        }
        table.finish(&transaction).await?;
        tables.push((name, sent.rows));
    }
    transaction.commit().await?;
    drop(snapshot);
    Ok(Copied { tables, is_behind: version()? != first_version })
}

/// Fails if the target holds any data. The user `admin` does not count while it has no password: a
/// migration creates it, and a first start only gives it an invitation, whose event has no actor.
async fn check_empty(target: &impl GenericClient, tables: &[String]) -> Result<(), CopyError> {
    for table in tables.iter().filter(|table| !SEEDED_TABLES.contains(&table.as_str())) {
        let exists = target
            .query_typed_one("SELECT to_regclass($1) IS NOT NULL", &[(table, Type::TEXT)])
            .await?
            .get(0);
        let condition = match table.as_str() {
            "users" => "id <> 1 OR password IS NOT NULL",
            "events" => "actor_id IS NOT NULL",
            _ => "true",
        };
        if exists
            && target
                .query_typed_opt(&format!("SELECT FROM {table} WHERE {condition} LIMIT 1"), &[])
                .await?
                .is_some()
        {
            return Err(CopyError::NotEmpty(table.clone()));
        }
    }
    Ok(())
}

/// A table's columns and their types, as the target has them.
struct Table<'a> {
    name: &'a str,
    columns: Vec<String>,
    types: Vec<Type>,
}

impl<'a> Table<'a> {
    async fn of(target: &Transaction<'_>, name: &'a str) -> Result<Self, CopyError> {
        let statement = target.prepare(&format!("SELECT * FROM {name}")).await?;
        let (columns, types) = statement
            .columns()
            .iter()
            .map(|column| (column.name().to_owned(), column.type_().clone()))
            .unzip();
        Ok(Self { name, columns, types })
    }

    /// Copies the table's rows to the target, and returns their checksum.
    async fn send(
        &self,
        source: &Connection,
        target: &Transaction<'_>,
        progress: impl Fn(&str, u64),
    ) -> Result<Checksum, CopyError> {
        let Self { name, columns, types } = self;
        // The source may be from a later release, and have more columns.
        if source.prepare(&format!("SELECT * FROM {name}"))?.column_count() != columns.len() {
            return Err(CopyError::Differs((*name).to_owned()));
        }
        let sink = target.copy_in(&format!("COPY {name} FROM STDIN BINARY")).await?;
        let mut writer = pin!(BinaryCopyInWriter::new(sink, types));
        let mut select = source.prepare(&format!("SELECT {} FROM {name}", columns.join(", ")))?;
        let (mut rows, mut checksum) = (select.query([])?, Checksum::default());
        while let Some(row) = rows.next()? {
            let values = from_sqlite(row, types)?;
            checksum.add(&values);
            writer
                .as_mut()
                .write_raw(
                    values
                        .iter()
                        .map(|value| value.as_ref() as &(dyn tokio_postgres::types::ToSql + Sync)),
                )
                .await?;
            if checksum.rows.is_multiple_of(ROWS_BETWEEN_REPORTS) {
                progress(name, checksum.rows);
            }
        }
        writer.finish().await?;
        Ok(checksum)
    }

    /// Reads the table back from the target, and returns the checksum of its rows.
    async fn checksum(&self, target: &Transaction<'_>) -> Result<Checksum, CopyError> {
        let stream = target
            .copy_out(&format!("COPY (SELECT * FROM {}) TO STDOUT BINARY", self.name))
            .await?;
        let (mut rows, mut checksum) =
            (pin!(BinaryCopyOutStream::new(stream, &self.types)), Checksum::default());
        while let Some(row) = rows.try_next().await? {
            checksum.add(&from_postgres(&row, &self.types)?);
        }
        Ok(checksum)
    }

    /// Moves the table's id sequence past the copied rows, and updates the planner's statistics.
    async fn finish(&self, target: &Transaction<'_>) -> Result<(), CopyError> {
        let name = self.name;
        if self
            .columns
            .iter()
            .zip(&self.types)
            .any(|(column, kind)| column == "id" && *kind == Type::INT8)
        {
            let sql = format!(
                "SELECT setval(pg_get_serial_sequence('{name}', 'id'), max(id)) FROM {name}"
            );
            target.batch_execute(&sql).await?;
        }
        Ok(target.batch_execute(&format!("ANALYZE {name}")).await?)
    }
}
