//! How many bytes a plain link takes in each store.

use anyhow::Context;
use testkit::Redis;

use super::fixtures::{SeededPostgres, SeededSqlite};
use crate::catalogue::Urls;
use crate::seed;

/// The arguments of `loadtest bench storage`.
#[derive(Debug, clap::Args)]
pub struct Storage {
    /// How many links are weighed
    #[arg(long, default_value_t = 1_000_000, value_parser = clap::value_parser!(u32).range(1..))]
    links: u32,
    #[command(flatten)]
    urls: Urls,
}

impl Storage {
    pub async fn run(self) -> anyhow::Result<()> {
        let mut catalogue = self.urls.catalogue(self.links)?;
        let url_bytes: usize = (0..catalogue.count).map(|number| catalogue.url(number).len()).sum();
        let row = |store, bytes: usize| println!("| {store} | {} |", bytes / self.links as usize);
        println!("\n| {} links | Bytes each |\n| --- | --- |", self.links);
        row("The destination alone", url_bytes);

        // An index on the creation time fills its pages only while links arrive in that order, so
        // both concurrent and sequential seeding are measured.
        let sum = "SELECT sum(pg_total_relation_size(relid)) FROM pg_partition_tree('links')";
        let raced = SeededPostgres::start(&catalogue).await?.database.query(sum).parse()?;
        catalogue.batches_at_once = 1;
        let postgres = SeededPostgres::start(&catalogue).await?;
        row("PostgreSQL, with indexes", postgres.database.query(sum).parse()?);
        row("The same, from three batches at a time", raced);

        let sqlite = SeededSqlite::new(&catalogue).await?;
        let size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        let bytes: i64 = sqlite.open()?.query_one(size, [], |row| row.get(0))?;
        row("SQLite, with indexes", bytes.try_into()?);

        let redis = Redis::start_with("maxmemory 0");
        seed::into_redis(&redis, &catalogue, &postgres.database, &postgres.ids).await?;
        let report = redis.command(&["INFO", "memory"]);
        let used = report.lines().find_map(|line| line.strip_prefix("used_memory:"));
        row("Redis", used.context("no used_memory")?.parse()?);
        Ok(())
    }
}
