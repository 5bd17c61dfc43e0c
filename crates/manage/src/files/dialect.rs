//! Finds, from the start of a table, its separator and its row of headings.

use std::cmp::Reverse;

use shortener_core::Destination;

use super::headings::{Columns, Field, Layout, Origin, no_destination};
use super::{Format, Reading, text};
use crate::Refusal;

const SEPARATORS: [u8; 3] = [b'\t', b',', b';'];
const SAMPLE_LINES: usize = 100;

#[derive(Debug)]
pub(super) struct Dialect {
    pub separator: u8,
    /// The lines before the first row: a title, the headings.
    pub skipped: usize,
    pub layout: Layout,
    /// The most cells that a row may have.
    pub width: usize,
    pub is_guessed_list: bool,
    pub quoting: Quoting,
}

/// How a separator or a line break is kept within a cell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Quoting {
    Quotes,
    /// By a backslash, as `mysql --batch` does it. A quote is text.
    Escapes,
    /// Not at all, as in plain TSV.
    None,
}

pub(super) fn find(head: &str, reading: &Reading) -> Result<Dialect, Refusal> {
    if head.contains("\0\n") || head.contains("\n\0") {
        return Err(text::not_utf8(1));
    }
    let lines: Vec<_> = head.lines().take(SAMPLE_LINES).collect();
    if reading.format != Some(Format::List) {
        if let Some(dialect) = with_headings(&lines, reading) {
            return dialect.layout.check().map(|()| dialect);
        }
        check_is_list(&lines)?;
    }
    // No URL has a tab, so its commas stay its own.
    let layout = Layout::new(vec![Field::Url.to_string()], &Columns::default());
    let is_title = |line: &&&str| !has_url(line, b'\t') && !line.contains(['/', '.']);
    let skipped = lines.iter().take_while(is_title).count();
    Ok(Dialect {
        separator: b'\t',
        skipped: if skipped == lines.len() { 0 } else { skipped },
        layout,
        width: 1,
        is_guessed_list: reading.format != Some(Format::List),
        quoting: Quoting::Quotes,
    })
}

/// A line of the sample, split at one of the separators.
struct Line<'a> {
    text: &'a str,
    cells: Vec<String>,
    /// The columns that hold a URL.
    urls: Vec<usize>,
}

/// Tries each line as the headings. The best has several known headings, or URLs in the column that it takes
/// for the destination, which tells it from a title such as "URLs". After that it has the most known headings.
fn with_headings(lines: &[&str], reading: &Reading) -> Option<Dialect> {
    let candidates = SEPARATORS.into_iter().flat_map(|separator| {
        let split = |text| {
            let mut cells = cells(text, separator);
            cells.truncate(Layout::MOST_COLUMNS + 1);
            Line { text, urls: (0..cells.len()).filter(|&at| is_url(&cells[at])).collect(), cells }
        };
        let lines: Vec<_> = lines.iter().copied().map(split).collect();
        (0..lines.len()).filter_map(move |at| with_headings_at(at, &lines, separator, reading))
    });
    let best = candidates.min_by_key(|(has_urls, dialect)| {
        let Layout { headings, .. } = &dialect.layout;
        let filled = headings.iter().filter(|heading| !heading.is_empty()).count();
        (
            Reverse((
                *has_urls || dialect.layout.known_count() > 1,
                dialect.layout.known_count(),
                filled,
            )),
            dialect.skipped,
            Reverse(headings.len()),
        )
    });
    best.map(|(_, dialect)| dialect)
}

