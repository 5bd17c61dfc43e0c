//! Listing short URLs, by numbered pages.

use actix_web::{HttpRequest, HttpResponse};
use manage::{Actor, Filters, Links, MAX_PAGE_SIZE, Reason};
use serde::Deserialize;
use serde_json::json;
use shortener_core::Domain;

use super::shape;
use crate::{Result, input};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Query {
    page: Option<usize>,
    /// -1 for all.
    items_per_page: Option<isize>,
    search_term: Option<String>,
    domain: Option<String>,
    #[serde(rename = "tags[]")]
    tags: Vec<String>,
    /// With one tag, any and all are the same.
    #[serde(rename = "tagsMode")]
    _tags_mode: Option<String>,
    order_by: Option<String>,
}

pub(super) async fn page(links: &Links, actor: &Actor, request: &HttpRequest) -> Result {
    let refuse = |field, form_error: &str| Err(Reason::InvalidField.at(field, form_error).into());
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
    let list = Filters {
        q: query.search_term,
        tag: query.tags.pop(),
        domain: query.domain.map(|domain| if domain == "DEFAULT" { default_host } else { domain }),
        sort: Some(sort.to_owned()),
        ..Filters::default()
    };
    let size = usize::try_from(query.items_per_page.unwrap_or(10)).ok().filter(|&size| size > 0);
    let (page, per_page) = (query.page.unwrap_or(1).max(1), size.unwrap_or(MAX_PAGE_SIZE));

    let (window, total) =
        links.window(actor, &list, (page - 1).saturating_mul(per_page), per_page).await?;
    if size.is_none() && total > MAX_PAGE_SIZE as u64 {
        return refuse(
            "itemsPerPage",
            &format!("cannot be all of more than {MAX_PAGE_SIZE} links; ask for pages"),
        );
    }
    let pagination = json!({
        "currentPage": page,
        "pagesCount": total.div_ceil(per_page as u64).max(1),
        "itemsPerPage": size.unwrap_or(window.len()),
        "itemsInCurrentPage": window.len(),
        "totalItems": total,
    });
    let data: Vec<_> = window.iter().map(|link| shape(link, links.site())).collect();
    Ok(HttpResponse::Ok().json(json!({ "shortUrls": { "data": data, "pagination": pagination } })))
}
