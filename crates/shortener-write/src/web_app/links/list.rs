//! The list of links. All of its state is in the address.

use askama::Template;
use manage::{ExportFormat, ExportRequest, Filters, Paging};
use serde::Deserialize;
use shortener_core::Tag;

use super::LinkView;
use super::view::STATUSES;
use crate::web_app::paths::{given, parse_query, with_query};
use crate::web_app::{FormError, Viewer};
use crate::{Result, transfer};

pub(super) const PAGE_SIZE: u8 = 25;

/// Bounds the length of the address. Further back than this, "Previous" leads to the first page.
const REMEMBERED_PAGES: usize = 100;

/// The state of the list, which is all in its address.
struct List {
    filters: Filters,
    query: Query,
}

/// The parameters that the list has besides the filters.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Query {
    /// The cursors of the pages up to this one, with dots between, since a cursor only leads forward.
    page: String,
    /// Of an export.
    format: String,
}

#[derive(Template)]
#[template(path = "links/list.html")]
struct Page<'a> {
    viewer: &'a Viewer,
    list: &'a List,
    tags: Vec<String>,
    links: Vec<LinkView>,
    previous: Option<String>,
    next: Option<String>,
    form_error: &'a FormError,
}

pub(in crate::web_app) async fn show(viewer: Viewer) -> Result {
    let (actor, list, service) = (viewer.actor()?, List::of(&viewer)?, &viewer.service);
    let cursor = list.trail().last().map(ToString::to_string);
    let paging = Paging { limit: Some(PAGE_SIZE.into()), cursor };
    let (listed, tags) = tokio::join!(
        service.links.list(&actor, &list.filters, &paging),
        service.tags.names(&actor)
    );
    let ((links, cursor), form_error) = match listed {
        Ok(page) => (page.into_parts(|link| LinkView::new(link, &viewer)), FormError::default()),
        Err(error) => (Default::default(), FormError::of(error)),
    };
    Ok(form_error.mark(viewer.show(&Page {
        viewer: &viewer,
        list: &list,
        tags: tag_choices(&tags.unwrap_or_default(), shown(list.filters.tag.as_ref())),
        links,
        previous: list.trail().split_last().map(|(_, before)| list.path(before)),
        next: cursor.map(|cursor| list.path(&[list.trail(), vec![&cursor]].concat())),
        form_error: &form_error,
    })))
}

pub(in crate::web_app) async fn export(viewer: Viewer) -> Result {
    let (actor, List { filters, query }) = (viewer.actor()?, List::of(&viewer)?);
    let format = given(&query.format).or_else(|| Some(ExportFormat::Workbook.to_string()));
    let wanted = ExportRequest { format, filters, password_hashes: false, byte_order_mark: true };
    transfer::download(viewer.gate(), viewer.service.transfer.export(actor, wanted)?).await
}

/// The chosen tag stays a choice even when it is not among the first few hundred.
pub(in crate::web_app) fn tag_choices(tags: &[Tag], chosen: &str) -> Vec<String> {
    let extra = given(chosen).filter(|chosen| tags.iter().all(|tag| tag.as_str() != chosen));
    tags.iter().map(Tag::to_string).chain(extra).collect()
}

/// A filter's value as its field shows it.
fn shown(filter: Option<&String>) -> &str {
    filter.map_or("", String::as_str)
}

impl List {
    /// The form sends all of its fields, and one that is left blank is no filter.
    fn of(viewer: &Viewer) -> Result<Self> {
        let sent: Vec<(String, String)> = viewer.query()?;
        let trimmed: Vec<_> = sent.iter().map(|(name, value)| (&**name, value.trim())).collect();
        let filters = parse_query(with_query("", &trimmed).trim_start_matches('?'))?;
        Ok(Self { filters, query: viewer.query()? })
    }

    /// Whether links may be missing from the page because of the address.
    fn narrows(&self) -> bool {
        let unsorted = Filters { sort: None, ..self.filters.clone() };
        unsorted != Filters::default() || !self.query.page.is_empty()
    }

    /// The cursors of the pages up to this one.
    fn trail(&self) -> Vec<&str> {
        self.query.page.split_terminator('.').collect()
    }

    fn path(&self, trail: &[&str]) -> String {
        let page = trail[trail.len().saturating_sub(REMEMBERED_PAGES)..].join(".");
        self.path_with("/links", ("page", &page))
    }

    fn export_path(&self, format: &str) -> String {
        self.path_with("/export", ("format", format))
    }

    /// A path whose query has the filters, and one more parameter.
    fn path_with(&self, path: &str, last: (&str, &str)) -> String {
        let filters = serde_html_form::to_string(&self.filters).expect("filters are plain text");
        let filters: Vec<(String, String)> = parse_query(&filters).unwrap_or_default();
        let pairs = filters.iter().map(|(name, value)| (&**name, &**value));
        with_query(path, &pairs.chain([last]).collect::<Vec<_>>())
    }
}
