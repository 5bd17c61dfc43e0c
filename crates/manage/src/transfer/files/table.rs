//! Reads the rows of a table: CSV, TSV or a plain list of URLs.

use std::borrow::Cow;
use std::io::{BufRead, BufReader};

use csv::{ByteRecord, ReaderBuilder};

use super::cells::Cells;
use super::dialect::{Dialect, has_url};
use super::line_counter::LineCounter;
use super::quoting::{Quoting, unescape_mysql};
use super::text::{Text, not_utf8};
use super::{RowCallback, formulas, malformed, unreadable};
use crate::Refusal;

/// Configures a CSV parser that gives the first line no special treatment and allows rows of any
/// width.
pub(super) fn csv_reader(separator: u8) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true);
    builder
}

/// Calls `on_row` for each row below the headings, apart from blank rows and repeated headings. A
/// line above the headings that has a URL is reported as a failed row, so that no link is lost
/// silently.
pub(super) fn read(
    text: Text<'_>,
    dialect: &Dialect,
    on_row: &mut RowCallback<'_>,
) -> Result<(), Refusal> {
    let mut text = BufReader::new(text);
    for line in 1..=dialect.skipped_lines as u64 {
        let mut skipped_line = Vec::new();
        text.read_until(b'\n', &mut skipped_line).map_err(unreadable)?;
        if looks_like_row(&String::from_utf8_lossy(&skipped_line), dialect) {
            on_row(line, Err(malformed("The line has a URL, but stands above the headings.")))?;
        }
    }
    let counter = LineCounter::default();
    let mut reader = csv_reader(dialect.separator)
        .quoting(dialect.quoting == Quoting::Quotes)
        .from_reader(counter.wrap(text));
    let (mut record, mut earlier_breaks) = (ByteRecord::new(), 0);
    counter.start_line(dialect.skipped_lines as u64 + 1);
    while reader.read_byte_record(&mut record).map_err(|error| unreadable(error.into()))? {
        counter.start_row();
        // The record's first line is counted back from its end, because the position that the
        // parser gives for a record lies before any empty lines that precede it.
        let next_line = dialect.skipped_lines as u64 + reader.position().line();
        let breaks = memchr::memchr_iter(b'\n', record.as_slice()).count() as u64;
        let line = next_line - 1 - breaks;
        // Rows are numbered as a spreadsheet shows them: a line break inside a cell does not start
        // a new row.
        let row = line.saturating_sub(earlier_breaks);
        earlier_breaks += breaks;
        // `Text` always ends in a line feed, so only an unclosed quote makes the parser read past
        // the end to finish a record.
        if reader.get_ref().inner.get_ref().is_exhausted {
            return Err(malformed(format!("Line {} has a quote that is never closed.", line + 1)));
        }
        let cell = |bytes| {
            str::from_utf8(bytes).map(|text| {
                if dialect.quoting == Quoting::Escapes {
                    unescape_mysql(text)
                } else {
                    formulas::unescape(text).into()
                }
            })
        };
        let values: Vec<_> =
            record.iter().map(cell).collect::<Result<_, _>>().map_err(|_| not_utf8(line))?;
        let is_blank = values.iter().all(|value| value.trim().is_empty());
        // A file made by concatenating several exports repeats its headings.
        if !is_blank && !values.iter().map(|value| value.trim()).eq(&dialect.layout.headings) {
            let checked =
                check_not_merged(&values, dialect).and_then(|()| check_width(&values, dialect));
            on_row(row, checked.map(|()| Cells { layout: &dialect.layout, values: &values }))?;
        }
    }
    Ok(())
}

fn looks_like_row(line: &str, dialect: &Dialect) -> bool {
    line.contains("://") && has_url(line, dialect.separator)
}

/// Refuses a row that seems to have merged with other text. One stray quote and a later one make a
/// single cell of all the rows between them. In a file that was only guessed to be a list, a space
/// suggests that the line holds more than a URL.
fn check_not_merged(values: &[Cow<'_, str>], dialect: &Dialect) -> Result<(), Refusal> {
    let mut later_lines = values.iter().flat_map(|value| value.lines().skip(1));
    if later_lines
        .any(|line| line.contains(char::from(dialect.separator)) && looks_like_row(line, dialect))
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

/// Refuses a row that has more cells than there are headings. An unquoted separator inside a value
/// shifts the rest of the row, whose values would then land in the wrong fields.
fn check_width(values: &[Cow<'_, str>], dialect: &Dialect) -> Result<(), Refusal> {
    let named_count = dialect
        .layout
        .headings
        .iter()
        .rposition(|heading| !heading.is_empty())
        .map_or(0, |last| last + 1);
    if values.len() > dialect.max_cells
        || values.iter().skip(named_count).any(|value| !value.trim().is_empty())
    {
        let count = values.len();
        return Err(malformed(format!(
            "The row has {count} cells, but there are headings for {named_count}. Put quotes around a value that has a separator in it."
        )));
    }
    Ok(())
}
