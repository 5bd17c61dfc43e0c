//! Detects how a tab-separated file quotes its cells. Spreadsheets, `mysql --batch` and plain TSV
//! each do it differently, and the wrong choice would corrupt titles or join rows.

use std::borrow::Cow;

use super::field::Field;
use super::layout::{Layout, Origin};

/// How a table keeps a separator or a line break inside a cell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Quoting {
    /// The cell is enclosed in double quotes, as in CSV.
    Quotes,
    /// The character is escaped with a backslash, as `mysql --batch` does. A quote is ordinary
    /// text.
    Escapes,
    /// A cell cannot contain either, as in plain TSV. A quote is ordinary text.
    None,
}

/// Detects the quoting of a tab-separated file from a sample of its lines, of which the first holds
/// the headings.
///
/// A spreadsheet's TSV is recognized by a cell in quotes, or by a line that has too few cells
/// because a quoted cell continues on the next line.
pub(super) fn detect(lines: &[&str], layout: &Layout) -> Quoting {
    let raw_cells = || lines.iter().flat_map(|line| line.split('\t'));
    let after_opening_quote = || raw_cells().filter_map(|cell| cell.strip_prefix('"'));
    let has_stray_quote = after_opening_quote()
        .any(|text| text.replace("\"\"", "").trim_end_matches('"').contains('"'));
    let has_quoted_cell = after_opening_quote().any(|text| text.ends_with('"'));
    // The last line of the sample may be cut off.
    let has_full_rows =
        lines.iter().rev().skip(1).all(|line| line.split('\t').count() == layout.headings.len());
    let has_sql_column_names =
        !lines[0].contains(|c: char| c == '"' || c == ' ' || c.is_uppercase());
    let is_database_dump = has_sql_column_names
        && (raw_cells().any(|cell| cell == "NULL")
            || layout.origin == Some(Origin::Yourls) && layout.has(Field::CreatedAt));
    match (is_database_dump && has_full_rows, has_stray_quote) {
        (true, _) if has_stray_quote || !has_quoted_cell => Quoting::Escapes,
        (_, true) => Quoting::None,
        _ => Quoting::Quotes,
    }
}

/// Decodes the backslash escapes that `mysql --batch` writes in a cell.
pub(super) fn unescape_mysql(text: &str) -> Cow<'_, str> {
    if !text.contains('\\') {
        return text.into();
    }
    let pieces = text
        .split(r"\\")
        .map(|piece| piece.replace(r"\t", "\t").replace(r"\n", "\n").replace(r"\0", "\0"));
    pieces.collect::<Vec<_>>().join("\\").into()
}
