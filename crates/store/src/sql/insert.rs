//! Builds the statements that insert links, any number at once, and interprets the rows that they
//! return. The column `shorten_url` is a link's code.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use shortener_core::{Code, Link, LinkId, LinkKey, Subscriptions, Version};

use super::bulk::{Cells, Table};
use super::link_columns::{self, COLUMNS, DELETED, key, owner_id, version};
use super::links::by_key;
use super::values::{Row, Time};
use super::{Engine, Query, derived_rows, events, feed, messages};
use crate::{Insertion, NewLink, Result};

static LINKS: LazyLock<Table<{ COLUMNS.len() }>> = LazyLock::new(|| Table {
    name: "links",
    columns: COLUMNS.map(|column| (column.name, column.postgres_type)),
});

/// The clause whose rows [`inserted_row`] decodes.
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
const VISITS: Table<3> = Table {
    name: "visit_counts",
    columns: [("link_id", "bigint"), ("visits", "integer"), ("shorten_url", "text")],
};

/// The statements that insert these links, for `LinkWriter::insert`. They return a row for each
/// link that was written, and none for a link whose code is taken. Of two rows for one link, the later counts.
pub(crate) fn statements<E: Engine>(links: &[NewLink]) -> Vec<Query> {
    let mut ordered: Vec<_> = links.iter().collect();
    ordered.sort_by_cached_key(|new| locking_order(&new.link));
    let row = |new: &NewLink| match new.replaces {
        // The conflict clause compares this time with the tombstone's version.
        Some(tombstone) => cells(
            &Link { updated_at: tombstone.updated_at(), ..new.link.clone() },
            new.first_code.as_ref(),
        ),
        None => cells(&new.link, new.first_code.as_ref()),
    };
    let mut statements =
        E::inserts(&LINKS, ordered.into_iter().map(row).collect(), &conflict_clause::<E>());
    statements.extend(
        links.iter().filter_map(|new| Some(next_version::<E>(&new.link.key, new.replaces?))),
    );
    statements
}

/// The statement that gives a new version to a link which has taken over a tombstone. The conflict clause cannot do
/// that, since Citus does not let it read the clock.
fn next_version<E: Engine>(key: &LinkKey, tombstone: Version) -> Query {
    let sql = format!(
        "UPDATE links SET updated_at = {} WHERE shorten_url = $1 AND domain = $2 AND updated_at = $3 {RETURNING}",
        E::NEXT_VERSION
    );
    by_key(sql, key).with(tombstone.updated_at().map(Time))
}

/// Keeps the first link with each key, and sorts those into the order in which they must be
/// inserted.
pub(crate) fn distinct(links: &[Arc<Link>]) -> Vec<&Link> {
    let mut keys = HashSet::with_capacity(links.len());
    let mut ordered: Vec<_> =
        links.iter().map(Arc::as_ref).filter(|link| keys.insert(&link.key)).collect();
    ordered.sort_by_cached_key(|link| locking_order(link));
    ordered
}

/// The key by which links are sorted before they are inserted. Two batches that inserted the same
/// aliases in different orders could deadlock. This order also follows the index of loosest
/// spellings, and nearly follows that of codes, so neighbouring entries are written together.
fn locking_order(link: &Link) -> Option<(String, &str)> {
    let code = link.key.code.as_str();
    link.is_alias.then(|| (code.to_ascii_lowercase(), code))
}

/// The statements that insert those links whose codes are free, and skip the others. The links must
/// come from [`distinct`].
pub(crate) fn statements_skipping_taken<E: Engine>(links: &[&Link]) -> Vec<Query> {
    let rows = links.iter().map(|link| cells(link, None)).collect();
    E::inserts(&LINKS, rows, &format!("ON CONFLICT DO NOTHING {RETURNING}"))
}

/// Whether a new link needs rows in other tables: for the clicks or visits that an imported one may
/// bring, for its tags, or for the event of its creation.
pub(crate) fn has_dependent_rows<E: Engine>(link: &Link) -> bool {
    derived_rows::are_needed_by::<E>(link)
        || link.clicks > 0
        || link.visits > 0
        || events::needs_creation_event(link)
}

