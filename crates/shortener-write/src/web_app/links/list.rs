//! The list of links. All of its state is in the address.

use askama::Template;
use manage::{ExportFormat, ExportRequest, ListRequest, Paging};
use serde::Deserialize;
use shortener_core::Tag;

use super::LinkView;
use super::view::STANDINGS;
use crate::web_app::paths::{given, with_query};
use crate::web_app::{Complaint, Viewer};
use crate::{Result, exchange};

pub(super) const PAGE_SIZE: u8 = 25;

/// Bounds the length of the address. Further back than this, "Previous" leads to the first page.
const REMEMBERED_PAGES: usize = 100;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Filters {
    q: String,
    tag: String,
    domain: String,
    status: String,
    owner: String,
    sort: String,
    /// The cursors of the pages up to this one, with dots between, since a cursor only leads forward.
    page: String,
    /// Of an export.
    format: String,
}

#[derive(Template)]
#[template(path = "links/list.html")]
struct Page<'a> {
    viewer: &'a Viewer,
    filters: &'a Filters,
    tags: Vec<String>,
    links: Vec<LinkView>,
    previous: Option<String>,
    next: Option<String>,
    complaint: &'a Complaint,
}

pub(in crate::web_app) async fn show(viewer: Viewer) -> Result {
    let (caller, filters) = (viewer.caller()?, viewer.query::<Filters>()?);
    let wanted = filters.request();
    let links = &viewer.service.links;
    let (listed, tags) = tokio::join!(links.list(&caller, &wanted), links.tag_names(&caller));
    let ((links, cursor), complaint) = match listed {
        Ok(page) => (page.into_parts(|link| LinkView::new(link, &viewer)), Complaint::default()),
        Err(error) => (Default::default(), Complaint::of(error)),
    };
    Ok(complaint.mark(viewer.show(&Page {
        viewer: &viewer,
        filters: &filters,
        tags: tag_choices(&tags.unwrap_or_default(), &filters.tag),
        links,
        previous: filters.trail().split_last().map(|(_, before)| filters.path(before)),
        next: cursor.map(|cursor| filters.path(&[filters.trail(), vec![&cursor]].concat())),
        complaint: &complaint,
    })))
}

pub(in crate::web_app) async fn export(viewer: Viewer) -> Result {
    let (caller, filters) = (viewer.caller()?, viewer.query::<Filters>()?);
    let format = given(&filters.format).or_else(|| Some(ExportFormat::Workbook.to_string()));
    let wanted = ExportRequest {
        format,
        list: filters.request(),
        password_hashes: false,
        byte_order_mark: true,
    };
    exchange::download(viewer.service, caller, wanted).await
}

/// The chosen tag stays a choice even when it is not among the first few hundred.
pub(in crate::web_app) fn tag_choices(tags: &[Tag], chosen: &str) -> Vec<String> {
    let extra = given(chosen).filter(|chosen| tags.iter().all(|tag| tag.as_str() != chosen));
    tags.iter().map(Tag::to_string).chain(extra).collect()
}

impl Filters {
    fn request(&self) -> ListRequest {
        let cursor = self.trail().last().map(ToString::to_string);
        ListRequest {
            paging: Paging { limit: Some(PAGE_SIZE.into()), cursor },
            search: given(&self.q),
            tag: given(&self.tag),
            domain: given(&self.domain),
            status: given(&self.status),
            owner: given(&self.owner),
            sort: given(&self.sort),
            ..ListRequest::default()
        }
    }

    fn narrows(&self) -> bool {
        [&self.q, &self.tag, &self.domain, &self.status, &self.owner, &self.page]
            .iter()
            .any(|value| !value.is_empty())
    }

    fn trail(&self) -> Vec<&str> {
        self.page.split_terminator('.').collect()
    }

    fn path(&self, trail: &[&str]) -> String {
        let page = trail[trail.len().saturating_sub(REMEMBERED_PAGES)..].join(".");
        self.path_with("/links", ("page", &page))
    }

    fn export_path(&self, format: &str) -> String {
        self.path_with("/export", ("format", format))
    }

    fn path_with(&self, path: &str, last: (&str, &str)) -> String {
        let Self { q, tag, domain, status, owner, sort, .. } = self;
        with_query(
            path,
            &[
                ("q", q),
                ("tag", tag),
                ("domain", domain),
                ("status", status),
                ("owner", owner),
                ("sort", sort),
                last,
            ],
        )
    }
}
