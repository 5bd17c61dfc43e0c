//! Adds a visitor's query to a destination.

use std::collections::HashSet;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

/// With the longest destination of the default settings, this still fits a proxy's 16 KB of headers.
const LONGEST_QUERY: usize = 4_096;

const UNSAFE: &AsciiSet = &CONTROLS.add(b' ').add(b'#');

/// The pairs go in as they came, before the fragment. A name that the destination has keeps the
/// owner's value. `None` if the query is over the limit.
pub(crate) fn forward(destination: &str, query: &str) -> Option<String> {
    let query = utf8_percent_encode(query, UNSAFE).to_string();
    if query.len() > LONGEST_QUERY {
        return None;
    }
    let (start, fragment) =
        destination.split_at(destination.find('#').unwrap_or(destination.len()));
    let own = start.split_once('?').map(|(_, own)| own);
    let taken: HashSet<_> = pairs(own.unwrap_or_default()).map(name).collect();
    let added: Vec<_> = pairs(&query).filter(|pair| !taken.contains(&name(pair))).collect();
    let separator = match own {
        _ if added.is_empty() => "",
        None => "?",
        Some(own) if own.is_empty() || own.ends_with('&') => "",
        Some(_) => "&",
    };
    Some(format!("{start}{separator}{}{fragment}", added.join("&")))
}

fn pairs(query: &str) -> impl Iterator<Item = &str> {
    query.split('&').filter(|pair| !pair.is_empty())
}

/// As the destination's server will read it.
fn name(pair: &str) -> Vec<u8> {
    percent_decode_str(&pair.split('=').next().unwrap_or_default().replace('+', " ")).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use url::Url;

    use super::*;
    use crate::properties::{awkward_text, seeded};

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
