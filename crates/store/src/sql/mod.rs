//! The statements that PostgreSQL and SQLite share, and the little that it takes to share them.

mod accounts;
pub(crate) mod aggregation;
pub(crate) mod bulk;
mod clicked;
pub(crate) mod clicks;
mod duplicates;
mod edits;
pub(crate) mod idempotency;
pub(crate) mod insert;
mod jobs;
pub(crate) mod link_columns;
pub(crate) mod links;
mod list;
mod mentions;
mod operations;
mod search;
mod sign_ins;
pub(crate) mod spellings;
mod statuses;
mod submissions;
mod tags;
mod takedowns;
pub(crate) mod targets;
pub(crate) mod trigrams;
pub(crate) mod values;
pub(crate) mod visits;

use std::fmt::{Debug, Write};

use async_trait::async_trait;

use crate::{Cursor, PageRequest, Result};
use bulk::{Cells, Table};
use values::{Param, Row, Time};

pub(crate) type Decode<T> = fn(&Row<'_>) -> Result<T>;

/// A database that runs shared statements.
#[async_trait]
pub(crate) trait Engine: Debug + Send + Sync + 'static {
    /// SQL for a link's next version: the later of the clock and the last version plus one.
    const NEXT_VERSION: &str;

    /// SQL for an unused id, where an insert turns into an update.
    const NEW_LINK_ID: &str;

    /// SQL for the id of the takedown that the statement before this one inserted.
    const LAST_TAKEDOWN_ID: &str;

    /// SQL that gives rows if the operator could build an index for searches, and has not.
    const MISSING_SEARCH_INDEXES: &str;

    /// SQL for the size of the whole database.
    const DATABASE_BYTES: &str;

    /// For a statement whose best plan is the same for all values.
    async fn read<T: Send + 'static>(&self, query: Query, decode: Decode<T>) -> Result<Vec<T>>;

    /// For a statement that must be planned for its values.
    async fn scan<T: Send + 'static>(&self, query: Query, decode: Decode<T>) -> Result<Vec<T>> {
        self.scan_while(query, decode, |_| true).await
    }

    /// A scan that ends with the first row after which no more are wanted.
    async fn scan_while<T: Send + 'static>(
        &self,
        query: Query,
        decode: Decode<T>,
        wants_more: impl for<'a> FnMut(&'a T) -> bool + Send + 'static,
    ) -> Result<Vec<T>>;

    /// Returns after the commit.
    async fn write<T: Send + 'static>(&self, query: Query, decode: Decode<T>) -> Result<Vec<T>>;

    /// The same for several statements, in order and in one transaction. The best plan of each must be
    /// the same for all values.
    async fn write_all<T: Send + 'static>(
        &self,
        queries: Vec<Query>,
        decode: Decode<T>,
    ) -> Result<Vec<T>>;

    /// SQL for a table, with the one column `value`, of the items of a list.
    fn items(list: &str) -> String;

    /// Statements that insert the rows in order. Each ends in `end`. If one fails, its transaction must be
    /// given up.
    fn inserts<const N: usize>(table: &Table<N>, rows: Vec<Cells<N>>, end: &str) -> Vec<Query>;
}

/// An open transaction, for shared work that takes several statements.
pub(crate) trait Transaction {
    type Engine: Engine;

    async fn run<T>(&self, query: Query, decode: Decode<T>) -> Result<Vec<T>>;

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

/// SQL and its values. The values are only ever bound, as `$1`, `$2` and so on.
#[derive(Debug)]
pub(crate) struct Query {
    pub sql: String,
    pub params: Vec<Box<dyn Param>>,
}

impl Query {
    pub fn new(sql: impl Into<String>) -> Self {
        Self { sql: sql.into(), params: Vec::new() }
    }

    /// Gives the next placeholder its value.
    pub fn with(mut self, value: impl Param) -> Self {
        self.params.push(Box::new(value));
        self
    }

    /// Adds a value and returns its placeholder.
    pub fn bind(&mut self, value: impl Param) -> String {
        self.bind_boxed(Box::new(value))
    }

    fn bind_boxed(&mut self, value: Box<dyn Param>) -> String {
        self.params.push(value);
        format!("${}", self.params.len())
    }

    /// The same for several, with commas between.
    fn bind_all<const N: usize>(&mut self, values: Cells<N>) -> String {
        let mut placeholders = String::with_capacity(N * 7);
        for value in values {
            self.params.push(value);
            write!(placeholders, "${}, ", self.params.len()).expect("a String takes any text");
        }
        placeholders.truncate(placeholders.len() - 2);
        placeholders
    }

    /// Adds a condition, in which each `?` stands for the value.
    pub fn and(&mut self, condition: &str, value: impl Param) {
        let placeholder = self.bind(value);
        self.and_sql(&condition.replace('?', &placeholder));
    }

    pub fn and_sql(&mut self, condition: &str) {
        self.sql.push_str(" AND ");
        self.sql.push_str(condition);
    }

    /// Ends the statement with the order and bounds of a page, by `table`'s `created_at` and `id`.
    fn paged(self, table: &str, order: Age, page: PageRequest) -> Self {
        self.by_age(table, order, page.after, i64::from(page.limit) + 1)
    }

    fn by_age(mut self, table: &str, order: Age, after: Option<Cursor>, limit: i64) -> Self {
        if let Some(Cursor { time, id, .. }) = after {
            let beyond = if matches!(order, Age::NewestFirst) { '<' } else { '>' };
            let (time, id) = (self.bind(Time(time)), self.bind(id));
            self.and_sql(&format!("({table}.created_at, {table}.id) {beyond} ({time}, {id})"));
        }
        self.limited(&format!("{table}.created_at {0}, {table}.id {0}", order.direction()), limit)
    }

    fn limited(mut self, order: &str, limit: i64) -> Self {
        write!(self.sql, " ORDER BY {order} LIMIT {limit}").expect("a String takes any text");
        self
    }
}

fn cursor(row: &Row<'_>) -> Result<Cursor> {
    Ok(Cursor::new(row.time("created_at")?, row.get("id")?))
}
