//! The web app under `/_/`, rendered on the server. Its pages work without JavaScript, and each
//! change is a posted form.
//!
//! A handler takes a [`Viewer`], reads a query or a form, calls a use case of `manage`, and renders
//! a template from `templates/`. Its form's struct holds the text as it was typed, so that a
//! refused form can be shown again with a [`FormError`].

mod accounts;
mod assets;
mod cookies;
mod error_page;
mod form_error;
mod jobs;
mod links;
mod notice;
mod once;
mod paths;
mod security;
mod statistics;
mod takedowns;
mod viewer;

use actix_web::middleware::from_fn;
use actix_web::web::{self, post};
use manage::Reason;
use shortener_core::{Site, Token};

use crate::{Result, get_or_head};
use accounts::{keys, own_account, people, person, sign_in, welcome};
use form_error::FormError;
use links::{bulk, edit, home, import, list, page};
use notice::Notice;
use statistics::overview;
use viewer::Viewer;

pub(crate) fn routes(config: &mut web::ServiceConfig) {
    config.service(
        web::scope("/_")
            // The middleware that is added last sees a request first.
            .wrap(from_fn(once::act_once))
            .wrap(from_fn(security::reject_cross_site_posts))
            .wrap(from_fn(error_page::render_problems))
            .wrap(security::headers())
            .route("", get_or_head().to(async |viewer: Viewer| viewer.redirect("/").finish()))
            .route("/", get_or_head().to(home::show))
            .route("/", post().to(home::shorten))
            .route("/links", get_or_head().to(list::show))
            .route("/links", post().to(bulk::change))
            .route("/links/{code}", get_or_head().to(page::show))
            .route("/links/{code}/edit", get_or_head().to(edit::show))
            .route("/links/{code}/edit", post().to(edit::save))
            .route("/import", get_or_head().to(import::show))
            .route("/import", post().to(import::receive))
            .route("/export", get_or_head().to(list::export))
            .route("/overview", get_or_head().to(overview::show))
            .route("/sign-in", get_or_head().to(sign_in::show))
            .route("/sign-in", post().to(sign_in::submit))
            .route("/sign-out", post().to(sign_in::sign_out))
            .route("/welcome", get_or_head().to(welcome::show))
            .route("/welcome", post().to(welcome::accept))
            .route("/account", get_or_head().to(own_account::show))
            .route("/account", post().to(own_account::change_password))
            .route("/keys", get_or_head().to(keys::show))
            .route("/keys", post().to(keys::create))
            .route("/keys/{id}/revoke", post().to(keys::revoke))
            .route("/people", get_or_head().to(people::show))
            .route("/people", post().to(people::invite))
            .route("/people/{name}", get_or_head().to(person::show))
            .route("/people/{name}", post().to(person::change))
            .route("/takedowns", get_or_head().to(takedowns::show))
            .route("/takedowns", post().to(takedowns::create))
            .route("/takedowns/{id}/lift", post().to(takedowns::lift))
            .route("/jobs", get_or_head().to(jobs::show))
            .route("/zone", post().to(viewer::remember_zone))
            .route("/assets/{name}", get_or_head().to(assets::get))
            .default_service(web::to(async |_: Viewer| no_such_page())),
    );
}

/// The URL at which an invited user chooses a password. The token goes in the query, because that
/// is never logged.
pub fn invitation_url(site: &Site, token: &Token) -> String {
    format!("{}/_/welcome?token={}", site.base_url(), token.expose())
}

fn no_such_page() -> Result {
    Err(Reason::NotFound.because("There is no page at this address.").into())
}
