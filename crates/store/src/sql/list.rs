//! The statement for one page of links, shaped so that an index gives the rows in order.

use shortener_core::Link;

use super::link_columns::{DELETED, LINK, link};
use super::search::Search;
use super::trigrams::Sample;
use super::values::Row;
use super::{Age, Decode, Engine, Query, cursor, search, statuses};
use crate::{Cursor, LinkFilter, Page, PageRequest, Result};

/// A page ends once it has this much, so that links with many long rules cannot make a reply of any size.
const PAGE_BYTES: usize = 4 << 20;

/// The owner as the index of destinations has it. This form also keeps a planner from walking all
/// of an owner's links when a rarer value is known.
pub(super) const OWNER_BESIDE_URL: &str = "CAST(l.user_id AS INTEGER) = CAST(? AS BIGINT)";

pub(super) async fn by_age(
    engine: &impl Engine,
    filter: &LinkFilter,
    order: Age,
    page: PageRequest,
) -> Result<Vec<(Cursor, Link)>> {
    if let Some(term) = &filter.search {
        let others = LinkFilter { search: None, ..filter.clone() };
        return Search { term, others, order }.page(engine, page).await;
    }
    read(engine, select(&LINK, filter).paged(leading_table(filter), order, page), row).await
}

/// Reads the links of a page, and one more if there is one, however many more the statement would give.
pub(super) async fn read(
    engine: &impl Engine,
    query: Query,
    decode: Decode<(Cursor, Link)>,
) -> Result<Vec<(Cursor, Link)>> {
    engine.scan_while(query, decode, fits_on_the_page()).await
}

pub(super) fn cut(rows: Vec<(Cursor, Link)>, limit: u16) -> Page<Link> {
    let mut fits = fits_on_the_page();
    let fitting = rows.iter().take_while(|row| fits(row)).count();
    Page::cut(rows, limit.min(fitting.try_into().unwrap_or(u16::MAX)))
}

/// Makes a test for each link in turn: whether those before it left any room.
fn fits_on_the_page() -> impl FnMut(&(Cursor, Link)) -> bool {
    let mut bytes = 0;
    move |(_, link)| {
        let has_room = bytes < PAGE_BYTES;
        bytes += link.size();
        has_room
    }
}

pub(super) fn row(row: &Row<'_>) -> Result<(Cursor, Link)> {
    Ok((cursor(row)?, link(row)?))
}

/// The table whose index gives the filter's links by age.
pub(super) fn leading_table(filter: &LinkFilter) -> &'static str {
    if filter.tag.is_some() && !has_rare_value(filter) { "t" } else { "l" }
}

fn has_rare_value(filter: &LinkFilter) -> bool {
    filter.url.is_some() || filter.external_id.is_some()
}

/// The links, as `l`, that pass the filter. More conditions may follow.
pub(super) fn select(columns: &str, filter: &LinkFilter) -> Query {
    let mut query = Query::new(format!("SELECT {columns} FROM "));
    add_tables_and_conditions(&mut query, filter, leading_table(filter));
    query
}

pub(super) fn add_tables_and_conditions(query: &mut Query, filter: &LinkFilter, leading: &str) {
    // SQLite takes the order of a cross join as given.
    query.sql.push_str(match (&filter.tag, leading) {
        (None, _) => "links l WHERE true",
        (Some(_), "t") => {
            "link_tags t CROSS JOIN links l
             WHERE l.shorten_url = t.shorten_url AND l.domain = t.domain"
        }
        (Some(_), _) => {
            "links l CROSS JOIN link_tags t WHERE t.created_at = l.created_at AND t.id = l.id"
        }
    });
    if let Some(tag) = &filter.tag {
        query.and("t.tag = ?", tag.to_string());
    }
    match filter.owners.only() {
        Some(owner) if has_rare_value(filter) => query.and(OWNER_BESIDE_URL, owner.0),
        Some(owner) => query.and(&format!("{leading}.user_id = ?"), owner.0),
        None => {}
    }
    if let Some(url) = &filter.url {
        query.and("l.url_hash = ?", url.short_hash());
        query.and("l.url = ?", url.to_string());
    }
    if let Some(external_id) = &filter.external_id {
        query.and("l.external_id = ?", external_id.to_string());
    }
    // A partial index is used only when the statement's own text implies its condition.
    match filter.domain.as_ref().map(|domain| domain.name()) {
        Some(Some(name)) => query.and("l.domain = ? AND l.domain <> ''", name.to_owned()),
        Some(None) => query.and_sql("l.domain = ''"),
        None => {}
    }
    match filter.status {
        Some((status, now)) => statuses::add_effective_status(query, status, now),
        None => query.and_sql(&format!("l.status <> {DELETED}")),
    }
    if let Some(takedown) = filter.takedown {
        query.and("l.takedown_id = ?", takedown.0);
    }
    if let Some(term) = &filter.search {
        search::add_conditions(query, term, &Sample::default());
    }
}
