//! The page that an invitation's link opens, where the user chooses a password.
//!
//! Only posting the form uses the invitation up, because chat programs and mail filters open links
//! too.

use actix_web::web;
use askama::Template;
use manage::MIN_PASSWORD_LENGTH;
use serde::Deserialize;
use shortener_core::{Password, Token, User};

use super::confirmed_password;
use crate::Result;
use crate::web_app::{FormError, Notice, Viewer};

#[derive(Template)]
#[template(path = "accounts/welcome.html")]
struct Page<'a> {
    viewer: &'a Viewer,
    user: User,
    form_error: &'a FormError,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Query {
    token: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Form {
    password: Password,
    repeat: Password,
}

pub(in crate::web_app) async fn show(viewer: Viewer) -> Result {
    page(&viewer, &FormError::default()).await
}

pub(in crate::web_app) async fn accept(viewer: Viewer, payload: web::Payload) -> Result {
    let (Query { token }, Form { password, repeat }) =
        (viewer.query()?, viewer.form(payload).await?);
    let accepted: manage::Result<Token> = async {
        viewer
            .service
            .accounts
            .accept_invitation(&token, confirmed_password(password, &repeat)?)
            .await
    }
    .await;
    match accepted {
        Ok(token) => Ok(viewer.with_sign_in_cookie(
            &token,
            viewer.redirect_with_notice(Notice::Welcome, "/").finish(),
        )),
        Err(error) => page(&viewer, &FormError::of(error)).await,
    }
}

/// Whether the request's query holds an invitation that can still be used.
pub(in crate::web_app) async fn has_invitation(viewer: &Viewer) -> bool {
    match viewer.query() {
        Ok(Query { token }) if !token.is_empty() => {
            viewer.service.accounts.invited(&token).await.is_ok()
        }
        _ => false,
    }
}

async fn page(viewer: &Viewer, form_error: &FormError) -> Result {
    let user = viewer.service.accounts.invited(&viewer.query::<Query>()?.token).await?;
    Ok(form_error.with_status(viewer.render(&Page { viewer, user, form_error })))
}
