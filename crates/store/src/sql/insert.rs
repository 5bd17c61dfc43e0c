//! The statements that insert links, any number at once.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use shortener_core::{Link, LinkId, LinkKey, Version};

use super::bulk::{Cells, Table};
use super::link_columns::{self, COLUMNS, DELETED, key, owner_id, version};
use super::values::{Row, Time};
use super::{Engine, Query};
use crate::{Insertion, NewLink, Result};

static LINKS: LazyLock<Table<{ COLUMNS.len() }>> = LazyLock::new(|| Table {
    name: "links",
    columns: COLUMNS.map(|column| (column.name, column.postgres_type)),
});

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
    let row = |new: &NewLink| match new.replaces {
        Some(tombstone) => cells(&Link { updated_at: tombstone.updated_at(), ..new.link.clone() }),
        None => cells(&new.link),
    };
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
    let rows = links.iter().map(|link| cells(link)).collect();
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
    let content: Vec<_> =
        link_columns::editable().map(|column| format!("{0} = excluded.{0}", column.name)).collect();
    format!(
        "ON CONFLICT (shorten_url, domain) DO UPDATE
         SET id = {new_id}, updated_at = {next_version}, created_at = excluded.created_at, {content}
         WHERE links.status = {DELETED} AND links.updated_at = excluded.updated_at
         {RETURNING}",
        content = content.join(", "),
        new_id = E::NEW_LINK_ID,
        next_version = E::NEXT_VERSION,
    )
}

fn cells(link: &Link) -> Cells<{ COLUMNS.len() }> {
    COLUMNS.map(|column| (column.value)(link))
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
