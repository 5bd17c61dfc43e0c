//! Reads the rows of CSV, TSV and plain lists.

use std::borrow::Cow;
use std::io::{BufRead, BufReader};

use csv::{ByteRecord, ReaderBuilder};

use super::cells::Cells;
use super::dialect::{Dialect, Quoting, has_url};
use super::meter::Meter;
use super::text::{Text, not_utf8};
use super::{Visit, formulas, malformed, unreadable};
use crate::Refusal;

pub(super) fn reader(separator: u8) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true);
    builder
}

pub(super) fn read(
    text: Text<'_>,
    dialect: &Dialect,
    visit: &mut Visit<'_>,
) -> Result<(), Refusal> {
    let mut text = BufReader::new(text);
    for line in 1..=dialect.skipped as u64 {
        let mut above = Vec::new();
        text.read_until(b'\n', &mut above).map_err(unreadable)?;
        if is_a_row(&String::from_utf8_lossy(&above), dialect) {
            visit(line, Err(malformed("The line has a URL, but stands above the headings.")))?;
        }
    }
    let meter = Meter::default();
    let mut reader = reader(dialect.separator)
        .quoting(dialect.quoting == Quoting::Quotes)
        .from_reader(meter.on(text));
    let (mut record, mut earlier_breaks) = (ByteRecord::new(), 0);
    meter.start_line(dialect.skipped as u64 + 1);
    while reader.read_byte_record(&mut record).map_err(|error| unreadable(error.into()))? {
        meter.start_row();
        // Counted back from its end, as a record's own position is before any empty lines.
        let next_line = dialect.skipped as u64 + reader.position().line();
        let breaks = memchr::memchr_iter(b'\n', record.as_slice()).count() as u64;
        let line = next_line - 1 - breaks;
        // As a spreadsheet numbers it, where a line break within a cell starts no row.
        let row = line.saturating_sub(earlier_breaks);
        earlier_breaks += breaks;
        if reader.get_ref().text.get_ref().is_exhausted {
            return Err(malformed(format!("Line {} has a quote that is never closed.", line + 1)));
        }
        let cell = |bytes| {
            str::from_utf8(bytes).map(|text| {
                if dialect.quoting == Quoting::Escapes {
                    unescape(text)
                } else {
                    formulas::unguard(text).into()
                }
            })
        };
        let values: Vec<_> =
            record.iter().map(cell).collect::<Result<_, _>>().map_err(|_| not_utf8(line))?;
        let is_blank = values.iter().all(|value| value.trim().is_empty());
        // Files that were joined repeat their headings.
        if !is_blank && !values.iter().map(|value| value.trim()).eq(&dialect.layout.headings) {
            let checked =
                check_lines(&values, dialect).and_then(|()| check_width(&values, dialect));
            visit(row, checked.map(|()| Cells { layout: &dialect.layout, values: &values }))?;
        }
    }
    Ok(())
}

/// Undoes the escapes of `mysql --batch`.
fn unescape(text: &str) -> Cow<'_, str> {
    if !text.contains('\\') {
        return text.into();
    }
    let pieces = text
        .split(r"\\")
        .map(|piece| piece.replace(r"\t", "\t").replace(r"\n", "\n").replace(r"\0", "\0"));
    pieces.collect::<Vec<_>>().join("\\").into()
}

fn is_a_row(line: &str, dialect: &Dialect) -> bool {
    line.contains("://") && has_url(line, dialect.separator)
}

/// One stray quote and a later one make a single cell of all the rows between them.
fn check_lines(values: &[Cow<'_, str>], dialect: &Dialect) -> Result<(), Refusal> {
    let mut later_lines = values.iter().flat_map(|value| value.lines().skip(1));
    if later_lines
        .any(|line| line.contains(char::from(dialect.separator)) && is_a_row(line, dialect))
    {
        return Err(malformed(
            "A quote that opens here takes in the rows below it. Close it, or write it as \"\".",
        ));
    }
    if dialect.is_guessed_list && values[0].trim().contains(' ') {
        return Err(malformed(
            "The line has a space, so it may be more than a URL. Add headings, or set `format` to list.",
        ));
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
