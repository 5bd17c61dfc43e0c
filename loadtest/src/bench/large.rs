//! The benchmarks that need a very large database. They share one, since filling it takes longer than any of them.

use std::path::PathBuf;

use testkit::Redis;

use super::fixtures::{Database, SeededPostgres, SeededSqlite};
use super::growth::Growth;
use super::many_links::{Change, ManyLinks};
use super::peak::Peak;
use super::rounds::Rounds;
use super::{search, zipf};
use crate::catalogue::{Catalogue, Urls};
use crate::seed;

/// The arguments of `loadtest bench large`.
#[derive(Debug, clap::Args)]
#[command(mut_arg("count", |rounds| rounds.default_value("3")))]
pub struct Large {
    #[arg(long, default_value_t = 10_000_000, value_parser = clap::value_parser!(u32).range(10_000..))]
    links: u32,
    #[arg(long, default_value = "postgres,sqlite", value_delimiter = ',')]
    databases: Vec<Database>,
    /// What to measure. `peak` is for PostgreSQL only
    #[arg(long, default_value = "zipf,peak,takedown,growth,search", value_delimiter = ',')]
    parts: Vec<Part>,
    /// A folder in memory, such as /dev/shm, in which to fill SQLite's file. That is quicker, and the file is measured on disk all the same
    #[arg(long, value_name = "FOLDER")]
    fill_in: Option<PathBuf>,
    #[command(flatten)]
    peak: Peak,
    #[command(flatten)]
    takedown: ManyLinks,
    #[command(flatten)]
    urls: Urls,
    #[command(flatten)]
    rounds: Rounds,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Part {
    Zipf,
    Peak,
    Takedown,
    Growth,
    Search,
}

impl Large {
    pub async fn run(self) -> anyhow::Result<()> {
        let mut catalogue = self.urls.catalogue(self.links)?;
        catalogue.has_labels = true;
        for database in &self.databases {
            match database {
                Database::Postgres => self.on_postgres(&catalogue).await?,
                Database::Sqlite => self.on_sqlite(&catalogue).await?,
            }
        }
        Ok(())
    }

    async fn on_postgres(&self, catalogue: &Catalogue) -> anyhow::Result<()> {
        let (postgres, redis) =
            (SeededPostgres::start(catalogue).await?, Redis::start_with("maxmemory 8gb"));
        let database = &postgres.database;
        for part in &self.parts {
            postgres.forget_clicks();
            if redis.command(&["DBSIZE"]).parse::<usize>()? < catalogue.count {
                seed::into_redis(&redis, catalogue, database, &postgres.ids).await?;
            }
            match part {
                Part::Zipf => zipf::on_postgres(catalogue, &postgres, &redis, self.rounds).await?,
                Part::Peak => self.peak.run(catalogue, &postgres, &redis).await?,
                Part::Takedown => {
                    self.takedown
                        .on_postgres(Change::Takedown, catalogue, &postgres, &redis)
                        .await?;
                    database.query(FORGET_TAKEDOWN);
                }
                Part::Growth => {
                    Growth::new(catalogue, self.rounds).on_postgres(&postgres, &redis).await?;
                }
                Part::Search => {
                    let size = || {
                        Ok(database.query("SELECT pg_database_size(current_database())").parse()?)
                    };
                    search::measure(&database.url(), catalogue, size).await?;
                }
            }
        }
        Ok(())
    }

    async fn on_sqlite(&self, catalogue: &Catalogue) -> anyhow::Result<()> {
        let sqlite = match &self.fill_in {
            Some(folder) => SeededSqlite::filled_in(folder, catalogue).await?,
            None => SeededSqlite::new(catalogue).await?,
        };
        for part in &self.parts {
            sqlite.forget_clicks()?;
            sqlite.bring_into_memory()?;
            match part {
                Part::Zipf => zipf::on_sqlite(catalogue, &sqlite, self.rounds).await?,
                Part::Peak => {}
                Part::Takedown => {
                    self.takedown.on_sqlite(Change::Takedown, catalogue, &sqlite).await?;
                    sqlite.open()?.execute_batch(FORGET_TAKEDOWN)?;
                }
                Part::Growth => Growth::new(catalogue, self.rounds).on_sqlite(&sqlite).await?,
                Part::Search => {
                    let used = "SELECT (page_count - freelist_count) * page_size
                        FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
                    let size = || {
                        Ok(sqlite
                            .open()?
                            .query_one(used, [], |row| row.get::<_, i64>(0))?
                            .try_into()?)
                    };
                    search::measure(&sqlite.url(), catalogue, size).await?;
                }
            }
        }
        Ok(())
    }
}

/// Keeps a takedown's second pass, and its links, out of the next measurement.
const FORGET_TAKEDOWN: &str = "DELETE FROM sweeps; DELETE FROM links WHERE takedown_id IS NOT NULL";
