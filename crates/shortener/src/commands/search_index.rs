//! `shortener search-index`, which builds or removes PostgreSQL's optional index for searches.

use anyhow::{Context, bail};
use serde_json::json;
use store::{DatabaseSettings, DatabaseUrl};

use crate::output::Output;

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
        let DatabaseUrl::Postgres(url) = &self.database.database_url else {
            bail!("this command is for PostgreSQL; on SQLite a search reads the links one by one");
        };
        let index = store::SearchIndex::open(url).await.context("--database-url")?;
        let text = if self.drop {
            index.remove().await.context("cannot remove the index")?;
            "There is no search index now."
        } else {
            let progress = |left| eprintln!("Partitions left to index: {left}");
            match index.build(progress).await.context("cannot build the index")? {
                0 => "The search index was there already.",
                _ => "Built the search index.",
            }
        };
        self.output.print(&json!({ "indexed": !self.drop }), text)
    }
}
