//! Durable creates from 32 clients, compared with bare inserts of the same row into each database.

use std::time::Instant;

use anyhow::ensure;
use jiff::Timestamp;
use rusqlite::Transaction;
use testkit::Redis;

use super::fixtures::{SeededPostgres, SeededSqlite, single};
use super::pgbench;
use super::rounds::{Measurement, Rounds, Series, print_table};
use super::wrk::{self, Wrk, answered};
use crate::catalogue::{Catalogue, Urls};

const CLIENTS: u32 = 32;

const INSERT: &str = "INSERT INTO links
    (shorten_url, url_hash, url, created_at, user_id, domain, status, is_alias) VALUES";

/// The arguments of `loadtest bench creates`.
#[derive(Debug, clap::Args)]
pub struct Creates {
    /// How many links each database starts with
    #[arg(long, default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(1..))]
    links: u32,
    #[command(flatten)]
    urls: Urls,
    #[command(flatten)]
    rounds: Rounds,
}

impl Creates {
    pub async fn run(self) -> anyhow::Result<()> {
        self.rounds.cores.pin_servers()?;
        let catalogue = self.urls.catalogue(self.links)?;
        let requests = (0..100_000).map(|new| wrk::create(&catalogue.url(catalogue.count + new)));
        let wrk = Wrk::new(requests, CLIENTS, self.rounds.cores)?;
        self.on_postgres(&catalogue, &wrk).await?;
        self.on_sqlite(&catalogue, &wrk).await
    }

    async fn on_postgres(&self, catalogue: &Catalogue, wrk: &Wrk) -> anyhow::Result<()> {
        let (bare, postgres) =
            (SeededPostgres::start(catalogue).await?, SeededPostgres::start(catalogue).await?);
        let redis = Redis::start();
        let writer = postgres.writer().args(&["--redis-url", &redis.url()]).start().await;
        let script = format!(
            "\\set code random(1, 99999999999999)
             \\set hash random(0, 2147483647)
             {INSERT} (:code, :hash, 'https://example.com/articles/a-title-of-the-usual-length',
                       now(), 1, '', 0, false)"
        );

        let [mut baseline, mut ours] =
            ["pgbench", "`shortener-write`, with Redis"].map(Series::new);
        for _ in 0..self.rounds.count {
            baseline.add(pgbench::run(&bare.database, &script, CLIENTS, self.rounds))?;
            ours.add(wrk.expect(201, &writer, self.rounds.seconds).await)?;
        }
        let acknowledged = answered(&writer, 201).await;
        let rows = postgres.database.query("SELECT count(*) FROM links").parse()?;
        check_stored(acknowledged, rows, self.links)?;
        print_table("Creates on PostgreSQL", &[&baseline, &ours]);
        Ok(())
    }

    async fn on_sqlite(&self, catalogue: &Catalogue, wrk: &Wrk) -> anyhow::Result<()> {
        let (bare, sqlite) =
            (SeededSqlite::new(catalogue).await?, SeededSqlite::new(catalogue).await?);
        let node = single(&sqlite.url()).start().await;
        let connection = bare.open()?;
        // These are the settings that the product uses.
        connection.execute_batch(
            "PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 16000; PRAGMA cache_size = 2000",
        )?;
        let mut insert = connection.prepare(&format!("{INSERT} (?, ?, ?, ?, 1, '', 0, 0)"))?;
        let mut numbers = catalogue.count..;
        let mut commit_in_groups_of = |rows: u32| {
            let (start, mut done) = (Instant::now(), 0);
            while start.elapsed().as_secs() < self.rounds.seconds.into() {
                let transaction =
                    (rows > 1).then(|| connection.unchecked_transaction()).transpose()?;
                for link in numbers.by_ref().take(rows as usize).map(|new| catalogue.link(new)) {
                    let (code, now) = (link.key.code.as_str(), Timestamp::now().as_microsecond());
                    insert.execute((
                        code,
                        link.content.url.short_hash(),
                        link.content.url.as_str(),
                        now,
                    ))?;
                }
                transaction.map(Transaction::commit).transpose()?;
                done += rows;
            }
            Ok(Measurement { done, seconds: start.elapsed().as_secs_f64(), p99_seconds: None })
        };

        let [mut baseline, mut ceiling, mut ours] =
            ["A loop that commits each row", "The same, 32 rows at a time", "`shortener serve`"]
                .map(Series::new);
        for _ in 0..self.rounds.count {
            baseline.add(commit_in_groups_of(1))?;
            // No server can share a commit among more creates than it has clients.
            ceiling.add(commit_in_groups_of(CLIENTS))?;
            ours.add(wrk.expect(201, &node, self.rounds.seconds).await)?;
        }
        let acknowledged = answered(&node, 201).await;
        let rows = sqlite.open()?.query_one("SELECT count(*) FROM links", [], |row| row.get(0))?;
        check_stored(acknowledged, rows, self.links)?;
        print_table("Creates on SQLite", &[&baseline, &ceiling, &ours]);
        Ok(())
    }
}

/// Fails unless every acknowledged create left a row. There may be more rows, since wrk disconnects
/// without waiting for its last requests.
fn check_stored(acknowledged: u64, rows: u32, seeded: u32) -> anyhow::Result<()> {
    let stored = u64::from(rows.saturating_sub(seeded));
    ensure!(stored >= acknowledged, "{acknowledged} creates left only {stored} rows");
    Ok(())
}
