//! Statements that take many rows at once.

use super::Query;
use super::values::Param;

/// Up to this many rows always make a single statement.
pub(crate) const ROWS_IN_ONE_STATEMENT: usize = 16;

/// The values of one row, in the order of its table's columns.
pub(crate) type Cells<const N: usize> = [Box<dyn Param>; N];

/// Where rows go. [`Engine::inserts`](super::Engine::inserts) makes the statements.
#[derive(Debug)]
pub(crate) struct Table<const N: usize> {
    pub name: &'static str,
    /// Each with its type in PostgreSQL.
    pub columns: [(&'static str, &'static str); N],
}

impl<const N: usize> Table<N> {
    /// What follows `INSERT`, up to the rows.
    pub fn target(&self) -> String {
        format!("INTO {} ({})", self.name, self.columns.map(|(name, _)| name).join(", "))
    }
}

/// Statements with the rows written out as placeholders, between `start` and `end`.
pub(crate) fn with_values<const N: usize>(
    start: &str,
    rows: Vec<Cells<N>>,
    end: &str,
) -> Vec<Query> {
    let bind = |query: &mut Query, cells: Cells<N>| format!("({})", query.bind_all(cells));
    in_bulk(rows, bind, |rows| format!("{start} VALUES {rows} {end}"))
}

/// Makes statements that take all the rows between them. `bind` gives the SQL for one row, and
/// `statement` gets that of several with commas between.
///
/// Each number of rows is a statement of its own to prepare and keep, so few are used.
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
