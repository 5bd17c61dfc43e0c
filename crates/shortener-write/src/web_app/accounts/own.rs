//! The viewer's own account: their password, and the bookmarklet.

use actix_web::web;
use askama::Template;
use manage::MIN_PASSWORD_LENGTH;
use serde::Deserialize;
use shortener_core::{Password, Token};

use super::typed_twice;
use crate::Result;
use crate::web_app::{FormError, Notice, Viewer};

#[derive(Template)]
#[template(path = "accounts/own.html")]
struct Page<'a> {
    viewer: &'a Viewer,
    form_error: &'a FormError,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Form {
    current: Password,
    password: Password,
    repeat: Password,
}

pub(in crate::web_app) async fn show(viewer: Viewer) -> Result {
    viewer.actor()?;
    Ok(viewer.show(&Page { viewer: &viewer, form_error: &FormError::default() }))
}

pub(in crate::web_app) async fn change_password(viewer: Viewer, payload: web::Payload) -> Result {
    let (actor, form) = (viewer.actor()?, viewer.form::<Form>(payload).await?);
    let changed: Result<Token> = async {
        let new = typed_twice(form.password, &form.repeat)?;
        let attempt = viewer.service.accounts.change_password(&actor, form.current, new);
        viewer.gate().guess(&viewer.request, viewer.name(), attempt).await
    }
    .await;
    Ok(match changed {
        Ok(token) => {
            viewer.sign_in(&token, viewer.done(Notice::PasswordChanged, "/account").finish())
        }
        Err(problem) => {
            let form_error = FormError::of(problem);
            form_error.mark(viewer.show(&Page { viewer: &viewer, form_error: &form_error }))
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
