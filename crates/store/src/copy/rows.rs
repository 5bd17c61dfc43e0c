//! Reads a row of any table from either database into the same Rust values, chosen by the columns'
//! types in PostgreSQL, so that it can be copied and compared.

use shortener_core::Digest;
use tokio_postgres::binary_copy::BinaryCopyOutRow;
use tokio_postgres::types::Type;

use crate::sql::values::{List, Param, Time};

type Values = Vec<Box<dyn Param>>;

/// Reads every column of `$row` with its method `$get`. A type that is not listed is read as text,
/// which fails if the column is not text.
macro_rules! read_columns {
    ($row:ident.$get:ident, $types:ident) => {{
        let value = |(at, kind): (usize, &Type)| {
            Ok::<Box<dyn Param>, _>(match *kind {
                Type::BOOL => $row.$get(at).map(Box::<Option<bool>>::new)?,
                Type::INT2 => $row.$get(at).map(Box::<Option<i16>>::new)?,
                Type::INT4 => $row.$get(at).map(Box::<Option<i32>>::new)?,
                Type::INT8 => $row.$get(at).map(Box::<Option<i64>>::new)?,
                Type::BYTEA => $row.$get(at).map(Box::<Option<Vec<u8>>>::new)?,
                Type::TIMESTAMPTZ => $row.$get(at).map(Box::<Option<Time>>::new)?,
                Type::TEXT_ARRAY => $row.$get(at).map(Box::<Option<List>>::new)?,
                _ => $row.$get(at).map(Box::<Option<String>>::new)?,
            })
        };
        $types.iter().enumerate().map(value).collect()
    }};
}

pub(super) fn from_sqlite(row: &rusqlite::Row<'_>, types: &[Type]) -> rusqlite::Result<Values> {
    read_columns!(row.get, types)
}

pub(super) fn from_postgres(
    row: &BinaryCopyOutRow,
    types: &[Type],
) -> Result<Values, tokio_postgres::Error> {
    read_columns!(row.try_get, types)
}

/// A checksum of a table's rows that does not depend on their order.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Checksum {
    pub rows: u64,
    sum: u128,
}

impl Checksum {
    pub fn add(&mut self, values: &Values) {
        let Digest(bytes) = Digest::of(format!("{values:?}"));
        let hash = u128::from_le_bytes(*bytes.first_chunk().expect("a digest has 32 bytes"));
        (self.rows, self.sum) = (self.rows + 1, self.sum.wrapping_add(hash));
    }
}
