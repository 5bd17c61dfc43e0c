//! What is recorded of one visit. None of it can identify the visitor.

use std::sync::Arc;

use compact_str::CompactString;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use url::form_urlencoded;

use super::{Dimension, Kind, OTHER, Values};
use crate::{Agent, Software, VariantId};

/// The parameter that our QR codes add to a short URL, so that a scan can be told from a click.
pub const QR_MARK: &str = "qr=1";

/// Whether the query of a visit has the [`QR_MARK`].
pub fn has_qr_mark(query: &str) -> bool {
    !query.is_empty() && query.split('&').any(|pair| pair == QR_MARK)
}

/// One visit to a link, reduced to what the statistics need.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Click {
    pub at: Timestamp,
    pub agent: Agent,
    /// Whether the link turned the visit away, as an expired one does.
    pub is_refused: bool,
    pub is_from_qr_code: bool,
    pub referrer: Option<Referrer>,
    pub country: Option<Country>,
    pub campaign: Option<Arc<Campaign>>,
    pub variant: Option<VariantId>,
    /// A hash that is the same for one browser's clicks on one link in one day. See [`VisitorSalt`](super::VisitorSalt).
    pub visitor: u64,
}

impl Click {
    /// A click of which nothing is known but its time and its agent.
    pub fn plain(at: Timestamp, agent: Agent) -> Self {
        let (referrer, country, campaign) = (None, None, None);
        let (is_refused, is_from_qr_code) = (false, false);
        Self {
            at,
            agent,
            is_refused,
            is_from_qr_code,
            referrer,
            country,
            campaign,
            variant: None,
            visitor: 0,
        }
    }

    pub fn kind(&self) -> Kind {
        match self.agent {
            _ if self.is_refused => Kind::Refused,
            Agent::Bot => Kind::Bot,
            Agent::Person(_) => Kind::Person,
        }
    }

    /// The click's value in each dimension but the source and the domain, which the write tier adds.
    pub(super) fn values(&self) -> Values<&str> {
        let Software { browser, os, device } = match self.agent {
            Agent::Person(software) => software,
            Agent::Bot => Software::default(),
        };
        let mut values = Values::default();
        let mut set = |dimension: Dimension, value| values[dimension as usize] = value;
        set(Dimension::Referrer, self.referrer.as_ref().map_or("", Referrer::as_str));
        set(Dimension::Country, self.country.as_ref().map_or("", Country::as_str));
        set(Dimension::Browser, browser.map_or("", Into::into));
        set(Dimension::Os, os.map_or("", Into::into));
        set(Dimension::Device, device.map_or("", Into::into));
        set(Dimension::Trigger, if self.is_from_qr_code { "qr" } else { "link" });
        set(Dimension::Variant, self.variant.as_ref().map_or("", VariantId::as_str));
        if let Some(Campaign([source, medium, name])) = self.campaign.as_deref() {
            set(Dimension::UtmSource, source);
            set(Dimension::UtmMedium, medium);
            set(Dimension::UtmCampaign, name);
        }
        values
    }
}

/// The `utm_source`, `utm_medium` and `utm_campaign` of the URL that a visitor was sent to, in that order.
/// One that the URL lacks is empty.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Campaign(pub [CompactString; 3]);

impl Campaign {
    const MAX_CHARACTERS: usize = 100;

    /// Reads the parameters from a URL's query. Of one that is repeated, the first counts.
    pub fn of(url: &str) -> Option<Self> {
        let (_, query) = url.split('#').next()?.split_once('?')?;
        let mut campaign = Self::default();
        for (name, value) in form_urlencoded::parse(query.as_bytes()) {
            let index = ["utm_source", "utm_medium", "utm_campaign"]
                .iter()
                .position(|known| *known == name);
            if let Some(slot) =
                index.map(|index| &mut campaign.0[index]).filter(|slot| slot.is_empty())
            {
                let printable = value.trim().chars().filter(|character| !character.is_control());
                // A filter is trimmed, so it could never match a value that ended in a space.
                *slot =
                    printable.take(Self::MAX_CHARACTERS).collect::<CompactString>().trim().into();
            }
        }
        (campaign != Self::default()).then_some(campaign)
    }
}

/// The host of the page that a visitor came from.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Referrer(CompactString);

impl Referrer {
    const MAX_HOST_BYTES: usize = 253;
    /// Stands for the referrers that are too many to keep apart.
    pub const OTHER: Self = Self(CompactString::const_new(OTHER));

    /// Extracts the host from a `Referer` header. This is done by hand: browsers send URLs already
    /// normalised, and a full URL parser would cost as much as all the rest of counting a click.
    pub fn of(header: &[u8]) -> Option<Self> {
        let scheme = header.iter().position(|&byte| byte == b':')?;
        let rest = header[scheme..].strip_prefix(b"://")?;
        let is_in_host =
            |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_');
        let ends_authority = |byte: &u8| matches!(byte, b'/' | b'?' | b'#');
        let mut host = &rest[..rest.iter().take_while(|byte| is_in_host(byte)).count()];
        // Nearly always the host is the whole authority, with no user before it and no port after.
        if !rest.get(host.len()).is_none_or(ends_authority) {
            let authority = rest.split(ends_authority).next()?;
            host = authority
                .rsplit(|&byte| byte == b'@')
                .next()?
                .split(|&byte| byte == b':')
                .next()?;
            if !host.iter().all(is_in_host) {
                return None;
            }
        }
        let host = host.strip_suffix(b".").unwrap_or(host);
        let is_valid = (1..=Self::MAX_HOST_BYTES).contains(&host.len());
        let mut host = CompactString::from_utf8(is_valid.then_some(host)?).ok()?;
        host.make_ascii_lowercase();
        Some(Self(host))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// A country code of two capital letters, as in ISO 3166.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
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
    fn a_campaign_is_read_from_the_query_alone() {
        let read = |url| Campaign::of(url).map(|campaign| campaign.0.join("|"));

        assert_eq!(
            read(
                "https://a.example/?x=1&utm_campaign=Spring+%C3%A9+%01&utm_source=a&utm_source=b#utm_medium=c"
            ),
            Some("a||Spring é".to_owned())
        );
        assert_eq!(read("https://a.example/utm_source=a#?utm_medium=c"), None);
        assert_eq!(read("https://a.example/?utm_source=&xutm_medium=c"), None);
    }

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
