//! Text primitives: Unicode character classes, case folding and SHA-256 digests.

use icu_properties::props::{DefaultIgnorableCodePoint, GeneralCategory, GeneralCategoryGroup};
use icu_properties::{CodePointMapData, CodePointSetData};
use sha2::{Digest as _, Sha256};
use unicode_normalization::UnicodeNormalization;

/// Whether a character has no visible glyph: format characters, fillers, variation selectors and
/// the like.
pub(crate) fn is_invisible(character: char) -> bool {
    const BLANK_BRAILLE: char = '\u{2800}';
    category(character) == GeneralCategory::Format
        || CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(character)
        || character == BLANK_BRAILLE
}

/// Whether a character is punctuation that the surrounding sentence may leave stuck to the end of a
/// link.
pub(crate) fn is_punctuation(character: char) -> bool {
    // Unicode classes these two as symbols, but mail and Markdown close a link with them.
    matches!(character, '>' | '`')
        || GeneralCategoryGroup::Punctuation.contains(category(character))
}

fn category(character: char) -> GeneralCategory {
    CodePointMapData::<GeneralCategory>::new().get(character)
}

/// Folds case for searching. Converting through upper case makes `ß` match `SS`. Converting one
/// character at a time keeps the form of a Greek sigma from depending on where the search term
/// ends.
pub(crate) fn fold_case(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let lower = text.chars().flat_map(char::to_lowercase);
    let folded: String =
        lower.flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfc().collect();
    // The lower case of the Turkish `İ` is `i` and a combining dot, which nobody types.
    folded.replace("i\u{307}", "i")
}

/// A SHA-256 hash.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::digest(bytes).into())
    }
}
