//! Kutt's `/api/v2/links`.

use actix_web::{HttpRequest, HttpResponse, web};
use jiff::Timestamp;
use manage::{
    Action, Actor, Change, Changes, Filters, LinkAddress, LinkRequest, OptionRequest, Reason,
    Refusal,
};
use serde_json::{Value, json};
use shortener_core::{Destination, HostName, Link, Password, Site, Status};

use super::parameters::Parameters;
use super::{api_key, refusal_status, refuse, translated};
use crate::{Gate, Result, Service};

const LARGEST_PAGE: usize = 50;
const NAMES: [(&str, &str); 5] = [
    ("url", "target"),
    ("alias", "customurl"),
    ("title", "description"),
    ("expires_at", "expire_in"),
    ("q", "search"),
];

pub(super) fn routes(config: &mut web::ServiceConfig) {
    config
        .route("/api/v2/health", web::get().to(async || "OK"))
        .service(web::resource(["/api/v2/links", "/api/v2/links/"]).get(answer).post(answer))
        .service(web::resource("/api/v2/links/{id}").patch(answer).delete(answer));
}

async fn answer(
    service: web::Data<Service>,
    request: HttpRequest,
    payload: web::Payload,
) -> HttpResponse {
    let outcome = async {
        // A key in the header is checked first, so that a wrong one costs no body.
        let by_header = match api_key(&request) {
            Some(key) => Some(Gate::of(&request).key_holder(&request, key).await?),
            None => None,
        };
        let mut parameters = Parameters::read(&request, payload).await?;
        let actor = match (by_header, parameters.take("apikey")) {
            (Some(actor), _) => actor,
            (None, Some(key)) => Gate::of(&request).key_holder(&request, &key).await?,
            (None, None) => Gate::of(&request).anonymous(&request)?,
        };
        let id = request.match_info().query("id");
        match request.method().as_str() {
            "POST" => create(&service, &actor, parameters).await,
            "PATCH" => edit(&service, &actor, &address(id)?, parameters).await,
            "DELETE" => {
                parameters.finish()?;
                service.links.delete(&actor, &address(id)?, None).await?;
                Ok(HttpResponse::Ok()
                    .json(json!({ "message": "Link has been deleted successfully." })))
            }
            _ => list(&service, &actor, parameters).await,
        }
    };
    outcome.await.unwrap_or_else(|problem| {
        let problem = translated(problem, &NAMES);
        // Kutt has no codes for its errors, so programs match on these words.
        let words = match problem.error {
            "unauthenticated" => "Unauthorized.",
            "alias_taken" => "Custom URL is already in use.",
            "not_found" => "Link was not found.",
            _ => &problem.detail,
        };
        refuse(refusal_status(&problem), &problem).json(json!({ "error": words }))
    })
}

async fn create(service: &Service, actor: &Actor, mut parameters: Parameters) -> Result {
    let request = LinkRequest {
        url: parameters.take("target").unwrap_or_default(),
        alias: parameters.take("customurl"),
        domain: parameters.take("domain").map(|domain| host_of(&domain)),
        title: parameters.take("description"),
        reuse: parameters.is_on("reuse")?,
        options: expiry(&mut parameters)?,
        password: password(&mut parameters)?.filter(|password| !password.is_empty()),
        ..LinkRequest::default()
    };
    parameters.finish()?;
    let created = service.links.create(actor, request, None).await?;
    let mut response = if created.is_new { HttpResponse::Created() } else { HttpResponse::Ok() };
    Ok(response.json(shape(&created.link, service.site())))
}

async fn edit(
    service: &Service,
    actor: &Actor,
    address: &LinkAddress,
    mut parameters: Parameters,
) -> Result {
    if parameters.take("address").is_some_and(|code| code != address.code) {
        return Err(Reason::InvalidField
            .at("address", "cannot change; make a new link instead")
            .into());
    }
    let changes = Changes {
        url: parameters.take("target"),
        title: parameters.take("description"),
        options: expiry(&mut parameters)?,
        password: password(&mut parameters)?,
        ..Changes::default()
    };
    parameters.finish()?;
    Ok(HttpResponse::Ok()
        .json(shape(&service.links.edit(actor, address, None, &changes).await?, service.site())))
}

async fn list(service: &Service, actor: &Actor, mut parameters: Parameters) -> Result {
    let own_name = actor.authorize(Action::ReadLinks)?.user().name.to_string();
    let skip = parameters.number("skip")?.unwrap_or(0);
    let limit =
        parameters.number("limit")?.filter(|&limit| limit > 0).unwrap_or(10).min(LARGEST_PAGE);
    let owner = (!parameters.is_on("all")?).then_some(own_name);
    let wanted = Filters { q: parameters.take("search"), owner, ..Filters::default() };
    parameters.finish()?;
    let (links, total) = service.links.window(actor, &wanted, skip, limit).await?;
    let data: Vec<_> = links.iter().map(|link| shape(link, service.site())).collect();
    Ok(HttpResponse::Ok()
        .json(json!({ "total": total, "limit": limit, "skip": skip, "data": data })))
}

/// Kutt's clients may give a domain as a URL.
fn host_of(domain: &str) -> String {
    let host = Destination::parse(domain).ok().and_then(|url| HostName::of(&url));
    host.map_or_else(|| domain.to_owned(), |host| host.to_string())
}

/// A reply has `true` in its place, which a client may send back.
fn password(parameters: &mut Parameters) -> Result<Option<Password>, Refusal> {
    match parameters.take_even_if_empty("password") {
        Some(text) if text == "true" => Err(Reason::InvalidField
            .at("password", "must be the password itself; leave it out to keep it")),
        text => Ok(text.map(Password::from)),
    }
}

fn expiry(parameters: &mut Parameters) -> Result<OptionRequest, Refusal> {
    let Some(text) = parameters.take("expire_in") else { return Ok(OptionRequest::default()) };
    // To Kutt a capital M means minutes too.
    let span = humantime::parse_duration(&text.to_lowercase()).ok();
    let time = span.and_then(|span| Timestamp::now().checked_add(span).ok());
    let time = time.ok_or_else(|| {
        Reason::InvalidField.at("expire_in", "must be a time such as 1m, 8h or 42 days")
    })?;
    Ok(OptionRequest { expires_at: Change::Set(time.to_string()), ..OptionRequest::default() })
}

/// Links have no index by number, so an id spells the domain and the code.
fn id(link: &Link) -> String {
    hex::encode(format!("{}/{}", link.key.domain.as_str(), link.key.code))
}

fn address(id: &str) -> Result<LinkAddress, Refusal> {
    let text =
        hex::decode(id).ok().and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or_default();
    let (domain, code) = text
        .split_once('/')
        .ok_or_else(|| Reason::NotFound.because("There is no link with that id."))?;
    Ok(LinkAddress { code: code.to_owned(), domain: Some(domain.to_owned()) })
}

fn shape(link: &Link, site: &Site) -> Value {
    // One client takes only times with three decimals for times.
    let time = |time: Timestamp| format!("{time:.3}");
    json!({
        "id": id(link),
        "address": link.key.code,
        "domain": link.key.domain.name(),
        "link": site.short_url(&link.key),
        "target": link.content.url,
        "description": link.content.title,
        "password": link.content.options.password.is_some(),
        "banned": link.content.status == Status::Blocked,
        "expire_in": link.content.options.expires_at.map(time),
        "visit_count": link.clicks,
        "created_at": time(link.created_at),
        "updated_at": time(link.updated_at.unwrap_or(link.created_at)),
    })
}
