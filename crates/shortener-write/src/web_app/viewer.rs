//! Who is looking at a page, from which time zone, and the replies that they get.

use std::pin::Pin;

use actix_web::dev::Payload;
use actix_web::http::header::{ContentType, LOCATION};
use actix_web::{FromRequest, HttpMessage, HttpRequest, HttpResponse, HttpResponseBuilder, web};
use askama::Template;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use manage::{Action, Actor, Grant, Principal, Reason};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use shortener_core::clicks::parse_zone;
use shortener_core::{Site, Token};

use super::paths::{parse_query, with_query};
use super::{Notice, cookies};
use crate::{Gate, Problem, Result, Service, input};

pub(super) struct Viewer {
    pub request: HttpRequest,
    pub service: web::Data<Service>,
    /// None unless they are signed in.
    pub principal: Option<Principal>,
    /// UTC until our script has said otherwise.
    pub zone: TimeZone,
    /// What the paths of the web app start with.
    pub root: String,
}

impl FromRequest for Viewer {
    type Error = Problem;
    type Future = Pin<Box<dyn Future<Output = Result<Self>>>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let request = request.clone();
        Box::pin(async move { Self::of(&request).await })
    }
}

impl Viewer {
    /// Reads the sign-in, and counts the request, only the first time that it is asked.
    pub async fn of(request: &HttpRequest) -> Result<Self> {
        let viewer = Self::so_far(request);
        let Some(token) = cookies::SIGN_IN.read(request).filter(|_| viewer.principal.is_none())
        else {
            return Ok(viewer);
        };
        let principal = viewer.service.accounts.signed_in(&token).await?;
        if let Some(principal) = &principal {
            viewer.gate().admit(request, principal, &token)?;
        }
        Ok(Self { principal, ..viewer })
    }

    /// What is known of them without asking the database again.
    pub fn so_far(request: &HttpRequest) -> Self {
        let service = request.app_data::<web::Data<Service>>().expect("the tier's scope has it");
        let zone = cookies::ZONE.read(request).and_then(|name| parse_zone(&name).ok());
        Self {
            request: request.clone(),
            service: service.clone(),
            principal: request.extensions().get().cloned(),
            zone: zone.unwrap_or(TimeZone::UTC),
            root: format!("{}/_", service.site().path()),
        }
    }

    /// The refusal leads to the sign-in page.
    pub fn actor(&self) -> Result<Actor> {
        let stranger = || Reason::Unauthenticated.because("Sign in first.").into();
        self.principal.clone().map(Actor::User).ok_or_else(stranger)
    }

    pub fn name(&self) -> &str {
        self.principal.as_ref().map_or("", |principal| principal.user.name.as_str())
    }

    /// Whether to offer the viewer an action. The use case checks again when they try it.
    pub fn may(&self, action: Action) -> bool {
        self.principal.as_ref().is_some_and(|principal| principal.authorize(action).is_ok())
    }

    /// Whether the viewer works with everyone's links, and so needs to see and choose their owners.
    pub fn sees_all_links(&self) -> bool {
        let grant = self
            .principal
            .as_ref()
            .and_then(|principal| principal.authorize(Action::ReadLinks).ok());
        grant.is_some_and(Grant::covers_all)
    }

    pub fn gate(&self) -> &Gate {
        Gate::of(&self.request)
    }

    pub fn site(&self) -> &Site {
        self.service.site()
    }

    /// The default one first.
    pub fn hosts(&self) -> Vec<String> {
        self.site().domains().map(|domain| self.site().host(&domain).to_owned()).collect()
    }

    /// This page's path and query, after the root.
    pub fn here(&self) -> String {
        let whole = self.request.uri().path_and_query().map_or("", |whole| whole.as_str());
        whole.strip_prefix(&self.root).unwrap_or("/").to_owned()
    }

    /// The path of the sign-in page, from which they come back to this one.
    pub fn sign_in_path(&self) -> String {
        let next = Some(self.here()).filter(|here| here != "/");
        with_query("/sign-in", &[("next", &next.unwrap_or_default())])
    }

    /// The first segment of this page's path, after the root.
    pub fn section(&self) -> &str {
        let path = self.request.path().strip_prefix(&self.root);
        path.and_then(|path| path.split('/').nth(1)).unwrap_or_default()
    }

    /// Unlike the API it passes over unknown parameters, which mail programs add to links.
    pub fn query<T: DeserializeOwned>(&self) -> Result<T> {
        parse_query(self.request.query_string())
    }

    pub async fn form<T: DeserializeOwned>(&self, payload: web::Payload) -> Result<T> {
        input::body(&self.request, payload).await
    }

    pub fn zone_name(&self) -> &str {
        self.zone.iana_name().unwrap_or("UTC")
    }

    pub fn date(&self, time: &Timestamp) -> String {
        self.zone.to_datetime(*time).strftime("%-d %b %Y").to_string()
    }

    pub fn time(&self, time: &Timestamp) -> String {
        self.zone.to_datetime(*time).strftime("%-d %b %Y, %H:%M").to_string()
    }

    pub fn notice(&self) -> Option<Notice> {
        cookies::NOTICE.read(&self.request)?.parse().ok()
    }

    pub fn show(&self, page: &impl Template) -> HttpResponse {
        let mut response = HttpResponse::Ok();
        if self.notice().is_some() {
            response.append_header(cookies::NOTICE.remove(self));
        }
        response
            .insert_header(ContentType::html())
            .body(page.render().expect("a String takes any text"))
    }

    pub fn redirect(&self, path: &str) -> HttpResponseBuilder {
        let mut response = HttpResponse::SeeOther();
        response.insert_header((LOCATION, format!("{}{path}", self.root)));
        response
    }

    /// Leads to a page that will say what was done.
    pub fn done(&self, notice: Notice, path: &str) -> HttpResponseBuilder {
        let mut response = self.redirect(path);
        response.append_header(cookies::NOTICE.set(self, notice.into_str()));
        response
    }

    pub fn sign_in(&self, token: &Token, mut response: HttpResponse) -> HttpResponse {
        let (name, cookie) = cookies::SIGN_IN.set(self, token.expose());
        response.headers_mut().append(name, cookie.try_into().expect("a cookie is plain ASCII"));
        response
    }
}

#[derive(Deserialize)]
struct ZoneForm {
    zone: String,
}

/// 205 tells the script that the times on its page are out of date.
pub(super) async fn remember_zone(viewer: Viewer, payload: web::Payload) -> Result {
    let ZoneForm { zone } = viewer.form(payload).await?;
    Ok(match parse_zone(&zone).ok().as_ref().and_then(TimeZone::iana_name) {
        Some(name) if name != viewer.zone_name() => {
            HttpResponse::ResetContent().append_header(cookies::ZONE.set(&viewer, name)).finish()
        }
        _ => HttpResponse::NoContent().finish(),
    })
}
