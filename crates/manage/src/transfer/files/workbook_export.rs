//! Writes an export as an `.xlsx` workbook. Its cells have types, so a spreadsheet shows the code
//! `007` unchanged and runs no formula. Times are written as text, which keeps their microseconds.

use std::fs::File;
use std::io::Seek;
use std::{env, fmt};

use rust_xlsxwriter::{Format, Workbook, XlsxError};
use serde_json::Value;
use shortener_core::Site;
use store::StoreError;

use super::export::{ExportedLink, cell_text, headings};
use crate::{Error, Reason, Result};

/// An `.xlsx` export that is being built. Rows go to a temporary file as they are added, so they do
/// not accumulate in memory.
pub(crate) struct WorkbookExport {
    workbook: Workbook,
    last_row: u32,
}

impl WorkbookExport {
    /// Starts a workbook with one sheet that holds only the headings.
    pub fn new() -> Result<Self> {
        let mut workbook = Workbook::new();
        workbook.set_tempdir(env::temp_dir()).map_err(failure)?;
        let sheet = workbook.add_worksheet_with_constant_memory().map_err(failure)?;
        sheet.set_name("Links").and_then(|sheet| sheet.set_freeze_panes(1, 0)).map_err(failure)?;
        sheet
            .write_row_with_format(0, 0, headings(), &Format::new().set_bold())
            .map_err(failure)?;
        Ok(Self { workbook, last_row: 0 })
    }

    /// Appends a row for each link. Fails if a value is longer than a cell can hold.
    pub fn add(&mut self, links: &[ExportedLink], site: &Site) -> Result<()> {
        let sheet = self.workbook.worksheet_from_index(0).map_err(failure)?;
        for exported in links {
            self.last_row += 1;
            for (column, (field, value)) in (0..).zip(exported.fields(site)) {
                let written = match value {
                    Value::Bool(flag) => sheet.write_boolean(self.last_row, column, flag),
                    Value::Number(number) => sheet.write(self.last_row, column, number.as_f64()),
                    text => sheet.write_string(self.last_row, column, cell_text(field, text)),
                };
                written.map_err(|error| match error {
                    XlsxError::MaxStringLengthExceeded => {
                        let code = &exported.link.key.code;
                        let detail = format!("The link {code} has more in `{field}` than a cell can hold. Export CSV instead.");
                        Reason::TooLarge.because(detail).into()
                    }
                    other => failure(other),
                })?;
            }
        }
        Ok(())
    }

    /// Saves the workbook to a temporary file, and returns that file positioned at its start.
    pub fn finish(mut self) -> Result<File> {
        let mut file = tempfile::tempfile().map_err(failure)?;
        self.workbook.save_to_writer(&mut file).map_err(failure)?;
        file.rewind().map_err(failure)?;
        Ok(file)
    }
}

/// Builds the internal error for a workbook that could not be written or read back. It names the
/// temporary directory, where the workbook is built.
pub(crate) fn failure(cause: impl fmt::Display) -> Error {
    StoreError::Internal(format!(
        "cannot make a workbook in {}: {cause}",
        env::temp_dir().display()
    ))
    .into()
}
