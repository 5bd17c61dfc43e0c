use std::collections::HashMap;

use async_trait::async_trait;
use shortener_core::{Link, LinkKey, Version};

use super::links::{DELETED, by_key, key, owner_id, status_number, tags, version};
use super::values::{Row, Time};
use super::{Engine, Query, options, receipts};
use crate::{LinkEditor, Result};

#[async_trait]
impl<E: Engine> LinkEditor for E {
    async fn update(&self, link: &Link) -> Result<Option<Version>> {
        Ok(self.write(update::<E>(link), version).await?.pop())
    }

    async fn update_all(&self, links: &[Link]) -> Result<HashMap<LinkKey, Version>> {
        // A fold locks the totals of links in this order, and so does every other call.
        let mut ordered: Vec<_> = links.iter().collect();
        ordered.sort_by_key(|link| link.id);
        let queries = ordered.into_iter().map(update::<E>).collect();
        let written = |row: &Row<'_>| Ok((key(row)?, version(row)?));
        Ok(self.write_all(queries, written).await?.into_iter().collect())
    }

    async fn delete(&self, link: &Link) -> Result<Option<Version>> {
        let changes = format!(
            "status = {DELETED}, url = '', url_hash = 0, title = NULL, tags = NULL,
             external_id = NULL, search_text = NULL, takedown_id = NULL, old_status = NULL,
             is_excepted = NULL,
             ({}) = (NULL, NULL, NULL, NULL), user_id = $4",
            options::COLUMNS
        );
        let mut queries = vec![if_unchanged::<E>(link, &changes).with(owner_id(link))];
        queries.extend(receipts::erasures(self, link).await?);
        Ok(self.write_all(queries, version).await?.pop())
    }
}

fn update<E: Engine>(link: &Link) -> Query {
    let changes = format!(
        "url = $4, url_hash = $5, status = $6, user_id = $7, title = $8, tags = $9,
         external_id = $10, search_text = $11, takedown_id = $12, old_status = $13,
         is_excepted = $14, ({}) = ($15, $16, $17, $18)",
        options::COLUMNS
    );
    let mut query = if_unchanged::<E>(link, &changes)
        .with(link.url.to_string())
        .with(link.url.short_hash())
        .with(status_number(link.status))
        .with(owner_id(link))
        .with(link.title.as_ref().map(ToString::to_string))
        .with(tags(link))
        .with(link.external_id.as_ref().map(ToString::to_string))
        .with(link.search_text())
        .with(link.taken_down.map(|mark| mark.by.0))
        .with(link.taken_down.map(|mark| status_number(mark.was)))
        .with(link.is_excepted.then_some(true));
    query.params.extend(options::cells(link));
    query
}

/// Binds the first three values.
fn if_unchanged<E: Engine>(link: &Link, changes: &str) -> Query {
    let sql = format!(
        "UPDATE links SET {changes}, updated_at = {next_version}
         WHERE shorten_url = $1 AND domain = $2 AND updated_at IS NOT DISTINCT FROM $3
         RETURNING shorten_url, domain, updated_at",
        next_version = E::NEXT_VERSION,
    );
    by_key(sql, &link.key).with(link.updated_at.map(Time))
}
