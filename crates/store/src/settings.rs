//! The settings that choose the database and limit the lag of its replicas.

use std::str::FromStr;
use std::time::Duration;

use crate::{PostgresUrl, SqliteFile};

/// The `--database-url` setting.
#[derive(Debug, Clone, clap::Args)]
pub struct DatabaseSettings {
    /// The database: `sqlite:FILE` or `postgres://USER:PASSWORD@HOST/NAME`
    #[arg(
        long,
        env = "SHORTENER_DATABASE_URL",
        hide_env_values = true,
        value_name = "URL",
        default_value = "sqlite:shortener.db"
    )]
    pub database_url: DatabaseUrl,
}

impl DatabaseSettings {
    /// Makes `--database-url` required, and restricts it to PostgreSQL. This is for a binary that
    /// runs only one tier, which cannot share a SQLite file with other nodes.
    pub fn require_postgres(command: clap::Command) -> clap::Command {
        command.mut_arg("database_url", |arg| {
            arg.default_value(None)
                .required(true)
                .help("The database: `postgres://USER:PASSWORD@HOST/NAME`")
                .value_parser(|text: &str| text.parse().map(DatabaseUrl::Postgres))
        })
    }
}

/// The `--max-replica-lag` setting.
#[derive(Debug, Clone, clap::Args)]
pub struct LagSettings {
    /// How far behind the primary a replica may be and still answer lookups. Give both tiers the same value
    #[arg(
        long,
        env = "SHORTENER_MAX_REPLICA_LAG",
        value_name = "TIME",
        default_value = "10s",
        value_parser = parse_lag
    )]
    pub max_replica_lag: Duration,
}

impl LagSettings {
    /// How much longer than the allowed lag of a replica an old version can stay in Redis, while the write tier keeps up.
    const RECONCILIATION_TIME: Duration = Duration::from_secs(8);

    /// How long after a change a replica or Redis may still give the link as it was before.
    pub fn max_staleness(&self) -> Duration {
        self.max_replica_lag + Self::RECONCILIATION_TIME
    }
}

fn parse_lag(text: &str) -> Result<Duration, String> {
    let allowed = Duration::from_secs(1)..=Duration::from_mins(10);
    let lag = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    allowed.contains(&lag).then_some(lag).ok_or("must be from 1s to 10m".to_owned())
}

/// A parsed `--database-url`: which kind of database to use, and where it is.
#[derive(Debug, Clone)]
pub enum DatabaseUrl {
    Postgres(PostgresUrl),
    Sqlite(SqliteFile),
}

impl FromStr for DatabaseUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once(':') {
            Some(("postgres" | "postgresql", _)) => text.parse().map(Self::Postgres),
            Some(("sqlite", path)) => match path.strip_prefix("//").unwrap_or(path) {
                "" | ":memory:" => Err("must name a file, such as sqlite:shortener.db".to_owned()),
                path => Ok(Self::Sqlite(SqliteFile::new(path))),
            },
            _ => Err("must start with sqlite: or postgres://".to_owned()),
        }
    }
}
