use std::collections::HashSet;

use async_trait::async_trait;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;
use shortener_core::{Digest, Link, LinkId};
use tracing::instrument;

use super::bulk::{Cells, Table};
use super::link_columns::DELETED;
use super::links;
use super::values::{Row, Time};
use super::{Engine, Query, Transaction};
use crate::{
    IdempotencyKey, IdempotencyRecord, IdempotencyStore, NewIdempotencyRecord, Result, StoreError,
};

const RECEIPT_LINKS: Table<3> = Table {
    name: "receipt_links",
    columns: [("link_id", "bigint"), ("user_id", "bigint"), ("key", "bytea")],
};

#[async_trait]
impl<E: Engine> IdempotencyStore for E {
    #[instrument(skip_all)]
    async fn receipt(&self, key: IdempotencyKey) -> Result<Option<IdempotencyRecord>> {
        let sql = "SELECT fingerprint, outcomes, links FROM receipts
                   WHERE user_id = $1 AND key = $2 AND created_at >= $3";
        Ok(self.read(by_key(sql, key), receipt).await?.pop())
    }

    #[instrument(skip_all)]
    async fn prune_records(&self, before: Timestamp) -> Result<usize> {
        // The age is checked twice because a key may be claimed anew in between.
        let query = Query::new(
            "DELETE FROM receipts WHERE created_at < $1 AND (user_id, key) IN
                 (SELECT user_id, key FROM receipts WHERE created_at < $1 LIMIT 500)
             RETURNING user_id",
        );
        Ok(self.write(query.with(Time(before)), |_| Ok(())).await?.len())
    }
}

/// Writes the receipt, unless one that still counts holds the key, and says whether it did.
pub(crate) async fn claim<T: Transaction>(
    open: &T,
    claim: NewIdempotencyRecord,
    links: &[Link],
) -> Result<bool> {
    let sql = "INSERT INTO receipts (user_id, key, created_at, fingerprint, outcomes, links)
               VALUES ($1, $2, $4, $5, $6, $7)
               ON CONFLICT (user_id, key) DO UPDATE
               SET created_at = excluded.created_at, fingerprint = excluded.fingerprint,
                   outcomes = excluded.outcomes, links = excluded.links
               WHERE receipts.created_at < $3
               RETURNING user_id";
    let query = by_key(sql, claim.key)
        .with(Time(claim.at))
        .with(claim.fingerprint.0.to_vec())
        .with(claim.outcomes)
        .with(serde_json::to_string(links).expect("a link is plain data"));
    if open.run(query, |_| Ok(())).await?.is_empty() {
        return Ok(false);
    }
    let (user, key) = (claim.key.user.map_or(0, |user| user.0), claim.key.key.0);
    let row = |id: LinkId| -> Cells<3> { [Box::new(id.0), Box::new(user), Box::new(key.to_vec())] };
    let rows = links.iter().map(|link| link.id).chain(claim.reused).map(row).collect();
    open.run_all(T::Engine::inserts(&RECEIPT_LINKS, rows, "ON CONFLICT DO NOTHING"), |_| Ok(()))
        .await?;
    Ok(true)
}

/// Statements that put `null` in place of each copy of a link in the receipts, once that link is deleted.
/// Each replaces only that text, so deletions of other links from the same batch cannot undo it.
pub(super) async fn erasures(engine: &impl Engine, link: &Link) -> Result<Vec<Query>> {
    let holders = Query::new(
        "SELECT r.user_id, r.key, r.links || r.outcomes AS text FROM receipt_links h CROSS JOIN receipts r
         WHERE h.link_id = $1 AND r.user_id = h.user_id AND r.key = h.key",
    );
    let holder = |row: &Row<'_>| {
        Ok((row.get::<i64>("user_id")?, row.get::<Vec<u8>>("key")?, row.get::<String>("text")?))
    };
    let erase = format!(
        "UPDATE receipts SET links = replace(links, $5, 'null'), outcomes = replace(outcomes, $5, 'null')
         WHERE user_id = $3 AND key = $4
           AND EXISTS (SELECT 1 FROM links WHERE shorten_url = $1 AND domain = $2 AND status = {DELETED})"
    );
    let mut queries = Vec::new();
    for (user, key, text) in engine.read(holders.with(link.id.0), holder).await? {
        for copy in copies(&text, link.id) {
            queries.push(
                links::by_key(&erase, &link.key).with(user).with(key.clone()).with(copy.to_owned()),
            );
        }
    }
    Ok(queries)
}

/// The JSON objects in the text that are this link. Users' text cannot pass for one, as its quotes are escaped.
fn copies(text: &str, LinkId(id): LinkId) -> HashSet<&str> {
    let object = |(at, _)| {
        <&RawValue>::deserialize(&mut serde_json::Deserializer::from_str(&text[at..])).ok()
    };
    text.match_indices(&format!(r#"{{"id":{id},"key":"#))
        .filter_map(object)
        .map(RawValue::get)
        .collect()
}

fn by_key(sql: &str, IdempotencyKey { user, key, since }: IdempotencyKey) -> Query {
    Query::new(sql).with(user.map_or(0, |user| user.0)).with(key.0.to_vec()).with(Time(since))
}

fn receipt(row: &Row<'_>) -> Result<IdempotencyRecord> {
    let fingerprint = row.get::<Vec<u8>>("fingerprint")?.as_slice().try_into();
    Ok(IdempotencyRecord {
        fingerprint: Digest(fingerprint.map_err(StoreError::unreadable)?),
        outcomes: row.get("outcomes")?,
        links: serde_json::from_str(&row.get::<String>("links")?)
            .map_err(StoreError::unreadable)?,
    })
}
