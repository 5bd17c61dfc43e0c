//! What happens around every page: posts from other sites are turned away, and a problem becomes a page.

use actix_web::body::MessageBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::header::{CONTENT_SECURITY_POLICY, REFERRER_POLICY};
use actix_web::middleware::{DefaultHeaders, Next};
use actix_web::{HttpMessage, HttpRequest, HttpResponse, web};
use askama::Template;
use manage::Reason;
use shortener_core::Site;

use super::accounts::sign_in;
use super::once::SentForm;
use super::paths::with_query;
use super::{FormError, Notice, Viewer};
use crate::{Problem, Service};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
                      connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

#[derive(Template)]
#[template(path = "problem.html")]
struct Page<'a> {
    viewer: &'a Viewer,
    title: &'static str,
    form_error: &'a FormError,
}

pub(super) fn protective_headers() -> DefaultHeaders {
    // With `no-referrer`, our own forms would be posted with `Origin: null`.
    DefaultHeaders::new()
        .add((CONTENT_SECURITY_POLICY, POLICY))
        .add((REFERRER_POLICY, "same-origin"))
}

pub(super) async fn surround(
    service: web::Data<Service>,
    request: ServiceRequest,
    next: Next<impl MessageBody + 'static>,
) -> actix_web::Result<ServiceResponse> {
    let response = if request.method().is_safe() || is_ours(request.request(), service.site()) {
        next.call(request).await?.map_into_boxed_body()
    } else {
        let detail = "That form was not sent from a page of this site, so nothing was changed.";
        request.error_response(Problem::from(Reason::Forbidden.because(detail)))
    };
    let problem = response.response().error().and_then(|error| error.as_error::<Problem>());
    let Some(problem) = problem.cloned() else { return Ok(response) };
    let page = explain(&Viewer::so_far(response.request()), problem);
    Ok(response.into_response(page))
}

/// No page can forge these headers. Browsers send the first only to https and localhost.
fn is_ours(request: &HttpRequest, site: &Site) -> bool {
    let header = |name| request.headers().get(name).and_then(|value| value.to_str().ok());
    match (header("sec-fetch-site"), header("origin")) {
        (Some(relation), _) => relation == "same-origin",
        (None, Some(origin)) => {
            let scheme = if site.base_url().is_https() { "https://" } else { "http://" };
            // A proxy may have replaced `Host`.
            origin.strip_prefix(scheme).is_some_and(|host| Some(host) == header("host"))
                || site.base_url().to_string().strip_suffix(site.path()) == Some(origin)
        }
        (None, None) => false,
    }
}

fn explain(viewer: &Viewer, problem: Problem) -> HttpResponse {
    let title = match problem.status {
        401 => return lead_to_sign_in(viewer),
        403 => "That is not allowed",
        404 => "Nothing here",
        429 => "A little slower, please",
        500 => "Something went wrong",
        501.. => "Back in a moment",
        _ => "That did not work",
    };
    let form_error = FormError::of(problem);
    form_error.mark(viewer.show(&Page { viewer, title, form_error: &form_error }))
}

fn lead_to_sign_in(viewer: &Viewer) -> HttpResponse {
    if viewer.request.method().is_safe() {
        return viewer.redirect(&viewer.sign_in_path()).finish();
    }
    let sent = viewer.request.extensions().get::<SentForm>().cloned();
    match sent.filter(|SentForm(form)| is_worth_keeping(viewer, form)) {
        Some(SentForm(form)) => sign_in::keeping(viewer, &String::from_utf8_lossy(&form)),
        None => viewer
            .done(
                Notice::NotSaved,
                &with_query("/sign-in", &[("next", &format!("/{}", viewer.section()))]),
            )
            .finish(),
    }
}

/// A form with passwords is better typed again. So is one that is only a button, such as Delete, since
/// whoever signs in next would be offered it without knowing what it does.
fn is_worth_keeping(viewer: &Viewer, form: &[u8]) -> bool {
    let is_a_button = |pair: &[u8]| {
        pair.starts_with(b"is_confirmed=")
            || (pair.starts_with(b"action=") && pair != b"action=save")
    };
    viewer.section() != "account"
        && !["/revoke", "/lift"].iter().any(|end| viewer.request.path().ends_with(end))
        && !form.split(|&byte| byte == b'&').any(is_a_button)
}
