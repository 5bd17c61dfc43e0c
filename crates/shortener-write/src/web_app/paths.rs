//! Paths within the web app, each without the root that it goes after.

use manage::Reason;
use percent_encoding::percent_decode_str;
use serde::de::DeserializeOwned;

use crate::Result;

/// Reads a query into `T`, and passes over parameters that `T` does not have.
pub(super) fn parse_query<T: DeserializeOwned>(query: &str) -> Result<T> {
    let unreadable = |_| Reason::MalformedRequest.because("This address cannot be read.").into();
    serde_html_form::from_str(query).map_err(unreadable)
}

/// Empty values are left out, which keeps an address short enough to read.
pub(super) fn with_query(path: &str, pairs: &[(&str, &str)]) -> String {
    let pairs: Vec<_> = pairs.iter().filter(|(_, value)| !value.is_empty()).collect();
    let query = serde_html_form::to_string(&pairs).expect("pairs of text make a query");
    if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
}

/// A path that came with a request, if a browser would stay in the web app by following it. One level up are
/// the short links, which lead anywhere.
pub(super) fn within_app(path: &str) -> Option<&str> {
    let before_query = path.split(['?', '#']).next()?;
    let climbs = |segment| percent_decode_str(segment).eq(*b"..");
    let is_plain = path.starts_with('/') && path.bytes().all(|byte| byte.is_ascii_graphic());
    (is_plain && !before_query.split(['/', '\\']).any(climbs)).then_some(path)
}

/// What a form's field holds, unless it was left blank.
pub(super) fn given(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use url::Url;

    use super::*;

    #[test]
    fn a_page_with_its_state_is_within_the_app() {
        let path = with_query("/links", &[("q", "../a b&"), ("tag", "")]);
        assert_eq!(within_app(&path), Some("/links?q=..%2Fa+b%26"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2_000, rng_seed: RngSeed::Fixed(62), ..Default::default() })]

        #[test]
        fn no_path_that_is_let_through_leaves_the_app(path in r"/?(/|\\|\.|\.\.|%2[eE]|a|\?|#|\t| ){0,8}") {
            if let Some(path) = within_app(&path) {
                let url = Url::parse("https://sho.example/").unwrap().join(&format!("/_{path}")).unwrap();
                prop_assert!(url.as_str().starts_with("https://sho.example/_/"), "{url}");
            }
        }
    }
}
