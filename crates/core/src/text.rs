//! What Unicode says about a character, and the one way that text is folded or hashed.

use icu_properties::props::{DefaultIgnorableCodePoint, GeneralCategory, GeneralCategoryGroup};
use icu_properties::{CodePointMapData, CodePointSetData};
use sha2::{Digest as _, Sha256};
use unicode_normalization::UnicodeNormalization;

/// Whether a character takes no ink: format marks, fillers, selectors and the like.
pub(crate) fn is_invisible(character: char) -> bool {
    const BLANK_BRAILLE: char = '\u{2800}';
    category(character) == GeneralCategory::Format
        || CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(character)
        || character == BLANK_BRAILLE
}

/// Whether prose may leave this character stuck to the end of a link.
pub(crate) fn is_punctuation(character: char) -> bool {
    // Unicode calls these two symbols, but mail and Markdown close a link with them.
    matches!(character, '>' | '`')
        || GeneralCategoryGroup::Punctuation.contains(category(character))
}

fn category(character: char) -> GeneralCategory {
    CodePointMapData::<GeneralCategory>::new().get(character)
}

/// Folds case for searching. Going by way of upper case makes `ß` meet `SS`, and going character
/// by character keeps a final sigma from depending on where the search term ends.
pub(crate) fn fold_case(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let lower = text.chars().flat_map(char::to_lowercase);
    let folded: String =
        lower.flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfc().collect();
    // The lower case of the Turkish `İ` keeps its dot as a mark of its own, which nobody types.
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
