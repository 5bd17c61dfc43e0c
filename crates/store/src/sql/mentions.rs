//! Finds the links whose destination or options contain a host name. An index of hosts would make
//! every link larger for the sake of a rare request, so the links are scanned, a fixed number at a
//! time.

use shortener_core::{HostName, Link};

use super::link_columns::{DELETED, LINK};
use super::values::Time;
use super::{Age, Engine, Query, cursor, list};
use crate::{Cursor, Page, PageRequest, Result};

const LINKS_PER_CHUNK: i64 = 20_000;

/// Scans one chunk of links, newest first, and returns those that mention the host. The page may be
/// empty and still have a next one.
pub(super) async fn page(
    engine: &impl Engine,
    host: &HostName,
    page: PageRequest,
) -> Result<Page<Link>> {
    let positions = Query::new("SELECT l.created_at, l.id FROM links l WHERE true");
    let mut chunk_end = positions.by_age("l", Age::NewestFirst, page.after, 1);
    chunk_end.sql = format!("{} OFFSET {LINKS_PER_CHUNK}", chunk_end.sql);
    let chunk_end = engine.scan(chunk_end, cursor).await?.pop();

    let mut query =
        Query::new(format!("SELECT {} FROM links l WHERE l.status <> {DELETED}", *LINK));
    query.and("(lower(l.url) LIKE ? OR lower(l.options) LIKE ?)", format!("%{host}%"));
    // The conditions on `created_at` alone are redundant, but only from those does the planner see
    // that the range is small.
    if let Some(Cursor { time, .. }) = page.after {
        query.and("l.created_at <= ?", Time(time));
    }
    if let Some(Cursor { time, id, .. }) = chunk_end {
        let (time, id) = (query.bind(Time(time)), query.bind(id));
        query
            .and_sql(&format!("l.created_at >= {time} AND (l.created_at, l.id) >= ({time}, {id})"));
    }
    let rows = list::read(engine, query.paged("l", Age::NewestFirst, page), list::row).await?;
    let Page { items, next } = list::cut(rows, page.limit);
    Ok(Page { items, next: next.or(chunk_end) })
}
