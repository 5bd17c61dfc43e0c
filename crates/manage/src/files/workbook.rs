//! Turns the sheet of links in an `.xlsx` or `.ods` workbook into a table with tabs, row for row.

use std::fmt::Display;
use std::io::{Read, Seek};

use calamine::{Data, Ods, Reader, SheetType, SheetVisible, Xlsx};

use super::headings::Layout;
use super::workbook_limits::{self, Kind, MAX_TEXT_BYTES, too_large};
use super::{formulas, malformed, unsettled};
use crate::Refusal;

const MAX_SHEETS: usize = 100;

/// Without a name, the sheet is the one visible sheet that has URLs.
pub(super) fn to_table(mut file: impl Read + Seek, name: Option<&str>) -> Result<Vec<u8>, Refusal> {
    match workbook_limits::check(&mut file)? {
        Kind::Excel => choose(Xlsx::new(file).map_err(broken)?, name, |book, name, table| {
            // Cell by cell, because a whole range takes room for every empty cell within it.
            let mut cells = book.worksheet_cells_reader(name).map_err(broken)?;
            while let Some(cell) = cells.next_cell().map_err(broken)? {
                let (row, column) = cell.get_position();
                table.add(row as usize, column as usize, &cell.get_value().clone().into())?;
            }
            Ok(())
        }),
        Kind::OpenDocument => choose(Ods::new(file).map_err(broken)?, name, |book, name, table| {
            let range = book.worksheet_range(name).map_err(broken)?;
            let (top, left) = range.start().unwrap_or_default();
            range.used_cells().try_for_each(|(row, column, value)| {
                table.add(top as usize + row, left as usize + column, value)
            })
        }),
    }
}

fn choose<F: Read + Seek, B: Reader<F>>(
    mut book: B,
    wanted: Option<&str>,
    read: impl Fn(&mut B, &str, &mut Table) -> Result<(), Refusal>,
) -> Result<Vec<u8>, Refusal> {
    let mut sheets = book.sheets_metadata().to_vec();
    if sheets.len() > MAX_SHEETS {
        return Err(too_large(&format!("{MAX_SHEETS} sheets")));
    }
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    let all = quoted(sheets.iter().map(|sheet| &sheet.name));
    sheets.retain(|sheet| match wanted {
        Some(name) => sheet.name.trim().to_lowercase() == name.trim().to_lowercase(),
        None => sheet.visible == SheetVisible::Visible,
    });
    let (mut tables, mut room) = (Vec::new(), MAX_TEXT_BYTES);
    for sheet in sheets {
        let mut table = Table { room, ..Table::default() };
        read(&mut book, &sheet.name, &mut table)?;
        room = table.room;
        tables.push((sheet.name, table));
    }
    let with_urls: Vec<_> =
        tables.iter().filter(|(_, table)| table.has_url).map(|(name, _)| name).collect();
    if with_urls.len() > 1 {
        let detail = format!(
            "The sheets {} all have URLs. Name one with `sheet`.",
            quoted(with_urls.into_iter())
        );
        return Err(unsettled("sheet", detail));
    }
    let best = tables
        .into_iter()
        .map(|(_, table)| table)
        .min_by_key(|table| (!table.has_url, table.text.is_empty()));
    let missing =
        || unsettled("sheet", format!("The workbook has the sheets {all}. Name one with `sheet`."));
    best.map(|table| table.text.into_bytes()).ok_or_else(missing)
}

#[derive(Default)]
struct Table {
    text: String,
    /// The row and the column in which the text ends.
    end: (usize, usize),
    has_url: bool,
    /// How many more bytes the tables of this workbook may take.
    room: usize,
}

impl Table {
    /// Takes the cells in order. Each empty one counts too, so that no file can give any number of them.
    fn add(&mut self, row: usize, column: usize, value: &Data) -> Result<(), Refusal> {
        let (before, mut value) = (self.text.len(), text_of(value));
        if !value.is_empty() {
            if column >= Layout::MOST_COLUMNS {
                return Err(too_large(&format!("{} columns", Layout::MOST_COLUMNS)));
            }
            if !self.text.is_empty() && (row, column) <= self.end {
                return Err(broken("its cells are out of order"));
            }
            self.has_url |= value.contains("://") || value.starts_with("www.");
            if !self.has_url {
                // A heading is often wrapped by hand, and is looked for on one line.
                value = value.replace(['\r', '\n'], " ");
            }
            let tabs = if row > self.end.0 { column } else { column - self.end.1 };
            self.text += &("\n".repeat(row - self.end.0) + &"\t".repeat(tabs));
            self.text.extend(["\"", &formulas::guard(&value).replace('"', "\"\""), "\""]);
            self.end = (row, column);
        }
        let used = (self.text.len() - before).max(8);
        self.room = self.room.checked_sub(used).ok_or_else(|| too_large("128 MiB of text"))?;
        Ok(())
    }
}

/// A date is spelt so that it needs no `date_order`, and without a time if it has none.
fn text_of(value: &Data) -> String {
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

fn quoted<'a>(names: impl Iterator<Item = &'a String>) -> String {
    names.map(|name| format!("\"{name:.100}\"")).collect::<Vec<_>>().join(", ")
}

pub(super) fn broken(cause: impl Display) -> Refusal {
    malformed(format!("The workbook cannot be read: {:.200}.", cause.to_string()))
}
