//! Tells what a heading means from its words, where its exact spelling is not a known one.
//!
//! Every word must be accounted for. So `Total link clicks` is read, while `Clicks (last week)` and
//! `Created (PST)`, which mean something else, are left for the user to name.

use jiff::tz::TimeZone;

use super::headings::Field;
use super::times::{self, DateOrder};
use super::values;

const CLICKS: &str = "click clicks visit visits hit hits engagement engagements view views";
const CLICKED: &str = "click clicked visit visited hit viewed";
const TIME: &str = "date time at on";

/// A field, the groups of words of which a heading needs one each, and the other words that it may have.
const MEANINGS: &[(Field, &[&str], &str)] = &[
    (Field::Url, &["destination target long original landing"], "url urls page address web final"),
    (Field::ShortUrl, &["short shortened bitly tinyurl"], "url urls address"),
    (Field::Code, &["alias slug keyword"], "custom short url"),
    (Field::Code, &["short", "name"], ""),
    (Field::Title, &["title name description"], "page"),
    (Field::Tags, &["tags labels"], ""),
    (Field::Clicks, &[CLICKS], "total lifetime count number no"),
    (Field::MaxVisits, &["max maximum limit", CLICKS], "number no allowed"),
    (Field::LastClickedAt, &["last latest", CLICKED], TIME),
    (Field::CreatedAt, &["created creation added"], TIME),
    (Field::StartsAt, &["valid active", "from since"], TIME),
    (Field::ExpiresAt, &["valid active", "until till to through thru"], TIME),
    (Field::ExpiresAt, &["expire expires expiry expiration"], TIME),
    (Field::HasPassword, &["password"], "has is protected protection"),
];

/// These can stand in any heading.
const FILLERS: &str = "link links the of utc optional required";

pub(super) fn meaning(heading: &str) -> Option<Field> {
    let mut words = words(heading);
    // Bitly's words for all time. It follows them with the dates of the first and the last day.
    if let Some(at) = words.windows(2).position(|pair| pair == ["max", "history"]) {
        words.truncate(at);
    }
    for phrase in [["all", "time"], ["to", "date"], ["so", "far"]] {
        if let Some(at) = words.windows(2).position(|pair| pair == phrase) {
            words.splice(at..at + 2, ["total".to_owned()]);
        }
    }
    let is_among = |list: &str, word: &str| list.split(' ').any(|known| known == word);
    let is_meant = |&&(_, groups, others): &&(Field, &[&str], &str)| {
        groups.iter().all(|group| words.iter().any(|word| is_among(group, word)))
            && words
                .iter()
                .all(|word| [others, FILLERS].iter().chain(groups).any(|list| is_among(list, word)))
    };
    MEANINGS.iter().find(is_meant).map(|&(field, ..)| field)
}

/// Whether a cell could be of this field. `Added` above a column of names is no time of creation.
pub(super) fn fits(field: Field, text: &str) -> bool {
    match field {
        Field::Clicks | Field::MaxVisits => values::count(text).is_some(),
        Field::LastClickedAt | Field::CreatedAt | Field::StartsAt | Field::ExpiresAt => {
            [DateOrder::DayFirst, DateOrder::MonthFirst]
                .into_iter()
                .any(|order| times::parse(text, order, &TimeZone::UTC).is_some())
        }
        Field::HasPassword => values::yes_or_no(text).is_some(),
        Field::Code | Field::ShortUrl => {
            !text.contains(' ') && values::yes_or_no(text).is_none_or(|_| text.len() == 1)
        }
        _ => true,
    }
}

/// In lower case. A capital letter after a small one begins a word too.
fn words(heading: &str) -> Vec<String> {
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
            assert_eq!(meaning(heading), field, "{heading}");
        }
    }
}
