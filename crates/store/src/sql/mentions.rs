//! Finding the links to a host. An index of hosts would add to every link for the sake of a rare
//! request, so the links are read, a stretch at a time.

use shortener_core::{HostName, Link};

use super::links::{COLUMNS, DELETED};
use super::values::Time;
use super::{Age, Engine, Query, cursor, list};
use crate::{Cursor, Page, PageRequest, Result};

const STRETCH: i64 = 20_000;

pub(super) async fn page(
    engine: &impl Engine,
    host: &HostName,
    page: PageRequest,
) -> Result<Page<Link>> {
    let places = Query::new("SELECT l.created_at, l.id FROM links l WHERE true");
    let mut last = places.by_age("l", Age::NewestFirst, page.after, 1);
    last.sql = format!("{} OFFSET {STRETCH}", last.sql);
    let last = engine.scan(last, cursor).await?.pop();

    let mut query =
        Query::new(format!("SELECT {COLUMNS} FROM links l WHERE l.status <> {DELETED}"));
    query.and("(lower(l.url) LIKE ? OR lower(l.options) LIKE ?)", format!("%{host}%"));
    // The times alone say nothing more, but only from those does a planner see that the range is small.
    if let Some(Cursor { time, .. }) = page.after {
        query.and("l.created_at <= ?", Time(time));
    }
    if let Some(Cursor { time, id, .. }) = last {
        let (time, id) = (query.bind(Time(time)), query.bind(id));
        query
            .and_sql(&format!("l.created_at >= {time} AND (l.created_at, l.id) >= ({time}, {id})"));
    }
    let rows = list::read(engine, query.paged("l", Age::NewestFirst, page), list::row).await?;
    let Page { items, next } = list::cut(rows, page.limit);
    Ok(Page { items, next: next.or(last) })
}
