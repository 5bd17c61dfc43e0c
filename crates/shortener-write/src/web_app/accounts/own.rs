//! The viewer's own account: their password, and the bookmarklet.

use actix_web::web;
use askama::Template;
use manage::SHORTEST_PASSWORD;
use serde::Deserialize;
use shortener_core::{Password, Token};

use super::typed_twice;
use crate::Result;
use crate::web_app::{Complaint, Notice, Viewer};

#[derive(Template)]
#[template(path = "accounts/own.html")]
struct Page<'a> {
    viewer: &'a Viewer,
    complaint: &'a Complaint,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Form {
    current: Password,
    password: Password,
    repeat: Password,
}

pub(in crate::web_app) async fn show(viewer: Viewer) -> Result {
    viewer.caller()?;
    Ok(viewer.show(&Page { viewer: &viewer, complaint: &Complaint::default() }))
}

pub(in crate::web_app) async fn change_password(viewer: Viewer, payload: web::Payload) -> Result {
    let (caller, form) = (viewer.caller()?, viewer.form::<Form>(payload).await?);
    let changed: Result<Token> = async {
        let new = typed_twice(form.password, &form.repeat)?;
        let attempt = viewer.service.accounts.change_password(&caller, form.current, new);
        viewer.service.gate.guess(&viewer.request, viewer.name(), attempt).await
    }
    .await;
    Ok(match changed {
        Ok(token) => {
            viewer.sign_in(&token, viewer.done(Notice::PasswordChanged, "/account").finish())
        }
        Err(problem) => {
            let complaint = Complaint::of(problem);
            complaint.mark(viewer.show(&Page { viewer: &viewer, complaint: &complaint }))
        }
    })
}

impl Page<'_> {
    /// It only opens the form, so that it holds no secret and no page can use it to make a link.
    fn bookmarklet(&self) -> String {
        let home = self.viewer.site().base_url();
        format!(
            "javascript:void(open('{home}/_/?'+new URLSearchParams({{url:location.href,title:document.title.slice(0,500)}}),'_blank','noopener'))"
        )
    }
}
