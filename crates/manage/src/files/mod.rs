//! Files of links: reading those of other shorteners and of spreadsheets, and writing our own.
//!
//! A file is read twice. The [`Survey`] finds what is wrong or in doubt about the file as a whole, before
//! anything is stored. Then each row becomes an [`Entry`], or fails alone.

mod dialect;
mod entry;
mod export;
mod formulas;
mod headings;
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

#[cfg(test)]
mod tests;

use std::io::{self, Read, Seek};

use crate::{Reason, Refusal};
pub(crate) use entry::{Entry, Interpreter};
pub use export::{ExportFormat, write_csv};
use headings::Cells;
pub(crate) use notes::Notes;
pub use options::FileOptions;
use options::Format;
pub(crate) use options::Reading;
pub(crate) use survey::Survey;
use text::Text;

/// Is given each row's line and cells. An error stops the reading.
type Visit<'a> = dyn FnMut(u64, Result<Cells<'_>, Refusal>) -> Result<(), Refusal> + 'a;

/// Enough to find the headings in, and to tell JSON Lines from other JSON.
const HEAD_BYTES: u64 = 256 * 1_024;

fn read_rows(
    file: &mut (impl Read + Seek),
    reading: &Reading,
    visit: &mut Visit<'_>,
) -> Result<(), Refusal> {
    let mut head = Vec::new();
    Text::open(file, reading)?.take(HEAD_BYTES).read_to_end(&mut head).map_err(unreadable)?;
    if head.starts_with(b"PK\x03\x04") || head.starts_with(b"\xd0\xcf\x11\xe0") {
        return Err(malformed(
            "This is a workbook or an archive. Save the sheet as CSV, or unpack it.",
        ));
    }
    if head.starts_with(b"\x1f\x8b") {
        return Err(malformed("This file is compressed. Unpack it first."));
    }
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
