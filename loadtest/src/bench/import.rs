//! The speed and memory of `shortener import` and `export`, and their effect on redirects
//! meanwhile.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use tempfile::TempDir;
use testkit::{Node, Redis, binary};
use tokio::time::sleep;

use super::fixtures::{SeededPostgres, SeededSqlite, check_counted, check_locations, single};
use crate::catalogue::{Catalogue, Urls};
use crate::paced::{self, BatchSize, millis};
use crate::seed;
use crate::visitors::Visitors;

/// The arguments of `loadtest bench import`.
#[derive(Debug, clap::Args)]
pub struct Import {
    /// The rows of the file
    #[arg(long, default_value_t = 1_000_000, value_parser = clap::value_parser!(u32).range(1..))]
    rows: u32,
    /// The links that are there already, and are visited meanwhile
    #[arg(long, default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(1..))]
    others: u32,
    /// Redirects a second
    #[arg(long, default_value_t = 1_000, value_parser = clap::value_parser!(u32).range(1..))]
    rate: u32,
    #[command(flatten)]
    urls: Urls,
}

impl Import {
    pub async fn run(self) -> anyhow::Result<()> {
        let (others, all) =
            (self.urls.catalogue(self.others)?, self.urls.catalogue(self.others + self.rows)?);
        let folder = TempDir::new()?;
        write_export(&folder.path().join("in.csv"), &all, others.count)?;
        println!(
            "\n| {} rows | A second | Memory | p99 of redirects |\n| --- | --- | --- | --- |",
            self.rows
        );

        let (postgres, redis) = (SeededPostgres::start(&others).await?, Redis::start());
        seed::into_redis(&redis, &others, &postgres.database, &postgres.ids).await?;
        let cache = ["--redis-url", &redis.url()];
        let (writer, reader) = (
            postgres.writer().args(&cache).start().await,
            postgres.reader().args(&cache).start().await,
        );
        self.measure(
            "PostgreSQL",
            &postgres.database.url(),
            &reader,
            [&others, &all],
            folder.path(),
        )
        .await?;
        check_counted(&reader, &writer.admin()).await?;
        drop((writer, reader, redis, postgres));

        let sqlite = SeededSqlite::new(&others).await?;
        let node = single(&sqlite.url()).start().await;
        self.measure("SQLite", &sqlite.url(), &node, [&others, &all], folder.path()).await?;
        check_counted(&node, &node.admin()).await.map(drop)
    }

    async fn measure(
        &self,
        store: &str,
        url: &str,
        node: &Node,
        [others, all]: [&Catalogue; 2],
        folder: &Path,
    ) -> anyhow::Result<()> {
        let report =
            |created, unchanged| format!("{created} created, {unchanged} unchanged, 0 failed.\n");
        for (name, words, rows, expected) in [
            ("Import into", "import in.csv", all.count - others.count, Some(report(self.rows, 0))),
            (
                "The same again, into",
                "import in.csv",
                all.count - others.count,
                Some(report(0, self.rows)),
            ),
            ("Export from", "export", all.count, None),
        ] {
            let mut command = binary("shortener");
            command.current_dir(folder).args(words.split(' ')).args(["--database-url", url]);
            let (start, mut child) =
                (Instant::now(), command.stdout(File::create(folder.join("out"))?).spawn()?);
            let (mut p99, is_done) = (0.0_f64, std::cell::Cell::new(false));
            let watch = async {
                let mut mib = 0;
                while child.try_wait()?.is_none() {
                    mib = peak_mib(child.id()).unwrap_or(mib);
                    sleep(Duration::from_millis(20)).await;
                }
                is_done.set(true);
                anyhow::Ok((start.elapsed(), mib))
            };
            let visit = async {
                let mut round = 0;
                while !is_done.get() {
                    round += 1;
                    p99 = p99.max(self.visit(node, others, round).await?);
                }
                Ok(())
            };
            let ((took, mib), ()) = tokio::try_join!(watch, visit)?;

            let printed = fs::read_to_string(folder.join("out"))?;
            let is_right =
                expected.map_or(printed.lines().count() == rows + 1, |report| printed == report);
            ensure!(
                child.wait()?.success() && is_right,
                "`shortener {words}` printed {printed:.200}"
            );
            let rate = f64::from(u32::try_from(rows)?) / took.as_secs_f64();
            println!("| {name} {store} | {rate:.0} | {mib} MiB | {p99:.1} ms |");
        }
        check_locations(&node.public, all).await
    }

    /// Visits the existing links for a few seconds, and returns the p99 latency in milliseconds.
    async fn visit(&self, node: &Node, others: &Catalogue, round: u64) -> anyhow::Result<f64> {
        let (others, mut visitors) = (others.clone(), Visitors::with_seed(round));
        let next = move || {
            let number = visitors.by_popularity(others.count);
            paced::visit(others.path(number), visitors.headers(), others.url(number))
        };
        let batch_size =
            BatchSize { rate: self.rate, seconds: (self.rows / 200_000).max(1), connections: 64 };
        let record = paced::run(&node.public.base().parse()?, batch_size, next).await?;
        record.check()?;
        Ok(millis(record.windows.first().context("no request was sent")?, 0.99))
    }
}

/// Writes a CSV file with the columns of YOURLS's table. Every link has a title, and every other
/// one has clicks.
fn write_export(path: &Path, all: &Catalogue, first: usize) -> anyhow::Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    writeln!(file, "keyword,url,title,timestamp,clicks")?;
    for number in first..all.count {
        let made = jiff::Timestamp::from_second(1_600_000_000 + 60 * i64::try_from(number)?)?;
        let (code, url, title) = (all.code(number), all.url(number), Catalogue::title(number));
        writeln!(
            file,
            "{code},\"{}\",{title},{made},{}",
            url.replace('"', "\"\""),
            number % 2 * (number % 997)
        )?;
    }
    Ok(file.flush()?)
}

fn peak_mib(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    Some(status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<u64>().ok()? / 1_024)
}
