//! Reads what a request says about its visitor.

use std::cell::OnceCell;

use actix_web::HttpRequest;
use actix_web::http::Method;
use actix_web::http::header::{ACCEPT_LANGUAGE, HOST, HeaderName, HeaderValue, USER_AGENT};
use jiff::Timestamp;
use shortener_core::clicks::Country;
use shortener_core::{Agent, Device, Language, LinkId, Os, Software, Visitor, visitor_hash};

use super::CountryLocator;

/// The headers by which browsers mark a request that they make before anyone has clicked.
static PREFETCH_HEADERS: [HeaderName; 4] = [
    HeaderName::from_static("sec-purpose"),
    HeaderName::from_static("purpose"),
    HeaderName::from_static("x-purpose"),
    HeaderName::from_static("x-moz"),
];

/// The [`Visitor`] behind an HTTP request. Each fact is worked out on first use and then kept,
/// however many of a link's rules ask for it.
pub(super) struct RequestVisitor<'a> {
    request: &'a HttpRequest,
    countries: &'a CountryLocator,
    link: LinkId,
    rest_of_path: &'a str,
    software: OnceCell<Software>,
    country: OnceCell<Option<Country>>,
    language: OnceCell<Option<Language>>,
}

impl<'a> RequestVisitor<'a> {
    pub fn new(
        request: &'a HttpRequest,
        countries: &'a CountryLocator,
        link: LinkId,
        rest_of_path: &'a str,
    ) -> Self {
        let (software, country, language) = Default::default();
        Self { request, countries, link, rest_of_path, software, country, language }
    }

    fn software(&self) -> &Software {
        self.software.get_or_init(|| Software::of(user_agent(self.request)))
    }
}

impl Visitor for RequestVisitor<'_> {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    fn query(&self) -> &str {
        self.request.query_string()
    }

    fn rest_of_path(&self) -> &str {
        self.rest_of_path
    }

    fn os(&self) -> Option<Os> {
        self.software().os
    }

    fn device(&self) -> Option<Device> {
        self.software().device
    }

    fn country(&self) -> Option<Country> {
        *self.country.get_or_init(|| self.countries.of(self.request))
    }

    fn language(&self) -> Option<Language> {
        let read =
            || Language::preferred(self.request.headers().get(ACCEPT_LANGUAGE)?.to_str().ok()?);
        self.language.get_or_init(read).clone()
    }

    fn may_be_automated(&self) -> bool {
        !is_a_click(self.request) || !Agent::is_browser_or_tool(user_agent(self.request))
    }

    fn is_preview_bot(&self) -> bool {
        Agent::is_preview_bot(user_agent(self.request))
    }

    fn hash(&self) -> u64 {
        visitor_hash(self.link, self.countries.address(self.request), user_agent(self.request))
    }
}

/// The `User-Agent` header, cut to the length that is parsed. It is empty if there is none.
pub(crate) fn user_agent(request: &HttpRequest) -> &[u8] {
    Agent::truncate(request.headers().get(USER_AGENT).map_or(&[], HeaderValue::as_bytes))
}

/// Whether a request counts as a click. `HEAD` requests, prefetches and browsers' previews do not.
pub(crate) fn is_a_click(request: &HttpRequest) -> bool {
    let is_prefetch = |value: &HeaderValue| {
        [b"prefetch".as_slice(), b"preview"].iter().any(|word| value.as_bytes().starts_with(word))
    };
    // A request has few headers, so going through them is quicker than hashing four names.
    let is_marked = |(name, value)| PREFETCH_HEADERS.contains(name) && is_prefetch(value);
    request.method() != Method::HEAD && !request.headers().iter().any(is_marked)
}

/// The host that the visitor asked for. Forwarding headers are ignored, so a proxy must pass `Host`
/// on.
pub(super) fn authority(request: &HttpRequest) -> Option<&str> {
    request.uri().host().or_else(|| request.headers().get(HOST)?.to_str().ok())
}
