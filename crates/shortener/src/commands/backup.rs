//! `shortener backup`, which copies a SQLite database while it may be in use.

use std::path::PathBuf;

use anyhow::{Context, bail};
use serde_json::json;
use store::{DatabaseSettings, DatabaseUrl};

use crate::output::Output;

/// The arguments of `shortener backup`.
#[derive(Debug, clap::Args)]
pub struct Backup {
    /// The copy to make. It must not exist yet
    file: PathBuf,
    #[command(flatten)]
    database: DatabaseSettings,
    #[command(flatten)]
    output: Output,
}

impl Backup {
    pub fn run(self) -> anyhow::Result<()> {
        let DatabaseUrl::Sqlite(database) = &self.database.database_url else {
            bail!("this command is for SQLite; back up PostgreSQL with pg_basebackup or pg_dump");
        };
        super::require_existing(&self.database)?;
        let (from, to) = (database, self.file.display());
        store::back_up(database, &self.file)
            .with_context(|| format!("cannot copy {from} to {to}"))?;
        let bytes = self.file.metadata()?.len();
        let text = format!("Copied {from} to {to} ({bytes} bytes).");
        self.output.print(&json!({ "file": to.to_string(), "bytes": bytes }), &text)
    }
}
