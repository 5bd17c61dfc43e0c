//! Inserts many rows as one array for each column, which spares the server a placeholder for each value.

use std::array;

use bytes::BytesMut;
use rusqlite::types as lite;
use tokio_postgres::types::{self as pg, IsNull, Type};

use crate::sql::Query;
use crate::sql::bulk::{Cells, Table};
use crate::sql::values::{Param, PgResult};

pub(super) fn insert<const N: usize>(table: &Table<N>, rows: Vec<Cells<N>>, end: &str) -> Query {
    let mut columns: [_; N] = array::from_fn(|_| Column(Vec::with_capacity(rows.len())));
    for row in rows {
        columns.iter_mut().zip(row).for_each(|(column, value)| column.0.push(Cell(value)));
    }
    let (mut query, mut arrays, mut values) = (Query::new(""), Vec::new(), Vec::new());
    for ((name, kind), column) in table.columns.into_iter().zip(columns) {
        // The rows of an array must be of one length, so lists go as JSON.
        let (kind, value) =
            if kind == "text[]" { ("text", from_json(name)) } else { (kind, name.to_owned()) };
        // After `FROM`, the server would first copy each array into a table.
        arrays.push(format!("unnest({}::{kind}[]) AS {name}", query.bind(column)));
        values.push(value);
    }
    let (target, values, arrays) = (table.target(), values.join(", "), arrays.join(", "));
    Query {
        sql: format!("INSERT {target} SELECT {values} FROM (SELECT {arrays}) new {end}"),
        ..query
    }
}

fn from_json(list: &str) -> String {
    format!(
        "CASE WHEN {list} IS NOT NULL THEN ARRAY(SELECT json_array_elements_text({list}::json)) END"
    )
}

#[derive(Debug)]
struct Column(Vec<Cell>);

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

    /// Each value checks for itself.
    fn accepts(_: &Type) -> bool {
        true
    }

    pg::to_sql_checked!();
}

impl lite::ToSql for Column {
    fn to_sql(&self) -> rusqlite::Result<lite::ToSqlOutput<'_>> {
        Err(rusqlite::Error::ToSqlConversionFailure("SQLite has no arrays".into()))
    }
}
