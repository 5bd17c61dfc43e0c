//! `shortener search-index`, which builds or removes the optional index for searches.

use anyhow::Context;
use serde_json::json;
use store::{DatabaseSettings, DatabaseUrl, PostgresUrl, SearchTable, SqliteFile};
use tokio::task::block_in_place;

use crate::output::{Output, progress_bar};

/// The arguments of `shortener search-index`.
#[derive(Debug, clap::Args)]
pub struct SearchIndex {
    /// Remove the index instead
    #[arg(long)]
    drop: bool,
    #[command(flatten)]
    database: DatabaseSettings,
    #[command(flatten)]
    output: Output,
}

impl SearchIndex {
    pub async fn run(self) -> anyhow::Result<()> {
        super::require_existing(&self.database)?;
        let has_built = match &self.database.database_url {
            DatabaseUrl::Postgres(url) => self.on_postgres(url).await?,
            DatabaseUrl::Sqlite(file) => {
                store::migrate(&self.database.database_url).await.context("--database-url")?;
                block_in_place(|| self.on_sqlite(file))?
            }
        };
        let text = match (self.drop, has_built) {
            (true, _) => "There is no search index now.",
            (false, true) => "Built the search index.",
            (false, false) => "The search index was there already.",
        };
        self.output.print(&json!({ "indexed": !self.drop }), text)
    }

    /// Does the command's work, and returns whether it has built anything.
    async fn on_postgres(&self, url: &PostgresUrl) -> anyhow::Result<bool> {
        let index = store::SearchIndex::open(url).await.context("--database-url")?;
        if self.drop {
            return index.remove().await.context("cannot remove the index").map(|()| false);
        }
        let progress = |left| eprintln!("Partitions left to index: {left}");
        Ok(index.build(progress).await.context("cannot build the index")? > 0)
    }

    /// Does the command's work, and returns whether it has built anything.
    fn on_sqlite(&self, file: &SqliteFile) -> anyhow::Result<bool> {
        let mut index = SearchTable::open(file).context("--database-url")?;
        if self.drop {
            return index.remove().context("cannot remove the index").map(|()| false);
        }
        let bar = progress_bar(None);
        index.build(|done| bar.set_position(done)).context("cannot build the index")
    }
}
