use std::sync::Arc;

use async_trait::async_trait;
use deadpool_postgres::ClientWrapper;
use futures_util::{StreamExt, TryStreamExt, stream};
use shortener_core::{Link, LinkId};

use super::{Postgres, confirm, fetch_in, pipeline};
use crate::sql::insert::{self, Stamps};
use crate::sql::values::List;
use crate::sql::{Query, idempotency, spellings};
use crate::{Insertion, LinkWriter, NewIdempotencyRecord, NewLink, Result};

/// Many links are committed in parts, two at a time, since a connection has one core of the server.
const ROWS_IN_A_PART: usize = 2_000;

/// One statement is all or nothing by itself, which saves the usual create two round trips.
#[async_trait]
impl LinkWriter for Postgres {
    async fn insert(
        &self,
        links: Vec<NewLink>,
        claim: Option<NewIdempotencyRecord>,
    ) -> Result<Insertion> {
        let statements = insert::statements::<Self>(&links);
        if matches!(links.as_slice(), [only] if !only.link.is_alias) && claim.is_none() {
            let written = self.writes.fetch(&statements[0], insert::written).await?;
            return Ok(insert::outcome(links, written));
        }
        let in_one_transaction = async |client: &mut ClientWrapper| {
            let open = client.transaction().await?;
            if let Some(lock) = lock_spellings(&links) {
                fetch_in(&open, &lock, |_| Ok(())).await?;
            }
            if spellings::has_new_neighbour(&open, &links).await? {
                return Ok(Insertion::Raced);
            }
            let insertion =
                insert::outcome(links, pipeline(&open, &statements, insert::written).await?);
            let Insertion::Done(stored) = &insertion else { return Ok(insertion) };
            if let Some(claim) = claim
                && !idempotency::claim(&open, claim, stored).await?
            {
                return Ok(Insertion::Raced);
            }
            open.commit().await?;
            Ok(insertion)
        };
        self.writes.run(in_one_transaction).await
    }

    async fn insert_free(&self, links: Vec<Arc<Link>>) -> Result<Vec<Option<LinkId>>> {
        let distinct = insert::distinct(&links);
        let parts: Vec<_> =
            distinct.chunks(ROWS_IN_A_PART).map(|part| self.commit_free(part)).collect();
        Ok(insert::ids(&links, stream::iter(parts).buffer_unordered(2).try_concat().await?))
    }

    async fn confirm(&self) -> Result<()> {
        self.writes.run(async |client| confirm(client).await).await
    }
}

/// A statement that makes transactions with near spellings of one alias take turns. Spellings share 1,024
/// locks, since the server has room for only some thousands, and they are taken in order against deadlocks.
fn lock_spellings(links: &[NewLink]) -> Option<Query> {
    /// Any number would do, so long as every release uses the same.
    const SPELLING_LOCKS: i32 = 0x5350_454c;
    let aliases = links.iter().filter(|new| new.link.is_alias);
    let loosest: Vec<_> =
        aliases.map(|new| new.link.key.code.loosest_spelling().to_string()).collect();
    let sql = "SELECT pg_advisory_xact_lock($1, number)
               FROM (SELECT DISTINCT hashtext(code) & 1023 AS number FROM unnest($2::text[]) code ORDER BY 1) locks";
    (!loosest.is_empty()).then(|| Query::new(sql).with(SPELLING_LOCKS).with(List(loosest)))
}

impl Postgres {
    async fn commit_free(&self, links: &[&Link]) -> Result<Stamps> {
        let statements = insert::free_statements::<Self>(links);
        if let [only] = statements.as_slice()
            && !links.iter().any(|link| insert::has_a_past(link))
        {
            return Ok(self.writes.fetch(only, insert::written).await?.into_iter().collect());
        }
        let in_one_transaction = async |client: &mut ClientWrapper| {
            let open = client.transaction().await?;
            let written = pipeline(&open, &statements, insert::written).await?;
            let stamps = written.into_iter().collect();
            pipeline(&open, &insert::count_statements::<Self>(links, &stamps), |_| Ok(())).await?;
            open.commit().await?;
            Ok(stamps)
        };
        self.writes.run(in_one_transaction).await
    }
}
