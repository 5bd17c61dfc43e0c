//! Lists short URLs for Shlink's clients, which ask for pages by number.

use actix_web::{HttpRequest, HttpResponse};
use manage::{Actor, Filters, Links, MAX_PAGE_SIZE, Reason};
use serde::Deserialize;
use serde_json::json;
use shortener_core::Domain;

use super::link_json;
use crate::{Result, input};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Query {
    page: Option<usize>,
    /// The size of a page, or -1 for all links in one.
    items_per_page: Option<isize>,
    search_term: Option<String>,
    domain: Option<String>,
    #[serde(rename = "tags[]")]
    tags: Vec<String>,
    /// Accepted and ignored. Only one tag is supported, so `any` and `all` mean the same.
    #[serde(rename = "tagsMode")]
    _tags_mode: Option<String>,
    order_by: Option<String>,
}

pub(super) async fn page(links: &Links, actor: &Actor, request: &HttpRequest) -> Result {
    let refuse = |field, fault: &str| Err(Reason::InvalidField.at(field, fault).into());
    let mut query: Query = input::query(request)?;
    let sort = match query.order_by.as_deref() {
        None | Some("dateCreated-DESC") => "newest",
        Some("dateCreated-ASC") => "oldest",
        Some("visits-DESC" | "nonBotVisits-DESC") => "clicks",
        Some(_) => {
            return refuse(
                "orderBy",
                "must be dateCreated-ASC, dateCreated-DESC or visits-DESC here",
            );
        }
    };
    if query.tags.len() > 1 {
        return refuse("tags", "must be one tag here");
    }
    let default_host = links.site().host(&Domain::DEFAULT).to_owned();
    let filters = Filters {
        q: query.search_term,
        tag: query.tags.pop(),
        domain: query.domain.map(|domain| if domain == "DEFAULT" { default_host } else { domain }),
        sort: Some(sort.to_owned()),
        ..Filters::default()
    };
    let size = usize::try_from(query.items_per_page.unwrap_or(10)).ok().filter(|&size| size > 0);
    let (page, per_page) = (query.page.unwrap_or(1).max(1), size.unwrap_or(MAX_PAGE_SIZE));

    let (listed, total) = links
        .list_by_offset(actor, &filters, (page - 1).saturating_mul(per_page), per_page)
        .await?;
    if size.is_none() && total > MAX_PAGE_SIZE as u64 {
        return refuse(
            "itemsPerPage",
            &format!("cannot be all of more than {MAX_PAGE_SIZE} links; ask for pages"),
        );
    }
    let pagination = json!({
        "currentPage": page,
        "pagesCount": total.div_ceil(per_page as u64).max(1),
        "itemsPerPage": size.unwrap_or(listed.len()),
        "itemsInCurrentPage": listed.len(),
        "totalItems": total,
    });
    let data: Vec<_> = listed.iter().map(|link| link_json(link, links.site())).collect();
    Ok(HttpResponse::Ok().json(json!({ "shortUrls": { "data": data, "pagination": pagination } })))
}
