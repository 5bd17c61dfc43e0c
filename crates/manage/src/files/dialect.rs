//! Finds, from the start of a table, its separator and its row of headings.

use std::cmp::Reverse;

use shortener_core::Destination;

use super::headings::{Columns, Field, Layout, no_destination};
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
    })
}

fn with_headings(lines: &[&str], reading: &Reading) -> Option<Dialect> {
    let candidate = |(at, line): (usize, &&str), separator| {
        let headings = cells(line, separator);
        let layout = Layout::new(headings, &reading.columns);
        // A separator may also end each row, and not the headings.
        let rows = lines[at + 1..].iter().filter(|line| has_url(line, separator));
        let width = || rows.map(|line| cells(line, separator).len()).min().unwrap_or(0);
        (layout.has(Field::Url) && !line.contains("://")).then(|| Dialect {
            separator,
            skipped: at + 1,
            width: width().max(layout.headings.len()),
            layout,
            is_guessed_list: false,
        })
    };
    let candidates = lines
        .iter()
        .enumerate()
        .flat_map(|line| SEPARATORS.map(|separator| candidate(line, separator)));
    candidates.flatten().min_by_key(|dialect| {
        (
            Reverse(dialect.layout.known_count()),
            dialect.skipped,
            Reverse(dialect.layout.headings.len()),
        )
    })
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
    cells(line, separator)
        .iter()
        .any(|cell| Destination::parse(cell).is_ok_and(|url| url.as_str().contains("://")))
}

fn cells(line: &str, separator: u8) -> Vec<String> {
    let mut reader = super::table::reader(line.as_bytes(), separator);
    let record = reader.records().next().and_then(Result::ok).unwrap_or_default();
    record.iter().map(|cell| cell.trim().to_owned()).collect()
}
