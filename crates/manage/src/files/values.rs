//! Numbers, yes and no, and lists, as spreadsheets and other shorteners spell them.

use serde::Deserialize;

/// What people and databases write where there is no number or time.
pub(super) fn is_nothing(text: &str) -> bool {
    ["null", "\\n", "none", "never", "n/a", "na", "-", "–", "—", "0000-00-00 00:00:00"]
        .iter()
        .any(|word| text.eq_ignore_ascii_case(word))
}

/// Counts are whole, so 1.200 and 1,200 can only mean the same.
pub(super) fn count(text: &str) -> Option<i64> {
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
            // India has groups of two.
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && last.len() == 3
                && middle.iter().all(|group| matches!(group.len(), 2 | 3))
        }
        _ => true,
    };
    in_range(groups.concat().parse().ok().filter(|_| is_grouped)?)
}

/// Bounds a count, so that no sum of them overflows.
fn in_range(number: i64) -> Option<i64> {
    (0..1 << 40).contains(&number).then_some(number)
}

pub(super) fn yes_or_no(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "1" | "t" | "y" | "on" | "x" => Some(true),
        "false" | "no" | "0" | "f" | "n" | "off" => Some(false),
        _ => is_nothing(text).then_some(false),
    }
}

/// JSON, or else items with a bar between them, or else with commas or semicolons.
pub(super) fn list(text: &str) -> Vec<String> {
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

/// The plainest text that [`list`] reads as these items.
pub(super) fn spell_list(items: &[String]) -> String {
    let plain = items.join("|");
    if list(&plain) == items { plain } else { serde_json::Value::from(items).to_string() }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::files::tests::seeded;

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
            assert_eq!(count(text), Some(120_000), "{text}");
        }
        for text in
            ["1.5", "1,25", "0.125", "1234.567", "-3", "1.25E+01", "12k", ",", "9007199254740993"]
        {
            assert_eq!(count(text), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_tags_survive_being_one_cell(tags in prop::collection::vec(r#"[\["a|,;]([a |,;"]{0,3}[\]a|])?"#, 0..4)) {
            prop_assert_eq!(list(&spell_list(&tags)), tags);
        }
    }
}
