//! The sign-in page, and signing out.
//!
//! If a form arrives after its sign-in has ended, the sign-in page keeps its body in a hidden
//! field. After signing in, the viewer is offered to send it again.

use actix_web::http::StatusCode;
use actix_web::{HttpResponse, web};
use askama::Template;
use serde::Deserialize;
use shortener_core::Password;

use crate::Result;
use crate::web_app::paths::within_app;
use crate::web_app::{FormError, Notice, Viewer, cookies};

#[derive(Template)]
#[template(path = "accounts/sign_in.html")]
struct Page<'a> {
    viewer: &'a Viewer,
    /// Where the form is posted.
    path: String,
    form: &'a Form,
    form_error: &'a FormError,
}

/// Offers to send a kept form again, now that the viewer is signed in.
#[derive(Template)]
#[template(path = "accounts/resume.html")]
struct ResumePage<'a> {
    viewer: &'a Viewer,
    path: &'a str,
    fields: Vec<(String, String)>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Query {
    next: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Form {
    name: String,
    password: Password,
    /// The body of a form that was sent after the last sign-in had ended.
    kept: Option<String>,
}

pub(in crate::web_app) async fn show(viewer: Viewer) -> Result {
    Ok(match viewer.principal {
        Some(_) => viewer.redirect(&next_path(&viewer)?).finish(),
        None => viewer.render(&Page {
            viewer: &viewer,
            path: viewer.current_path(),
            form: &Form::default(),
            form_error: &FormError::default(),
        }),
    })
}

/// Answers a form whose sign-in has ended with the sign-in page, which carries the form's body
/// along so that nothing typed is lost.
pub(in crate::web_app) fn show_with_kept_form(viewer: &Viewer, sent: &str) -> HttpResponse {
    let form = Form { kept: Some(sent.to_owned()), ..Form::default() };
    let mut page = viewer.render(&Page {
        viewer,
        path: viewer.sign_in_path(),
        form: &form,
        form_error: &FormError::default(),
    });
    *page.status_mut() = StatusCode::UNAUTHORIZED;
    page
}

pub(in crate::web_app) async fn submit(viewer: Viewer, payload: web::Payload) -> Result {
    let (form, next) = (viewer.form::<Form>(payload).await?, next_path(&viewer)?);
    let attempt = viewer.service.accounts.sign_in(&form.name, form.password.clone());
    Ok(
        match (
            viewer.gate().limit_password_guesses(&viewer.request, &form.name, attempt).await,
            &form.kept,
        ) {
            (Ok(token), None) => {
                viewer.with_sign_in_cookie(&token, viewer.redirect(&next).finish())
            }
            (Ok(token), Some(kept)) => {
                let fields = serde_html_form::from_str(kept).unwrap_or_default();
                viewer.with_sign_in_cookie(
                    &token,
                    viewer.render(&ResumePage { viewer: &viewer, path: &next, fields }),
                )
            }
            (Err(problem), _) => {
                let form_error = FormError::of(problem);
                form_error.with_status(viewer.render(&Page {
                    viewer: &viewer,
                    path: viewer.current_path(),
                    form: &form,
                    form_error: &form_error,
                }))
            }
        },
    )
}

pub(in crate::web_app) async fn sign_out(viewer: Viewer) -> Result {
    if let Some(token) = cookies::SIGN_IN.read(&viewer.request) {
        viewer.service.accounts.sign_out(&token).await?;
    }
    Ok(viewer
        .redirect_with_notice(Notice::SignedOut, "/sign-in")
        .append_header(cookies::SIGN_IN.remove(&viewer))
        .finish())
}

/// Where to go after signing in: the `next` parameter if it is within the web app, or else the home
/// page.
fn next_path(viewer: &Viewer) -> Result<String> {
    Ok(within_app(&viewer.query::<Query>()?.next).unwrap_or("/").to_owned())
}
