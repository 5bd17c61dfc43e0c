//! Files of links: reading those of other shorteners and of spreadsheets, and writing our own.
//!
//! A file is read twice. The [`Survey`] finds what is wrong or in doubt about the file as a whole, before
//! anything is stored. Then each row becomes an [`Entry`], or fails alone.

mod cells;
mod dialect;
mod entry;
mod export;
mod formulas;
mod heading_words;
mod headings;
mod hosts;
mod json;
mod meter;
mod notes;
mod options;
mod short_links;
mod survey;
mod table;
mod text;
mod times;
mod values;
mod workbook;
mod workbook_export;
mod workbook_limits;

#[cfg(test)]
mod tests;

use std::io::{self, Cursor, Read, Seek};

use crate::{Reason, Refusal};
use cells::Cells;
pub(crate) use entry::{Entry, Interpreter};
pub use export::{ExportFormat, write_csv};
pub(crate) use export::{Exported, csv_headings, write_csv_rows, write_json_lines};
pub(crate) use notes::Notes;
pub use options::FileOptions;
use options::Format;
pub(crate) use options::Reading;
pub(crate) use survey::Survey;
use text::Text;
pub(crate) use workbook_export::{WorkbookExport, failure as workbook_failure};

/// Is given each row's number and cells. An error stops the reading.
type Visit<'a> = dyn FnMut(u64, Result<Cells<'_>, Refusal>) -> Result<(), Refusal> + 'a;

/// Enough to find the headings in, and to tell JSON Lines from other JSON.
const HEAD_BYTES: u64 = 256 * 1_024;

/// A file that can be read twice.
pub(crate) trait Source: Read + Seek + Send {}

impl<T: Read + Seek + Send> Source for T {}

/// Gives the text to read: the file itself or, for a workbook, its sheet of links as a table.
pub(crate) fn as_text(
    mut file: impl Source + 'static,
    reading: &mut Reading,
) -> Result<Box<dyn Source>, Refusal> {
    let mut start = Vec::new();
    file.rewind()
        .and_then(|()| file.by_ref().take(4).read_to_end(&mut start))
        .map_err(unreadable)?;
    match start.as_slice() {
        b"PK\x03\x04" => {
            let table = workbook::to_table(file, reading.sheet.as_deref())?;
            (reading.encoding, reading.is_workbook) = (None, true);
            reading.format.get_or_insert(Format::Tsv);
            Ok(Box::new(Cursor::new(table)))
        }
        b"\xd0\xcf\x11\xe0" => Err(malformed(
            "This workbook is in the old .xls format, or has a password. Save it as .xlsx or CSV.",
        )),
        [0x1f, 0x8b, ..] => Err(malformed("This file is compressed. Unpack it first.")),
        _ => Ok(Box::new(file)),
    }
}

fn read_rows(
    file: &mut (impl Read + Seek),
    reading: &Reading,
    visit: &mut Visit<'_>,
) -> Result<(), Refusal> {
    let mut head = Vec::new();
    Text::open(file, reading)?.take(HEAD_BYTES).read_to_end(&mut head).map_err(unreadable)?;
    let (head, text) = (String::from_utf8_lossy(&head), Text::open(file, reading)?);
    match reading.format {
        Some(Format::Json) => json::read(text, &head, reading, visit),
        None if json::starts(&head) => json::read(text, &head, reading, visit),
        _ => table::read(text, &dialect::find(&head, reading)?, visit),
    }
}

fn malformed(detail: impl Into<String>) -> Refusal {
    Reason::MalformedRequest.because(detail)
}

/// A refusal of the whole file, which this option would settle.
fn unsettled(option: &str, detail: String) -> Refusal {
    Refusal { field: Some(option.to_owned()), ..Reason::InvalidField.because(detail) }
}

#[expect(clippy::needless_pass_by_value, reason = "it is for `map_err`")]
fn unreadable(error: io::Error) -> Refusal {
    malformed(format!("The file cannot be read: {error}."))
}
