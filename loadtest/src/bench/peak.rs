//! The peak load that the service is designed for, with both tiers, their stores and the load
//! generator all on this machine.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::json;
use testkit::{ADMIN_KEY, Client, Node, Redis};
use tokio::time::{Instant, sleep};

use super::editor::Editor;
use super::fixtures::{SeededPostgres, check_counted};
use super::nginx::Nginx;
use crate::catalogue::Catalogue;
use crate::paced::{self, BatchSize, LatencyRecord, millis};
use crate::visitors::Visitors;

/// The arguments that describe the peak load.
#[derive(Debug, clap::Args)]
pub struct Peak {
    /// Redirects a second at the peak. There is one create for every 200
    #[arg(long = "peak-rate", id = "peak_rate", value_name = "RATE", default_value_t = 8_000, value_parser = clap::value_parser!(u32).range(200..))]
    rate: u32,
    /// How long each of the peak's three runs lasts
    #[arg(long = "peak-seconds", id = "peak_seconds", value_name = "SECONDS", default_value_t = 120, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
}

impl Peak {
    /// Holds the peak load, then again with Redis flushed halfway, and then on nginx.
    pub async fn run(
        &self,
        catalogue: &Catalogue,
        postgres: &SeededPostgres,
        redis: &Redis,
    ) -> anyhow::Result<()> {
        let cache = ["--redis-url", &redis.url()];
        let writer = postgres.writer().args(&cache).start().await;
        let reader = postgres.reader().args(&cache).start().await;
        let idle_mib = reader.process.resident_mib();
        // Only if links have been edited lately does Redis's return make the node load all its links again.
        let editor = Editor::new(&postgres.database.url(), Some(redis), catalogue).await?;

        let (warm, warm_creates, mut resident_mib) =
            editor.during(Box::pin(self.sustain(catalogue, 0, &reader, &writer))).await?;
        let half = Duration::from_secs(self.seconds.into()) / 2;
        let flush = async {
            sleep(half).await;
            // Without ASYNC, Redis blocks while it frees the keys, which is the harder case.
            let port = redis.port().to_string();
            let mut command = tokio::process::Command::new(testkit::program("redis-cli"));
            anyhow::ensure!(
                command.args(["-p", &port, "FLUSHALL"]).output().await?.stdout == b"OK\n"
            );
            Ok(())
        };
        let ((flushed, flushed_creates, later), ()) = tokio::try_join!(
            editor.during(Box::pin(self.sustain(catalogue, 1, &reader, &writer))),
            flush
        )?;
        let clicks = check_counted(&reader, &writer.admin()).await?;
        let oldest = postgres.database.query(
            "SELECT round(extract(epoch FROM max(folded_at - sent_at)), 1) FROM click_batches",
        );
        drop((reader, writer));
        let baseline = self.nginx(catalogue).await?;

        let runs = [
            ("Redirects by nginx", &baseline),
            ("Redirects", &warm),
            ("Creates", &warm_creates),
            ("Redirects, Redis flushed", &flushed),
            ("Creates, Redis flushed", &flushed_creates),
        ];
        println!("\n| {} links | {}", catalogue.count, LatencyRecord::HEADINGS);
        for (name, record) in runs {
            println!("| {name} | {}", record.cells());
        }
        print_windows(&flushed, half);
        println!(
            "All {clicks} clicks were counted. No batch waited more than {oldest} s to be aggregated."
        );
        resident_mib.extend(later);
        let by_minute: Vec<_> =
            resident_mib.chunks(60).filter_map(|minute| minute.iter().max()).collect();
        println!(
            "`redirect-read` took {idle_mib} MiB idle, and in each minute at most {by_minute:?}."
        );
        runs.iter().try_for_each(|(_, record)| record.check())
    }

    /// Sends redirects and creates at the fixed rate. Returns the record of each, and the redirect
    /// node's memory in each second, in MiB.
    async fn sustain(
        &self,
        catalogue: &Catalogue,
        run: u64,
        reader: &Node,
        writer: &Node,
    ) -> anyhow::Result<(LatencyRecord, LatencyRecord, Vec<u64>)> {
        let creates = async {
            let (catalogue, mut number) = (catalogue.clone(), catalogue.count);
            let next = move || {
                number += 1;
                paced::create(ADMIN_KEY, json!({ "url": catalogue.url(number) }))
            };
            let batch_size =
                BatchSize { rate: self.rate / 200, seconds: self.seconds, connections: 16 };
            paced::run(&writer.public.base().parse()?, batch_size, next).await
        };
        let watch = async {
            let (mut resident_mib, start) = (Vec::new(), Instant::now());
            while start.elapsed().as_secs() < self.seconds.into() {
                sleep(Duration::from_secs(1)).await;
                resident_mib.push(reader.process.resident_mib());
            }
            Ok(resident_mib)
        };
        tokio::try_join!(self.visit(catalogue, run, &reader.public), creates, watch)
    }

    async fn visit(
        &self,
        catalogue: &Catalogue,
        run: u64,
        server: &Client,
    ) -> anyhow::Result<LatencyRecord> {
        let (catalogue, mut links, mut visitors) =
            (catalogue.clone(), Visitors::with_seed(run), Visitors::seeded());
        let next = move || {
            let number = links.by_popularity(catalogue.count);
            paced::visit(catalogue.path(number), visitors.headers(), catalogue.url(number))
        };
        let batch_size = BatchSize { rate: self.rate, seconds: self.seconds, connections: 256 };
        paced::run(&server.base().parse()?, batch_size, next).await
    }

    /// Puts the same load on nginx. Its map has only the links that will be visited, since loading
    /// millions takes too long.
    async fn nginx(&self, catalogue: &Catalogue) -> anyhow::Result<LatencyRecord> {
        let mut links = Visitors::with_seed(0);
        let asked = (0..self.rate * self.seconds).map(|_| links.by_popularity(catalogue.count));
        let nginx = Nginx::start(catalogue, asked.collect::<BTreeSet<_>>())?;
        self.visit(catalogue, 0, &nginx.client).await
    }
}

fn print_windows(record: &LatencyRecord, flushed_at: Duration) {
    let p99s: Vec<_> = record.windows.iter().map(|window| millis(window, 0.99)).collect();
    println!("\nWith the flush at {flushed_at:?}, the p99 of each 10 s, in ms: {p99s:.1?}");
}
