//! `shortener migrate`, which applies the migrations that the database lacks.

use anyhow::Context;
use serde_json::json;
use store::DatabaseSettings;

use crate::output::Output;

/// The arguments of `shortener migrate`.
#[derive(Debug, clap::Args)]
pub struct Migrate {
    #[command(flatten)]
    pub database: DatabaseSettings,
    #[command(flatten)]
    output: Output,
}

impl Migrate {
    pub async fn run(self) -> anyhow::Result<()> {
        let applied =
            store::migrate(&self.database.database_url).await.context("--database-url")?;
        let text = match applied.as_slice() {
            [] => "The schema is up to date.".to_owned(),
            names => format!("Applied {}.", names.join(", ")),
        };
        self.output.print(&json!({ "applied": applied }), &text)
    }
}
