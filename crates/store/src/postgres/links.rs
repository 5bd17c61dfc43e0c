use async_trait::async_trait;
use deadpool_postgres::ClientWrapper;
use shortener_core::{Link, LinkId};

use super::{Postgres, confirm, fetch_in, pipeline};
use crate::sql::{insert, receipts};
use crate::{Claim, Insertion, LinkWriter, NewLink, Result};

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

    async fn insert_free(&self, links: Vec<Link>) -> Result<Vec<Option<LinkId>>> {
        let statements = insert::free_statements(&links);
        if let [only] = statements.as_slice()
            && !links.iter().any(insert::has_a_past)
        {
            return Ok(insert::ids(&links, self.writes.fetch(only, insert::written).await?));
        }
        let in_one_transaction = async |client: &mut ClientWrapper| {
            let open = client.transaction().await?;
            let ids = insert::ids(&links, pipeline(&open, &statements, insert::written).await?);
            pipeline(&open, &insert::count_statements(&links, &ids), |_| Ok(())).await?;
            open.commit().await?;
            Ok(ids)
        };
        self.writes.run(in_one_transaction).await
    }

    async fn confirm(&self) -> Result<()> {
        self.writes.run(async |client| confirm(client).await).await
    }
}
