//! `PATCH` and `DELETE /urls/{code}`, which change a link, optionally only if its version matches.

use actix_web::http::header::{Header, IF_MATCH, IfMatch};
use actix_web::{HttpRequest, HttpResponse, web};
use manage::Reason;
use shortener_core::Version;

use super::LinkReply;
use super::link_schemas::LinkChanges;
use super::links::{CodePath, DomainQuery, with_etag};
use crate::extractors::Authenticated;
use crate::{Result, Service, input};

/// The versions that `If-Match` allows, or `None` for any. An ETag that this service did not issue
/// matches nothing.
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
    Authenticated(actor): Authenticated,
    request: HttpRequest,
    path: web::Path<CodePath>,
    payload: web::Payload,
) -> Result {
    let changes = input::body::<LinkChanges>(&request, payload).await?.into();
    let (address, versions) = (path.address(&request)?, allowed_versions(&request)?);
    let link = service.links.edit(&actor, &address, versions.as_deref(), &changes).await?;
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
    Authenticated(actor): Authenticated,
    request: HttpRequest,
    path: web::Path<CodePath>,
) -> Result {
    let (address, versions) = (path.address(&request)?, allowed_versions(&request)?);
    service.links.delete(&actor, &address, versions.as_deref()).await?;
    Ok(HttpResponse::NoContent().finish())
}
