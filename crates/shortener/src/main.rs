//! The `shortener` binary: both tiers in one process, and the operator's commands.

mod commands;
mod output;
mod serve;

#[cfg(test)]
mod settings_table;

use std::io;
use std::process::ExitCode;

use anyhow::anyhow;
use clap::{CommandFactory, Parser};
use clap_complete::{Generator, Shell};
use manage::UnreadableBlocklist;
use shortener_write::WriteSettings;
use store::DatabaseSettings;

// Each request makes many small allocations, for which this is much faster than the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A URL shortener: both tiers in one process, and commands that work on its database or call its API
#[derive(Debug, Parser)]
#[command(name = "shortener", version)]
enum Command {
    /// Serve redirects, the API and the web app
    Serve(Box<serve::Serve>),
    /// Shorten a URL
    Add(Box<commands::Add>),
    /// List links
    List(Box<commands::List>),
    /// Change a link. A field that is not named stays as it is
    Edit(Box<commands::Edit>),
    /// Delete a link
    Delete(Box<commands::Delete>),
    /// Change all links that match a filter
    EditMany(Box<commands::EditMany>),
    /// Delete all links that match a filter
    DeleteMany(Box<commands::Selection>),
    /// Print the clicks on a link, or on many
    Stats(Box<commands::Stats>),
    /// Share statistics by a secret URL, and list and revoke such reports
    Report(Box<commands::Reports>),
    /// Add, invite, list, suspend and delete users, and change their roles
    User(commands::Users),
    /// Make, list, rename and delete teams, and manage their members
    Team(commands::Teams),
    /// Add, list, change and delete domains
    Domain(Box<commands::Domains>),
    /// Print the audit log, or a link's history
    Events(Box<commands::Events>),
    /// Make, list and revoke API keys
    Key(commands::Keys),
    /// Make, list, change, test and delete webhooks
    Webhook(commands::Webhooks),
    /// Import links from another shortener, a spreadsheet, a list of URLs or an export
    Import(Box<commands::Import>),
    /// Print links as CSV, JSON Lines or a workbook
    Export(Box<commands::Export>),
    /// Copy everything from SQLite into an empty PostgreSQL database
    Copy(commands::Copy),
    /// Move the detail of clicks into ClickHouse, also while the service runs
    CopyClicks(commands::CopyClicks),
    /// Print the settings, try each store, compare the nodes, and say what to do about each problem
    Doctor(Box<commands::Doctor>),
    /// Bring the database's schema up to date
    Migrate(commands::Migrate),
    /// Make a consistent copy of a SQLite database, also while it is in use
    Backup(commands::Backup),
    /// Build the index that makes searches among millions of links quick, also while it is in use
    SearchIndex(commands::SearchIndex),
    /// Spread the links over the workers of Citus, also while they are in use
    Distribute(commands::Distribute),
    /// Print a script that makes a shell complete these commands
    Completions { shell: Shell },
}

impl Command {
    /// The database from which this command takes the servers' settings as its defaults. Only the
    /// commands that make links or webhooks, or print URLs, do so.
    fn database_with_server_defaults(&self) -> Option<&DatabaseSettings> {
        match self {
            Self::Add(add) => add.target.database(),
            Self::List(list) => list.target.database(),
            Self::Edit(edit) => edit.target.database(),
            Self::Delete(delete) => delete.target.database(),
            Self::EditMany(edit) => edit.selection.target.database(),
            Self::DeleteMany(selection) => selection.target.database(),
            Self::Stats(stats) => stats.target.database(),
            Self::Import(import) => import.database(),
            Self::Export(export) => export.database(),
            Self::User(users) => Some(&users.database),
            Self::Domain(domains) => Some(&domains.database),
            Self::Report(reports) => Some(&reports.database),
            Self::Events(events) => Some(&events.database),
            Self::Webhook(webhooks) => Some(&webhooks.database),
            _ => None,
        }
    }
}

