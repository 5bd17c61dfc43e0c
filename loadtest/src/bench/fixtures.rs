//! The seeded databases that benchmarks run on, and the checks that keep a fast but wrong answer
//! from passing.

use std::borrow::Borrow;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::ensure;
use futures_util::future::join_all;
use shortener_core::LinkId;
use tempfile::TempDir;
use testkit::{Client, Node, NodeBuilder, Postgres};
use tokio::time::sleep;

use super::wrk::answered;
use crate::catalogue::Catalogue;
use crate::seed;

/// How long a benchmark waits for its clicks to be counted.
const MAX_COUNTING_TIME: Duration = Duration::from_mins(5);

/// A kind of database that a benchmark can run on.
#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub enum Database {
    Postgres,
    Sqlite,
}

/// A PostgreSQL server whose database holds a catalogue's links.
pub struct SeededPostgres {
    pub database: testkit::Database,
    /// The id of each link, by its number in the catalogue.
    pub ids: Vec<LinkId>,
    pub server: Postgres,
}

impl SeededPostgres {
    /// The settings of the Helm chart.
    pub const SETTINGS: &[&str] = &["shared_buffers=2GB", "max_wal_size=8GB"];

    pub async fn start(catalogue: &Catalogue) -> anyhow::Result<Self> {
        Self::on(Postgres::start(Self::SETTINGS), catalogue).await
    }

    pub async fn on(server: Postgres, catalogue: &Catalogue) -> anyhow::Result<Self> {
        let database = server.new_database();
        let ids = seed::into_store(&database.url(), catalogue).await?;
        // Over the months that such a table takes to fill, autovacuum would have done this.
        database.query("VACUUM (ANALYZE) links, link_tags");
        database.query("CHECKPOINT");
        Ok(Self { database, ids, server })
    }

    /// Forgets all clicks, since [`check_counted`] compares them with the redirects of nodes that start afresh.
    pub fn forget_clicks(&self) {
        self.database
            .query("TRUNCATE click_batches, click_segments, click_totals, visitor_sketches");
    }

    pub fn writer(&self) -> NodeBuilder {
        for_load(Node::writer(&self.database.url()))
    }

    pub fn reader(&self) -> NodeBuilder {
        Node::reader(&self.database.url())
    }
}

/// A SQLite file that holds a catalogue's links.
pub struct SeededSqlite(TempDir);

impl SeededSqlite {
    pub async fn new(catalogue: &Catalogue) -> anyhow::Result<Self> {
        let seeded = Self(TempDir::new()?);
        seed::into_store(&seeded.url(), catalogue).await?;
        Ok(seeded)
    }

    /// Does what [`Self::new`] does, but fills the file in `folder` and then moves it.
    pub async fn filled_in(folder: &Path, catalogue: &Catalogue) -> anyhow::Result<Self> {
        let (filled, moved) = (Self(TempDir::new_in(folder)?), Self(TempDir::new()?));
        seed::into_store(&filled.url(), catalogue).await?;
        let checkpoint = "PRAGMA wal_checkpoint(TRUNCATE)";
        let was_busy: bool = filled.open()?.query_one(checkpoint, [], |row| row.get(0))?;
        ensure!(!was_busy, "some links are still in the write-ahead log");
        fs::copy(filled.file(), moved.file())?;
        File::open(moved.file())?.sync_all()?;
        Ok(moved)
    }

    fn file(&self) -> PathBuf {
        self.0.path().join("shortener.db")
    }

    pub fn url(&self) -> String {
        format!("sqlite:{}", self.file().display())
    }

    /// Reads the whole file into the system's page cache, which SQLite relies on and a virtual
    /// machine may empty of idle pages. Closing the file drops this process's locks on it, so none
    /// of this process's connections may be in use.
    pub fn bring_into_memory(&self) -> anyhow::Result<()> {
        io::copy(&mut File::open(self.file())?, &mut io::sink())?;
        Ok(())
    }

    /// Does what [`SeededPostgres::forget_clicks`] does.
    pub fn forget_clicks(&self) -> rusqlite::Result<()> {
        self.open()?.execute_batch(
            "DELETE FROM click_segments; DELETE FROM click_totals; DELETE FROM visitor_sketches",
        )
    }

