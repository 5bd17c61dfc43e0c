//! Query forwarding: adds the query string of a visit to the link's destination.

use std::collections::HashSet;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use crate::clicks::QR_MARK;

/// The longest query that is forwarded. Added to the longest destination that the default settings
/// allow, it still fits a proxy's 16 KB of headers.
const MAX_QUERY_BYTES: usize = 4_096;

/// The characters of a visitor's query that are percent-encoded, besides all non-ASCII ones.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'#');

/// Appends the parameters of `query` to `destination`, in order and before its fragment. A
/// parameter that the destination already has keeps the owner's value, and the mark of our QR
/// codes is left out. Returns `None` if the query
/// is too long.
pub(crate) fn forward(destination: &str, query: &str) -> Option<String> {
    let query = utf8_percent_encode(query, ESCAPED).to_string();
    if query.len() > MAX_QUERY_BYTES {
        return None;
    }
    let (start, fragment) =
        destination.split_at(destination.find('#').unwrap_or(destination.len()));
    let existing = start.split_once('?').map(|(_, existing)| existing);
    let existing_names: HashSet<_> =
        pairs(existing.unwrap_or_default()).map(decoded_name).collect();
    let added: Vec<_> = pairs(&query)
        .filter(|&pair| pair != QR_MARK && !existing_names.contains(&decoded_name(pair)))
        .collect();
    let separator = match existing {
        _ if added.is_empty() => "",
        None => "?",
        Some(existing) if existing.is_empty() || existing.ends_with('&') => "",
        Some(_) => "&",
    };
    Some(format!("{start}{separator}{}{fragment}", added.join("&")))
}

fn pairs(query: &str) -> impl Iterator<Item = &str> {
    query.split('&').filter(|pair| !pair.is_empty())
}

/// The name in a `name=value` pair, decoded as the destination's server will decode it.
fn decoded_name(pair: &str) -> Vec<u8> {
    percent_decode_str(&pair.split('=').next().unwrap_or_default().replace('+', " ")).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use url::Url;

    use super::*;
    use crate::property_testing::{awkward_text, seeded};

    #[test]
    fn no_spelling_of_a_name_replaces_the_owners_value() {
        let location = forward("https://a.example/?ref=1&a+b=2", "r%65f=9&a%20b&&Ref=3");
        assert_eq!(location.unwrap(), "https://a.example/?ref=1&a+b=2&Ref=3");
    }

    #[test]
    fn no_separator_is_doubled() {
        assert_eq!(forward("https://a.example/?", "x").unwrap(), "https://a.example/?x");
        assert_eq!(forward("https://a.example/?y&", "x").unwrap(), "https://a.example/?y&x");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_visitor_changes_nothing_but_the_end_of_the_query(query in awkward_text()) {
            let location = forward("https://a.example/b?c=1#d?e", &query).unwrap();
            let url = Url::parse(&location).unwrap();

            prop_assert!(location.bytes().all(|byte| byte.is_ascii_graphic()));
            prop_assert!(location.starts_with("https://a.example/b?c=1"));
            prop_assert_eq!(url.fragment(), Some("d?e"));
            prop_assert_eq!(url.query_pairs().filter(|(name, _)| name == "c").count(), 1);
        }
    }
}
