//! What happens around every request to this tier: an id, a line in the log, and the metrics.

use std::time::Instant;

use actix_web::body::MessageBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::Method;
use actix_web::http::header::{CACHE_CONTROL, HeaderValue, X_CONTENT_TYPE_OPTIONS};
use actix_web::middleware::Next;
use actix_web::{HttpRequest, web};
use runtime::{HttpMetrics, RequestId};
use tracing::Instrument;

use crate::Service;

pub(crate) async fn observe(
    metrics: web::Data<HttpMetrics>,
    service: web::Data<Service>,
    request: ServiceRequest,
    next: Next<impl MessageBody>,
) -> actix_web::Result<ServiceResponse<impl MessageBody>> {
    let arrived = Instant::now();
    let id = RequestId::of(request.request());
    let mut response = next.call(request).instrument(id.span()).await?;

    let (status, took) = (response.status(), arrived.elapsed());
    let route = route(response.request(), service.links.site().path());
    metrics.route("write", &route, &[status]).record(status, took);
    id.log(response.request(), status, took);

    let headers = response.headers_mut();
    id.add_to(headers);
    if !headers.contains_key(CACHE_CONTROL) {
        headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    }
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    Ok(response)
}

/// One of a fixed set of labels, whatever the request says.
fn route(request: &HttpRequest, base_path: &str) -> String {
    let method = request.method();
    let pattern = request.match_pattern();
    match (method, pattern.as_deref().and_then(|pattern| pattern.strip_prefix(base_path))) {
        (&Method::GET | &Method::POST | &Method::PATCH | &Method::DELETE, Some(pattern))
            if !pattern.is_empty() =>
        {
            format!("{method} {pattern}")
        }
        _ => "other".to_owned(),
    }
}
