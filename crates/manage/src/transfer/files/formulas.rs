//! Prevents CSV injection: escapes a cell that a spreadsheet would run as a formula, in a way that
//! an import undoes.

use std::borrow::Cow;

const FORMULA_PREFIXES: [char; 10] = ['=', '+', '-', '@', '\t', '\r', '＝', '＋', '－', '＠'];

/// Whether the text starts like a formula, after any apostrophes. Text that already looks escaped
/// is escaped again, or an import would strip an apostrophe that belongs to it.
fn needs_escape(text: &str) -> bool {
    text.trim_start_matches('\'').starts_with(FORMULA_PREFIXES)
}

/// Puts an apostrophe before text that a spreadsheet could take for a formula.
pub(super) fn escape(text: &str) -> Cow<'_, str> {
    if needs_escape(text) { format!("'{text}").into() } else { text.into() }
}

/// Removes the apostrophe that [`escape`] adds, and leaves any other text unchanged.
pub(super) fn unescape(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| needs_escape(rest)).unwrap_or(text)
}
