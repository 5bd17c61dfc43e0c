//! Gives commands the settings that the servers last ran with as their defaults. A command then
//! applies the same blocklist and uses the same domains, unless it is told otherwise.

use std::collections::BTreeMap;

use anyhow::Context;
use clap::{Arg, Command};
use prometheus::Registry;
use store::{DatabaseSettings, DatabaseUrl, StoreError, Stores};

/// Sets the default of each flag to the value that the servers recorded in the database. A database
/// that is missing or not migrated changes nothing.
pub async fn with_server_defaults(
    command: Command,
    database: &DatabaseSettings,
) -> anyhow::Result<Command> {
    let url = &database.database_url;
    if matches!(url, DatabaseUrl::Sqlite(file) if !file.path().exists()) {
        return Ok(command);
    }
    match Stores::open(url, &Registry::new())?.operations.server_settings().await {
        Err(StoreError::NotMigrated) => Ok(command),
        settings => Ok(with_defaults(command, &settings.context("--database-url")?)),
    }
}

fn with_defaults(command: Command, settings: &BTreeMap<String, String>) -> Command {
    let with_default = |argument: Arg| match argument.get_long().and_then(|flag| settings.get(flag))
    {
        Some(value) if !value.is_empty() => argument.default_value(value),
        _ => argument,
    };
    command.mut_args(with_default).mut_subcommands(|inner| with_defaults(inner, settings))
}
