//! The rows of a renamed link's *later codes*.
//!
//! The link's own row stays under its first code, and its column `renamed` lists the others. Each of those has a row whose
//! column `first_code` points back. That row has the status of a tombstone, so that no list has to leave it out. It repeats
//! only the link's owner and whether it forwards paths, by which the aliases near it are judged.

use serde::{Deserialize, Serialize};
use shortener_core::{Code, Link, LinkKey, Options, Renamed, UserId, Version};

use super::link_columns::{DELETED, key, owner_id};
use super::values::{Row, Time, to_json};
use super::{Engine, Query, feed};
use crate::{LinkEdit, Result};

/// The JSON in the column `renamed`.
#[derive(Serialize, Deserialize)]
struct Codes {
    current: Code,
    aliases: Vec<Code>,
}

/// The value of the column `renamed`.
pub(super) fn column(link: &Link) -> Option<String> {
    let aliases = link.renamed.as_ref()?.aliases.clone();
    Some(to_json(&Codes { current: link.key.code.clone(), aliases }))
}

/// Decodes a link's key as it is now, and its other codes.
pub(super) fn current_key(row: &Row<'_>) -> Result<(LinkKey, Option<Box<Renamed>>)> {
    let stored = key(row)?;
    let Some(Codes { current, aliases }) = row.json("renamed")? else { return Ok((stored, None)) };
    Ok((
        LinkKey { domain: stored.domain, code: current },
        Some(Renamed { first_code: stored.code, aliases }.into()),
    ))
}

/// Decodes the code that a row points to, if it is a later code.
pub(super) fn first_code(row: &Row<'_>) -> Result<Option<Code>> {
    let is_no_link = row.get::<i16>("status")? == DELETED;
    Ok(if is_no_link { row.get::<Option<_>>("first_code")?.map(Code::from_stored) } else { None })
}

/// The statements that keep a link's later codes in step with an edit, which has given the link this version.
pub(super) fn of_edit<E: Engine>(
    LinkEdit { before, after }: &LinkEdit,
    version: Version,
) -> Vec<Query> {
    let repeated = |link: &Link| (owner_id(link), link.content.options.forward_path);
    let (owner, forward_path) = repeated(after);
    if repeated(before) == (owner, forward_path) {
        return Vec::new();
    }
    let options = Options { forward_path, ..Options::default() }.if_any().map(to_json);
    updates::<E>(after, "user_id = $5, options = $6")
        .map(|query| query.with(owner).with(options.clone()))
        .chain(feed_entries::<E>(after, version))
        .collect()
}

/// The statements that turn a deleted link's later codes into tombstones of this owner's.
pub(super) fn of_deletion<E: Engine>(
    link: &Link,
    owner: Option<UserId>,
) -> impl Iterator<Item = Query> {
    let changes = "user_id = $5, options = NULL, first_code = NULL";
    updates::<E>(link, changes).map(move |query| query.with(owner.map(|owner| owner.0)))
}

/// The statements that add a link's later codes to the change feed. Those are written just after the link, so their versions are
/// at least its new `version`.
pub(super) fn feed_entries<E: Engine>(link: &Link, version: Version) -> Vec<Query> {
    let key = |code: &Code| LinkKey { domain: link.key.domain.clone(), code: code.clone() };
    feed::inserts::<E>(link.later_codes().iter().map(|code| (key(code), version)))
}

/// A statement for each later code that makes these changes, whose parameters start at `$5`.
fn updates<E: Engine>(link: &Link, changes: &str) -> impl Iterator<Item = Query> {
    let sql = format!(
        "UPDATE links SET {changes}, updated_at = {} WHERE shorten_url = $1 AND domain = $2 AND first_code = $4 AND status = {DELETED}",
        E::NEXT_VERSION
    );
    // Citus cannot compare the clock with a row's own version, so the link's last version stands in for that.
    link.later_codes().iter().map(move |code| {
        let query =
            Query::new(&sql).with(code.to_string()).with(link.key.domain.as_str().to_owned());
        query.with(link.updated_at.map(Time)).with(link.first_code().to_string())
    })
}
