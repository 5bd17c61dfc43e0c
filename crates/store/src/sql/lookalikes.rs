//! Finds the links that an earlier import may have made of rows with no code.

use shortener_core::{Code, Digest, Link, LinkId, Tags};

use super::links::{DELETED, owner_id, status_number};
use super::values::{List, Row};
use super::{Engine, Query, options};
use crate::{Lookalike, Result, StoreError};

const ROWS_IN_A_QUERY: usize = 500;

pub(super) async fn find<E: Engine>(engine: &E, links: &[&Link]) -> Result<Vec<Vec<Lookalike>>> {
    let mut found: Vec<_> = links.iter().map(|_| Vec::new()).collect();
    let (with_ids, without): (Vec<_>, Vec<_>) =
        links.iter().copied().enumerate().partition(|(_, link)| link.external_id.is_some());
    // One destination may have a link for each of many recipients, which only their index tells apart.
    for (links, external_id) in [(with_ids, "= w.external_id"), (without, "IS NULL")] {
        for chunk in links.chunks(ROWS_IN_A_QUERY) {
            for (place, lookalike) in engine.scan(query(chunk, external_id), lookalike).await? {
                found[place].push(lookalike);
            }
        }
    }
    Ok(found)
}

fn query(links: &[(usize, &Link)], external_id: &str) -> Query {
    let mut query = Query::new("");
    let row = |(place, link): &(usize, &Link)| {
        let values = [
            (query.bind(i64::try_from(*place).unwrap_or_default()), "BIGINT"),
            (query.bind(link.url.short_hash()), "INTEGER"),
            (query.bind(link.url.to_string()), "TEXT"),
            (query.bind(owner_id(link)), "BIGINT"),
            (query.bind(link.key.domain.as_str().to_owned()), "TEXT"),
            (query.bind(link.external_id.as_ref().map(ToString::to_string)), "TEXT"),
        ];
        format!("({})", values.map(|(value, kind)| format!("CAST({value} AS {kind})")).join(", "))
    };
    let rows = links.iter().map(row).collect::<Vec<_>>().join(", ");
    let sql = format!(
        "WITH w (place, url_hash, url, user_id, domain, external_id) AS (VALUES {rows})
         SELECT w.place, l.id, l.shorten_url, l.title, l.options, l.status, l.tags FROM w CROSS JOIN links l
         WHERE l.url_hash = w.url_hash AND l.url = w.url AND l.domain = w.domain AND l.external_id {external_id}
           AND CAST(l.user_id AS INTEGER) IS NOT DISTINCT FROM w.user_id AND l.status <> {DELETED}"
    );
    Query { sql, ..query }
}

fn lookalike(row: &Row<'_>) -> Result<(usize, Lookalike)> {
    let (title, options): (Option<String>, Option<String>) =
        (row.get("title")?, row.get("options")?);
    let lookalike = Lookalike {
        id: LinkId(row.get("id")?),
        code: Code::from_stored(row.get("shorten_url")?),
        details: details(title.as_deref(), options.as_deref(), row.get("status")?),
        tags: row
            .get::<Option<List>>("tags")?
            .map(|list| Tags::from_stored(list.0))
            .unwrap_or_default(),
    };
    Ok((row.get::<i64>("place")?.try_into().map_err(StoreError::unreadable)?, lookalike))
}

impl Lookalike {
    /// The `details` that this link would have once stored.
    pub fn details_of(link: &Link) -> Digest {
        let title = link.title.as_ref().map(shortener_core::Title::as_str);
        details(title, options::json(link).as_deref(), status_number(link.status))
    }
}

fn details(title: Option<&str>, options: Option<&str>, status: i16) -> Digest {
    Digest::of(format!("{status}\n{}\n{}", title.unwrap_or_default(), options.unwrap_or_default()))
}
