//! The statements that insert links, any number at once.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use shortener_core::{Link, LinkId, LinkKey, Version};

use super::bulk::{Cells, Table};
use super::links::{DELETED, key, owner_id, status_number, tags, version};
use super::values::{Row, Time};
use super::{Engine, Query, options};
use crate::{Insertion, NewLink, Result};

const LINKS: Table<18> = Table {
    name: "links",
    columns: [
        ("shorten_url", "text"),
        ("domain", "text"),
        ("is_alias", "boolean"),
        ("url", "text"),
        ("url_hash", "integer"),
        ("status", "smallint"),
        ("user_id", "bigint"),
        ("title", "text"),
        ("tags", "text[]"),
        ("external_id", "text"),
        ("loosest", "text"),
        ("search_text", "text"),
        ("created_at", "timestamptz"),
        ("updated_at", "timestamptz"),
        ("options", "text"),
        ("starts_at", "timestamptz"),
        ("expires_at", "timestamptz"),
        ("max_visits", "integer"),
    ],
};
const RETURNING: &str = "RETURNING id, shorten_url, domain, updated_at";

const TOTALS: Table<6> = Table {
    name: "click_totals",
    columns: [
        ("link_id", "bigint"),
        ("user_id", "bigint"),
        ("clicks", "bigint"),
        ("last_clicked_at", "timestamptz"),
        ("shorten_url", "text"),
        ("domain", "text"),
    ],
};
const VISITS: Table<2> =
    Table { name: "visit_counts", columns: [("link_id", "bigint"), ("visits", "integer")] };

/// The statements that insert these links. Each returns the rows that it could write.
pub(crate) fn statements<E: Engine>(links: &[NewLink]) -> Vec<Query> {
    let mut ordered: Vec<_> = links.iter().collect();
    ordered.sort_by_cached_key(|new| locking_order(&new.link));
    let row = |new: &NewLink| cells(&new.link, new.replaces.and_then(Version::updated_at));
    E::inserts(&LINKS, ordered.into_iter().map(row).collect(), &on_a_used_code::<E>())
}

/// The first link of each key, in the order in which to insert them.
pub(crate) fn distinct(links: &[Arc<Link>]) -> Vec<&Link> {
    let mut keys = HashSet::with_capacity(links.len());
    let mut ordered: Vec<_> =
        links.iter().map(Arc::as_ref).filter(|link| keys.insert(&link.key)).collect();
    ordered.sort_by_cached_key(|link| locking_order(link));
    ordered
}

/// Two batches that took the same codes in different orders would deadlock. This order also keeps
/// neighbours together in the index of loosest spellings, and nearly so in that of codes.
fn locking_order(link: &Link) -> Option<(String, &str)> {
    let code = link.key.code.as_str();
    link.is_alias.then(|| (code.to_ascii_lowercase(), code))
}

/// The statements for [`distinct`] links that need not all succeed.
pub(crate) fn free_statements<E: Engine>(links: &[&Link]) -> Vec<Query> {
    let rows = links.iter().map(|link| cells(link, link.updated_at)).collect();
    E::inserts(&LINKS, rows, &format!("ON CONFLICT DO NOTHING {RETURNING}"))
}

pub(crate) fn has_a_past(link: &Link) -> bool {
    link.clicks > 0 || link.visits > 0
}

/// The statements that store the clicks and visits of those links that were written.
pub(crate) fn count_statements<E: Engine>(links: &[&Link], written: &Stamps) -> Vec<Query> {
    let (mut totals, mut visits) = (Vec::<Cells<6>>::new(), Vec::<Cells<2>>::new());
    for link in links.iter().filter(|link| has_a_past(link)) {
        let Some(&(LinkId(id), _)) = written.get(&link.key) else { continue };
        if link.clicks > 0 {
            totals.push([
                Box::new(id),
                Box::new(owner_id(link)),
                Box::new(link.clicks.cast_signed()),
                Box::new(link.last_clicked_at.map(Time)),
                Box::new(link.key.code.as_str().to_owned()),
                Box::new(link.key.domain.as_str().to_owned()),
            ]);
        }
        if link.visits > 0 {
            visits.push([Box::new(id), Box::new(link.visits.cast_signed())]);
        }
    }
    let mut statements = E::inserts(&TOTALS, totals, "");
    statements.extend(E::inserts(&VISITS, visits, ""));
    statements
}

/// A row whose code is in use is skipped, unless it offers the version of a tombstone as its
/// `updated_at`. Then it takes that row over, under a new id.
fn on_a_used_code<E: Engine>() -> String {
    format!(
        "ON CONFLICT (shorten_url, domain) DO UPDATE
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

fn cells(link: &Link, updated_at: Option<Timestamp>) -> Cells<18> {
    let loosest = link.is_alias.then(|| link.key.code.loosest_spelling());
    let loosest = loosest.filter(|loosest| *loosest != link.key.code);
    let [options, starts_at, expires_at, max_visits] = options::cells(link);
    [
        Box::new(link.key.code.as_str().to_owned()),
        Box::new(link.key.domain.as_str().to_owned()),
        Box::new(link.is_alias),
        Box::new(link.url.as_str().to_owned()),
        Box::new(link.url.short_hash()),
        Box::new(status_number(link.status)),
        Box::new(owner_id(link)),
        Box::new(link.title.as_ref().map(|title| title.as_str().to_owned())),
        Box::new(tags(link)),
        Box::new(link.external_id.as_ref().map(ToString::to_string)),
        Box::new(loosest.map(|code| code.as_str().to_owned())),
        Box::new(link.search_text()),
        Box::new(Time(link.created_at)),
        Box::new(updated_at.map(Time)),
        options,
        starts_at,
        expires_at,
        max_visits,
    ]
}

pub(crate) type Written = (LinkKey, (LinkId, Version));
pub(crate) type Stamps = HashMap<LinkKey, (LinkId, Version)>;

pub(crate) fn written(row: &Row<'_>) -> Result<Written> {
    Ok((key(row)?, (LinkId(row.get("id")?), version(row)?)))
}

/// Compares what was offered with what the statements say was written.
pub(crate) fn outcome(links: Vec<NewLink>, written: Vec<Written>) -> Insertion {
    let stamps: Stamps = written.into_iter().collect();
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
pub(crate) fn ids(links: &[Arc<Link>], mut stamps: Stamps) -> Vec<Option<LinkId>> {
    links.iter().map(|link| stamps.remove(&link.key).map(|(id, _)| id)).collect()
}
