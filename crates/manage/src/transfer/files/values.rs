//! Parses counts, booleans and lists as spreadsheets and other shorteners write them.

use serde::Deserialize;

/// Whether the text is a placeholder that people or databases write for a missing number or time.
pub(super) fn is_null(text: &str) -> bool {
    ["null", "\\n", "none", "never", "n/a", "na", "-", "–", "—", "0000-00-00 00:00:00"]
        .iter()
        .any(|word| text.eq_ignore_ascii_case(word))
}

/// Parses a non-negative whole number, with any thousands separators. Since a count has no
/// fraction, `1.200` and `1,200` both mean 1200.
pub(super) fn parse_count(text: &str) -> Option<i64> {
    // A spreadsheet writes a number that is too wide for its column as 1.2E+03.
    if let Some((digits, exponent)) = text.split_once(['E', 'e']) {
        let (whole, fraction) = digits.split_once(['.', ',']).unwrap_or((digits, ""));
        let fraction = fraction.trim_end_matches('0');
        let zeros = usize::from(exponent.parse::<u8>().ok()?).checked_sub(fraction.len())?;
        return in_range(
            format!("{whole}{fraction}{}", "0".repeat(zeros))
                .parse()
                .ok()
                .filter(|_| !whole.is_empty())?,
        );
    }
    let is_zeros = |fraction: &str| matches!(fraction, "0" | "00");
    let whole = text
        .rsplit_once(['.', ','])
        .filter(|(_, fraction)| is_zeros(fraction))
        .map_or(text, |(whole, _)| whole);
    let groups: Vec<_> = whole.split(|c: char| ".,'’".contains(c) || c.is_whitespace()).collect();
    let is_grouped = match groups[..] {
        [first, ref middle @ .., last] => {
            // Indian notation has groups of two digits, as in 1,20,000.
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && last.len() == 3
                && middle.iter().all(|group| matches!(group.len(), 2 | 3))
        }
        _ => true,
    };
    in_range(groups.concat().parse().ok().filter(|_| is_grouped)?)
}

/// Accepts a count only if it is non-negative and small enough that sums of counts do not overflow.
fn in_range(number: i64) -> Option<i64> {
    (0..1 << 40).contains(&number).then_some(number)
}

/// Parses the common words for yes and no. A placeholder for a missing value counts as no.
pub(super) fn parse_bool(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "1" | "t" | "y" | "on" | "x" => Some(true),
        "false" | "no" | "0" | "f" | "n" | "off" => Some(false),
        _ => is_null(text).then_some(false),
    }
}

/// Parses a cell that holds several items. It may be a JSON array of strings or of objects with a
/// `name`. Otherwise the items are separated by `|` or, if there is none, by commas or semicolons.
pub(super) fn parse_list(text: &str) -> Vec<String> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Item {
        Plain(String),
        Named { name: String },
    }
    if text.starts_with('[')
        && let Ok(items) = serde_json::from_str::<Vec<Item>>(text)
    {
        return items.into_iter().map(|(Item::Plain(name) | Item::Named { name })| name).collect();
    }
    let separators: &[char] = if text.contains('|') { &['|'] } else { &[',', ';'] };
    text.split(separators)
        .map(str::trim)
        .filter(|item| !item.is_empty())
        .map(str::to_owned)
        .collect()
}

/// Formats items as one cell that [`parse_list`] reads back unchanged: joined by `|` where that is
/// unambiguous, and otherwise as JSON.
pub(super) fn format_list(items: &[String]) -> String {
    let plain = items.join("|");
    if parse_list(&plain) == items { plain } else { serde_json::Value::from(items).to_string() }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::transfer::files::tests::seeded_config;

    #[test]
    fn a_count_is_read_however_it_is_grouped_and_a_fraction_is_not() {
        for text in [
            "120000",
            "120,000",
            "120.000",
            "120 000",
            "120\u{202f}000",
            "120'000",
            "1,20,000",
            "120,000.00",
            "120000,0",
            "1.2E+05",
            "1,2e5",
        ] {
            assert_eq!(parse_count(text), Some(120_000), "{text}");
        }
        for text in
            ["1.5", "1,25", "0.125", "1234.567", "-3", "1.25E+01", "12k", ",", "9007199254740993"]
        {
            assert_eq!(parse_count(text), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(seeded_config())]

        #[test]
        fn any_tags_round_trip_through_one_cell(tags in prop::collection::vec(r#"[\["a|,;]([a |,;"]{0,3}[\]a|])?"#, 0..4)) {
            prop_assert_eq!(parse_list(&format_list(&tags)), tags);
        }
    }
}
