//! Builds statements that take many rows at once.

use super::Query;
use super::values::Param;

/// Up to this many rows always make a single statement.
pub(crate) const ROWS_IN_ONE_STATEMENT: usize = 16;

/// The values of one row, in the order of its table's columns.
pub(crate) type Cells<const N: usize> = [Box<dyn Param>; N];

/// A table and the `N` columns that a bulk insert fills.
/// [`Engine::inserts`](super::Engine::inserts) builds the statements.
#[derive(Debug)]
pub(crate) struct Table<const N: usize> {
    pub name: &'static str,
    /// The name of each column, and its type in PostgreSQL.
    pub columns: [(&'static str, &'static str); N],
}

impl<const N: usize> Table<N> {
    /// The `INTO table (columns)` part of an `INSERT`.
    pub fn target(&self) -> String {
        format!("INTO {} ({})", self.name, self.columns.map(|(name, _)| name).join(", "))
    }
}

/// Builds statements of the form `{prefix} VALUES (...), (...) {suffix}`, with a placeholder for
/// each value.
pub(crate) fn with_values<const N: usize>(
    prefix: &str,
    rows: Vec<Cells<N>>,
    suffix: &str,
) -> Vec<Query> {
    let bind = |query: &mut Query, cells: Cells<N>| format!("({})", query.bind_all(cells));
    in_bulk(rows, bind, |rows| format!("{prefix} VALUES {rows} {suffix}"))
}

/// Splits the rows over as many statements as they need. `bind` binds one row and returns its SQL.
/// `statement` receives the SQL of several rows, joined by commas, and returns the whole statement.
///
/// Each distinct number of rows makes another statement to prepare and cache, so only a few sizes
/// are used.
pub(super) fn in_bulk<R>(
    rows: impl IntoIterator<Item = R, IntoIter: ExactSizeIterator>,
    bind: impl Fn(&mut Query, R) -> String,
    statement: impl Fn(&str) -> String,
) -> Vec<Query> {
    let (mut rows, mut queries) = (rows.into_iter(), Vec::new());
    while rows.len() > 0 {
        let size = if rows.len() >= 128 { 128 } else { ROWS_IN_ONE_STATEMENT };
        let mut query = Query::new("");
        let bound: Vec<_> = rows.by_ref().take(size).map(|row| bind(&mut query, row)).collect();
        queries.push(Query { sql: statement(&bound.join(", ")), ..query });
    }
    queries
}
