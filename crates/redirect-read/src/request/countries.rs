//! Finds which country a visitor is in. Only the country leaves this module, never the address.

use actix_web::HttpRequest;
use actix_web::http::header::HeaderName;
use anyhow::Context;
use maxminddb::{Reader, path};
use runtime::ProxySettings;
use shortener_core::clicks::Country;

use crate::RedirectSettings;

/// Finds a request's country in a trusted proxy's header (`--country-header`), or else in a GeoIP
/// database (`--geoip-db`).
#[derive(Debug)]
pub(crate) struct CountryLocator {
    header: Option<HeaderName>,
    database: Option<Reader<Vec<u8>>>,
    proxies: ProxySettings,
}

impl CountryLocator {
    pub fn new(settings: &RedirectSettings, proxies: &ProxySettings) -> anyhow::Result<Self> {
        if settings.country_header.is_some() && !proxies.is_declared() {
            tracing::warn!("--country-header has no effect until --trusted-proxies is set");
        }
        let database = settings.geoip_db.as_ref().map(|file| {
            Reader::open_readfile(file).with_context(|| {
                format!("cannot read {} as an MMDB file (--geoip-db)", file.display())
            })
        });
        let (header, proxies) = (settings.country_header.clone(), proxies.clone());
        Ok(Self { header, database: database.transpose()?, proxies })
    }

    pub fn of(&self, request: &HttpRequest) -> Option<Country> {
        self.by_header(request).or_else(|| self.by_address(request))
    }

    fn by_header(&self, request: &HttpRequest) -> Option<Country> {
        let name = self.header.as_ref().filter(|_| self.proxies.is_from_trusted_proxy(request))?;
        // A proxy that appends to the header, instead of replacing it, puts its own value last.
        Country::of(request.headers().get_all(name).last()?.as_bytes())
    }

    fn by_address(&self, request: &HttpRequest) -> Option<Country> {
        let record = self.database.as_ref()?.lookup(self.proxies.address(request)).ok()?;
        let code = |path: &[_]| record.decode_path::<&str>(path).ok()?;
        // Vendors differ: MaxMind and DB-IP use `country.iso_code`, IPinfo Lite `country_code`, and
        // IPinfo's other databases `country`.
        let code = code(&path!["country", "iso_code"])
            .or_else(|| code(&path!["country_code"]))
            .or_else(|| code(&path!["country"]))?;
        Country::of(code.as_bytes())
    }
}
