//! The statement that inserts links, any number at once.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use shortener_core::{Link, LinkId, LinkKey, Version};

use super::links::{DELETED, key, owner_id, status_number, tags, version};
use super::values::{Row, Time};
use super::{Engine, Query, in_bulk, options};
use crate::{Insertion, NewLink, Result};

const INSERT: &str = "
    INSERT INTO links (shorten_url, domain, is_alias, url, url_hash, status, user_id, title, tags,
                       external_id, loosest, search_text, created_at, updated_at,
                       options, starts_at, expires_at, max_visits)";
const RETURNING: &str = "RETURNING id, shorten_url, domain, updated_at";

/// The statements that insert these links. Each returns the rows that it could write.
pub(crate) fn statements<E: Engine>(links: &[NewLink]) -> Vec<Query> {
    // Two batches that took the same codes in different orders would deadlock.
    let mut ordered: Vec<_> = links.iter().collect();
    ordered.sort_by_key(|new| new.link.is_alias.then_some(new.link.key.code.as_str()));
    let bind = |query: &mut _, new: &&NewLink| {
        values(query, &new.link, new.replaces.and_then(Version::updated_at))
    };
    in_bulk(&ordered, bind, statement::<E>)
}

/// The same for links that need not all succeed, and may share a key.
pub(crate) fn free_statements(links: &[Link]) -> Vec<Query> {
    let mut keys = HashSet::new();
    let mut ordered: Vec<_> = links.iter().filter(|link| keys.insert(&link.key)).collect();
    ordered.sort_by_key(|link| link.is_alias.then_some(link.key.code.as_str()));
    let statement =
        |rows: &str| format!("{INSERT} VALUES {rows} ON CONFLICT DO NOTHING {RETURNING}");
    in_bulk(&ordered, |query, link| values(query, link, link.updated_at), statement)
}

pub(crate) fn has_a_past(link: &Link) -> bool {
    link.clicks > 0 || link.visits > 0
}

/// The statements that store the clicks and visits of the links that were written.
pub(crate) fn count_statements(links: &[Link], ids: &[Option<LinkId>]) -> Vec<Query> {
    let written = |has_some: fn(&Link) -> bool| {
        let with_ids = links.iter().zip(ids).filter_map(|(link, id)| Some((link, (*id)?.0)));
        with_ids.filter(|(link, _)| has_some(link)).collect::<Vec<_>>()
    };
    let total = |query: &mut Query, &(link, id): &(&Link, i64)| {
        let placeholders = [
            query.bind(id),
            query.bind(owner_id(link)),
            query.bind(link.clicks.cast_signed()),
            query.bind(link.last_clicked_at.map(Time)),
            query.bind(link.key.code.to_string()),
            query.bind(link.key.domain.as_str().to_owned()),
        ];
        format!("({})", placeholders.join(", "))
    };
    let mut statements = in_bulk(&written(|link| link.clicks > 0), total, |rows| {
        format!(
            "INSERT INTO click_totals (link_id, user_id, clicks, last_clicked_at, shorten_url, domain) VALUES {rows}"
        )
    });
    statements.extend(in_bulk(
        &written(|link| link.visits > 0),
        |query, &(link, id)| {
            format!("({}, {})", query.bind(id), query.bind(link.visits.cast_signed()))
        },
        |rows| format!("INSERT INTO visit_counts (link_id, visits) VALUES {rows}"),
    ));
    statements
}

/// A row whose code is in use is skipped, unless it offers the version of a tombstone as its
/// `updated_at`. Then it takes that row over, under a new id.
fn statement<E: Engine>(rows: &str) -> String {
    format!(
        "{INSERT} VALUES {rows}
         ON CONFLICT (shorten_url, domain) DO UPDATE
         SET id = {new_id}, updated_at = {next_version}, created_at = excluded.created_at,
             url = excluded.url, url_hash = excluded.url_hash, status = excluded.status,
             user_id = excluded.user_id, title = excluded.title, tags = excluded.tags,
             external_id = excluded.external_id, search_text = excluded.search_text,
             options = excluded.options, starts_at = excluded.starts_at,
             expires_at = excluded.expires_at, max_visits = excluded.max_visits
         WHERE links.status = {DELETED} AND links.updated_at = excluded.updated_at
         {RETURNING}",
        new_id = E::NEW_LINK_ID,
        next_version = E::NEXT_VERSION,
    )
}

fn values(query: &mut Query, link: &Link, updated_at: Option<Timestamp>) -> String {
    let loosest = link.is_alias.then(|| link.key.code.loosest_spelling());
    let loosest = loosest.filter(|loosest| *loosest != link.key.code);
    let placeholders = [
        query.bind(link.key.code.to_string()),
        query.bind(link.key.domain.as_str().to_owned()),
        query.bind(link.is_alias),
        query.bind(link.url.to_string()),
        query.bind(link.url.short_hash()),
        query.bind(status_number(link.status)),
        query.bind(owner_id(link)),
        query.bind(link.title.as_ref().map(ToString::to_string)),
        query.bind(tags(link)),
        query.bind(link.external_id.as_ref().map(ToString::to_string)),
        query.bind(loosest.map(|code| code.to_string())),
        query.bind(link.search_text()),
        query.bind(Time(link.created_at)),
        query.bind(updated_at.map(Time)),
        options::bind(query, link),
    ];
    format!("({})", placeholders.join(", "))
}

pub(crate) type Written = (LinkKey, (LinkId, Version));

pub(crate) fn written(row: &Row<'_>) -> Result<Written> {
    Ok((key(row)?, (LinkId(row.get("id")?), version(row)?)))
}

/// Compares what was offered with what the statements say was written.
pub(crate) fn outcome(links: Vec<NewLink>, written: Vec<Written>) -> Insertion {
    let stamps: HashMap<_, _> = written.into_iter().collect();
    let offered = links.iter().map(|new| &new.link.key);
    let taken: HashSet<_> = offered.filter(|key| !stamps.contains_key(key)).cloned().collect();
    if !taken.is_empty() {
        return Insertion::CodesTaken(taken);
    }
    let stamp = |NewLink { link, .. }| {
        let (id, version) = stamps[&link.key];
        Link { id, updated_at: version.updated_at(), ..link }
    };
    Insertion::Done(links.into_iter().map(stamp).collect())
}

/// The id of each link that was written.
pub(crate) fn ids(links: &[Link], written: Vec<Written>) -> Vec<Option<LinkId>> {
    let mut stamps: HashMap<_, _> = written.into_iter().collect();
    links.iter().map(|link| stamps.remove(&link.key).map(|(id, _)| id)).collect()
}
