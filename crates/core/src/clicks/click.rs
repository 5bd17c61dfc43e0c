//! What is recorded of one visit. None of it can identify the visitor.

use compact_str::CompactString;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Agent;

/// One visit to a link, reduced to what the statistics need.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Click {
    pub at: Timestamp,
    pub agent: Agent,
    pub referrer: Option<Referrer>,
    pub country: Option<Country>,
}

/// The host of the page that a visitor came from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Referrer(CompactString);

impl Referrer {
    const MAX_HOST_BYTES: usize = 253;

    /// Extracts the host from a `Referer` header. This is done by hand: browsers send URLs already
    /// normalised, and a full URL parser would cost as much as all the rest of counting a click.
    pub fn of(header: &[u8]) -> Option<Self> {
        let scheme = header.iter().position(|&byte| byte == b':')?;
        let authority =
            header[scheme..].strip_prefix(b"://")?.split(|b| b"/?#".contains(b)).next()?;
        let host =
            authority.rsplit(|&byte| byte == b'@').next()?.split(|&byte| byte == b':').next()?;
        let host = host.strip_suffix(b".").unwrap_or(host);
        let is_valid = (1..=Self::MAX_HOST_BYTES).contains(&host.len())
            && host.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(byte));
        let mut host = CompactString::from_utf8(is_valid.then_some(host)?).ok()?;
        host.make_ascii_lowercase();
        Some(Self(host))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// A country code of two capital letters, as in ISO 3166.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Country([u8; 2]);

impl TryFrom<String> for Country {
    type Error = &'static str;

    fn try_from(code: String) -> Result<Self, Self::Error> {
        Self::of(code.trim().as_bytes()).ok_or("must be two letters of ISO 3166, such as ES")
    }
}

impl From<Country> for String {
    fn from(country: Country) -> Self {
        country.as_str().to_owned()
    }
}

impl Country {
    /// Parses two letters in either case. Returns `None` for anything else, and for the codes that
    /// mean "unknown".
    pub fn of(code: &[u8]) -> Option<Self> {
        let code = <[u8; 2]>::try_from(code).ok()?.map(|byte| byte.to_ascii_uppercase());
        // CDNs and geolocation databases use XX and ZZ for "unknown".
        (code.iter().all(u8::is_ascii_uppercase) && !matches!(&code, b"XX" | b"ZZ"))
            .then_some(Self(code))
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).expect("letters are text")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::property_testing::{awkward_text, seeded};

    #[test]
    fn a_referrer_is_only_its_host() {
        let too_long = format!("https://{}example/", "a.".repeat(130));
        let cases: [(&[u8], _); 10] = [
            (b"https://example.org", Some("example.org")),
            (b"https://name:secret@WWW.Example.org.:8443/inbox?user=7", Some("www.example.org")),
            (b"https://example.org?next=/a", Some("example.org")),
            (b"https://example.org/caf\xe9", Some("example.org")),
            (b"https://xn--bcher-kva.example/", Some("xn--bcher-kva.example")),
            (b"android-app://com.Slack/", Some("com.slack")),
            (b"https://=cmd()\"/", None),
            (b"example.org", None),
            (b"", None),
            (too_long.as_bytes(), None),
        ];
        for (header, expected) in cases {
            let referrer = Referrer::of(header);
            assert_eq!(
                referrer.as_ref().map(Referrer::as_str),
                expected,
                "{}",
                header.escape_ascii()
            );
        }
    }

    #[test]
    fn a_country_is_two_letters() {
        assert_eq!(Country::of(b"es").unwrap().as_str(), "ES");
        for code in ["", "E", "ESP", "XX", "T1", "é"] {
            assert_eq!(Country::of(code.as_bytes()), None, "{code}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn nothing_after_the_host_is_kept(after in "[/?#]", rest in awkward_text()) {
            let referrer = Referrer::of(format!("https://example.org{after}{rest}").as_bytes());
            prop_assert_eq!(referrer, Some(Referrer("example.org".into())));
        }

        #[test]
        fn a_host_is_plain_ascii(host in awkward_text()) {
            let referrer = Referrer::of(format!("app://{host}").as_bytes());
            prop_assert!(referrer.is_none_or(|host| !host.0.contains(|c| !('-'..='z').contains(&c))));
        }
    }
}
