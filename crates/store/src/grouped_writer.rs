//! Commits single links that are created at the same time together.

#![expect(
    clippy::disallowed_methods,
    reason = "this writer only passes calls on to the database's"
)]

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use grouping::{Groups, Limits};
use shortener_core::{Link, LinkId};
use tracing::instrument;

use crate::sql::bulk::ROWS_IN_ONE_STATEMENT;
use crate::{Insertion, LinkWriter, NewIdempotencyRecord, NewLink, Result, StoreError};

const GROUPS: Limits =
    Limits { max_size: ROWS_IN_ONE_STATEMENT, max_wait: Duration::from_millis(5) };

#[derive(Debug)]
pub(crate) struct GroupedWriter {
    engine: Arc<dyn LinkWriter>,
    singles: Groups<Arc<Link>, Option<LinkId>, StoreError>,
}

impl GroupedWriter {
    pub fn new(engine: Arc<dyn LinkWriter>) -> Self {
        let shared = engine.clone();
        let singles = Groups::new(GROUPS, move |links| {
            let engine = shared.clone();
            async move { engine.insert_free(links).await }
        });
        Self { engine, singles }
    }
}

#[async_trait]
impl LinkWriter for GroupedWriter {
    #[instrument(skip_all)]
    async fn insert(
        &self,
        mut links: Vec<NewLink>,
        claim: Option<NewIdempotencyRecord>,
    ) -> Result<Insertion> {
        // Several rows may have to be undone as a whole, and an alias may wait for a rival's commit.
        let is_plain = matches!(links.as_slice(), [only] if !only.link.is_alias);
        if !is_plain || claim.is_some() {
            return self.engine.insert(links, claim).await;
        }
        let link = Arc::new(links.remove(0).link);
        Ok(match self.singles.run(link.clone()).await? {
            Some(id) => Insertion::Done(vec![Link { id, ..Arc::unwrap_or_clone(link) }]),
            None => Insertion::CodesTaken([link.key.clone()].into()),
        })
    }

    #[instrument(skip_all)]
    async fn insert_free(&self, links: Vec<Arc<Link>>) -> Result<Vec<Option<LinkId>>> {
        self.engine.insert_free(links).await
    }

    #[instrument(skip_all)]
    async fn confirm(&self) -> Result<()> {
        self.engine.confirm().await
    }
}
