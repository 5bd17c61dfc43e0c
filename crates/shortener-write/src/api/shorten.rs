//! `POST /shorten`.

use actix_web::http::StatusCode;
use actix_web::http::header::{Accept, ContentType, Header};
use actix_web::{HttpRequest, HttpResponse, mime, web};
use manage::{Created, LinkRequest, OptionRequest, Reason, RuleRequest};
use serde::Deserialize;
use shortener_core::Password;
use utoipa::{IntoParams, ToSchema};

use super::LinkReply;
use super::links::with_etag;
use super::rules::Rule;
use crate::input::NoParameters;
use crate::{Result, Service, input};

/// A link to make.
#[derive(Debug, Deserialize, ToSchema)]
#[schema(example = json!({"url": "https://example.com/a"}))]
pub(super) struct NewLink {
    /// The destination. It may also be sent as `long_url`.
    #[serde(alias = "long_url")]
    #[schema(required, value_type = String)]
    url: Option<String>,
    /// The code to use, in place of a random one.
    #[schema(max_length = 255)]
    alias: Option<String>,
    /// One of `/api/domains`.
    domain: Option<String>,
    #[schema(max_length = 500)]
    title: Option<String>,
    /// Up to 20, of up to 64 characters each.
    tags: Option<Vec<String>>,
    /// Your own reference, to find the link by. It need not be unique.
    #[schema(max_length = 255)]
    external_id: Option<String>,
    /// A user's name. Only editors and admins may name another.
    owner: Option<String>,
    /// Answer with the owner's active link that has this destination and these options, if any.
    reuse: Option<bool>,
    /// 301, 302, 307 or 308.
    redirect_status: Option<i64>,
    /// With an offset. Until then, visits get 404.
    #[schema(format = DateTime)]
    starts_at: Option<String>,
    /// With an offset. From then on, visits get 410.
    #[schema(format = DateTime)]
    expires_at: Option<String>,
    /// After this many, visits get 410.
    #[schema(minimum = 1, maximum = 1_000_000_000)]
    max_visits: Option<i64>,
    /// Visitors are asked for it.
    #[schema(value_type = Option<String>, format = Password, max_length = 255)]
    password: Option<Password>,
    /// Add the visitor's query to the destination.
    forward_query: Option<bool>,
    /// The first whose conditions all hold wins. They cannot be sent in a form.
    #[schema(value_type = Option<Vec<Rule>>, max_items = 20)]
    rules: Option<Vec<RuleRequest>>,
}

impl From<NewLink> for LinkRequest {
    fn from(new: NewLink) -> Self {
        Self {
            url: new.url.unwrap_or_default(),
            alias: new.alias,
            domain: new.domain,
            title: new.title,
            tags: new.tags.unwrap_or_default(),
            external_id: new.external_id,
            owner: new.owner,
            reuse: new.reuse.unwrap_or_default(),
            options: OptionRequest {
                redirect_status: new.redirect_status.into(),
                starts_at: new.starts_at.into(),
                expires_at: new.expires_at.into(),
                max_visits: new.max_visits.into(),
                forward_query: new.forward_query.filter(|&is_on| is_on),
                rules: new.rules.filter(|rules| !rules.is_empty()),
            },
            password: new.password,
        }
    }
}

#[derive(Debug, IntoParams)]
#[into_params(parameter_in = Header)]
pub(super) struct Headers<'a> {
    /// A repeat with the same key within 24 hours gets the first answer, and makes nothing new.
    #[param(rename = "Idempotency-Key", max_length = 255, nullable = false)]
    pub idempotency_key: Option<&'a str>,
}

impl<'a> Headers<'a> {
    pub fn of(request: &'a HttpRequest) -> Result<Self> {
        let key = request.headers().get("idempotency-key").map(|key| key.to_str()).transpose();
        let not_ascii = |_| Reason::InvalidField.at("Idempotency-Key", "must be ASCII");
        Ok(Self { idempotency_key: key.map_err(not_ascii)? })
    }
}

/// Shorten a URL
///
/// With `Accept: text/plain` the reply is the short URL alone.
#[utoipa::path(
    post, path = "/shorten", tag = "Links", operation_id = "shorten",
    params(Headers),
    request_body(content((NewLink = "application/json"), (NewLink = "application/x-www-form-urlencoded"))),
    responses(
        (status = 201, description = "The new link",
         content((LinkReply = "application/json"), (String = "text/plain")),
         headers(("Location" = String, description = "The link's path in this API"))),
        (status = 200, description = "The link that `reuse` found",
         content((LinkReply = "application/json"), (String = "text/plain"))),
    ),
)]
pub(super) async fn one(
    service: web::Data<Service>,
    request: HttpRequest,
    payload: web::Payload,
) -> Result {
    let caller = service.gate.caller_or_anonymous(&request).await?;
    let NoParameters {} = input::query(&request)?;
    let new: NewLink = input::body(&request, payload).await?;
    let key = Headers::of(&request)?.idempotency_key;
    let created = service.links.create(&caller, new.into(), key).await?;

    let mut response = HttpResponse::build(status(&created));
    let key = &created.link.key;
    let query = key.domain.name().map(|name| format!("?domain={name}")).unwrap_or_default();
    response.insert_header(service.location(format!("/urls/{}{query}", key.code.as_segment())));
    Ok(if prefers_text(&request) {
        let short_url = service.links.site().short_url(key);
        response.insert_header(ContentType::plaintext()).body(short_url)
    } else {
        with_etag(response, created.link, &service)
    })
}

fn prefers_text(request: &HttpRequest) -> bool {
    Accept::parse(request).is_ok_and(|accept| {
        let is_offered =
            |kind: &&mime::Mime| kind.subtype() == mime::JSON || kind.subtype() == mime::PLAIN;
        // Clients such as axios list both alike, JSON first.
        let ranked = accept.ranked();
        ranked.iter().find(is_offered).is_some_and(|kind| kind.subtype() == mime::PLAIN)
    })
}

pub(super) fn status(created: &Created) -> StatusCode {
    if created.is_new { StatusCode::CREATED } else { StatusCode::OK }
}
