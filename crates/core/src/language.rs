//! Language tags, as a link's rules name them and as browsers send them in `Accept-Language`.

use serde::{Deserialize, Serialize};

/// A language tag such as `es` or `pt-BR`, in the letter case in which it was written.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Language(String);

impl Language {
    /// Parses a tag, accepting `_` in place of `-`. Only its shape is checked.
    pub fn parse(text: &str) -> Option<Self> {
        let tag = text.trim().replace('_', "-");
        let mut parts = tag.split('-');
        let is_primary_subtag = |part: &str| {
            matches!(part.len(), 2 | 3) && part.bytes().all(|b| b.is_ascii_alphabetic())
        };
        let is_other_subtag = |part: &str| {
            matches!(part.len(), 1..=8) && part.bytes().all(|b| b.is_ascii_alphanumeric())
        };
        let is_tag = tag.len() <= 35
            && parts.next().is_some_and(is_primary_subtag)
            && parts.all(is_other_subtag);
        is_tag.then_some(Self(tag))
    }

    /// The language that an `Accept-Language` header ranks first. The others are ignored: they are
    /// only fallbacks, and nearly every browser lists English among them.
    pub fn preferred(header: &str) -> Option<Self> {
        let ranked = header.rsplit(',').filter_map(|choice| {
            let (tag, weight) = choice.split_once(';').unwrap_or((choice, "q=1"));
            let weight: f32 =
                weight.trim().strip_prefix(['q', 'Q'])?.strip_prefix('=')?.parse().ok()?;
            (weight > 0.0).then_some((weight, Self::parse(tag)?))
        });
        // `max_by` returns the last of equal weights. The header was split from the right, so that
        // is the one listed first.
        ranked.max_by(|one, other| one.0.total_cmp(&other.0)).map(|(_, language)| language)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether this range matches a tag by RFC 4647's extended filtering: `es` covers `es-MX` and
    /// `zh-TW` covers `zh-Hant-TW`, but not the other way round.
    pub(crate) fn covers(&self, tag: &Self) -> bool {
        let (mut wanted, mut given) = (self.0.split('-'), tag.0.split('-'));
        let has_same_language = wanted
            .next()
            .zip(given.next())
            .is_some_and(|(one, other)| one.eq_ignore_ascii_case(other));
        // A subtag of one character begins an extension, which must not be skipped.
        let appears_later = |wanted: &str| {
            let is_wanted = |subtag: &str| subtag.eq_ignore_ascii_case(wanted);
            given.find(|subtag| is_wanted(subtag) || subtag.len() == 1).is_some_and(is_wanted)
        };
        has_same_language && wanted.all(appears_later)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::property_testing::{awkward_text, seeded};

    #[test]
    fn the_preferred_language_has_the_most_weight_and_then_comes_first() {
        for (header, expected) in [
            ("es-MX,es;q=0.9,en;q=0.8", Some("es-MX")),
            ("en;q=0.5, de ; Q=0.7, fr;q=0.7", Some("de")),
            ("*, pt_BR", Some("pt-BR")),
            ("es;q=0, en;q=NaN", None),
            ("", None),
        ] {
            assert_eq!(Language::preferred(header), expected.and_then(Language::parse), "{header}");
        }
    }

    #[test]
    fn a_language_covers_its_regions_and_no_other_language() {
        let covers = |rule, visitor| {
            Language::parse(rule).unwrap().covers(&Language::parse(visitor).unwrap())
        };
        assert!(covers("es", "es-MX") && covers("pt-br", "pt-BR") && covers("zh", "zh-Hant-TW"));
        assert!(covers("zh-TW", "zh-Hant-TW") && covers("de-DE", "de-Latn-DE-1996"));
        assert!(!covers("es-MX", "es") && !covers("fi", "fil"));
        assert!(!covers("zh-TW", "zh-Hant-HK") && !covers("de-DE", "de-x-DE"));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn nothing_after_a_first_choice_displaces_it(rest in awkward_text()) {
            prop_assert_eq!(Language::preferred(&format!("es,{rest}")), Language::parse("es"));
        }
    }
}
