//! Signing in and out.

use actix_web::web;
use askama::Template;
use serde::Deserialize;
use shortener_core::Password;

use crate::Result;
use crate::web_app::paths::within_app;
use crate::web_app::{Complaint, Notice, Viewer, cookies};

#[derive(Template)]
#[template(path = "accounts/sign_in.html")]
struct Page<'a> {
    viewer: &'a Viewer,
    typed_name: &'a str,
    complaint: &'a Complaint,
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
}

pub(in crate::web_app) async fn show(viewer: Viewer) -> Result {
    Ok(match viewer.member {
        Some(_) => viewer.redirect(&next(&viewer)?).finish(),
        None => {
            viewer.show(&Page { viewer: &viewer, typed_name: "", complaint: &Complaint::default() })
        }
    })
}

pub(in crate::web_app) async fn begin(viewer: Viewer, payload: web::Payload) -> Result {
    let (Form { name, password }, next) = (viewer.form(payload).await?, next(&viewer)?);
    let attempt = viewer.service.accounts.sign_in(&name, password);
    Ok(match viewer.service.gate.guess(&viewer.request, &name, attempt).await {
        Ok(token) => viewer.sign_in(&token, viewer.redirect(&next)),
        Err(problem) => {
            let complaint = Complaint::of(problem);
            complaint.mark(viewer.show(&Page {
                viewer: &viewer,
                typed_name: &name,
                complaint: &complaint,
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
