//! Signing in and out.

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
        Some(_) => viewer.redirect(&next(&viewer)?).finish(),
        None => viewer.show(&Page {
            viewer: &viewer,
            path: viewer.here(),
            form: &Form::default(),
            form_error: &FormError::default(),
        }),
    })
}

/// The sign-in page in answer to a form, which it carries along so that nothing typed is lost.
pub(in crate::web_app) fn keeping(viewer: &Viewer, sent: &str) -> HttpResponse {
    let form = Form { kept: Some(sent.to_owned()), ..Form::default() };
    let mut page = viewer.show(&Page {
        viewer,
        path: viewer.sign_in_path(),
        form: &form,
        form_error: &FormError::default(),
    });
    *page.status_mut() = StatusCode::UNAUTHORIZED;
    page
}

pub(in crate::web_app) async fn begin(viewer: Viewer, payload: web::Payload) -> Result {
    let (form, next) = (viewer.form::<Form>(payload).await?, next(&viewer)?);
    let attempt = viewer.service.accounts.sign_in(&form.name, form.password.clone());
    Ok(match (viewer.gate().guess(&viewer.request, &form.name, attempt).await, &form.kept) {
        (Ok(token), None) => viewer.sign_in(&token, viewer.redirect(&next).finish()),
        (Ok(token), Some(kept)) => {
            let fields = serde_html_form::from_str(kept).unwrap_or_default();
            viewer
                .sign_in(&token, viewer.show(&ResumePage { viewer: &viewer, path: &next, fields }))
        }
        (Err(problem), _) => {
            let form_error = FormError::of(problem);
            form_error.mark(viewer.show(&Page {
                viewer: &viewer,
                path: viewer.here(),
                form: &form,
                form_error: &form_error,
            }))
        }
    })
}

pub(in crate::web_app) async fn end(viewer: Viewer) -> Result {
    if let Some(token) = cookies::SIGN_IN.read(&viewer.request) {
        viewer.service.accounts.sign_out(&token).await?;
    }
    Ok(viewer
        .done(Notice::SignedOut, "/sign-in")
        .append_header(cookies::SIGN_IN.remove(&viewer))
        .finish())
}

fn next(viewer: &Viewer) -> Result<String> {
    Ok(within_app(&viewer.query::<Query>()?.next).unwrap_or("/").to_owned())
}
