//! The JSON API. A handler takes its actor from an extractor, reads the request, calls a use case
//! of `manage` and builds the reply.
//!
//! The doc comments on handlers, on schemas and on the fields of parameters are the text of the
//! OpenAPI document, so they are written for the API's users.

mod batch;
mod domains;
mod edits;
mod jobs;
mod keys;
mod link_schemas;
mod links;
mod openapi;
mod qr;
mod shorten;
mod statistics;
mod tags;
mod takedowns;
mod transfer;
mod users;

use actix_web::http::StatusCode;
use actix_web::http::header::{ALLOW, HeaderName, HeaderValue, LOCATION};
use actix_web::{HttpResponse, Resource, ResponseError, web};
use manage::{Progress, Reason};

use crate::{Problem, Service, get_or_head};
pub use keys::KeyReply;
pub use link_schemas::LinkReply;
pub use users::UserReply;

/// The `Location` header for a path of this API.
fn location(service: &Service, path: &str) -> (HeaderName, String) {
    (LOCATION, format!("{}{path}", service.site().path()))
}

pub(crate) fn routes(config: &mut web::ServiceConfig, base_path: &str) {
    config
        .service(resource("/shorten", "POST").post(shorten::create))
        .service(resource("/shorten/batch", "POST").post(batch::shorten))
        .service(resource("/urls", "GET, HEAD").route(get_or_head().to(links::list)))
        .service(
            resource("/urls/{code}", "GET, HEAD, PATCH, DELETE")
                .route(get_or_head().to(links::get))
                .patch(edits::edit)
                .delete(edits::delete),
        )
        .service(
            resource("/urls/{code}/stats", "GET, HEAD")
                .route(get_or_head().to(statistics::of_link)),
        )
        .service(resource("/urls/{code}/qr", "GET, HEAD").route(get_or_head().to(qr::get)))
        .service(resource("/api/domains", "GET, HEAD").route(get_or_head().to(domains::list)))
        .service(resource("/api/domains/{name}", "GET, HEAD").route(get_or_head().to(domains::get)))
        .service(resource("/api/tags", "GET, HEAD").route(get_or_head().to(tags::list)))
        .service(
            resource("/api/tags/{name}", "GET, HEAD, PATCH, DELETE")
                .route(get_or_head().to(tags::get))
                .patch(tags::rename)
                .delete(tags::delete),
        )
        .service(
            resource("/api/takedowns", "GET, HEAD, POST")
                .route(get_or_head().to(takedowns::list))
                .post(takedowns::create),
        )
        .service(
            resource("/api/takedowns/{id}", "GET, HEAD, DELETE")
                .route(get_or_head().to(takedowns::get))
                .delete(takedowns::lift),
        )
        .service(resource("/api/jobs", "GET, HEAD").route(get_or_head().to(jobs::list)))
        .service(resource("/api/import", "POST").post(transfer::import))
        .service(resource("/api/export", "GET, HEAD").route(get_or_head().to(transfer::export)))
        .service(resource("/api/stats", "GET, HEAD").route(get_or_head().to(statistics::of_many)))
        .service(
            resource("/api/users", "GET, HEAD, POST")
                .route(get_or_head().to(users::list))
                .post(users::create),
        )
        .service(
            resource("/api/users/{name}", "GET, HEAD, PATCH, DELETE")
                .route(get_or_head().to(users::get))
                .patch(users::update)
                .delete(users::delete),
        )
        .service(
            resource("/api/keys", "GET, HEAD, POST")
                .route(get_or_head().to(keys::list))
                .post(keys::create),
        )
        .service(
            resource("/api/keys/{id}", "GET, HEAD, DELETE")
                .route(get_or_head().to(keys::get))
                .delete(keys::revoke),
        )
        .configure(|config| openapi::routes(config, base_path));
}

/// The reply to a deletion that edits many links: 204 if its job has finished, or 202 if it is
/// still running.
fn done_or_accepted(progress: Progress) -> HttpResponse {
    HttpResponse::new(match progress {
        Progress::Done => StatusCode::NO_CONTENT,
        Progress::UnderWay => StatusCode::ACCEPTED,
    })
}

/// A resource that answers 405, with `methods` as the `Allow` header, to any method that is not
/// given a route.
fn resource(path: &str, methods: &'static str) -> Resource {
    web::resource(path).default_service(web::to(move || async move {
        let detail = format!("This route takes only {methods}.");
        let problem = Problem::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", detail);
        let mut response = problem.error_response();
        response.headers_mut().insert(ALLOW, HeaderValue::from_static(methods));
        response
    }))
}

pub(crate) async fn no_such_route() -> HttpResponse {
    let detail = "There is no such route. /api/docs/ lists them.";
    Problem::from(Reason::NotFound.because(detail)).error_response()
}
