//! Implements [`LinkEditor`]: edits and deletions that apply only if the link's version has not
//! changed.

use std::collections::HashMap;

use async_trait::async_trait;
use shortener_core::{Link, LinkKey, Version};
use tracing::instrument;

use super::link_columns::{DELETED, editable, key, owner_id, version};
use super::links::by_key;
use super::values::{Row, Time};
use super::{Engine, Query, idempotency};
use crate::{LinkEditor, Result};

#[async_trait]
impl<E: Engine> LinkEditor for E {
    #[instrument(skip_all)]
    async fn update(&self, links: &[Link]) -> Result<HashMap<LinkKey, Version>> {
        let new_version = |row: &Row<'_>| Ok((key(row)?, version(row)?));
        // A single statement is atomic without a transaction, which saves the usual edit the round
        // trips for `BEGIN` and `COMMIT`.
        if let [link] = links {
            return Ok(self.write(update::<E>(link), new_version).await?.into_iter().collect());
        }
        // Write the links in the order of their ids to avoid deadlocks. Other edits lock rows in
        // that order, and so does an aggregation when it updates the links' totals.
        let mut ordered: Vec<_> = links.iter().collect();
        ordered.sort_by_key(|link| link.id);
        let queries = ordered.into_iter().map(update::<E>).collect();
        Ok(self.write_all(queries, new_version).await?.into_iter().collect())
    }

    #[instrument(skip_all)]
    async fn delete(&self, link: &Link) -> Result<Option<Version>> {
        let erase = |name| match name {
            "status" => format!("status = {DELETED}"),
            "url" => "url = ''".to_owned(),
            "url_hash" => "url_hash = 0".to_owned(),
            "user_id" => "user_id = $4".to_owned(),
            name => format!("{name} = NULL"),
        };
        let changes: Vec<_> = editable().map(|column| erase(column.name)).collect();
        let mut queries = vec![if_unchanged::<E>(link, &changes).with(owner_id(link))];
        queries.extend(idempotency::erase_statements(self, link).await?);
        Ok(self.write_all(queries, version).await?.pop())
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
fn if_unchanged<E: Engine>(link: &Link, changes: &[String]) -> Query {
    let sql = format!(
        "UPDATE links SET {changes}, updated_at = {next_version}
         WHERE shorten_url = $1 AND domain = $2 AND updated_at IS NOT DISTINCT FROM $3
         RETURNING shorten_url, domain, updated_at",
        changes = changes.join(", "),
        next_version = E::NEXT_VERSION,
    );
    by_key(sql, &link.key).with(link.updated_at.map(Time))
}