/// The statements that store the counts, the tags and the events of those links that were inserted.
pub(crate) fn dependent_statements<'a, E: Engine>(
    links: &[&'a Link],
    inserted: &InsertedLinks,
) -> Vec<Query> {
    let (mut totals, mut visits) = (Vec::<Cells<6>>::new(), Vec::<Cells<3>>::new());
    let with_id = |&link: &&'a Link| Some((link, inserted.get(&link.key)?.0));
    let links: Vec<_> =
        links.iter().filter(|link| has_dependent_rows::<E>(link)).filter_map(with_id).collect();
    for &(link, LinkId(id)) in &links {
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
            visits.push([
                Box::new(id),
                Box::new(link.visits.cast_signed()),
                Box::new(link.key.code.to_string()),
            ]);
        }
    }
    let mut statements = E::inserts(&TOTALS, totals, "");
    statements.extend(E::inserts(&VISITS, visits, ""));
    statements.extend(derived_rows::of_creations::<E>(links.iter().copied()));
    statements.extend(events::of_creations::<E>(links));
    statements
}

/// The statements that store these stored links' tags, the events of their creation, and the messages about it. A link
/// that has taken over a tombstone also goes into the change feed.
pub(crate) fn following_statements<E: Engine>(
    links: &[Link],
    subscriptions: &Subscriptions,
) -> Vec<Query> {
    let mut statements = events::of_creations::<E>(links.iter().map(|link| (link, link.id)));
    statements.extend(derived_rows::of_creations::<E>(links.iter().map(|link| (link, link.id))));
    statements.extend(messages::of_creations::<E>(subscriptions, links));
    let takeovers = links.iter().filter(|link| link.updated_at.is_some());
    statements
        .extend(feed::inserts::<E>(takeovers.map(|link| (link.stored_key(), link.version()))));
    statements
}

/// The `ON CONFLICT` and `RETURNING` clauses of [`statements`]. A link whose code is in use is
/// skipped, unless the existing row is a tombstone whose version is the new link's `updated_at`.
/// Then the link takes that row over, with a new id.
fn conflict_clause<E: Engine>() -> String {
    let content: Vec<_> =
        link_columns::editable().map(|column| format!("{0} = excluded.{0}", column.name)).collect();
    format!(
        "ON CONFLICT (shorten_url, domain) DO UPDATE
         SET id = {new_id}, created_at = excluded.created_at,
                credential = excluded.credential, {content}
         WHERE links.status = {DELETED} AND links.updated_at = excluded.updated_at
         {RETURNING}",
        content = content.join(", "),
        new_id = E::NEW_LINK_ID,
    )
}

/// The row of a link or, with `first_code`, of a later code of the link that has that one.
fn cells(link: &Link, first_code: Option<&Code>) -> Cells<{ COLUMNS.len() }> {
    COLUMNS.map(|column| {
        let mut cell = (column.value)(link);
        match (first_code, column.name) {
            (Some(_), "status") => cell = Box::new(DELETED),
            (Some(code), "first_code") => cell = Box::new(code.to_string()),
            _ => {}
        }
        cell
    })
}

/// A link that an insert wrote: its key, and the id and version that it was given.
pub(crate) type InsertedRow = (LinkKey, (LinkId, Version));
/// The id and version of each link that an insert wrote, by its key.
pub(crate) type InsertedLinks = HashMap<LinkKey, (LinkId, Version)>;

pub(crate) fn inserted_row(row: &Row<'_>) -> Result<InsertedRow> {
    Ok((key(row)?, (LinkId(row.get("id")?), version(row)?)))
}

/// Compares the links that were to be inserted with the rows that were. If any is missing, the
/// result is `CodesTaken`, and the caller must roll the others back.
pub(crate) fn outcome(links: Vec<NewLink>, rows: Vec<InsertedRow>) -> Insertion {
    let inserted: InsertedLinks = rows.into_iter().collect();
    let keys = links.iter().map(|new| &new.link.key);
    let taken: HashSet<_> = keys.filter(|key| !inserted.contains_key(key)).cloned().collect();
    if !taken.is_empty() {
        return Insertion::CodesTaken(taken);
    }
    let as_stored = |NewLink { link, .. }| {
        let (id, version) = inserted[&link.key];
        Link { id, updated_at: version.updated_at(), ..link }
    };
    Insertion::Done(links.into_iter().map(as_stored).collect())
}

/// The id of each link in order, or `None` if it was not inserted. Of several links with the same
/// key, only the first gets the id.
pub(crate) fn ids(links: &[Arc<Link>], mut inserted: InsertedLinks) -> Vec<Option<LinkId>> {
    links.iter().map(|link| inserted.remove(&link.key).map(|(id, _)| id)).collect()
}
