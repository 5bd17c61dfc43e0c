//! `shortener copy`, which copies all data from SQLite into an empty PostgreSQL database.

use anyhow::{Context, bail};
use serde_json::{Map, json};
use store::{Copied, DatabaseSettings, DatabaseUrl, PostgresUrl};

use crate::output::{Output, progress_bar, table};

/// The arguments of `shortener copy`.
#[derive(Debug, clap::Args)]
pub struct Copy {
    /// An empty database: `postgres://USER:PASSWORD@HOST/NAME`
    #[arg(long, env = "SHORTENER_COPY_TO", hide_env_values = true, value_name = "URL")]
    to: PostgresUrl,
    #[command(flatten)]
    database: DatabaseSettings,
    #[command(flatten)]
    output: Output,
}

impl Copy {
    pub async fn run(self) -> anyhow::Result<()> {
        let DatabaseUrl::Sqlite(source) = &self.database.database_url else {
            bail!("this command copies from SQLite; between PostgreSQL servers, use pg_dump");
        };
        super::require_existing(&self.database)?;
        store::migrate(&self.database.database_url).await.context("--database-url")?;

        let bar = progress_bar(None);
        let progress = |table: &str, rows| {
            bar.set_message(format!("of {table}"));
            bar.set_position(rows);
        };
        let copied = store::copy(source.path(), &self.to, progress).await;
        bar.finish_and_clear();
        let Copied { tables, is_behind } = copied.context("nothing was copied")?;
        if is_behind {
            eprintln!(
                "warning: a server wrote to {} meanwhile, and the copy lacks that. To lose nothing, stop it and copy again.",
                source.path().display()
            );
        }
        let text = table(
            ["TABLE", "ROWS"],
            tables.iter().map(|(name, rows)| [name.clone(), rows.to_string()]),
        );
        let rows: Map<_, _> = tables.into_iter().map(|(name, rows)| (name, rows.into())).collect();
        self.output.print(
            &json!({ "rows": rows, "source_changed": is_behind }),
            &format!("{text}\nEvery row was read back and compared."),
        )
    }
}
