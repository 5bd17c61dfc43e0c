//! `/healthz` and `/readyz`.
//!
//! A node that has been ready stays so until it is told to stop or breaks for good. If readiness followed the stores,
//! their outage would take every node out of the balancer at once, cached answers and all.

use std::sync::atomic::{AtomicBool, Ordering};

use actix_web::http::StatusCode;
use actix_web::http::header::{CACHE_CONTROL, ContentType};
use actix_web::{HttpResponse, web};

#[derive(Debug, Default)]
pub struct Health {
    has_started: AtomicBool,
    is_stopping: AtomicBool,
    is_broken: AtomicBool,
}

impl Health {
    pub(crate) fn started(&self) {
        self.has_started.store(true, Ordering::Relaxed);
    }

    /// Fails `/readyz` from now on, for a fault that only a restart ends.
    pub fn broken(&self) {
        self.is_broken.store(true, Ordering::Relaxed);
    }

    pub(crate) fn stopping(&self) {
        self.is_stopping.store(true, Ordering::Relaxed);
    }
}

/// A balancer asks at the root, and a monitor outside it can reach only the base URL's path.
pub(crate) fn routes(config: &mut web::ServiceConfig, base_path: &str) {
    routes_under(config, "");
    if !base_path.is_empty() {
        routes_under(config, base_path);
    }
}

fn routes_under(config: &mut web::ServiceConfig, path: &str) {
    config.service(
        web::resource(format!("{path}/healthz")).to(async || reply(StatusCode::OK, "ok\n")),
    );
    config.service(web::resource(format!("{path}/readyz")).to(
        async |health: web::Data<Health>| {
            if health.is_stopping.load(Ordering::Relaxed) {
                reply(StatusCode::SERVICE_UNAVAILABLE, "stopping\n")
            } else if health.is_broken.load(Ordering::Relaxed) {
                reply(StatusCode::SERVICE_UNAVAILABLE, "broken; see the log\n")
            } else if health.has_started.load(Ordering::Relaxed) {
                reply(StatusCode::OK, "ok\n")
            } else {
                reply(StatusCode::SERVICE_UNAVAILABLE, "starting\n")
            }
        },
    ));
}

fn reply(status: StatusCode, text: &'static str) -> HttpResponse {
    HttpResponse::build(status)
        .insert_header(ContentType::plaintext())
        .insert_header((CACHE_CONTROL, "no-store"))
        .body(text)
}
