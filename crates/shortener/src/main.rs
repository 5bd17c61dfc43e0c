//! Both tiers in one process, and the operator's commands.

mod commands;
mod output;
mod serve;

#[cfg(test)]
mod settings_table;

use std::io;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use clap_complete::{Generator, Shell};
use manage::AdminKeys;
use runtime::LogSettings;

/// A URL shortener: both tiers in one process, and commands that work on its database
#[derive(Debug, Parser)]
#[command(name = "shortener", version)]
enum Command {
    /// Serve redirects, the API and the web app
    Serve(Box<serve::Serve>),
    /// Shorten a URL
    Add(Box<commands::Add>),
    /// Add, invite, list, suspend and delete users, and change their roles
    User(commands::Users),
    /// Make, list and revoke API keys
    Key(commands::Keys),
    /// Import links from another shortener, a spreadsheet, a list of URLs or an export
    Import(Box<commands::Import>),
    /// Print links as CSV or JSON Lines
    Export(Box<commands::Export>),
    /// Copy everything from SQLite into an empty PostgreSQL database
    Copy(commands::Copy),
    /// Bring the database's schema up to date
    Migrate(commands::Migrate),
    /// Make a consistent copy of a SQLite database, also while it is in use
    Backup(commands::Backup),
    /// Build the index that makes searches quick on PostgreSQL, also while it is in use
    SearchIndex(commands::SearchIndex),
    /// Print a script that makes a shell complete these commands
    Completions { shell: Shell },
}

#[tokio::main]
async fn main() -> ExitCode {
    let command = runtime::parse_command_line(Command::command());
    match &command {
        Command::Serve(serve) => runtime::init_logs(&serve.server.logs),
        _ => runtime::init_logs(&LogSettings::warnings_as_text()),
    }
    runtime::warn_of_unknown_variables(&Command::command(), &[AdminKeys::VARIABLE]);
    runtime::exit_code(run(command).await)
}

async fn run(command: Command) -> anyhow::Result<()> {
    let (database, outcome) = match command {
        Command::Serve(serve) => (serve.database.clone(), serve.run().await),
        Command::Add(add) => (add.database.clone(), add.run().await),
        Command::User(users) => (users.database.clone(), users.run().await),
        Command::Key(keys) => (keys.database.clone(), keys.run().await),
        Command::Migrate(migrate) => (migrate.database.clone(), migrate.run().await),
        Command::Import(import) => (import.database.clone(), import.run().await),
        Command::Export(export) => return export.run().await,
        Command::Copy(copy) => return copy.run().await,
        Command::Backup(backup) => return backup.run(),
        Command::SearchIndex(index) => return index.run().await,
        Command::Completions { shell } => {
            return Ok(shell.try_generate(&named_throughout(), &mut io::stdout())?);
        }
    };
    outcome?;
    Ok(store::checkpoint(&database.database_url)?)
}

fn named_throughout() -> clap::Command {
    let mut command = Command::command().bin_name("shortener");
    command.build();
    command
}
