//! The SQL that PostgreSQL and SQLite share.
//!
//! Each database implements [`Engine`], which runs a [`Query`] and supplies the few fragments of
//! SQL that differ. The submodules implement the store traits once, for any engine. A function that
//! is named for a type and takes a [`Row`], such as `cursor`, decodes that type from the row.
//!
//! In every table, the column `shorten_url` holds a link's code, and not a whole URL. A `CROSS JOIN`
//! with a condition is an inner join for which SQLite must read the left table first.
//!
//! Citus keeps all rows of a link on one worker, by its code. So a join or subquery between two tables with such rows must
//! compare their codes, and the only other table that it may use is `user_names`.

mod accounts;
mod audit_log;
pub(crate) mod bulk;
mod checks;
mod clicked;
pub(crate) mod clicks;
mod deletions;
mod deliveries;
mod derived_rows;
pub(crate) mod domains;
mod duplicates;
mod edits;
mod estimates;
pub(crate) mod events;
pub(crate) mod feed;
pub(crate) mod idempotency;
mod identities;
pub(crate) mod insert;
mod jobs;
mod later_codes;
pub(crate) mod link_columns;
pub(crate) mod links;
mod list;
pub(crate) mod messages;
mod operations;
mod presets;
mod reports;
mod scans;
mod search;
mod second_factors;
mod sign_ins;
pub(crate) mod spellings;
mod statuses;
mod submissions;
mod tags;
mod takedowns;
pub(crate) mod targets;
mod teams;
pub(crate) mod trigrams;
pub(crate) mod values;
pub(crate) mod visits;
mod webhooks;

use std::fmt::{Debug, Write};

use async_trait::async_trait;
use shortener_core::UserId;

use crate::{Cursor, PageRequest, Result};
use bulk::{Cells, Table};
use values::{List, Param, Row, Time};

/// A function that turns a result row into a value.
pub(crate) type Decode<T> = fn(&Row<'_>) -> Result<T>;

/// A database that can run the shared statements.
#[async_trait]
pub(crate) trait Engine: Debug + Send + Sync + 'static {
    /// SQL for a link's next version: the current time, or the last version plus a microsecond if
    /// that is later. It is for an `UPDATE` of a link whose last version is `$3`.
    const NEXT_VERSION: &str;

    /// Whether triggers on `links` keep the [derived rows](derived_rows) in step, and add to the change [feed].
    const HAS_LINK_TRIGGERS: bool;
    /// SQL for an unused link id, for use in the `DO UPDATE` clause of an insert.
    const NEW_LINK_ID: &str;

    /// A query that returns rows if the operator could build the search index, but has not.
    const MISSING_SEARCH_INDEXES: &str;

    /// SQL for the size of the whole database in bytes.
    const DATABASE_BYTES: &str;

    /// A query for the highest link id that has been given out, in the column `id`.
    const LAST_LINK_ID: &str;
    /// How many links can be sampled in a few milliseconds.
    const SAMPLE_SIZE: i64;

    /// The condition that link `l` matches the full-text query `?`, if the search index is a table of its own. It is `None`
    /// where the planner finds that index by itself.
    const SEARCH_TABLE_CONDITION: Option<&str>;

    /// SQL for the time so many seconds ago, by the database's clock.
    fn seconds_ago(seconds: u64) -> String;

    /// A subquery that has about one in `step` of the rows of `links`, and the same ones each time.
    fn sample_of_links(step: i64) -> String;

    /// Runs a query whose best plan is the same for all parameter values, so that the plan may be
    /// cached.
    async fn read<T: Send + 'static>(&self, query: Query, decode: Decode<T>) -> Result<Vec<T>>;

    /// Runs a query that must be planned afresh for its parameter values.
    async fn scan<T: Send + 'static>(&self, query: Query, decode: Decode<T>) -> Result<Vec<T>> {
        self.scan_while(query, decode, |_| true).await
    }

    /// Runs a query as [`Engine::scan`] does, but stops after the first row for which `wants_more`
    /// returns false. That row is included.
    async fn scan_while<T: Send + 'static>(
        &self,
        query: Query,
        decode: Decode<T>,
        wants_more: impl for<'a> FnMut(&'a T) -> bool + Send + 'static,
    ) -> Result<Vec<T>>;

    /// Runs one statement, and returns its rows once it is committed.
    async fn write<T: Send + 'static>(&self, query: Query, decode: Decode<T>) -> Result<Vec<T>>;

    /// Runs several statements in order and in one transaction, and returns all their rows once
    /// that is committed. The best plan of each must be the same for all parameter values.
    async fn write_all<T: Send + 'static>(
        &self,
        queries: Vec<Query>,
        decode: Decode<T>,
    ) -> Result<Vec<T>> {
        self.write_then(queries, decode, |_| Vec::new()).await
    }

    /// Runs statements as [`Engine::write_all`] does and then, in the same transaction, those that
    /// `then` builds from their rows. So an event is stored only if its change was made.
    async fn write_then<T: Send + 'static>(
        &self,
        queries: Vec<Query>,
        decode: Decode<T>,
        then: impl for<'a> FnOnce(&'a [T]) -> Vec<Query> + Send + 'static,
    ) -> Result<Vec<T>>;

    /// A query that returns each item of a list as a row, in the column `value`. `list` is SQL for
    /// the list, such as a placeholder.
    fn items(list: &str) -> String;

    /// The condition that two lists have the same items, in any order. A null list has none.
    fn has_same_items(one: &str, other: &str) -> String;

    /// The start of an `ON CONFLICT` clause for the primary key of `table`, which has no other unique index.
    fn on_key_conflict(table: &str) -> String;

    /// Builds the statements that insert the rows in order. `suffix` is appended to each, and may
    /// be an `ON CONFLICT` or `RETURNING` clause. If one of them fails, its transaction must be
    /// rolled back.
    fn inserts<const N: usize>(table: &Table<N>, rows: Vec<Cells<N>>, suffix: &str) -> Vec<Query>;
}

