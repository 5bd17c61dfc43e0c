//! Serves the health checks `/healthz` (liveness) and `/readyz` (readiness).
//!
//! A node that has become ready stays ready until it is told to stop or breaks for good. If
//! readiness depended on the database or Redis, their outage would take every node out of the load
//! balancer at once, although the nodes could still answer from their caches.

use std::sync::atomic::{AtomicBool, Ordering};

use actix_web::http::StatusCode;
use actix_web::http::header::{CACHE_CONTROL, ContentType};
use actix_web::{HttpResponse, web};

/// The state of this process that `/readyz` reports.
#[derive(Debug, Default)]
pub struct Health {
    has_started: AtomicBool,
    is_stopping: AtomicBool,
    is_broken: AtomicBool,
}

impl Health {
    pub(crate) fn mark_started(&self) {
        self.has_started.store(true, Ordering::Relaxed);
    }

    /// Makes `/readyz` fail from now on. It is for a fault that only a restart can fix.
    pub fn mark_broken(&self) {
        self.is_broken.store(true, Ordering::Relaxed);
    }

    pub(crate) fn mark_stopping(&self) {
        self.is_stopping.store(true, Ordering::Relaxed);
    }
}

/// Mounts the health checks at the root, where a load balancer asks, and under the base URL's path,
/// which is all that an outside monitor can reach.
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
