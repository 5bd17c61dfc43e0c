//! Guesses a heading's field from its separate words, when the heading as a whole is not a known
//! one.
//!
//! Every word must be accounted for. So `Total link clicks` is recognized, while `Clicks (last
//! week)` and `Created (PST)`, which mean something else, are left for the user to map with the
//! `column` option.

use jiff::tz::TimeZone;

use super::field::Field;
use super::times::{self, DateOrder};
use super::values;

const CLICK_WORDS: &str = "click clicks visit visits hit hits engagement engagements view views";
const CLICKED_WORDS: &str = "click clicked visit visited hit viewed";
const TIME_WORDS: &str = "date time at on";

/// The patterns that headings are matched against, in order. Each has a field, groups of required
/// words, and optional words. A heading must have a word from every group. Words are separated by
/// spaces.
const PATTERNS: &[(Field, &[&str], &str)] = &[
    (Field::Url, &["destination target long original landing"], "url urls page address web final"),
    (Field::ShortUrl, &["short shortened bitly tinyurl"], "url urls address"),
    (Field::Code, &["alias slug keyword"], "custom short url"),
    (Field::Code, &["short", "name"], ""),
    (Field::Title, &["title name description"], "page"),
    (Field::Tags, &["tags labels"], ""),
    (Field::Clicks, &[CLICK_WORDS], "total lifetime count number no"),
    (Field::MaxVisits, &["max maximum limit", CLICK_WORDS], "number no allowed"),
    (Field::LastClickedAt, &["last latest", CLICKED_WORDS], TIME_WORDS),
    (Field::CreatedAt, &["created creation added"], TIME_WORDS),
    (Field::StartsAt, &["valid active", "from since"], TIME_WORDS),
    (Field::ExpiresAt, &["valid active", "until till to through thru"], TIME_WORDS),
    (Field::ExpiresAt, &["expire expires expiry expiration"], TIME_WORDS),
    (Field::HasPassword, &["password"], "has is protected protection"),
];

/// Words that may appear in any heading without changing its meaning.
const FILLER_WORDS: &str = "link links the of utc optional required";

/// Returns the field of the first pattern that accounts for every word of the heading.
pub(super) fn guess_field(heading: &str) -> Option<Field> {
    let mut words = split_words(heading);
    // Bitly writes "max history" for "all time", followed by the first and the last date. Neither
    // changes the meaning, so both are dropped.
    if let Some(index) = words.windows(2).position(|pair| pair == ["max", "history"]) {
        words.truncate(index);
    }
    for phrase in [["all", "time"], ["to", "date"], ["so", "far"]] {
        if let Some(index) = words.windows(2).position(|pair| pair == phrase) {
            words.splice(index..index + 2, ["total".to_owned()]);
        }
    }
    let contains = |list: &str, word: &str| list.split(' ').any(|known| known == word);
    let is_match = |&&(_, groups, optional): &&(Field, &[&str], &str)| {
        groups.iter().all(|group| words.iter().any(|word| contains(group, word)))
            && words.iter().all(|word| {
                [optional, FILLER_WORDS].iter().chain(groups).any(|list| contains(list, word))
            })
    };
    PATTERNS.iter().find(is_match).map(|&(field, ..)| field)
}

/// Whether a cell's text is plausible for the field. It exposes wrong guesses: `Added` above a
/// column of names is not a time of creation.
pub(super) fn fits(field: Field, text: &str) -> bool {
    match field {
        Field::Clicks | Field::MaxVisits => values::parse_count(text).is_some(),
        Field::LastClickedAt | Field::CreatedAt | Field::StartsAt | Field::ExpiresAt => {
            [DateOrder::DayFirst, DateOrder::MonthFirst]
                .into_iter()
                .any(|order| times::parse(text, order, &TimeZone::UTC).is_some())
        }
        Field::HasPassword => values::parse_bool(text).is_some(),
        Field::Code | Field::ShortUrl => {
            !text.contains(' ') && values::parse_bool(text).is_none_or(|_| text.len() == 1)
        }
        _ => true,
    }
}

/// Splits a heading into lower-case words, at anything but letters and digits, and at `camelCase`
/// boundaries.
fn split_words(heading: &str) -> Vec<String> {
    let mut spaced = String::new();
    for character in heading.chars() {
        if character.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(if character.is_alphanumeric() { character } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heading_is_known_by_its_words_unless_one_changes_its_meaning() {
        for (heading, field) in [
            ("Engagements Max History (10/14/2026 - 11/12/2026)", Some(Field::Clicks)),
            ("No. of clicks (all time)", Some(Field::Clicks)),
            ("totalLinkClicks", Some(Field::Clicks)),
            ("Max. clicks", Some(Field::MaxVisits)),
            ("Landing page", Some(Field::Url)),
            ("Long", Some(Field::Url)),
            ("Short", Some(Field::ShortUrl)),
            ("Date of expiry", Some(Field::ExpiresAt)),
            ("Password protected?", Some(Field::HasPassword)),
            ("Clicks (last week)", None),
            ("Unique visits", None),
            ("Click date", None),
            ("Visited", None),
            ("Created (PST)", None),
            ("Created by", None),
            ("expiredUrl", None),
            ("Max History", None),
        ] {
            assert_eq!(guess_field(heading), field, "{heading}");
        }
    }
}
