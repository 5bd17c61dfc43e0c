use async_trait::async_trait;

use super::writer::{Size, Step, Writer};
use super::{Sqlite, SqliteFile, at_once, fetch};
use crate::sql::visits::Primary;
use crate::sql::{Decode, Query, Transaction, clicks, folding};
use crate::{Batch, BatchFolder, BatchWriter, Folded, Result};

/// A connection on which the redirect tier writes.
#[derive(Debug)]
pub(crate) struct Counts(Writer);

impl Counts {
    pub fn open(file: &SqliteFile) -> Result<Self> {
        Writer::start(file.clone()).map(Self)
    }
}

#[async_trait]
impl BatchWriter for Counts {
    async fn append(&self, batch: &Batch) -> Result<()> {
        self.0.fetch(clicks::append(batch), |_| Ok(())).await.map(drop)
    }
}

#[async_trait]
impl Primary for Counts {
    async fn commit<T: Send + 'static>(&self, query: Query, decode: Decode<T>) -> Result<Vec<T>> {
        self.0.fetch(query, decode).await
    }
}

/// SQLite has one transaction at a time, so neither needs a lock of its own.
#[async_trait]
impl BatchFolder for Sqlite {
    async fn fold(&self) -> Result<Folded> {
        let fold = |step: Step<'_>| {
            let folded = at_once(folding::fold(&step))?;
            step.commit()?;
            Ok(folded)
        };
        self.writer.run(Size::Large, fold).await
    }

    /// Only a large job is sure to come after a fold that was queued before it.
    async fn await_fold(&self) -> Result<()> {
        self.writer.run(Size::Large, |_| Ok(())).await
    }
}

impl Transaction for Step<'_> {
    type Engine = Sqlite;

    async fn run<T>(&self, query: Query, decode: Decode<T>) -> Result<Vec<T>> {
        fetch(self, &query, decode)
    }
}
