use std::io::{self, Write};

use anyhow::Context;
use manage::{Caller, LinkSettings, Links, ListRequest};
use runtime::AddressSettings;
use store::DatabaseSettings;

#[derive(Debug, clap::Args)]
pub struct Export {
    /// csv or jsonl
    #[arg(long, default_value = "csv")]
    format: String,
    /// The same as --format jsonl
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Only links with this in their code, destination or title
    #[arg(short, long, value_name = "TEXT")]
    q: Option<String>,
    /// Only those with this destination
    #[arg(long)]
    url: Option<String>,
    /// Only those with this reference
    #[arg(long)]
    external_id: Option<String>,
    /// Only those with this tag
    #[arg(long)]
    tag: Option<String>,
    /// Only those on this domain
    #[arg(long)]
    domain: Option<String>,
    /// Only those that are active, scheduled, expired, used_up, disabled or blocked
    #[arg(long)]
    status: Option<String>,
    /// Only this user's
    #[arg(long, value_name = "USER")]
    owner: Option<String>,
    /// Only those that have had a click counted since then
    #[arg(long, value_name = "TIME")]
    clicked_since: Option<String>,
    /// newest or clicks, if not oldest first
    #[arg(long)]
    sort: Option<String>,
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
        let Self { q, url, external_id, tag, domain, status, owner, clicked_since, sort, .. } =
            self;
        let list = ListRequest {
            search: q,
            url,
            external_id,
            tag,
            domain,
            status,
            owner,
            sort,
            clicked_since,
            ..ListRequest::default()
        };
        let format = if self.json { "jsonl" } else { &self.format };
        let mut export = manage::Export::new(Caller::operator(), Some(format), list)?;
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
