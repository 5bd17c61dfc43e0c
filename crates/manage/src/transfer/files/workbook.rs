//! Converts the sheet of links in an `.xlsx` or `.ods` workbook to TSV, keeping its row numbers, so
//! that it can be read like any other table.

use std::fmt::Display;
use std::io::{Read, Seek};

use calamine::{Data, Ods, Reader, SheetType, SheetVisible, Xlsx};

use super::layout::Layout;
use super::workbook_limits::{self, MAX_TEXT_BYTES, WorkbookKind, too_large};
use super::{formulas, malformed, needs_option};
use crate::Refusal;

const MAX_SHEETS: usize = 100;

/// Returns the sheet called `name` as TSV. Without a name, it picks the one visible sheet that has
/// URLs.
pub(super) fn to_table(mut file: impl Read + Seek, name: Option<&str>) -> Result<Vec<u8>, Refusal> {
    match workbook_limits::check(&mut file)? {
        WorkbookKind::Excel => choose_sheet(
            Xlsx::new(file).map_err(unreadable_workbook)?,
            name,
            |book, name, table| {
                // The sheet is read cell by cell, because loading it as a range would allocate memory
                // for every empty cell too.
                let mut cells = book.worksheet_cells_reader(name).map_err(unreadable_workbook)?;
                while let Some(cell) = cells.next_cell().map_err(unreadable_workbook)? {
                    let (row, column) = cell.get_position();
                    table.add(row as usize, column as usize, &cell.get_value().clone().into())?;
                }
                Ok(())
            },
        ),
        WorkbookKind::OpenDocument => {
            choose_sheet(Ods::new(file).map_err(unreadable_workbook)?, name, |book, name, table| {
                let range = book.worksheet_range(name).map_err(unreadable_workbook)?;
                let (top, left) = range.start().unwrap_or_default();
                range.used_cells().try_for_each(|(row, column, value)| {
                    table.add(top as usize + row, left as usize + column, value)
                })
            })
        }
    }
}

/// Converts each candidate sheet with `read_sheet`, and returns the one that has URLs, or failing
/// that the first that is not empty. Fails if several have URLs, or if there is no candidate.
fn choose_sheet<F: Read + Seek, B: Reader<F>>(
    mut book: B,
    wanted: Option<&str>,
    read_sheet: impl Fn(&mut B, &str, &mut TsvBuilder) -> Result<(), Refusal>,
) -> Result<Vec<u8>, Refusal> {
    let mut sheets = book.sheets_metadata().to_vec();
    if sheets.len() > MAX_SHEETS {
        return Err(too_large(&format!("{MAX_SHEETS} sheets")));
    }
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    let all_names = quoted_list(sheets.iter().map(|sheet| &sheet.name));
    sheets.retain(|sheet| match wanted {
        Some(name) => sheet.name.trim().to_lowercase() == name.trim().to_lowercase(),
        None => sheet.visible == SheetVisible::Visible,
    });
    let (mut tables, mut remaining_bytes) = (Vec::new(), MAX_TEXT_BYTES);
    for sheet in sheets {
        let mut table = TsvBuilder { remaining_bytes, ..TsvBuilder::default() };
        read_sheet(&mut book, &sheet.name, &mut table)?;
        remaining_bytes = table.remaining_bytes;
        tables.push((sheet.name, table));
    }
    let with_urls: Vec<_> =
        tables.iter().filter(|(_, table)| table.has_url).map(|(name, _)| name).collect();
    if with_urls.len() > 1 {
        let detail = format!(
            "The sheets {} all have URLs. Name one with `sheet`.",
            quoted_list(with_urls.into_iter())
        );
        return Err(needs_option("sheet", detail));
    }
    let best = tables
        .into_iter()
        .map(|(_, table)| table)
        .min_by_key(|table| (!table.has_url, table.text.is_empty()));
    let missing = || {
        needs_option(
            "sheet",
            format!("The workbook has the sheets {all_names}. Name one with `sheet`."),
        )
    };
    best.map(|table| table.text.into_bytes()).ok_or_else(missing)
}

/// Builds the TSV text of one sheet from its cells.
#[derive(Default)]
struct TsvBuilder {
    text: String,
    /// The row and column of the last cell that was written.
    last_cell: (usize, usize),
    /// Whether any cell so far looks like a URL.
    has_url: bool,
    /// How many more bytes may be written, out of a limit that all sheets of the workbook share.
    remaining_bytes: usize,
}

impl TsvBuilder {
    /// Appends a cell. Cells must come in row order, and from left to right. An empty cell also
    /// counts against the size limit, so that a file cannot supply an unbounded number of them.
    fn add(&mut self, row: usize, column: usize, value: &Data) -> Result<(), Refusal> {
        let (before, mut value) = (self.text.len(), cell_text(value));
        if !value.is_empty() {
            if column >= Layout::MAX_COLUMNS {
                return Err(too_large(&format!("{} columns", Layout::MAX_COLUMNS)));
            }
            if !self.text.is_empty() && (row, column) <= self.last_cell {
                return Err(unreadable_workbook("its cells are out of order"));
            }
            self.has_url |= value.contains("://") || value.starts_with("www.");
            if !self.has_url {
                // Cells before the first URL may be headings, which people often wrap by hand.
                // Their line breaks are removed because headings are looked for on a single line.
                value = value.replace(['\r', '\n'], " ");
            }
            let tabs = if row > self.last_cell.0 { column } else { column - self.last_cell.1 };
            self.text += &("\n".repeat(row - self.last_cell.0) + &"\t".repeat(tabs));
            self.text.extend(["\"", &formulas::escape(&value).replace('"', "\"\""), "\""]);
            self.last_cell = (row, column);
        }
        let used = (self.text.len() - before).max(8);
        self.remaining_bytes =
            self.remaining_bytes.checked_sub(used).ok_or_else(|| too_large("128 MiB of text"))?;
        Ok(())
    }
}

/// Formats a cell's value as text. A date is written in ISO 8601, so that it needs no `date_order`,
/// and without a time if that is midnight.
fn cell_text(value: &Data) -> String {
    match value {
        Data::DateTime(time) if time.is_datetime() => match time.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, 0) => format!("{year:04}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, milli) => {
                format!(
                    "{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{milli:03}"
                )
            }
        },
        Data::DateTimeIso(text) => text.trim_end_matches("T00:00:00").to_owned(),
        other => other.to_string(),
    }
}

fn quoted_list<'a>(names: impl Iterator<Item = &'a String>) -> String {
    names.map(|name| format!("\"{name:.100}\"")).collect::<Vec<_>>().join(", ")
}

pub(super) fn unreadable_workbook(cause: impl Display) -> Refusal {
    malformed(format!("The workbook cannot be read: {:.200}.", cause.to_string()))
}
