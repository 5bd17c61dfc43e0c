//! Deletes links: turns each into a tombstone, and erases the copies of its content.

use std::collections::{HashMap, HashSet};
use std::mem;

use shortener_core::{Event, FieldChanges, LinkKey, Subscriptions, Version};

use super::edits::if_unchanged;
use super::idempotency::{self, LockedRecord};
use super::link_columns::{DELETED, editable, key, version};
use super::values::Row;
use super::{Engine, Query, derived_rows, events, feed, later_codes, messages};
use crate::{LinkDeletion, Result};

/// A transaction takes no more links once the idempotency records that it must rewrite have this many bytes.
const MAX_RECORD_BYTES: i64 = 2 << 20;

/// A row that the first statements of a deletion return.
enum Locked {
    Tombstone(LinkKey, Version),
    Record(LockedRecord),
}

/// Deletes the links in as few transactions as their idempotency records allow.
pub(super) async fn delete_all(
    engine: &impl Engine,
    mut deletions: Vec<LinkDeletion>,
    subscriptions: &Subscriptions,
) -> Result<HashMap<LinkKey, Version>> {
    // Edits lock links in the order of their ids too, which avoids deadlocks.
    deletions.sort_by_key(|deletion| deletion.link.id);
    let mut records =
        idempotency::records_of(engine, deletions.iter().map(|deletion| deletion.link.id)).await?;
    let (mut versions, mut part, mut records_of_part) =
        (HashMap::new(), Vec::new(), HashMap::new());
    let mut deletions = deletions.into_iter().peekable();
    while let Some(deletion) = deletions.next() {
        records_of_part.extend(records.remove(&deletion.link.id).into_iter().flatten());
        part.push(deletion);
        if deletions.peek().is_none() || records_of_part.values().sum::<i64>() > MAX_RECORD_BYTES {
            let locks = idempotency::locks(records_of_part.drain().map(|(record, _)| record));
            versions
                .extend(delete_together(engine, mem::take(&mut part), locks, subscriptions).await?);
        }
    }
    Ok(versions)
}

async fn delete_together<E: Engine>(
    engine: &E,
    deletions: Vec<LinkDeletion>,
    record_locks: Vec<Query>,
    subscriptions: &Subscriptions,
) -> Result<Vec<(LinkKey, Version)>> {
    let first = deletions.iter().map(tombstone::<E>).chain(record_locks).collect();
    let with_statements =
        |deletion: LinkDeletion| (following::<E>(&deletion, subscriptions), deletion);
    let deletions: Vec<_> = deletions.into_iter().map(with_statements).collect();
    let then = move |rows: &[Locked]| {
        let written: HashMap<_, _> = rows.iter().filter_map(Locked::tombstone).collect();
        let (mut statements, mut all_events, mut deleted) =
            (Vec::new(), Vec::new(), HashSet::new());
        for (following, LinkDeletion { link, events, .. }) in deletions {
            if let Some(&version) = written.get(&link.stored_key()) {
                statements.extend(following);
                statements.extend(later_codes::feed_entries::<E>(&link, version));
                all_events.extend(
                    events
                        .into_iter()
                        .map(|event| Event { changes: FieldChanges::default(), ..event }),
                );
                deleted.insert(link.id);
            }
        }
        statements.extend(events::inserts::<E>(all_events));
        statements.extend(feed::inserts::<E>(written));
        for row in rows {
            if let Locked::Record(record) = row {
                statements.push(record.erase(&deleted));
            }
        }
        statements
    };
    Ok(engine.write_then(first, locked, then).await?.iter().filter_map(Locked::tombstone).collect())
}

fn tombstone<E: Engine>(LinkDeletion { link, owner, .. }: &LinkDeletion) -> Query {
    let erase = |name| match name {
        "status" => format!("status = {DELETED}"),
        "url" => "url = ''".to_owned(),
        "url_hash" => "url_hash = 0".to_owned(),
        "user_id" => "user_id = $4".to_owned(),
        name => format!("{name} = NULL"),
    };
    let changes: Vec<_> = editable().map(|column| erase(column.name)).collect();
    let mut query = if_unchanged::<E>(link, &changes).with(owner.map(|owner| owner.0));
    query.sql.push_str(", false AS is_record");
    query
}

/// The statements that follow one link's tombstone, apart from those that its transaction shares.
fn following<E: Engine>(
    LinkDeletion { link, owner, .. }: &LinkDeletion,
    subscriptions: &Subscriptions,
) -> Vec<Query> {
    // A link that still stands for its own creation has no events.
    let mut statements =
        Vec::from_iter(link.creator.is_none().then(|| events::erase_content(link)));
    statements.extend(derived_rows::of_deletion::<E>(link, *owner));
    statements.extend(later_codes::of_deletion::<E>(link, *owner));
    statements.extend(messages::of_deletion::<E>(subscriptions, link));
    statements
}

fn locked(row: &Row<'_>) -> Result<Locked> {
    Ok(if row.get("is_record")? {
        Locked::Record(LockedRecord::of(row)?)
    } else {
        Locked::Tombstone(key(row)?, version(row)?)
    })
}

impl Locked {
    fn tombstone(&self) -> Option<(LinkKey, Version)> {
        if let Self::Tombstone(key, version) = self { Some((key.clone(), *version)) } else { None }
    }
}
