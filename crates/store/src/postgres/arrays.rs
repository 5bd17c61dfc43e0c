//! Inserts many rows by sending one array for each column, which spares the server a placeholder
//! for each value.

use std::array;

use bytes::BytesMut;
use rusqlite::types as lite;
use tokio_postgres::types::{self as pg, IsNull, Type};

use crate::sql::Query;
use crate::sql::bulk::{Cells, Table};
use crate::sql::values::{Param, PgResult};

/// Builds one `INSERT` for all the rows. `suffix` is appended to it, and may be an `ON CONFLICT` or
/// `RETURNING` clause.
pub(super) fn insert<const N: usize>(table: &Table<N>, rows: Vec<Cells<N>>, suffix: &str) -> Query {
    let mut columns: [_; N] = array::from_fn(|_| Column(Vec::with_capacity(rows.len())));
    for row in rows {
        columns.iter_mut().zip(row).for_each(|(column, value)| column.0.push(Cell(value)));
    }
    let (mut query, mut arrays, mut values) = (Query::new(""), Vec::new(), Vec::new());
    for ((name, kind), column) in table.columns.into_iter().zip(columns) {
        // PostgreSQL's nested arrays must all have the same length, so a column of lists is sent as
        // JSON text.
        let (kind, value) =
            if kind == "text[]" { ("text", from_json(name)) } else { (kind, name.to_owned()) };
        // `unnest` goes in the select list. In `FROM`, the server would first copy each array into
        // a table.
        arrays.push(format!("unnest({}::{kind}[]) AS {name}", query.bind(column)));
        values.push(value);
    }
    let (target, values, arrays) = (table.target(), values.join(", "), arrays.join(", "));
    Query {
        sql: format!("INSERT {target} SELECT {values} FROM (SELECT {arrays}) new {suffix}"),
        ..query
    }
}

/// SQL that turns a JSON array of strings back into `text[]`, keeping null as null.
fn from_json(list: &str) -> String {
    format!(
        "CASE WHEN {list} IS NOT NULL THEN ARRAY(SELECT json_array_elements_text({list}::json)) END"
    )
}

/// All the values of one column, bound as a single array parameter.
#[derive(Debug)]
struct Column(Vec<Cell>);

/// One value of a [`Column`].
#[derive(Debug)]
struct Cell(Box<dyn Param>);

impl pg::ToSql for Column {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> PgResult<IsNull> {
        self.0.to_sql(kind, out)
    }

    fn accepts(kind: &Type) -> bool {
        Vec::<Cell>::accepts(kind)
    }

    pg::to_sql_checked!();
}

impl pg::ToSql for Cell {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> PgResult<IsNull> {
        self.0.to_sql_checked(kind, out)
    }

    /// Accepts any type, because `to_sql` has the wrapped value check its own.
    fn accepts(_: &Type) -> bool {
        true
    }

    pg::to_sql_checked!();
}

/// Exists only because every [`Param`] must implement both drivers' traits.
impl lite::ToSql for Column {
    fn to_sql(&self) -> rusqlite::Result<lite::ToSqlOutput<'_>> {
        Err(rusqlite::Error::ToSqlConversionFailure("SQLite has no arrays".into()))
    }
}