/// Also says whether the destination's column holds URLs.
fn with_headings_at(
    at: usize,
    lines: &[Line<'_>],
    separator: u8,
    reading: &Reading,
) -> Option<(bool, Dialect)> {
    let headings = Some(&lines[at]).filter(|line| !line.text.contains("://"))?;
    let mut layout = Layout::new(headings.cells.clone(), &reading.columns);
    let rows: Vec<_> = lines[at + 1..].iter().filter(|line| !line.urls.is_empty()).collect();

    layout.check_guesses(&rows.iter().map(|row| &row.cells[..]).collect::<Vec<_>>());

    // Rows of another width show that this line is a title, and that its commas are no separators.
    let is_as_wide =
        |row: &&&Line<'_>| row.cells.len() == headings.cells.len() || reading.is_workbook;
    if !layout.has(Field::Url)
        && headings.urls.is_empty()
        && headings.cells.iter().filter(|cell| !cell.is_empty()).count() > 1
        && lines[..=at].iter().all(|line| !line.text.contains("://"))
        && 2 * rows.iter().filter(is_as_wide).count() > rows.len()
    {
        layout
            .infer_destination((0..headings.cells.len()).filter(|&place| holds_urls(place, &rows)));
    }
    let destination = layout.places_of(Field::Url).next()?;
    // A separator may also end each row, and not the headings.
    let width =
        rows.iter().map(|row| row.cells.len()).min().unwrap_or(0).max(layout.headings.len());
    let may_lack_quotes = separator == b'\t' && !reading.is_workbook && !layout.is_ours();
    let quoting = if may_lack_quotes { quoting_of(&lines[at..], &layout) } else { Quoting::Quotes };
    let dialect =
        Dialect { separator, skipped: at + 1, width, layout, is_guessed_list: false, quoting };
    Some((rows.iter().any(|row| row.urls.contains(&destination)), dialect))
}

/// Whether most filled cells of a column are URLs. A bare host does not count, since `report.pdf` would be one.
fn holds_urls(place: usize, rows: &[&Line<'_>]) -> bool {
    let filled =
        || rows.iter().filter(|row| row.cells.get(place).is_some_and(|cell| !cell.is_empty()));
    let is_clear = |row: &&&Line<'_>| {
        row.urls.binary_search(&place).is_ok()
            && (row.cells[place].contains('/') || row.cells[place].starts_with("www."))
    };
    2 * filled().filter(is_clear).count() > filled().count()
}

/// A spreadsheet's TSV gives itself away by a cell in quotes, or by a line that one has cut short.
fn quoting_of(lines: &[Line<'_>], layout: &Layout) -> Quoting {
    let raw_cells = || lines.iter().flat_map(|line| line.text.split('\t'));
    let insides = || raw_cells().filter_map(|cell| cell.strip_prefix('"'));
    let has_stray_quote =
        insides().any(|text| text.replace("\"\"", "").trim_end_matches('"').contains('"'));
    let has_quoted_cell = insides().any(|text| text.ends_with('"'));
    // The last line of the sample may be cut off.
    let has_full_rows = lines
        .iter()
        .rev()
        .skip(1)
        .all(|line| line.text.split('\t').count() == layout.headings.len());
    let has_names_of_columns =
        !lines[0].text.contains(|c: char| c == '"' || c == ' ' || c.is_uppercase());
    let is_of_a_database = has_names_of_columns
        && (raw_cells().any(|cell| cell == "NULL")
            || layout.origin == Some(Origin::Yourls) && layout.has(Field::CreatedAt));
    match (is_of_a_database && has_full_rows, has_stray_quote) {
        (true, _) if has_stray_quote || !has_quoted_cell => Quoting::Escapes,
        (_, true) => Quoting::None,
        _ => Quoting::Quotes,
    }
}

/// A table whose headings are unknown or missing would otherwise pass for URLs with commas in them.
fn check_is_list(lines: &[&str]) -> Result<(), Refusal> {
    for separator in SEPARATORS {
        let rows: Vec<_> = lines.iter().copied().filter(|line| has_url(line, separator)).collect();
        let first_row =
            lines.iter().position(|line| has_url(line, separator)).unwrap_or(lines.len());
        let headings = lines[..first_row].iter().copied().rfind(|line| {
            cells(line, separator).iter().filter(|cell| !cell.is_empty()).count() > 1
        });
        let split_count = rows.iter().filter(|line| cells(line, separator).len() > 1).count();
        let is_table = 2 * split_count > rows.len()
            || rows.is_empty()
                && headings.is_some()
                && lines.iter().all(|line| !has_url(line, b'\t'));
        if is_table {
            let shown = cells(headings.or(rows.first().copied()).unwrap_or_default(), separator);
            let way_out = " If the file has no headings, add some; if each line is one URL, set `format` to list.";
            return Err(no_destination(&shown, way_out));
        }
    }
    Ok(())
}

pub(super) fn has_url(line: &str, separator: u8) -> bool {
    cells(line, separator).iter().any(|cell| is_url(cell))
}

fn is_url(cell: &str) -> bool {
    !cell.is_empty() && Destination::parse(cell).is_ok_and(|url| url.as_str().contains("://"))
}

fn cells(line: &str, separator: u8) -> Vec<String> {
    let mut reader = super::table::reader(separator).from_reader(line.as_bytes());
    let record = reader.records().next().and_then(Result::ok).unwrap_or_default();
    record.iter().map(|cell| cell.trim().to_owned()).collect()
}
