//! Lists in an order that the totals of clicks give.
//!
//! The totals are indexed by owner, but by no other filter. So such a filter is read first and sorted
//! if few links pass it; if many do, the totals are walked in order and each link is tested. The
//! planners cannot be left to choose, as they misjudge the join.

use jiff::Timestamp;
use shortener_core::Link;

use super::link_columns::{LINK, link};
use super::values::{Row, Time};
use super::{Age, Engine, Query, list};
use crate::{Cursor, LinkFilter, PageRequest, Result};

const FEW: i64 = 10_000;

pub(super) async fn most_first(
    engine: &impl Engine,
    filter: &LinkFilter,
    page: PageRequest,
) -> Result<Vec<(Cursor, Link)>> {
    let after_the_clicked = page.after.filter(|cursor| cursor.clicks == 0);
    let mut rows = Vec::new();
    if after_the_clicked.is_none() {
        let mut query = totals(engine, filter).await?;
        query.and_sql("c.clicks > 0");
        if let Some(Cursor { clicks, id, .. }) = page.after {
            let (clicks, id) = (query.bind(clicks), query.bind(id));
            query.and_sql(&format!("(c.clicks, c.link_id) < ({clicks}, {id})"));
        }
        let by_clicks = |row: &Row<'_>| {
            let (cursor, link) = list::row(row)?;
            Ok((Cursor { clicks: row.get("clicks")?, ..cursor }, link))
        };
        let query = with_links(query, "c.clicks DESC, c.link_id DESC", page);
        rows = list::read(engine, query, by_clicks).await?;
    }
    if rows.len() <= page.limit.into() {
        let mut query = list::select(&LINK, filter);
        query
            .and_sql("(SELECT true FROM click_totals WHERE link_id = l.id AND clicks > 0) IS NULL");
        let page = PageRequest { after: after_the_clicked, ..page };
        let query = query.paged(list::leading_table(filter), Age::NewestFirst, page);
        rows.extend(list::read(engine, query, list::row).await?);
    }
    Ok(rows)
}

pub(super) async fn since(
    engine: &impl Engine,
    filter: &LinkFilter,
    since: Timestamp,
    page: PageRequest,
) -> Result<Vec<(Cursor, Link)>> {
    let mut query = totals(engine, filter).await?;
    let Cursor { time, id, .. } = page.after.unwrap_or(Cursor::new(since, 0));
    let (time, id) = (query.bind(Time(time)), query.bind(id));
    // Saying so lets the indexes be used.
    query.and_sql("c.counted_at IS NOT NULL");
    query.and_sql(&format!("(c.counted_at, c.link_id) > ({time}, {id})"));
    let by_fold =
        |row: &Row<'_>| Ok((Cursor::new(row.time("counted_at")?, row.get("id")?), link(row)?));
    list::read(engine, with_links(query, "c.counted_at, c.link_id", page), by_fold).await
}

/// The totals, as `c`, of the links that pass the filter. More conditions may follow.
async fn totals(engine: &impl Engine, filter: &LinkFilter) -> Result<Query> {
    if filter.has_more_than_an_owner() && passes_few(engine, filter).await? {
        let few = list::select("l.id", filter);
        let sql = format!(
            "WITH few AS MATERIALIZED ({} LIMIT {})
             SELECT c.* FROM few CROSS JOIN click_totals c WHERE c.link_id = few.id",
            few.sql,
            // Only tells the planner that there are few; it has room for links made since the probe.
            10 * FEW,
        );
        return Ok(Query { sql, ..few });
    }
    let mut query = Query::new("SELECT c.* FROM click_totals c WHERE (SELECT true FROM ");
    list::add_tables_and_conditions(&mut query, filter, "l");
    query.and_sql("l.shorten_url = c.shorten_url AND l.domain = c.domain AND l.id = c.link_id)");
    if let Some(owner) = filter.owners.only() {
        query.and("c.user_id = ?", owner.0);
    }
    Ok(query)
}

async fn passes_few(engine: &impl Engine, filter: &LinkFilter) -> Result<bool> {
    let mut probe = list::select("true AS is_there", filter);
    probe.sql = format!("{} LIMIT 1 OFFSET {FEW}", probe.sql);
    Ok(engine.scan(probe, |_| Ok(())).await?.is_empty())
}

fn with_links(totals: Query, order: &str, page: PageRequest) -> Query {
    let totals = totals.limited(order, i64::from(page.limit) + 1);
    let sql = format!(
        "SELECT {}, c.counted_at FROM ({}) c CROSS JOIN links l
         WHERE l.shorten_url = c.shorten_url AND l.domain = c.domain ORDER BY {order}",
        *LINK, totals.sql
    );
    Query { sql, ..totals }
}
