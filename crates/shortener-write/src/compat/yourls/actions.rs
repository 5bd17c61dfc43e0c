//! What each `action` does and answers.

use jiff::tz::TimeZone;
use manage::{Actor, Filters, LinkAddress, LinkRequest, Links, Reason};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};
use shortener_core::{Destination, Link, Site};

use super::reply::Reply;
use crate::compat::parameters::Parameters;
use crate::{Problem, Result, Service};

/// Clients choose what to ask by the version, so this is that of the API which is spoken.
const VERSION: &str = concat!("1.9.2+shortener.", env!("CARGO_PKG_VERSION"));
const NOT_SIMPLE: &str = "Need either XML or JSON format for stats";

pub(super) async fn run(
    service: &Service,
    actor: &Actor,
    mut parameters: Parameters,
) -> Result<Reply> {
    let (links, site) = (&service.links, service.site());
    match parameters.take("action").unwrap_or_default().as_str() {
        "shorturl" => shorten(links, actor, parameters).await,
        "expand" => {
            let link = find(links, actor, parameters).await?;
            let fields = json!({ "keyword": link.key.code, "shorturl": site.short_url(&link.key), "longurl": link.content.url, "title": title(&link) });
            Ok(Reply::success(fields, link.content.url.as_str()))
        }
        "url-stats" => Ok(Reply::success(
            json!({ "link": statistics(&find(links, actor, parameters).await?, site) }),
            NOT_SIMPLE,
        )),
        "stats" => rank(service, actor, parameters).await,
        "db-stats" => {
            parameters.finish()?;
            let (_, count) = links.window(actor, &Filters::default(), 0, 0).await?;
            Ok(Reply::success(
                json!({ "db-stats": totals(service, actor, count).await? }),
                NOT_SIMPLE,
            ))
        }
        "version" => {
            // It has no meaning here, and asks only for one more field.
            let wants_schema = parameters.is_on("db")?;
            parameters.finish()?;
            let fields = if wants_schema {
                json!({ "version": VERSION, "db_version": "" })
            } else {
                json!({ "version": VERSION })
            };
            Ok(Reply::success(fields, VERSION))
        }
        _ => {
            Err(Reason::MalformedRequest.because("Unknown or missing \"action\" parameter").into())
        }
    }
}

async fn shorten(links: &Links, actor: &Actor, mut parameters: Parameters) -> Result<Reply> {
    let (url, alias) = (parameters.take("url").unwrap_or_default(), parameters.take("keyword"));
    let is_loop = Destination::parse(&url).is_ok_and(|url| url.is_a_link_of(links.site()));
    // As in YOURLS, a URL has one short link unless a keyword asks for another.
    let reuse = alias.is_none() && actor.principal().is_some();
    let request = LinkRequest {
        url,
        alias,
        reuse,
        title: parameters.take("title"),
        ..LinkRequest::default()
    };
    parameters.finish()?;

    let link = match links.create(actor, request, None).await.map_err(Problem::from) {
        Ok(created) => created.link,
        Err(problem) if is_loop && problem.error == "invalid_url" => {
            return Ok(Reply::failure_with("error:noloop", problem));
        }
        Err(problem) => return Err(problem),
    };
    let short_url = links.site().short_url(&link.key);
    let fields = json!({
        "status": "success",
        "code": "",
        "errorCode": "",
        "message": format!("{} added to database", link.content.url),
        "url": { "keyword": link.key.code, "url": link.content.url, "title": title(&link), "date": date(&link), "ip": "", "clicks": link.clicks },
        "title": title(&link),
        "shorturl": short_url,
    });
    Ok(Reply::success(fields, &short_url))
}

/// By its keyword, or by its whole short URL.
async fn find(links: &Links, actor: &Actor, mut parameters: Parameters) -> Result<Link> {
    let (text, site) = (parameters.take("shorturl").unwrap_or_default(), links.site());
    parameters.finish()?;
    let without_scheme = |url: &str| url.split_once("://").map_or(url, |(_, rest)| rest).to_owned();
    let on_a_domain = site.domains().find_map(|domain| {
        let path = without_scheme(&text)
            .strip_prefix(&(without_scheme(&site.url(&domain)) + "/"))?
            .to_owned();
        Some(LinkAddress {
            code: percent_decode_str(&path).decode_utf8_lossy().into(),
            domain: domain.name().map(str::to_owned),
        })
    });
    Ok(links.get(actor, &on_a_domain.unwrap_or(LinkAddress { code: text, domain: None })).await?)
}

async fn rank(service: &Service, actor: &Actor, mut parameters: Parameters) -> Result<Reply> {
    let links = &service.links;
    let sort = match parameters.take("filter").as_deref() {
        None | Some("top") => "clicks",
        Some("last") => "newest",
        Some(_) => {
            return Err(Reason::InvalidField
                .at("filter", "must be top or last; no other is supported here")
                .into());
        }
    };
    let (skip, take) =
        (parameters.number("start")?.unwrap_or(0), parameters.number("limit")?.unwrap_or(0));
    parameters.finish()?;

    let list = Filters { sort: Some(sort.to_owned()), ..Filters::default() };
    let (window, count) = links.window(actor, &list, skip, take).await?;
    let mut fields = json!({ "stats": totals(service, actor, count).await? });
    if !window.is_empty() {
        let numbered = (1..)
            .zip(&window)
            .map(|(number, link)| (format!("link_{number}"), statistics(link, links.site())));
        fields["links"] = numbered.collect::<Map<_, _>>().into();
    }
    Ok(Reply::success(fields, NOT_SIMPLE))
}

async fn totals(service: &Service, actor: &Actor, count: u64) -> Result<Value> {
    Ok(
        json!({ "total_links": count, "total_clicks": service.analytics.total_clicks(actor).await? }),
    )
}

fn statistics(link: &Link, site: &Site) -> Value {
    json!({ "shorturl": site.short_url(&link.key), "url": link.content.url, "title": title(link), "timestamp": date(link), "ip": "", "clicks": link.clicks })
}

/// YOURLS too shows the URL where it has no title.
fn title(link: &Link) -> &str {
    link.content.title.as_ref().map_or(link.content.url.as_str(), |title| title.as_str())
}

fn date(link: &Link) -> String {
    TimeZone::UTC.to_datetime(link.created_at).strftime("%F %T").to_string()
}
