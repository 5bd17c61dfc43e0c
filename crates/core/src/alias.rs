//! Validates aliases. An alias is a short code that a person chose, as opposed to a generated one.

use compact_str::CompactString;
use icu_properties::CodePointSetData;
use icu_properties::props::{EmojiModifier, ExtendedPictographic};
use unicode_normalization::UnicodeNormalization;

use crate::code::{Code, Route};
use crate::text::is_invisible;

const MAX_CHARACTERS: usize = 255;

/// Why text cannot be an alias. Each message is written to follow the name of the field.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum InvalidAlias {
    #[error("is empty; leave it out to get a random code")]
    Empty,
    #[error("is longer than {MAX_CHARACTERS} characters")]
    TooLong,
    #[error("contains a space; use - or _ instead")]
    Space,
    #[error("contains the invisible character U+{:04X}", u32::from(*.0))]
    Invisible(char),
    #[error("contains {0}, which a short URL cannot carry")]
    Character(char),
    #[error("has an empty, . or .. part between slashes, which browsers rewrite")]
    Segment,
    #[error("ends in +, which asks for a link's preview")]
    FinalPlus,
    #[error("starts with {0}, which is a route of this service")]
    Reserved(&'static str),
}

impl Code {
    /// Normalises and validates a code that a person chose.
    pub fn alias(text: &str) -> Result<Self, InvalidAlias> {
        let alias = normalise(text);
        check(&alias)?;
        Ok(Self(alias))
    }
}

/// Trims text and gives one encoding to all text that looks the same. Keyboards differ in whether
/// they compose accents, and in whether they add a variation selector to an emoji.
pub(crate) fn normalise(text: &str) -> CompactString {
    const EMOJI_SELECTOR: char = '\u{fe0f}';
    if text.is_ascii() {
        return trim(text).into();
    }
    let composed: String = text.chars().filter(|&c| c != EMOJI_SELECTOR).nfc().collect();
    trim(&composed).into()
}

/// Removes slashes and whitespace from both ends.
pub(crate) fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c == '/' || c.is_whitespace())
}

/// Checks that already normalised text is allowed as an alias.
pub(crate) fn check(alias: &str) -> Result<(), InvalidAlias> {
    if alias.is_empty() {
        return Err(InvalidAlias::Empty);
    }
    if alias.chars().nth(MAX_CHARACTERS).is_some() {
        return Err(InvalidAlias::TooLong);
    }
    for (at, character) in alias.char_indices() {
        match character {
            '?' | '#' | '%' | '\\' | '<' | '>' | '"' => {
                return Err(InvalidAlias::Character(character));
            }
            _ if character.is_ascii_graphic() => {}
            _ if character.is_whitespace() => return Err(InvalidAlias::Space),
            _ if joins_emoji(alias, at) => {}
            _ if character.is_control() || is_invisible(character) => {
                return Err(InvalidAlias::Invisible(character));
            }
            _ => {}
        }
    }
    if alias.split('/').any(|segment| matches!(segment, "" | "." | "..")) {
        return Err(InvalidAlias::Segment);
    }
    if alias.ends_with('+') {
        return Err(InvalidAlias::FinalPlus);
    }
    Route::reserving(alias).map_or(Ok(()), |route| Err(InvalidAlias::Reserved(route.segment)))
}

/// Whether the character at this offset is a zero-width joiner inside an emoji such as 👩‍🚀.
fn joins_emoji(text: &str, at: usize) -> bool {
    let is_pictograph = |c| CodePointSetData::new::<ExtendedPictographic>().contains(c);
    let is_skin_tone = |c| CodePointSetData::new::<EmojiModifier>().contains(c);
    let (before, rest) = text.split_at(at);
    rest.strip_prefix('\u{200d}').is_some_and(|after| after.starts_with(is_pictograph))
        && before.ends_with(|c| is_pictograph(c) || is_skin_tone(c))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::property_testing::{awkward_text, seeded};

    #[test]
    fn a_joiner_is_allowed_only_inside_an_emoji() {
        for emoji in ["👩\u{200d}🚀", "👩🏽\u{200d}🚀", "🏳\u{fe0f}\u{200d}🌈"] {
            assert!(Code::alias(emoji).is_ok(), "{emoji}");
        }
        for text in ["a\u{200d}b", "👩\u{200d}", "\u{200d}🚀", "1\u{200d}2"] {
            assert_eq!(Code::alias(text), Err(InvalidAlias::Invisible('\u{200d}')), "{text}");
        }
    }

    #[test]
    fn blank_looking_letters_are_refused() {
        for blank in ['\u{3164}', '\u{2800}', '\u{ad}', '\u{0}'] {
            assert_eq!(Code::alias(&format!("a{blank}b")), Err(InvalidAlias::Invisible(blank)));
        }
    }

    #[test]
    fn the_limit_counts_characters_not_bytes() {
        assert!(Code::alias(&"é".repeat(255)).is_ok());
        assert_eq!(Code::alias(&"a".repeat(256)), Err(InvalidAlias::TooLong));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn an_accepted_alias_parses_to_itself(text in awkward_text()) {
            if let Ok(code) = Code::alias(&text) {
                prop_assert_eq!(Code::alias(code.as_str()), Ok(code));
            }
        }
    }
}