    pub fn open(&self) -> rusqlite::Result<rusqlite::Connection> {
        rusqlite::Connection::open(self.file())
    }
}

/// `shortener serve` on this database, with the admin key and no rate limit for keys.
pub fn single(database_url: &str) -> NodeBuilder {
    for_load(Node::single().args(&["--database-url", database_url]))
}

fn for_load(node: NodeBuilder) -> NodeBuilder {
    node.args(&["--key-rate", "0"]).with_admin_key()
}

/// Checks that a sample of links redirect to their destinations, since wrk reads no header.
pub async fn check_locations(client: &Client, catalogue: &Catalogue) -> anyhow::Result<()> {
    check_redirects(301, client, catalogue).await
}

/// Does what [`check_locations`] does, for a server that redirects with the given status.
pub async fn check_redirects(
    status: u16,
    client: &Client,
    catalogue: &Catalogue,
) -> anyhow::Result<()> {
    for _ in 0..200 {
        let number = rand::random_range(0..catalogue.count);
        let (path, url) = (catalogue.path(number), catalogue.url(number));
        let reply = client.get(&path).await;
        ensure!(
            reply.redirect() == (status, Some(url.as_str())),
            "{path} gave {:?}",
            reply.redirect()
        );
    }
    Ok(())
}

/// Waits until the statistics have exactly as many clicks as the node has given redirects, and
/// returns that number.
pub async fn check_counted(reader: &Node, api: &Client) -> anyhow::Result<u64> {
    check_all_counted(&[reader], api).await
}

/// Does what [`check_counted`] does, for the redirects of several nodes.
pub async fn check_all_counted(readers: &[impl Borrow<Node>], api: &Client) -> anyhow::Result<u64> {
    let give_up = Instant::now() + MAX_COUNTING_TIME;
    loop {
        match compare_counts(readers, api).await {
            Err(_) if Instant::now() < give_up => sleep(Duration::from_millis(200)).await,
            outcome => return outcome,
        }
    }
}

/// Returns the number of clicks in the statistics, and fails unless that is the number of the nodes' redirects.
async fn compare_counts(readers: &[impl Borrow<Node>], api: &Client) -> anyhow::Result<u64> {
    // A node that is busy catching up may answer 503, which counts as no clicks yet.
    let statistics = api.get("/api/stats").await.json;
    let counts = ["clicks", "bot_clicks"].map(|name| statistics[name].as_u64().unwrap_or(0));
    // The redirects are read again each time, since wrk leaves its last requests in flight.
    let redirects: u64 =
        join_all(readers.iter().map(|node| answered(node.borrow(), 301))).await.iter().sum();
    let counted = counts.iter().sum();
    ensure!(
        counted == redirects,
        "{redirects} redirects were counted as {counted}: {:.200}",
        statistics.to_string()
    );
    Ok(counted)
}

/// Waits until a node that aggregates its own clicks has counted them all, and has also compacted them. Otherwise that
/// work would slow whatever is measured next on its core. Returns the CPU time that the node needed.
///
/// Asking for the statistics of all clicks can cost the node more than counting them. So that is done only once the node is
/// idle, and is left out of the time if it shows that every click was counted.
pub async fn until_caught_up(node: &Node) -> anyhow::Result<Duration> {
    let (start, give_up) = (node.process.cpu_time(), Instant::now() + MAX_COUNTING_TIME);
    loop {
        while !stays_idle(node).await {
            ensure!(Instant::now() < give_up, "the node is still busy with its clicks");
        }
        let needed = node.process.cpu_time().saturating_sub(start);
        match compare_counts(&[node], &node.admin()).await {
            Err(_) if Instant::now() < give_up => {}
            outcome => return outcome.map(|_| needed),
        }
    }
}

/// Watches the node for a moment, and returns whether it did next to nothing and has no clicks waiting.
async fn stays_idle(node: &Node) -> bool {
    const PERIOD: Duration = Duration::from_millis(700);
    let before = node.process.cpu_time();
    sleep(PERIOD).await;
    node.process.cpu_time().saturating_sub(before) < PERIOD / 10
        && node.samples::<f64>("shortener_click_backlog_seconds", &[]).await == [0.0]
}
