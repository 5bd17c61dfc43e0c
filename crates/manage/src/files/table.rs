//! Reads the rows of CSV, TSV and plain lists.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read};

use csv::{ByteRecord, Reader, ReaderBuilder};

use super::dialect::Dialect;
use super::headings::Cells;
use super::text::{Text, not_utf8};
use super::{Visit, formulas, malformed, unreadable};
use crate::Refusal;

pub(super) fn reader<R: Read>(source: R, separator: u8) -> Reader<R> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(source)
}

pub(super) fn read(
    text: Text<'_>,
    dialect: &Dialect,
    visit: &mut Visit<'_>,
) -> Result<(), Refusal> {
    let mut text = BufReader::new(text);
    for _ in 0..dialect.skipped {
        text.skip_until(b'\n').map_err(unreadable)?;
    }
    let (mut reader, mut record) = (reader(text, dialect.separator), ByteRecord::new());
    while reader.read_byte_record(&mut record).map_err(|error| unreadable(error.into()))? {
        // Counted back from its end, as a record's own position is before any empty lines.
        let next_line = dialect.skipped as u64 + reader.position().line();
        let line = next_line - record.as_slice().split(|&byte| byte == b'\n').count() as u64;
        if reader.get_ref().get_ref().is_exhausted {
            return Err(malformed(format!("Line {} has a quote that is never closed.", line + 1)));
        }
        let cell = |bytes| str::from_utf8(bytes).map(|text| Cow::from(formulas::unguard(text)));
        let values: Vec<_> =
            record.iter().map(cell).collect::<Result<_, _>>().map_err(|_| not_utf8(line))?;
        let is_blank = values.iter().all(|value| value.trim().is_empty());
        // Files that were joined repeat their headings.
        if !is_blank && !values.iter().map(|value| value.trim()).eq(&dialect.layout.headings) {
            visit(
                line,
                check_width(&values, dialect)
                    .map(|()| Cells { layout: &dialect.layout, values: &values }),
            )?;
        }
    }
    Ok(())
}

/// A separator within a value shifts the rest of its row, which must not be read as it then stands.
fn check_width(values: &[Cow<'_, str>], dialect: &Dialect) -> Result<(), Refusal> {
    let named = dialect
        .layout
        .headings
        .iter()
        .rposition(|heading| !heading.is_empty())
        .map_or(0, |last| last + 1);
    if values.len() > dialect.width
        || values.iter().skip(named).any(|value| !value.trim().is_empty())
    {
        let count = values.len();
        return Err(malformed(format!(
            "The row has {count} cells, but there are headings for {named}. Put quotes around a value that has a separator in it."
        )));
    }
    Ok(())
}
