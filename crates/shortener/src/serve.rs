//! `shortener serve`.

use std::io::{self, Write};

use anyhow::{Context, ensure};
use cache::{Cache, CacheSettings};
use manage::{AdminKeys, IssuedKey};
use redirect_read::{ReadTier, RedirectSettings};
use runtime::{Server, ServerSettings};
use shortener_core::BaseUrl;
use shortener_write::{WriteSettings, WriteTier, invitation_url};
use store::{DatabaseSettings, DatabaseUrl, LagSettings};

#[derive(Debug, clap::Args)]
#[command(after_help = WriteSettings::ADMIN_KEY_HELP)]
pub struct Serve {
    #[command(flatten)]
    pub server: ServerSettings,
    #[command(flatten)]
    pub database: DatabaseSettings,
    #[command(flatten)]
    lag: LagSettings,
    #[command(flatten)]
    cache: CacheSettings,
    #[command(flatten)]
    redirects: RedirectSettings,
    #[command(flatten)]
    write: WriteSettings,
}

impl Serve {
    pub async fn run(self) -> anyhow::Result<()> {
        let admin_keys = AdminKeys::from_env().map_err(anyhow::Error::msg)?;
        let needs_key = admin_keys.is_empty();
        let mut server = Server::bind(&self.server)?;
        server.site = self.server.address.site_or_port(server.address.port());
        let (database, lag) = (&self.database.database_url, &self.lag);
        let cache = connect_cache(&self.cache, database, &server.registry).await?;

        let write =
            WriteTier::start(&self.write, admin_keys, database, lag, cache.clone(), &server)
                .await?;
        let read = ReadTier::start(&self.redirects, database, lag, cache, &server)?;
        if needs_key && let Some(key) = write.accounts().create_first_key().await? {
            welcome(&key, server.site.base_url())?;
        }
        if let Some(token) = write.accounts().invite_first_admin().await? {
            invite(&invitation_url(&server.site, &token))?;
        }
        read.serve(server, move |config| write.routes(config)).await
    }
}

pub async fn connect_cache(
    settings: &CacheSettings,
    database: &DatabaseUrl,
    registry: &prometheus::Registry,
) -> anyhow::Result<Option<Cache>> {
    ensure!(
        settings.redis_url.is_none() || matches!(database, DatabaseUrl::Postgres(_)),
        "--redis-url goes with a PostgreSQL --database-url, not with SQLite"
    );
    Cache::connect(settings, registry).await.context("--redis-url")
}

/// Goes to standard output, apart from the log.
fn welcome(first: &IssuedKey, base_url: &BaseUrl) -> io::Result<()> {
    let key = first.secret.expose();
    writeln!(
        io::stdout(),
        r#"
This is the API key of the user "admin". It is shown only once; `shortener key create` makes more.

  export KEY={key}

Shorten a URL with it:

  curl {base_url}/shorten -H "Authorization: Bearer $KEY" --data-urlencode url=https://example.com/a
"#
    )
}

fn invite(url: &str) -> io::Result<()> {
    writeln!(
        io::stdout(),
        r#"
To use the web app, open this link and choose a password for the user "admin". It works once.

  {url}
"#
    )
}
