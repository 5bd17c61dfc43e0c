//! Refuses a workbook that would unpack to too much, before a library takes it into memory. A workbook
//! is a ZIP of XML, and a few kilobytes of it can stand for gigabytes.

use std::io::{BufRead, BufReader, Read, Seek};

use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use super::malformed;
use super::workbook::broken;
use crate::{Reason, Refusal};

const MAX_UNPACKED_BYTES: usize = 256 << 20;
/// Each may become a value in memory, however short it is.
const MAX_TAGS: usize = 16_000_000;
pub(super) const MAX_TEXT_BYTES: usize = 128 << 20;
/// An `.ods` is read whole, at some 100 bytes for each cell, empty or not.
const MAX_OPEN_DOCUMENT_CELLS: usize = 2_000_000;

pub(super) enum Kind {
    Excel,
    OpenDocument,
}

pub(super) fn check(file: &mut (impl Read + Seek)) -> Result<Kind, Refusal> {
    let mut archive = ZipArchive::new(file).map_err(broken)?;
    let has = |name| archive.index_for_name(name).is_some();
    let kind = match (has("[Content_Types].xml"), has("content.xml")) {
        (true, _) => Kind::Excel,
        (false, true) => Kind::OpenDocument,
        (false, false) => {
            return Err(malformed("This is an archive, not a workbook. Unpack it first."));
        }
    };
    // The sizes that a ZIP declares may be false, so each part is unpacked and thrown away.
    let (mut bytes, mut tags) = (0, 0);
    for index in 0..archive.len() {
        let mut part = BufReader::new(archive.by_index(index).map_err(broken)?);
        while let chunk @ [_, ..] = part.fill_buf().map_err(broken)? {
            let length = chunk.len();
            (bytes, tags) = (bytes + length, tags + memchr::memchr_iter(b'<', chunk).count());
            if bytes > MAX_UNPACKED_BYTES || tags > MAX_TAGS {
                return Err(too_large("256 MiB or 16 million tags once unpacked"));
            }
            part.consume(length);
        }
    }
    if let Kind::OpenDocument = kind {
        check_repeats(BufReader::new(archive.by_name("content.xml").map_err(broken)?))?;
    }
    Ok(kind)
}

/// What the sheets of an `.ods` come to once each repeated row, cell and space is written out.
#[derive(Default)]
struct Extent {
    /// The rows of all sheets so far, up to the last that has a value.
    rows: usize,
    /// The empty rows since then, which take room only if a value follows on the same sheet.
    empty_rows: usize,
    widest_row: usize,
    bytes: usize,
}

fn check_repeats(content: impl BufRead) -> Result<(), Refusal> {
    let mut xml = quick_xml::Reader::from_reader(content);
    xml.config_mut().expand_empty_elements = true;
    let (mut extent, mut buffer) = (Extent::default(), Vec::new());
    let (mut row_repeats, mut cell_repeats, mut column, mut is_row_counted) =
        (1, 1, 0_usize, false);
    loop {
        buffer.clear();
        let bytes = match xml.read_event_into(&mut buffer).map_err(broken)? {
            Event::Eof => return Ok(()),
            Event::Start(tag) => match tag.name().as_ref() {
                "table:table-row" => {
                    (row_repeats, column, is_row_counted) =
                        (number(&tag, "table:number-rows-repeated"), 0, false);
                    extent.empty_rows = extent.empty_rows.saturating_add(row_repeats);
                    continue;
                }
                "table:table-cell" | "table:covered-table-cell" => {
                    cell_repeats = number(&tag, "table:number-columns-repeated");
                    column = column.saturating_add(cell_repeats);
                    if !["office:", "table:formula"]
                        .iter()
                        .any(|mark| tag.attributes_raw().contains(mark))
                    {
                        continue;
                    }
                    extent.widest_row = extent.widest_row.max(column);
                    if !std::mem::replace(&mut is_row_counted, true) {
                        extent.rows =
                            extent.rows.saturating_add(std::mem::take(&mut extent.empty_rows));
                    }
                    tag.len()
                }
                "text:s" => number(&tag, "text:c"),
                "table:table" => {
                    extent.empty_rows = 0;
                    continue;
                }
                _ => 1,
            },
            Event::End(tag) if tag.name().as_ref() == "table:table-row" => {
                (row_repeats, cell_repeats) = (1, 1);
                continue;
            }
            Event::End(_) => continue,
            other => other.len(),
        };
        extent.bytes = extent
            .bytes
            .saturating_add(bytes.saturating_mul(row_repeats).saturating_mul(cell_repeats));
        if extent.bytes > MAX_TEXT_BYTES
            || extent.rows.saturating_mul(extent.widest_row) > MAX_OPEN_DOCUMENT_CELLS
        {
            return Err(too_large("2 million cells or 128 MiB of text"));
        }
    }
}

fn number(tag: &BytesStart<'_>, attribute: &str) -> usize {
    let value = tag.try_get_attribute(attribute).ok().flatten();
    value.and_then(|value| value.value.parse().ok()).unwrap_or(1)
}

pub(super) fn too_large(limit: &str) -> Refusal {
    Reason::TooLarge.because(format!("The workbook has more than {limit}. Save the sheet as CSV."))
}
