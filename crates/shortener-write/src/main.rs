//! The `shortener-write` binary, which runs the write tier as a process of its own.

use std::process::ExitCode;

use backends::Backends;
use cache::CacheSettings;
use clap::{Command, CommandFactory, Parser};
use manage::AdminKeys;
use runtime::{Server, ServerSettings};
use shortener_write::{WriteSettings, WriteTier};
use store::{DatabaseSettings, LagSettings};

// Each request makes many small allocations, for which this is much faster than the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Shortener's write tier: the API and the web app that create and manage links
#[derive(Debug, Parser)]
#[command(version, after_help = WriteSettings::ADMIN_KEY_HELP)]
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
    write: WriteSettings,
}

/// The command line. A separate tier needs PostgreSQL, and its default port is not the redirect
/// tier's.
fn command() -> Command {
    DatabaseSettings::require_postgres(Settings::command())
        .mut_arg("listen", |listen| listen.default_value("127.0.0.1:8081"))
}

#[tokio::main]
async fn main() -> ExitCode {
    let settings: Settings = runtime::parse_command_line(command());
    runtime::exit_code(serve(settings).await)
}

async fn serve(settings: Settings) -> anyhow::Result<()> {
    runtime::init_logs_and_traces(&settings.server.logs)?;
    runtime::warn_of_unknown_variables(&command(), &WriteSettings::SECRET_VARIABLES);
    let admin_keys = AdminKeys::from_env().map_err(anyhow::Error::msg)?;
    let server = Server::bind(&settings.server)?;
    let backends =
        Backends::connect(&settings.database.database_url, &[], &settings.cache, &server.registry)
            .await?;
    let in_force = runtime::settings_in_force(command(), &WriteSettings::SECRET_VARIABLES);
    let tier =
        WriteTier::start(&settings.write, admin_keys, in_force, &backends, &settings.lag, &server)
            .await?;
    server.run(async { Ok(()) }, move |config| tier.standalone_routes(config)).await
}
