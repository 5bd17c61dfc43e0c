//! Guards against decompression bombs: refuses a workbook that would expand too much, before the
//! parsing library loads it into memory. A workbook is a ZIP archive of XML, and a few kilobytes of
//! it can expand to gigabytes.

use std::io::{BufRead, BufReader, Read, Seek};

use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use super::malformed;
use super::workbook::unreadable_workbook;
use crate::{Reason, Refusal};

const MAX_UNPACKED_BYTES: usize = 256 << 20;
/// The limit on XML tags in a workbook. Each tag may become a value in memory, however short it is.
const MAX_XML_TAGS: usize = 16_000_000;
/// The limit on the text of all of a workbook's sheets together.
pub(super) const MAX_TEXT_BYTES: usize = 128 << 20;
/// The limit on cells in an `.ods` file, which is loaded whole at about 100 bytes for each cell,
/// empty or not.
const MAX_OPEN_DOCUMENT_CELLS: usize = 2_000_000;

/// The format of a workbook: Excel's `.xlsx` or OpenDocument's `.ods`.
pub(super) enum WorkbookKind {
    Excel,
    OpenDocument,
}

/// Checks that a ZIP archive is a workbook within the size limits, and returns its format.
pub(super) fn check(file: &mut (impl Read + Seek)) -> Result<WorkbookKind, Refusal> {
    let mut archive = ZipArchive::new(file).map_err(unreadable_workbook)?;
    let has = |name| archive.index_for_name(name).is_some();
    let kind = match (has("[Content_Types].xml"), has("content.xml")) {
        (true, _) => WorkbookKind::Excel,
        (false, true) => WorkbookKind::OpenDocument,
        (false, false) => {
            return Err(malformed("This is an archive, not a workbook. Unpack it first."));
        }
    };
    // The sizes that a ZIP archive declares may be false, so each part is measured by unpacking it
    // and discarding the output.
    let (mut bytes, mut tags) = (0, 0);
    for index in 0..archive.len() {
        let mut part = BufReader::new(archive.by_index(index).map_err(unreadable_workbook)?);
        while let chunk @ [_, ..] = part.fill_buf().map_err(unreadable_workbook)? {
            let length = chunk.len();
            (bytes, tags) = (bytes + length, tags + memchr::memchr_iter(b'<', chunk).count());
            if bytes > MAX_UNPACKED_BYTES || tags > MAX_XML_TAGS {
                return Err(too_large("256 MiB or 16 million tags once unpacked"));
            }
            part.consume(length);
        }
    }
    if let WorkbookKind::OpenDocument = kind {
        check_expanded_size(BufReader::new(
            archive.by_name("content.xml").map_err(unreadable_workbook)?,
        ))?;
    }
    Ok(kind)
}

/// The size of an `.ods` file's sheets once every repeated row, cell and space is written out.
#[derive(Default)]
struct ExpandedSize {
    /// The number of rows in all sheets so far, up to the last row that has a value.
    rows: usize,
    /// The number of empty rows since the last value. They take memory only if another value
    /// follows on the same sheet.
    empty_rows: usize,
    /// The number of columns up to the rightmost value in any row.
    widest_row: usize,
    bytes: usize,
}

/// Refuses an `.ods` file whose `content.xml` expands too much. The format can say that a row, a
/// cell or a space repeats any number of times, so a small file can describe a huge sheet.
fn check_expanded_size(content: impl BufRead) -> Result<(), Refusal> {
    let mut xml = quick_xml::Reader::from_reader(content);
    xml.config_mut().expand_empty_elements = true;
    let (mut size, mut buffer) = (ExpandedSize::default(), Vec::new());
    let (mut row_repeats, mut cell_repeats, mut column, mut is_row_counted) =
        (1, 1, 0_usize, false);
    loop {
        buffer.clear();
        let bytes = match xml.read_event_into(&mut buffer).map_err(unreadable_workbook)? {
            Event::Eof => return Ok(()),
            Event::Start(tag) => match tag.name().as_ref() {
                "table:table-row" => {
                    (row_repeats, column, is_row_counted) =
                        (repeat_count(&tag, "table:number-rows-repeated"), 0, false);
                    size.empty_rows = size.empty_rows.saturating_add(row_repeats);
                    continue;
                }
                "table:table-cell" | "table:covered-table-cell" => {
                    cell_repeats = repeat_count(&tag, "table:number-columns-repeated");
                    column = column.saturating_add(cell_repeats);
                    // A cell with neither a value nor a formula is empty.
                    if !["office:", "table:formula"]
                        .iter()
                        .any(|prefix| tag.attributes_raw().contains(prefix))
                    {
                        continue;
                    }
                    size.widest_row = size.widest_row.max(column);
                    if !std::mem::replace(&mut is_row_counted, true) {
                        size.rows = size.rows.saturating_add(std::mem::take(&mut size.empty_rows));
                    }
                    tag.len()
                }
                "text:s" => repeat_count(&tag, "text:c"),
                "table:table" => {
                    size.empty_rows = 0;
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
        size.bytes = size
            .bytes
            .saturating_add(bytes.saturating_mul(row_repeats).saturating_mul(cell_repeats));
        if size.bytes > MAX_TEXT_BYTES
            || size.rows.saturating_mul(size.widest_row) > MAX_OPEN_DOCUMENT_CELLS
        {
            return Err(too_large("2 million cells or 128 MiB of text"));
        }
    }
}

/// Reads a repeat count from an attribute of the tag. It is 1 if the attribute is missing or
/// invalid.
fn repeat_count(tag: &BytesStart<'_>, attribute: &str) -> usize {
    let value = tag.try_get_attribute(attribute).ok().flatten();
    value.and_then(|value| value.value.parse().ok()).unwrap_or(1)
}

/// Builds the error for a workbook that exceeds `limit`, which is a phrase such as "100 sheets".
pub(super) fn too_large(limit: &str) -> Refusal {
    Reason::TooLarge.because(format!("The workbook has more than {limit}. Save the sheet as CSV."))
}
