//! `PATCH` and `DELETE /urls/{code}`.

use actix_web::http::header::{Header, IF_MATCH, IfMatch};
use actix_web::{HttpRequest, HttpResponse, web};
use manage::{Change, Changes, OptionRequest, Reason, RuleRequest};
use serde::{Deserialize, Deserializer};
use shortener_core::{Password, Version};
use utoipa::ToSchema;

use super::LinkReply;
use super::links::{CodePath, DomainQuery, with_etag};
use super::rules::Rule;
use crate::{Result, Service, input};

/// A field that is left out stays as it is, and `null` clears it.
#[derive(Debug, Deserialize, ToSchema)]
#[schema(example = json!({"url": "https://example.com/b"}))]
pub(super) struct LinkChanges {
    /// The destination. It may also be sent as `long_url`.
    #[serde(alias = "long_url", default, deserialize_with = "null_as_empty")]
    #[schema(nullable = false)]
    url: Option<String>,
    #[serde(default, deserialize_with = "null_as_empty")]
    #[schema(max_length = 500)]
    title: Option<String>,
    /// These replace all of the link's tags.
    #[serde(default, deserialize_with = "null_as_empty")]
    tags: Option<Vec<String>>,
    #[serde(default, deserialize_with = "null_as_empty")]
    #[schema(max_length = 255)]
    external_id: Option<String>,
    /// Only editors and admins may hand a link over.
    #[serde(default, deserialize_with = "null_as_empty")]
    owner: Option<String>,
    /// `active` or `disabled`. Only an admin sets or lifts `blocked`.
    #[serde(default, deserialize_with = "null_as_empty")]
    #[schema(nullable = false)]
    status: Option<String>,
    /// 301, 302, 307 or 308.
    #[serde(default)]
    #[schema(value_type = Option<i64>)]
    redirect_status: Change<i64>,
    #[serde(default)]
    #[schema(value_type = Option<String>, format = DateTime)]
    starts_at: Change<String>,
    #[serde(default)]
    #[schema(value_type = Option<String>, format = DateTime)]
    expires_at: Change<String>,
    /// The visits that were used under an earlier limit still count.
    #[serde(default)]
    #[schema(value_type = Option<i64>, minimum = 1, maximum = 1_000_000_000)]
    max_visits: Change<i64>,
    #[serde(default, deserialize_with = "null_as_empty")]
    #[schema(value_type = Option<String>, format = Password, max_length = 255)]
    password: Option<Password>,
    #[serde(default, deserialize_with = "null_as_empty")]
    forward_query: Option<bool>,
    /// These replace all of the link's rules.
    #[serde(default, deserialize_with = "null_as_empty")]
    #[schema(value_type = Option<Vec<Rule>>, max_items = 20)]
    rules: Option<Vec<RuleRequest>>,
}

impl From<LinkChanges> for Changes {
    fn from(changes: LinkChanges) -> Self {
        let LinkChanges { url, title, tags, external_id, owner, status, password, .. } = changes;
        let options = OptionRequest {
            redirect_status: changes.redirect_status,
            starts_at: changes.starts_at,
            expires_at: changes.expires_at,
            max_visits: changes.max_visits,
            forward_query: changes.forward_query,
            rules: changes.rules,
        };
        Self { url, title, tags, external_id, owner, status, options, password }
    }
}

/// Runs only for a field that is present, which tells `null` from one that is left out.
fn null_as_empty<'de, D, T>(deserializer: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Ok(Some(Option::deserialize(deserializer)?.unwrap_or_default()))
}

/// The versions that `If-Match` allows, or `None` for any. A tag that is not ours matches nothing.
fn allowed_versions(request: &HttpRequest) -> Result<Option<Vec<Version>>> {
    if !request.headers().contains_key(IF_MATCH) {
        return Ok(None);
    }
    match IfMatch::parse(request) {
        Ok(IfMatch::Any) => Ok(None),
        // A proxy that compresses a reply marks its tag as weak, though the version is the same.
        Ok(IfMatch::Items(tags)) if !tags.is_empty() => {
            Ok(Some(tags.iter().filter_map(|tag| tag.tag().parse().ok().map(Version)).collect()))
        }
        _ => Err(Reason::VersionMismatch.at("If-Match", "must be an ETag, with its quotes").into()),
    }
}

/// Edit a link
///
/// The edit holds on every node within 2 seconds. Browsers may keep a 301 for its `max-age`.
#[utoipa::path(
    patch, path = "/urls/{code}", tag = "Links", operation_id = "edit_link",
    params(
        CodePath, DomainQuery,
        ("If-Match" = Option<String>, Header, nullable = false, description = "The link's `ETag`"),
    ),
    request_body = LinkChanges,
    responses((status = 200, description = "The link", body = LinkReply,
               headers(("ETag" = String, description = "Its new version")))),
)]
pub(super) async fn edit(
    service: web::Data<Service>,
    request: HttpRequest,
    path: web::Path<CodePath>,
    payload: web::Payload,
) -> Result {
    let caller = service.gate.caller(&request).await?;
    let changes = input::body::<LinkChanges>(&request, payload).await?.into();
    let (address, versions) = (path.address(&request)?, allowed_versions(&request)?);
    let link = service.links.edit(&caller, &address, versions.as_deref(), &changes).await?;
    Ok(with_etag(HttpResponse::Ok(), link, &service))
}

/// Delete a link
///
/// Visits get 410 from then on. Only its owner or an admin can take its alias again.
#[utoipa::path(
    delete, path = "/urls/{code}", tag = "Links", operation_id = "delete_link",
    params(
        CodePath, DomainQuery,
        ("If-Match" = Option<String>, Header, nullable = false, description = "The link's `ETag`"),
    ),
    responses((status = 204, description = "The link is deleted")),
)]
pub(super) async fn delete(
    service: web::Data<Service>,
    request: HttpRequest,
    path: web::Path<CodePath>,
) -> Result {
    let caller = service.gate.caller(&request).await?;
    let (address, versions) = (path.address(&request)?, allowed_versions(&request)?);
    service.links.delete(&caller, &address, versions.as_deref()).await?;
    Ok(HttpResponse::NoContent().finish())
}
