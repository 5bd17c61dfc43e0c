//! The web app under `/_/`. Its pages are whole without script, and each change is a form that is posted.

mod accounts;
mod assets;
mod cookies;
mod form_error;
mod frame;
mod jobs;
mod links;
mod notice;
mod once;
mod paths;
mod statistics;
mod takedowns;
mod viewer;

use actix_web::middleware::from_fn;
use actix_web::web::{self, post};
use manage::Reason;
use shortener_core::{Site, Token};

use crate::{Result, read};
use accounts::{keys, own, people, person, sign_in, welcome};
use form_error::FormError;
use links::{bulk, edit, home, import, list, page};
use notice::Notice;
use statistics::overview;
use viewer::Viewer;

pub(crate) fn routes(config: &mut web::ServiceConfig) {
    config.service(
        web::scope("/_")
            .wrap(from_fn(once::act_once))
            .wrap(from_fn(frame::surround))
            .wrap(frame::protective_headers())
            .route("", read().to(async |viewer: Viewer| viewer.redirect("/").finish()))
            .route("/", read().to(home::show))
            .route("/", post().to(home::shorten))
            .route("/links", read().to(list::show))
            .route("/links", post().to(bulk::change))
            .route("/links/{code}", read().to(page::show))
            .route("/links/{code}/edit", read().to(edit::show))
            .route("/links/{code}/edit", post().to(edit::save))
            .route("/import", read().to(import::show))
            .route("/import", post().to(import::receive))
            .route("/export", read().to(list::export))
            .route("/overview", read().to(overview::show))
            .route("/sign-in", read().to(sign_in::show))
            .route("/sign-in", post().to(sign_in::begin))
            .route("/sign-out", post().to(sign_in::end))
            .route("/welcome", read().to(welcome::show))
            .route("/welcome", post().to(welcome::accept))
            .route("/account", read().to(own::show))
            .route("/account", post().to(own::change_password))
            .route("/keys", read().to(keys::show))
            .route("/keys", post().to(keys::create))
            .route("/keys/{id}/revoke", post().to(keys::revoke))
            .route("/people", read().to(people::show))
            .route("/people", post().to(people::invite))
            .route("/people/{name}", read().to(person::show))
            .route("/people/{name}", post().to(person::change))
            .route("/takedowns", read().to(takedowns::show))
            .route("/takedowns", post().to(takedowns::create))
            .route("/takedowns/{id}/lift", post().to(takedowns::lift))
            .route("/jobs", read().to(jobs::show))
            .route("/zone", post().to(viewer::remember_zone))
            .route("/assets/{name}", read().to(assets::get))
            .default_service(web::to(async |_: Viewer| no_such_page())),
    );
}

/// The token is in the query, which is never logged.
pub fn invitation_url(site: &Site, token: &Token) -> String {
    format!("{}/_/welcome?token={}", site.base_url(), token.expose())
}

fn no_such_page() -> Result {
    Err(Reason::NotFound.because("There is no page at this address.").into())
}
