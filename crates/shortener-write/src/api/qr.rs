//! `/urls/{code}/qr`, which draws a link's QR code.

use actix_web::{HttpRequest, HttpResponse, web};
use manage::{LinkAddress, Reason};
use serde::Deserialize;
use utoipa::IntoParams;

use super::links::CodePath;
use crate::extractors::Authenticated;
use crate::qr::Qr;
use crate::{Result, Service, input};

#[derive(Debug, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct QrQuery {
    /// `svg` or `png`.
    #[param(default = "svg")]
    format: Option<String>,
    /// The width and height, in pixels. A PNG is never smaller than one pixel for each square of the code.
    #[param(minimum = 32, maximum = 4096, default = 512)]
    size: Option<i64>,
    /// The link's domain, unless that is the default one.
    domain: Option<String>,
}

/// QR code of a link
///
/// It holds the short URL, so it stays right when the link is edited. A mark, `?qr=1`, lets statistics tell its
/// scans from other clicks.
#[utoipa::path(
    get, path = "/urls/{code}/qr", tag = "Links", operation_id = "get_link_qr_code",
    params(CodePath, QrQuery),
    responses((status = 200, description = "The image", content(("image/svg+xml"), ("image/png")))),
)]
pub(super) async fn get(
    service: web::Data<Service>,
    Authenticated(actor): Authenticated,
    request: HttpRequest,
    path: web::Path<CodePath>,
) -> Result {
    let QrQuery { format, size, domain } = input::query(&request)?;
    let size = u16::try_from(size.unwrap_or(512)).ok().filter(|size| (32..=4_096).contains(size));
    let size = size.ok_or_else(|| Reason::InvalidField.at("size", "must be from 32 to 4096"))?;
    let link =
        service.links.get(&actor, &LinkAddress { code: path.into_inner().code, domain }).await?;

    let code = Qr::of_link(&service.site().short_url(&link.key))
        .map_err(|cause| Reason::InvalidAlias.because(cause.to_string()))?;
    let (media_type, image) = match format.map(|name| name.to_ascii_lowercase()).as_deref() {
        None | Some("svg") => ("image/svg+xml", code.svg(size).into_bytes()),
        Some("png") => ("image/png", code.png(size)),
        Some(_) => return Err(Reason::InvalidField.at("format", "must be svg or png").into()),
    };
    Ok(HttpResponse::Ok().content_type(media_type).body(image))
}
