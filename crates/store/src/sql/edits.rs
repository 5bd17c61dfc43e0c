//! Implements [`LinkEditor`]: edits and [deletions] that apply only if the link's version has not
//! changed.

use std::collections::HashMap;

use async_trait::async_trait;
use shortener_core::{Event, Link, LinkKey, Subscriptions, Version};
use tracing::instrument;

use super::events::{self, IN_EVENTS};
use super::link_columns::{editable, key, version};
use super::links::by_key;
use super::values::{Row, Time};
use super::{Engine, Query, deletions, derived_rows, feed, later_codes, messages};
use crate::{LinkDeletion, LinkEdit, LinkEditor, Result};

#[async_trait]
impl<E: Engine> LinkEditor for E {
    #[instrument(skip_all)]
    async fn update(
        &self,
        edits: &[LinkEdit],
        mut events: Vec<Event>,
        subscriptions: &Subscriptions,
    ) -> Result<HashMap<LinkKey, Version>> {
        // Write the links in the order of their ids to avoid deadlocks. Other edits lock rows in
        // that order, and so does an aggregation when it updates the links' totals.
        let mut ordered: Vec<_> = edits.iter().collect();
        ordered.sort_by_key(|edit| edit.after.id);
        let links: Vec<_> = ordered.iter().map(|edit| &edit.after).collect();
        let queries = links.iter().copied().map(update::<E>).collect();
        let mut deriving: Vec<_> = ordered
            .into_iter()
            .filter(|edit| derived_rows::are_changed_by::<E>(edit) || edit.after.renamed.is_some())
            .cloned()
            .collect();
        let new_version = |row: &Row<'_>| Ok((key(row)?, version(row)?));
        // The event of an edit comes after any of the link's creation, and so is the one that is kept here.
        let edits: HashMap<_, _> = events.iter().map(|event| (event.link_key(), event)).collect();
        let heard = |link: &&Link| {
            Some(messages::of_edit(subscriptions, link, edits.get(&Some(&link.stored_key()))?))
        };
        let heard: Vec<_> = links.iter().filter_map(heard).flatten().collect();
        let record = move |written: &[(LinkKey, Version)]| {
            let versions: HashMap<_, _> =
                written.iter().map(|(key, version)| (key, version)).collect();
            events.retain(|event| event.link_key().is_some_and(|key| versions.contains_key(key)));
            let message = |(webhook, payload, link): (_, messages::ToPayload, Link)| {
                let updated_at = versions.get(&link.stored_key())?.updated_at();
                Some((webhook, payload(Link { updated_at, ..link })))
            };
            deriving.retain(|edit| versions.contains_key(&edit.after.stored_key()));
            let mut statements: Vec<_> = deriving
                .iter()
                .flat_map(|edit| {
                    later_codes::of_edit::<E>(edit, *versions[&edit.after.stored_key()])
                })
                .collect();
            deriving.retain(derived_rows::are_changed_by::<E>);
            statements.extend(derived_rows::of_edits::<E>(&deriving));
            statements.extend(feed::inserts::<E>(written.iter().cloned()));
            statements.extend(events::inserts::<E>(events));
            statements.extend(messages::inserts::<E>(heard.into_iter().filter_map(message), ""));
            statements
        };
        Ok(self.write_then(queries, new_version, record).await?.into_iter().collect())
    }

    #[instrument(skip_all)]
    async fn delete(
        &self,
        deletions: Vec<LinkDeletion>,
        subscriptions: &Subscriptions,
    ) -> Result<HashMap<LinkKey, Version>> {
        deletions::delete_all(self, deletions, subscriptions).await
    }
}

/// The statement that stores all the editable columns of one link.
fn update<E: Engine>(link: &Link) -> Query {
    let changes: Vec<_> = editable()
        .zip(4..)
        .map(|(column, number)| format!("{} = ${number}", column.name))
        .collect();
    let mut query = if_unchanged::<E>(link, &changes);
    query.params.extend(editable().map(|column| (column.value)(link)));
    query
}

/// The statement that applies `changes`, which are `SET` assignments, if the stored link still has
/// this link's version. It binds `$1` (the code, in the column `shorten_url`) to `$3`, so the
/// changes' own parameters start at `$4`.
pub(super) fn if_unchanged<E: Engine>(link: &Link, changes: &[String]) -> Query {
    let sql = format!(
        "UPDATE links SET {changes}, credential = {IN_EVENTS}, updated_at = {next_version}
         WHERE shorten_url = $1 AND domain = $2 AND updated_at IS NOT DISTINCT FROM $3
         RETURNING shorten_url, domain, updated_at",
        changes = changes.join(", "),
        next_version = E::NEXT_VERSION,
    );
    by_key(sql, &link.stored_key()).with(link.updated_at.map(Time))
}
