//! `/urls` and `/urls/{code}`.

use actix_web::http::header::{ETag, EntityTag};
use actix_web::{HttpRequest, HttpResponse, HttpResponseBuilder, web};
use jiff::Timestamp;
use manage::{LinkAddress, ListRequest};
use serde::{Deserialize, Serialize};
use shortener_core::{Link, RedirectStatus, Site, Standing};
use utoipa::{IntoParams, ToSchema};

use super::rules::Rule;
use crate::Filters;
use crate::input::PageQuery;
use crate::{Result, Service, input};

/// A link.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Link)]
pub struct LinkReply {
    #[schema(example = "x7Kp2Qa")]
    code: String,
    /// Percent-encoded, so that it works as printed.
    #[schema(example = "http://localhost:8080/x7Kp2Qa")]
    short_url: String,
    /// The destination, exactly as a visitor's `Location` has it.
    #[schema(example = "https://example.com/a")]
    url: String,
    /// Null for the default domain.
    #[schema(required)]
    domain: Option<String>,
    #[schema(required)]
    title: Option<String>,
    tags: Vec<String>,
    #[schema(required)]
    external_id: Option<String>,
    /// Null for the service's own.
    #[schema(required)]
    redirect_status: Option<u16>,
    #[schema(required, value_type = Option<String>, format = DateTime)]
    starts_at: Option<Timestamp>,
    #[schema(required, value_type = Option<String>, format = DateTime)]
    expires_at: Option<Timestamp>,
    #[schema(required)]
    max_visits: Option<u32>,
    /// Null without a limit.
    #[schema(required)]
    visits_left: Option<u32>,
    has_password: bool,
    forward_query: bool,
    #[schema(value_type = Vec<Rule>)]
    rules: Vec<shortener_core::Rule>,
    /// `active`, `scheduled`, `expired`, `used_up`, `disabled` or `blocked`. Later releases may add values.
    #[schema(value_type = String, example = "active")]
    status: Standing,
    /// Null on an anonymous link.
    #[schema(required)]
    owner: Option<String>,
    /// By people, over the link's whole life.
    clicks: u64,
    #[schema(value_type = String, format = DateTime)]
    created_at: Timestamp,
    /// Null until the first edit.
    #[schema(required, value_type = Option<String>, format = DateTime)]
    updated_at: Option<Timestamp>,
    /// Null until a person has clicked it.
    #[schema(required, value_type = Option<String>, format = DateTime)]
    last_clicked_at: Option<Timestamp>,
}

impl LinkReply {
    pub fn new(link: Link, site: &Site) -> Self {
        let (status, visits_left) = (link.standing(Timestamp::now()), link.visits_left());
        Self {
            code: link.key.code.to_string(),
            short_url: site.short_url(&link.key),
            url: link.url.to_string(),
            domain: link.key.domain.name().map(str::to_owned),
            title: link.title.map(|title| title.to_string()),
            tags: link.tags.to_strings(),
            external_id: link.external_id.map(|id| id.to_string()),
            redirect_status: link.options.redirect_status.map(RedirectStatus::number),
            starts_at: link.options.starts_at,
            expires_at: link.options.expires_at,
            max_visits: link.options.max_visits.map(u32::from),
            visits_left,
            has_password: link.options.password.is_some(),
            forward_query: link.options.forward_query,
            rules: link.options.rules,
            status,
            owner: link.owner.map(|owner| owner.name.to_string()),
            clicks: link.clicks,
            created_at: link.created_at,
            updated_at: link.updated_at,
            last_clicked_at: link.last_clicked_at,
        }
    }
}

#[derive(Debug, Serialize, ToSchema)]
pub(super) struct LinkPage {
    links: Vec<LinkReply>,
    /// The `cursor` of the next page. Null on the last.
    #[schema(required)]
    next_cursor: Option<String>,
}

/// List links
///
/// A member sees their own; editors and admins see all. The filters combine.
#[utoipa::path(
    get, path = "/urls", tag = "Links", operation_id = "list_links",
    params(PageQuery, Filters),
    responses((status = 200, description = "A page of links", body = LinkPage)),
)]
pub(super) async fn list(service: web::Data<Service>, request: HttpRequest) -> Result {
    let caller = service.gate.caller(&request).await?;
    let (page, filters): (PageQuery, Filters) = input::shared_query(&request)?;
    let wanted = ListRequest { paging: page.paging(), ..filters.into() };
    let page = service.links.list(&caller, &wanted).await?;
    let (links, next_cursor) = page.into_parts(|link| LinkReply::new(link, service.links.site()));
    Ok(HttpResponse::Ok().json(LinkPage { links, next_cursor }))
}

#[derive(Debug, Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct CodePath {
    /// One percent-encoded segment, such as `docs%2Fsetup`.
    pub code: String,
}

#[derive(Debug, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct DomainQuery {
    /// The link's domain, unless that is the default one.
    domain: Option<String>,
}

impl CodePath {
    pub fn address(&self, request: &HttpRequest) -> Result<LinkAddress> {
        let DomainQuery { domain } = input::query(request)?;
        Ok(LinkAddress { code: self.code.clone(), domain })
    }
}

/// The link, with the `ETag` that `If-Match` takes.
pub(super) fn with_etag(
    mut response: HttpResponseBuilder,
    link: Link,
    service: &Service,
) -> HttpResponse {
    response.insert_header(ETag(EntityTag::new_strong(link.version().to_string())));
    response.json(LinkReply::new(link, service.links.site()))
}

/// Read a link
#[utoipa::path(
    get, path = "/urls/{code}", tag = "Links", operation_id = "get_link",
    params(CodePath, DomainQuery),
    responses((status = 200, description = "The link", body = LinkReply,
               headers(("ETag" = String, description = "Its version, for `If-Match`")))),
)]
pub(super) async fn get(
    service: web::Data<Service>,
    request: HttpRequest,
    path: web::Path<CodePath>,
) -> Result {
    let caller = service.gate.caller(&request).await?;
    let link = service.links.get(&caller, &path.address(&request)?).await?;
    Ok(with_etag(HttpResponse::Ok(), link, &service))
}
