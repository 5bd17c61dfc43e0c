use std::io::{self, Write};

use anyhow::Context;
use manage::{Caller, LinkSettings, Links};
use runtime::AddressSettings;
use shortener_write::Filters;
use store::DatabaseSettings;

#[derive(Debug, clap::Args)]
pub struct Export {
    /// csv or jsonl
    #[arg(long, default_value = "csv")]
    format: String,
    /// The same as --format jsonl
    #[arg(long, conflicts_with = "format")]
    json: bool,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    address: AddressSettings,
    #[command(flatten)]
    pub database: DatabaseSettings,
    #[command(flatten)]
    links: LinkSettings,
}

impl Export {
    pub async fn run(self) -> anyhow::Result<()> {
        super::require_existing(&self.database)?;
        let links =
            Links::new(super::open(&self.database).await?, None, &self.links, self.address.site())?;
        let format = if self.json { "jsonl" } else { &self.format };
        let mut export =
            manage::Export::new(Caller::operator(), Some(format), self.filters.into())?;
        while let Some(part) = export.next(&links).await? {
            match io::stdout().write_all(&part) {
                // A reader such as `head` has seen enough.
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => break,
                written => written.context("cannot write the export")?,
            }
        }
        Ok(())
    }
}
