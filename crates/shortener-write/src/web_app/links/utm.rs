//! Adds a campaign's UTM parameters to a destination URL.

use crate::web_app::paths::with_query;

/// Sets these query parameters in a URL. It edits the text as it was typed, so that nothing else in
/// the URL changes. A parameter with a blank value is left as the URL has it.
pub(super) fn with_parameters(url: &str, parameters: &[(&str, &str)]) -> String {
    let parameters: Vec<_> = parameters.iter().map(|&(name, value)| (name, value.trim())).collect();
    let added = with_query("", &parameters);
    let (url, Some(added)) = (url.trim(), added.strip_prefix('?')) else { return url.to_owned() };
    if url.is_empty() {
        return String::new();
    }
    let (start, fragment) = url.split_at(url.find('#').unwrap_or(url.len()));
    let (path, query) = start.split_once('?').unwrap_or((start, ""));
    let is_replaced = |pair: &str| {
        parameters
            .iter()
            .any(|&(name, value)| !value.is_empty() && pair.split('=').next() == Some(name))
    };
    let kept = query.split('&').filter(|pair| !pair.is_empty() && !is_replaced(pair));
    format!("{path}?{}{fragment}", kept.chain([added]).collect::<Vec<_>>().join("&"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use url::Url;

    use super::*;

    #[test]
    fn a_parameter_replaces_one_of_the_same_name_and_the_rest_stays_as_typed() {
        let url = "example.com/a?utm_source=old&x=%7e+1&utm_medium=mail#top?a";
        assert_eq!(
            with_parameters(url, &[("utm_source", " a&b "), ("utm_medium", "")]),
            "example.com/a?x=%7e+1&utm_medium=mail&utm_source=a%26b#top?a"
        );
        assert_eq!(with_parameters("a.example/?&", &[("utm_source", " ")]), "a.example/?&");
        assert_eq!(with_parameters(" ", &[("utm_source", "a")]), "");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(62), ..Default::default() })]

        #[test]
        fn the_destination_reads_the_value_once_and_whole(
            rest in "([?&#=/a]|utm_term){0,8}",
            value in "[!-~é]([ -~é]{0,8}[!-~é])?",
        ) {
            let url = with_parameters(&format!("https://a.example/{rest}"), &[("utm_term", &value)]);
            let url = Url::parse(&url).unwrap();
            let read: Vec<_> = url.query_pairs().filter(|(name, _)| name == "utm_term").collect();
            prop_assert_eq!(read, [("utm_term".into(), value.into())]);
        }
    }
}
