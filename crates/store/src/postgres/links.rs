use std::sync::Arc;

use async_trait::async_trait;
use deadpool_postgres::ClientWrapper;
use futures_util::{StreamExt, TryStreamExt, stream};
use shortener_core::{Link, LinkId};

use super::{Postgres, confirm, fetch_in, pipeline};
use crate::sql::insert::{self, Stamps};
use crate::sql::receipts;
use crate::{Claim, Insertion, LinkWriter, NewLink, Result};

/// Many links are committed in parts, two at a time, since a connection has one core of the server.
const ROWS_IN_A_PART: usize = 2_000;

/// One statement is all or nothing by itself, which saves the usual create two round trips.
#[async_trait]
impl LinkWriter for Postgres {
    async fn insert(&self, links: Vec<NewLink>, claim: Option<Claim>) -> Result<Insertion> {
        let statements = insert::statements::<Self>(&links);
        if links.len() == 1 && claim.is_none() {
            let written = self.writes.fetch(&statements[0], insert::written).await?;
            return Ok(insert::outcome(links, written));
        }
        let in_one_transaction = async |client: &mut ClientWrapper| {
            let open = client.transaction().await?;
            let insertion =
                insert::outcome(links, pipeline(&open, &statements, insert::written).await?);
            let Insertion::Done(stored) = &insertion else { return Ok(insertion) };
            if let Some(claim) = claim
                && fetch_in(&open, &receipts::claim(claim, stored), |_| Ok(())).await?.is_empty()
            {
                return Ok(Insertion::AlreadyClaimed);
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