/// An open transaction on either database, for shared code that needs several statements.
pub(crate) trait Transaction {
    type Engine: Engine;

    async fn run<T>(&self, query: Query, decode: Decode<T>) -> Result<Vec<T>>;

    /// Runs the statements in order, and returns all their rows.
    async fn run_all<T>(&self, queries: Vec<Query>, decode: Decode<T>) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        for query in queries {
            rows.extend(self.run(query, decode).await?);
        }
        Ok(rows)
    }
}

/// The order of a list by the time of creation.
#[derive(Debug, Clone, Copy)]
enum Age {
    NewestFirst,
    OldestFirst,
}

impl Age {
    fn direction(self) -> &'static str {
        match self {
            Self::NewestFirst => "DESC",
            Self::OldestFirst => "ASC",
        }
    }
}

/// An SQL statement and its parameters, which it refers to as `$1`, `$2` and so on. Users' text is
/// always bound. Only integers may be formatted into the statement.
#[derive(Debug)]
pub(crate) struct Query {
    pub sql: String,
    pub params: Vec<Box<dyn Param>>,
    /// A statement with the same parameters and result, for the rare one that Citus cannot run.
    pub sql_for_citus: Option<String>,
}

impl Query {
    pub fn new(sql: impl Into<String>) -> Self {
        Self { sql: sql.into(), params: Vec::new(), sql_for_citus: None }
    }

    /// Adds the next parameter, whose placeholder is already in the SQL.
    pub fn with(mut self, value: impl Param) -> Self {
        self.params.push(Box::new(value));
        self
    }

    /// Adds a parameter, and returns its placeholder.
    pub fn bind(&mut self, value: impl Param) -> String {
        self.bind_boxed(Box::new(value))
    }

    fn bind_boxed(&mut self, value: Box<dyn Param>) -> String {
        self.params.push(value);
        format!("${}", self.params.len())
    }

    /// Adds several parameters, and returns their placeholders separated by commas.
    fn bind_all<const N: usize>(&mut self, values: Cells<N>) -> String {
        let mut placeholders = String::with_capacity(N * 7);
        for value in values {
            self.params.push(value);
            write!(placeholders, "${}, ", self.params.len()).expect("a String takes any text");
        }
        placeholders.truncate(placeholders.len() - 2);
        placeholders
    }

    /// Appends `AND condition`, in which each `?` stands for `value`.
    pub fn and(&mut self, condition: &str, value: impl Param) {
        let placeholder = self.bind(value);
        self.and_sql(&condition.replace('?', &placeholder));
    }

    /// Appends the condition that `column` holds one of these users' ids.
    fn and_among<E: Engine>(&mut self, column: &str, ids: &[UserId]) {
        let condition =
            format!("{column} IN (SELECT CAST(value AS BIGINT) FROM ({}) ids)", E::items("?"));
        self.and(&condition, List(ids.iter().map(|id| id.0.to_string()).collect()));
    }

    /// Appends `AND condition`, for a condition that needs no new parameter.
    pub fn and_sql(&mut self, condition: &str) {
        self.sql.push_str(" AND ");
        self.sql.push_str(condition);
    }

    /// Ends the statement so that it selects one page by `table`'s `created_at` and `id`. It
    /// selects one row more than the limit, which shows whether there is a next page.
    fn paged(self, table: &str, order: Age, page: PageRequest) -> Self {
        self.by_age(table, order, page.after, i64::from(page.limit) + 1)
    }

    /// Ends the statement so that it selects up to `limit` rows after the cursor, ordered by
    /// `table`'s `created_at` and `id`.
    fn by_age(mut self, table: &str, order: Age, after: Option<Cursor>, limit: i64) -> Self {
        if let Some(Cursor { time, id, .. }) = after {
            let comparison = if matches!(order, Age::NewestFirst) { '<' } else { '>' };
            let (time, id) = (self.bind(Time(time)), self.bind(id));
            self.and_sql(&format!("({table}.created_at, {table}.id) {comparison} ({time}, {id})"));
        }
        self.limited(&format!("{table}.created_at {0}, {table}.id {0}", order.direction()), limit)
    }

    /// Ends the statement with `ORDER BY` and `LIMIT`.
    fn limited(mut self, order: &str, limit: i64) -> Self {
        write!(self.sql, " ORDER BY {order} LIMIT {limit}").expect("a String takes any text");
        self
    }
}

fn cursor(row: &Row<'_>) -> Result<Cursor> {
    Ok(Cursor::new(row.time("created_at")?, row.get("id")?))
}
