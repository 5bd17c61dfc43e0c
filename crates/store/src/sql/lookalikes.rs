//! Finds the links that an earlier import made of rows with no code.

use shortener_core::{Code, Link, LinkKey};

use super::links::{owner_id, status_number, tags};
use super::values::Row;
use super::{Engine, Query, options};
use crate::Result;

const ROWS_IN_A_QUERY: usize = 500;

pub(super) async fn find<E: Engine>(engine: &E, links: &[&Link]) -> Result<Vec<Option<LinkKey>>> {
    let mut keys = Vec::with_capacity(links.len());
    for chunk in links.chunks(ROWS_IN_A_QUERY) {
        let codes = engine
            .scan(query::<E>(chunk), |row: &Row<'_>| row.get::<Option<String>>("code"))
            .await?;
        let key = |(link, code): (&&Link, Option<String>)| {
            Some(LinkKey { domain: link.key.domain.clone(), code: Code::from_stored(code?) })
        };
        keys.extend(chunk.iter().zip(codes).map(key));
    }
    Ok(keys)
}

fn query<E: Engine>(links: &[&Link]) -> Query {
    let mut query = Query::new("");
    let row = |(place, link): (usize, &&Link)| {
        let values = [
            (query.bind(link.url.short_hash()), "INTEGER"),
            (query.bind(link.url.to_string()), "TEXT"),
            (query.bind(owner_id(link)), "BIGINT"),
            (query.bind(link.key.domain.as_str().to_owned()), "TEXT"),
            (query.bind(link.title.as_ref().map(ToString::to_string)), "TEXT"),
            (query.bind(link.external_id.as_ref().map(ToString::to_string)), "TEXT"),
            (query.bind(options::json(link)), "TEXT"),
            (query.bind(status_number(link.status)), "SMALLINT"),
            (query.bind(tags(link)), E::LIST_TYPE),
        ];
        format!(
            "({place}, {})",
            values.map(|(value, kind)| format!("CAST({value} AS {kind})")).join(", ")
        )
    };
    let rows = links.iter().enumerate().map(row).collect::<Vec<_>>().join(", ");
    // One destination may have a link for each of many recipients, which only their index tells apart.
    let among = |external_id: &str| {
        format!(
            "(SELECT l.shorten_url FROM links l
              WHERE l.url_hash = w.url_hash AND l.url = w.url AND l.domain = w.domain AND l.external_id {external_id}
                AND CAST(l.user_id AS INTEGER) IS NOT DISTINCT FROM w.user_id AND l.title IS NOT DISTINCT FROM w.title
                AND l.options IS NOT DISTINCT FROM w.options AND l.tags IS NOT DISTINCT FROM w.tags
                AND l.status = w.status
              LIMIT 1)"
        )
    };
    let sql = format!(
        "WITH w (place, url_hash, url, user_id, domain, title, external_id, options, status, tags) AS (VALUES {rows})
         SELECT CASE WHEN w.external_id IS NULL THEN {} ELSE {} END AS code FROM w ORDER BY place",
        among("IS NULL"),
        among("= w.external_id"),
    );
    Query { sql, ..query }
}
