//! Latency against load on one core, as a table and a chart.

use std::path::PathBuf;
use std::thread;

use testkit::{Client, Redis};

use super::chart::{self, Line};
use super::fixtures::{SeededPostgres, SeededSqlite, check_counted, single, until_caught_up};
use super::nginx::Nginx;
use super::rounds::{Rounds, median};
use super::wrk;
use crate::catalogue::{Catalogue, Urls};
use crate::paced::{self, BatchSize, Origin, millis};
use crate::seed;
use crate::visitors::Visitors;

/// The arguments of `loadtest bench latency`.
#[derive(Debug, clap::Args)]
#[command(mut_arg("count", |rounds| rounds.default_value("3")))]
pub struct Latency {
    #[arg(long, default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(1..))]
    links: u32,
    /// The loads, in redirects a second
    #[arg(long, default_value = "2000,8000,16000,24000,32000,40000", value_delimiter = ',')]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    rates: Vec<u32>,
    /// Where to draw the chart, as SVG
    #[arg(long, value_name = "FILE", default_value = "target/latency.svg")]
    chart: PathBuf,
    #[command(flatten)]
    urls: Urls,
    #[command(flatten)]
    rounds: Rounds,
}

impl Latency {
    pub async fn run(self) -> anyhow::Result<()> {
        self.rounds.cores.pin_servers()?;
        let catalogue = self.urls.catalogue(self.links)?;
        let (postgres, redis) = (SeededPostgres::start(&catalogue).await?, Redis::start());
        seed::into_redis(&redis, &catalogue, &postgres.database, &postgres.ids).await?;
        let reader = postgres.reader().args(&["--redis-url", &redis.url()]).start().await;
        let sqlite = SeededSqlite::new(&catalogue).await?;
        let single = single(&sqlite.url()).start().await;
        let nginx = Nginx::start(&catalogue, 0..catalogue.count)?;

        wrk::fill_memory(&[&reader, &single], &catalogue, self.rounds.cores)?;
        until_caught_up(&single).await?;
        check_counted(&reader, &postgres.writer().start().await.admin()).await?;

        let names = ["nginx", "redirect-read", "shortener serve"];
        let mut lines = names.map(|name| Line { name, points: Vec::new() });
        let mut table = format!("\n| p99 at | {} |\n| --- | --- | --- | --- |", names.join(" | "));
        for &rate in &self.rates {
            let mut p99s = names.map(|_| Vec::new());
            for _ in 0..self.rounds.count {
                for (server, p99s) in
                    [&nginx.client, &reader.public, &single.public].into_iter().zip(&mut p99s)
                {
                    p99s.push(self.p99(server, &catalogue, rate)?);
                }
                until_caught_up(&single).await?;
            }
            check_counted(&reader, &postgres.writer().start().await.admin()).await?;
            let p99s = p99s.map(median);
            for (line, p99) in lines.iter_mut().zip(p99s) {
                line.points.push((rate, p99));
            }
            let cells = p99s.map(|p99| format!("{p99:.1} ms")).join(" | ");
            table = format!("{table}\n| {rate} a second | {cells} |");
        }
        chart::draw(&self.chart, &lines)?;
        println!("{table}\n\nThe chart is in {}.", self.chart.display());
        Ok(())
    }

    /// Measures the p99 latency at this rate, in milliseconds. The load runs on a thread of its
    /// own, pinned to its own core.
    fn p99(&self, server: &Client, catalogue: &Catalogue, rate: u32) -> anyhow::Result<f64> {
        let (catalogue, mut visitors) = (catalogue.clone(), Visitors::with_seed(rand::random()));
        let next = move || {
            let number = visitors.by_popularity(catalogue.count);
            paced::visit(catalogue.path(number), visitors.headers(), catalogue.url(number))
        };
        let (origin, cores): (Origin, _) = (server.base().parse()?, self.rounds.cores);
        let batch_size = BatchSize { rate, seconds: self.rounds.seconds, connections: 256 };
        let load = thread::spawn(move || {
            cores.pin_load()?;
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(paced::run(&origin, batch_size, next))
        });
        let record = load.join().expect("the load does not panic")?;
        // Falling behind the rate is no failure here, since the chart is meant to show it.
        record.check_answers()?;
        Ok(millis(&record.all(), 0.99))
    }
}
