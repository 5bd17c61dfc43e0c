//! `/api/domains`, which lists the hosts that the operator has configured.

use actix_web::{HttpRequest, HttpResponse, web};
use manage::{Action, Reason};
use serde::Serialize;
use shortener_core::{Domain, Site};
use utoipa::ToSchema;

use crate::extractors::Authenticated;
use crate::input::NoParameters;
use crate::{Result, Service, input};

/// A host that has short links.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Domain)]
pub(super) struct DomainReply {
    #[schema(example = "sho.example")]
    name: String,
    /// What its short URLs start with.
    #[schema(example = "https://sho.example")]
    base_url: String,
    /// Whether it is the base URL's. Links on that one have `null` as their `domain`.
    default: bool,
}

impl DomainReply {
    fn new(site: &Site, domain: &Domain) -> Self {
        let (name, default) = (site.host(domain).to_owned(), *domain == Domain::DEFAULT);
        Self { name, base_url: site.url(domain), default }
    }
}

/// All of the service's domains.
#[derive(Debug, Serialize, ToSchema)]
pub(super) struct DomainPage {
    domains: Vec<DomainReply>,
    /// Always null: one page has them all.
    #[schema(required)]
    next_cursor: Option<String>,
}

/// List domains
///
/// The operator sets them, with `--base-url` and `--domains`.
#[utoipa::path(
    get, path = "/api/domains", tag = "Domains", operation_id = "list_domains",
    responses((status = 200, description = "The domains, the default one first", body = DomainPage)),
)]
pub(super) async fn list(
    service: web::Data<Service>,
    Authenticated(actor): Authenticated,
    request: HttpRequest,
) -> Result {
    actor.authorize(Action::ReadLinks)?;
    let NoParameters {} = input::query(&request)?;
    let site = service.site();
    let domains = site.domains().map(|domain| DomainReply::new(site, &domain)).collect();
    Ok(HttpResponse::Ok().json(DomainPage { domains, next_cursor: None }))
}

/// Read a domain
#[utoipa::path(
    get, path = "/api/domains/{name}", tag = "Domains", operation_id = "get_domain",
    params(("name" = String, Path)),
    responses((status = 200, description = "The domain", body = DomainReply)),
)]
pub(super) async fn get(
    service: web::Data<Service>,
    Authenticated(actor): Authenticated,
    name: web::Path<String>,
) -> Result {
    actor.authorize(Action::ReadLinks)?;
    let site = service.site();
    let domain = name.parse().ok().map(|host| site.domain(&host)).filter(|one| site.serves(one));
    let domain =
        domain.ok_or_else(|| Reason::NotFound.because("This service has no such domain."))?;
    Ok(HttpResponse::Ok().json(DomainReply::new(site, &domain)))
}
