//! The base URL: what short URLs on the default domain start with.

use std::fmt;
use std::str::FromStr;

use url::Url;

/// The public address of the service: a scheme, a host, and optionally a port and a path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BaseUrl(pub(crate) Url);

/// Why text cannot be a [`BaseUrl`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum InvalidBaseUrl {
    #[error("must be http:// or https://, a host and perhaps a path: https://sho.example")]
    Shape,
    #[error("may have only letters, digits and - . _ ~ between the slashes of its path")]
    Path,
}

impl FromStr for BaseUrl {
    type Err = InvalidBaseUrl;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let url = Url::parse(text).map_err(|_| InvalidBaseUrl::Shape)?;
        let is_bare = url.as_str() == url.origin().ascii_serialization() + url.path();
        if !is_bare || !matches!(url.scheme(), "http" | "https") {
            return Err(InvalidBaseUrl::Shape);
        }
        // No client or proxy escapes these characters, so a request's path can be compared without
        // decoding it.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._~/".contains(c);
        let has_plain_path = url.path().chars().all(is_plain) && !url.path().contains("//");
        has_plain_path.then_some(Self(url)).ok_or(InvalidBaseUrl::Path)
    }
}

impl BaseUrl {
    pub fn localhost(port: u16) -> Self {
        format!("http://localhost:{port}").parse().expect("localhost with any port is a base URL")
    }

    pub fn is_https(&self) -> bool {
        self.0.scheme() == "https"
    }
}

/// Writes the URL without a trailing slash.
impl fmt::Display for BaseUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.0.as_str().trim_end_matches('/'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_final_slash_makes_no_difference() {
        let shown = |text: &str| text.parse::<BaseUrl>().unwrap().to_string();
        assert_eq!(shown("https://Sho.example:443/"), "https://sho.example");
        assert_eq!(shown("https://example.com/go/To/"), "https://example.com/go/To");
    }

    #[test]
    fn anything_but_an_origin_and_a_plain_path_is_refused() {
        for text in ["sho.example", "ftp://a", "https://u:p@a", "https://a/?x", "https://a/#x"] {
            assert_eq!(text.parse::<BaseUrl>(), Err(InvalidBaseUrl::Shape), "{text}");
        }
        for text in ["https://a/é", "https://a/{s}", "https://a//s", "https://a/s//"] {
            assert_eq!(text.parse::<BaseUrl>(), Err(InvalidBaseUrl::Path), "{text}");
        }
    }
}
