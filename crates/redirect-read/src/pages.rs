//! The pages that a visitor gets in place of a redirect. They have no script and load nothing.

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use actix_web::http::header::{self, ContentType, HeaderValue};
use askama::Template;
use runtime::Limited;
use shortener_core::Gone;

/// It has no `form-action`, under which Chrome would block the redirect that answers a form.
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; frame-ancestors 'none'";

const LENS: &str = "M3 10.5a7.5 7.5 0 1 0 15 0 7.5 7.5 0 1 0-15 0M16 16l5 5";
const CLOCK: &str = "M3 12a9 9 0 1 0 18 0 9 9 0 1 0-18 0M12 7v5l3 2";
const BARRED: &str = "M3 12a9 9 0 1 0 18 0 9 9 0 1 0-18 0M6 6l12 12";
const DASH: &str = "M3 12a9 9 0 1 0 18 0 9 9 0 1 0-18 0M8 12h8";
const LOCK: &str = "M5 11h14v10H5zM8 11V7a4 4 0 0 1 8 0v4M12 15v2";
const ARROW: &str = "M6 18 18 6M8 6h10v10";

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    icon: &'a str,
    title: &'a str,
    text: &'a str,
    offer: Offer<'a>,
}

/// What the visitor can do next. `link` is the short link's own path and query.
enum Offer<'a> {
    Nothing,
    Password {
        link: &'a str,
        complaint: Option<&'a str>,
    },
    /// A form, which the programs that only look at links do not send.
    Visit {
        link: &'a str,
    },
    Destination {
        link: &'a str,
        before: &'a str,
        host: &'a str,
        after: &'a str,
    },
}

impl Page<'_> {
    fn with_status(&self, status: StatusCode) -> HttpResponse {
        HttpResponse::build(status)
            .insert_header(ContentType::html())
            .insert_header((header::CACHE_CONTROL, "no-store"))
            .insert_header((header::CONTENT_SECURITY_POLICY, POLICY))
            .insert_header((header::REFERRER_POLICY, "no-referrer"))
            .body(self.to_string())
    }
}

fn notice(status: StatusCode, icon: &str, title: &str, text: &str) -> HttpResponse {
    Page { icon, title, text, offer: Offer::Nothing }.with_status(status)
}

fn retry_after(seconds: u64, mut response: HttpResponse) -> HttpResponse {
    response.headers_mut().insert(header::RETRY_AFTER, seconds.into());
    response
}

pub(crate) fn not_found() -> HttpResponse {
    let advice = "Check the address for a typing mistake. Capital letters matter.";
    notice(StatusCode::NOT_FOUND, LENS, "There is no such link", advice)
}

pub(crate) fn gone(why: Gone) -> HttpResponse {
    let ask = "Whoever sent it to you may have a new one.";
    let (icon, title, text) = match why {
        Gone::Disabled => (DASH, "This link has been turned off", ask),
        Gone::Deleted => (DASH, "This link has been deleted", ask),
        Gone::Expired => (CLOCK, "This link has expired", ask),
        Gone::UsedUp => (DASH, "This link has been used up", ask),
        Gone::Blocked => (
            BARRED,
            "This link has been blocked",
            "The people who run this service have stopped it. Take care with the message that it came in.",
        ),
    };
    notice(StatusCode::GONE, icon, title, text)
}

pub(crate) fn unavailable() -> HttpResponse {
    let advice = "The fault is ours, and the link may well be right. Try again in a moment.";
    retry_after(1, notice(StatusCode::SERVICE_UNAVAILABLE, CLOCK, "We cannot look this up", advice))
}

pub(crate) fn internal_error() -> HttpResponse {
    let text = "The fault is ours, and the link may well be right.";
    notice(StatusCode::INTERNAL_SERVER_ERROR, DASH, "Something went wrong", text)
}

pub(crate) fn too_many_misses(limited: Limited) -> HttpResponse {
    let advice = "Your network has asked for many links that do not exist. Try again in a moment.";
    let page = notice(StatusCode::TOO_MANY_REQUESTS, CLOCK, "Too many requests", advice);
    retry_after(limited.retry_after_seconds, page)
}

pub(crate) fn query_too_long() -> HttpResponse {
    let text =
        "This link passes on what follows its question mark, but only up to 4,096 characters.";
    notice(StatusCode::URI_TOO_LONG, DASH, "The address is too long", text)
}

pub(crate) fn wrong_method() -> HttpResponse {
    let text = "A short link answers only GET, HEAD and POST.";
    let mut page =
        notice(StatusCode::METHOD_NOT_ALLOWED, DASH, "This is for following links", text);
    page.headers_mut().insert(header::ALLOW, HeaderValue::from_static("GET, HEAD, POST"));
    page
}

/// Why the form for a password is shown.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Asking {
    First,
    Wrong,
    TooOften(Limited),
    Busy,
}

pub(crate) fn password(link: &str, why: Asking) -> HttpResponse {
    let form = |status, complaint| {
        let (title, text) =
            ("This link has a password", "Whoever sent it to you can tell you what it is.");
        Page { icon: LOCK, title, text, offer: Offer::Password { link, complaint } }
            .with_status(status)
    };
    match why {
        Asking::First => form(StatusCode::OK, None),
        Asking::Wrong => form(StatusCode::FORBIDDEN, Some("That is not the password.")),
        Asking::TooOften(limited) => {
            let complaint = "There have been too many attempts. Try again in a minute.";
            retry_after(
                limited.retry_after_seconds,
                form(StatusCode::TOO_MANY_REQUESTS, Some(complaint)),
            )
        }
        Asking::Busy => {
            let complaint = "We could not check it just now. Try again in a moment.";
            retry_after(1, form(StatusCode::SERVICE_UNAVAILABLE, Some(complaint)))
        }
    }
}

pub(crate) fn withheld(link: &str) -> HttpResponse {
    let (title, text) = (
        "You have been sent a link",
        "It can be opened only so many times, so there is no preview.",
    );
    Page { icon: ARROW, title, text, offer: Offer::Visit { link } }.with_status(StatusCode::OK)
}

pub(crate) fn preview(link: &str, url: &str, varies: bool) -> HttpResponse {
    let text = if varies {
        "Others may be sent elsewhere, by their device, country or language."
    } else {
        "Go on if you trust the site."
    };
    let (before, rest) = url.split_at(url.find("://").map_or(0, |at| at + "://".len()));
    let (host, after) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let offer = Offer::Destination { link, before, host, after };
    Page { icon: ARROW, title: "Where this link leads", text, offer }.with_status(StatusCode::OK)
}
