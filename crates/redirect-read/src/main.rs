//! The `redirect-read` binary, which runs the redirect tier as a process of its own.

use std::collections::BTreeMap;
use std::process::ExitCode;

use backends::Backends;
use cache::CacheSettings;
use clap::{Command, CommandFactory, Parser};
use redirect_read::{ReadTier, RedirectSettings};
use runtime::{Server, ServerSettings};
use store::{DatabaseSettings, LagSettings};

// Each request makes many small allocations, for which this is much faster than the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Shortener's redirect tier: answers visits to short links
#[derive(Debug, Parser)]
#[command(version)]
struct Settings {
    #[command(flatten)]
    server: ServerSettings,
    #[command(flatten)]
    database: DatabaseSettings,
    #[command(flatten)]
    lag: LagSettings,
    #[command(flatten)]
    cache: CacheSettings,
    #[command(flatten)]
    redirects: RedirectSettings,
}

fn command() -> Command {
    DatabaseSettings::require_postgres(Settings::command())
}

#[tokio::main]
async fn main() -> ExitCode {
    let settings: Settings = runtime::parse_command_line(command());
    runtime::exit_code(serve(settings).await)
}

async fn serve(settings: Settings) -> anyhow::Result<()> {
    runtime::init_logs_and_traces(&settings.server.logs)?;
    runtime::warn_of_unknown_variables(&command(), &[]);
    let server = Server::bind(&settings.server)?;
    let (database, replicas) = (&settings.database.database_url, &settings.redirects.replica_url);
    let backends = Backends::connect(database, replicas, &settings.cache, &server.registry).await?;
    backends.compare_with_peers(&server.site, &settings.lag, BTreeMap::new(), &server.registry)?;
    let tier = ReadTier::start(&settings.redirects, backends.into(), &settings.lag, &server)?;
    tier.serve(server, |_| ()).await
}