#[tokio::main]
async fn main() -> ExitCode {
    runtime::exit_code(Box::pin(run(runtime::parse_command_line(Command::command()))).await)
}

async fn run(mut command: Command) -> anyhow::Result<()> {
    match &command {
        Command::Serve(serve) => runtime::init_logs_and_traces(&serve.server.logs)?,
        _ => runtime::init_command_logs(),
    }
    let secrets = [&WriteSettings::SECRET_VARIABLES[..], &[commands::KEY_VARIABLE]].concat();
    runtime::warn_of_unknown_variables(&Command::command(), &secrets);
    let uses_server_defaults = command.database_with_server_defaults().is_some();
    if let Some(database) = command.database_with_server_defaults() {
        // The first parse found the database. The second one has the defaults that are stored there.
        command = runtime::parse_command_line(
            commands::with_server_defaults(Command::command(), database).await?,
        );
    }
    let in_force =
        || runtime::settings_in_force(Command::command(), &WriteSettings::SECRET_VARIABLES);
    let (database, outcome) = match command {
        Command::Serve(serve) => (Some(serve.database.clone()), serve.run(in_force()).await),
        Command::Add(add) => (add.target.database().cloned(), add.run().await),
        Command::Edit(edit) => (edit.target.database().cloned(), edit.run().await),
        Command::Delete(delete) => (delete.target.database().cloned(), delete.run().await),
        Command::EditMany(edit) => (edit.selection.target.database().cloned(), edit.run().await),
        Command::DeleteMany(selection) => {
            (selection.target.database().cloned(), selection.delete().await)
        }
        Command::List(list) => return list.run().await,
        Command::Stats(stats) => return stats.run().await,
        Command::User(users) => (Some(users.database.clone()), users.run().await),
        Command::Team(teams) => (Some(teams.database.clone()), teams.run().await),
        Command::Domain(domains) => (Some(domains.database.clone()), domains.run().await),
        Command::Events(events) => return events.run().await,
        Command::Key(keys) => (Some(keys.database.clone()), keys.run().await),
        Command::Webhook(webhooks) => (Some(webhooks.database.clone()), webhooks.run().await),
        Command::Migrate(migrate) => (Some(migrate.database.clone()), migrate.run().await),
        Command::Import(import) => (import.database().cloned(), import.run().await),
        Command::CopyClicks(copy) => (Some(copy.database.clone()), copy.run().await),
        Command::Export(export) => return export.run().await,
        Command::Copy(copy) => return copy.run().await,
        Command::Backup(backup) => return backup.run().await,
        Command::Doctor(doctor) => return doctor.run(in_force()).await,
        Command::Report(reports) => (Some(reports.database.clone()), reports.run().await),
        Command::SearchIndex(index) => return index.run().await,
        Command::Distribute(distribute) => return distribute.run().await,
        Command::Completions { shell } => {
            return Ok(shell.try_generate(&command_for_completions(), &mut io::stdout())?);
        }
    };
    outcome.map_err(|error| with_blocklist_advice(error, uses_server_defaults))?;
    // What was committed is safe in SQLite's write-ahead log, so a failed checkpoint does not fail
    // the command.
    if let Some(Err(cause)) = database.map(|database| store::checkpoint(&database.database_url)) {
        tracing::warn!(%cause, "cannot merge the -wal file into the database");
    }
    Ok(())
}

/// Adds advice to the error for an unreadable blocklist. Its path may have come from the servers'
/// settings, so the user may never have named that file.
fn with_blocklist_advice(error: anyhow::Error, uses_server_defaults: bool) -> anyhow::Error {
    if uses_server_defaults && error.is::<UnreadableBlocklist>() {
        anyhow!("{error}. Give --blocklist a copy of the servers' list, or /dev/null to go without")
    } else {
        error
    }
}

/// The command line with the binary's name set on every subcommand, as the generator of completions
/// needs it.
fn command_for_completions() -> clap::Command {
    let mut command = Command::command().bin_name("shortener");
    command.build();
    command
}
