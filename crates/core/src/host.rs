//! Host names, normalised so that they can be compared as strings.

use std::borrow::Borrow;
use std::str::FromStr;
use std::{fmt, iter};

use url::{Host, Url};

use crate::Destination;

/// An IP address, or a domain name in lower-case ASCII with no trailing dot.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct HostName(String);

/// Why text cannot be a [`HostName`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum InvalidHost {
    #[error("must be a bare host such as example.com, with no scheme, port or path")]
    NotBare,
    #[error("has no dot; to mean a whole top-level domain, write it as *.zip")]
    NoDot,
}

impl FromStr for HostName {
    type Err = InvalidHost;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let host = Host::parse(text.trim()).map_err(|_| InvalidHost::NotBare)?.to_string();
        let host = host.trim_end_matches('.');
        // The URL standard allows more punctuation in a host, but no such name resolves.
        let is_label = |label: &str| {
            !label.is_empty() && label.chars().all(|c| c.is_alphanumeric() || "-_[]:".contains(c))
        };
        let is_host = host.len() <= 253 && host.split('.').all(is_label);
        is_host.then(|| Self(host.to_owned())).ok_or(InvalidHost::NotBare)
    }
}

impl HostName {
    /// Wraps a host that was normalised before it was stored.
    pub fn from_stored(host: String) -> Self {
        Self(host)
    }

    /// Parses a host that also stands for its subdomains. A leading `*.` or `.` is accepted and
    /// dropped.
    pub fn with_subdomains(text: &str) -> Result<Self, InvalidHost> {
        let starred = text.trim().trim_start_matches('*').strip_prefix('.');
        let host: Self = starred.unwrap_or(text).parse()?;
        // A single word needs the `*.`, because a stray one, such as the heading of a list, is
        // often a top-level domain too.
        let is_deliberate =
            starred.is_some() || host.0.contains(['.', ':']) || host.0 == "localhost";
        is_deliberate.then_some(host).ok_or(InvalidHost::NoDot)
    }

    /// The host of a destination, or `None` for a URL without one, such as `mailto:`.
    pub fn of(destination: &Destination) -> Option<Self> {
        let url = Url::parse(destination.as_str()).ok()?;
        Some(Self(url.host_str()?.trim_end_matches('.').to_ascii_lowercase()))
    }

    /// This host and then each parent domain: `a.example.com`, `example.com`, `com`.
    pub fn and_parents(&self) -> impl Iterator<Item = &str> {
        iter::successors(Some(self.as_str()), |host| Some(host.split_once('.')?.1))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for HostName {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for HostName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::property_testing::{awkward_text, seeded};

    #[test]
    fn what_is_more_than_a_host_is_refused() {
        for text in ["", "https://a.example", "a.example/b", "a.example:80", "a..b", "a,b", "*"] {
            assert_eq!(HostName::with_subdomains(text), Err(InvalidHost::NotBare), "{text}");
        }
        assert_eq!(HostName::with_subdomains("host"), Err(InvalidHost::NoDot));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_host_is_normalised_like_the_host_of_a_destination(text in awkward_text()) {
            if let Ok(host) = text.parse::<HostName>() {
                let url = Destination::parse(&format!("https://{}/", text.trim())).unwrap();
                prop_assert_eq!(HostName::of(&url), Some(host));
            }
        }
    }
}
