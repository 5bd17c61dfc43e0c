//! The page that lists links, and the export of what it lists. Its filters and position are all in
//! the URL's query.

use askama::Template;
use manage::{ExportFormat, ExportRequest, Filters, Paging};
use serde::Deserialize;
use shortener_core::Tag;

use super::LinkView;
use super::view::STATUSES;
use crate::web_app::paths::{non_blank, parse_query, with_query};
use crate::web_app::{FormError, Viewer};
use crate::{Result, transfer};

pub(super) const PAGE_SIZE: u8 = 25;

/// How many cursors a URL keeps, which bounds its length. Further back than this, "Previous" leads
/// to the first page.
const MAX_REMEMBERED_PAGES: usize = 100;

/// The filters and position of the list, as read from the query.
struct ListState {
    filters: Filters,
    query: Query,
}

/// The parameters that the list has besides the filters.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Query {
    /// The cursors of all pages up to this one, separated by dots. A cursor only leads forward, so
    /// "Previous" needs the earlier ones.
    page: String,
    /// The file format, when the list is exported.
    format: String,
}

#[derive(Template)]
#[template(path = "links/list.html")]
struct Page<'a> {
    viewer: &'a Viewer,
    list: &'a ListState,
    tags: Vec<String>,
    links: Vec<LinkView>,
    previous: Option<String>,
    next: Option<String>,
    form_error: &'a FormError,
}

pub(in crate::web_app) async fn show(viewer: Viewer) -> Result {
    let (actor, list, service) = (viewer.actor()?, ListState::of(&viewer)?, &viewer.service);
    let cursor = list.cursors().last().map(ToString::to_string);
    let paging = Paging { limit: Some(PAGE_SIZE.into()), cursor };
    let (listed, tags) = tokio::join!(
        service.links.list(&actor, &list.filters, &paging),
        service.tags.names(&actor)
    );
    let ((links, cursor), form_error) = match listed {
        Ok(page) => (page.into_parts(|link| LinkView::new(link, &viewer)), FormError::default()),
        Err(error) => (Default::default(), FormError::of(error)),
    };
    Ok(form_error.with_status(viewer.render(&Page {
        viewer: &viewer,
        list: &list,
        tags: tag_choices(&tags.unwrap_or_default(), field_value(list.filters.tag.as_ref())),
        links,
        previous: list.cursors().split_last().map(|(_, before)| list.path(before)),
        next: cursor.map(|cursor| list.path(&[list.cursors(), vec![&cursor]].concat())),
        form_error: &form_error,
    })))
}

pub(in crate::web_app) async fn export(viewer: Viewer) -> Result {
    let (actor, ListState { filters, query }) = (viewer.actor()?, ListState::of(&viewer)?);
    let format = non_blank(&query.format).or_else(|| Some(ExportFormat::Workbook.to_string()));
    let export_request =
        ExportRequest { format, filters, password_hashes: false, byte_order_mark: true };
    transfer::download(viewer.gate(), viewer.service.transfer.export(actor, export_request)?).await
}

/// The options of a tag filter. `tags` has only the first few hundred, so the chosen tag is added
/// if it is not among them.
pub(in crate::web_app) fn tag_choices(tags: &[Tag], chosen: &str) -> Vec<String> {
    let extra = non_blank(chosen).filter(|chosen| tags.iter().all(|tag| tag.as_str() != chosen));
    tags.iter().map(Tag::to_string).chain(extra).collect()
}

/// A filter's value as its field shows it.
fn field_value(filter: Option<&String>) -> &str {
    filter.map_or("", String::as_str)
}

impl ListState {
    /// Reads the state from the query. The filter form sends all of its fields, so blank ones are
    /// dropped first.
    fn of(viewer: &Viewer) -> Result<Self> {
        let sent: Vec<(String, String)> = viewer.query()?;
        let trimmed: Vec<_> = sent.iter().map(|(name, value)| (&**name, value.trim())).collect();
        let filters = parse_query(with_query("", &trimmed).trim_start_matches('?'))?;
        // The form has no field for these, so they would narrow the list without showing it.
        let filters = Filters { url: None, external_id: None, clicked_since: None, ..filters };
        Ok(Self { filters, query: viewer.query()? })
    }

    /// Whether a filter or the page's position may be hiding some links.
    fn is_narrowed(&self) -> bool {
        let unsorted = Filters { sort: None, ..self.filters.clone() };
        unsorted != Filters::default() || !self.query.page.is_empty()
    }

    /// The cursors of the pages up to this one.
    fn cursors(&self) -> Vec<&str> {
        self.query.page.split_terminator('.').collect()
    }

    /// The path of the page that these cursors lead to, with the same filters.
    fn path(&self, cursors: &[&str]) -> String {
        let page = cursors[cursors.len().saturating_sub(MAX_REMEMBERED_PAGES)..].join(".");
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
