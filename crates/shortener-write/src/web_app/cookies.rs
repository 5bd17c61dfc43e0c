//! The web app's cookies. No script can read one, and none is sent with a visit to a short link.

use actix_web::HttpRequest;
use actix_web::http::header::{COOKIE, HeaderName, SET_COOKIE};
use cookie::time::Duration;
use cookie::{Cookie, SameSite};
use manage::SIGN_IN_DAYS;

use super::Viewer;

pub(super) const SIGN_IN: Kind =
    Kind { name: "shortener_sign_in", lifetime: Duration::days(SIGN_IN_DAYS as i64) };
pub(super) const ZONE: Kind = Kind { name: "shortener_zone", lifetime: Duration::days(365) };
pub(super) const NOTICE: Kind = Kind { name: "shortener_notice", lifetime: Duration::MINUTE };

pub(super) struct Kind {
    name: &'static str,
    lifetime: Duration,
}

impl Kind {
    pub fn read(&self, request: &HttpRequest) -> Option<String> {
        // Another program on this host may have set a cookie that is not ASCII.
        let headers = request
            .headers()
            .get_all(COOKIE)
            .map(|value| String::from_utf8_lossy(value.as_bytes()));
        let mut cookies = headers.flat_map(Cookie::split_parse).flatten();
        cookies.find(|cookie| cookie.name() == self.name).map(|cookie| cookie.value().to_owned())
    }

    pub fn set(&self, viewer: &Viewer, value: &str) -> (HeaderName, String) {
        // `Strict` would sign out whoever comes by the bookmarklet or by a link in a chat.
        let cookie = Cookie::build((self.name, value))
            .path(format!("{}/", viewer.root))
            .http_only(true)
            .same_site(SameSite::Lax)
            .secure(viewer.site().base_url().is_https())
            .max_age(self.lifetime);
        (SET_COOKIE, cookie.to_string())
    }

    pub fn remove(&self, viewer: &Viewer) -> (HeaderName, String) {
        Self { lifetime: Duration::ZERO, ..*self }.set(viewer, "")
    }
}
