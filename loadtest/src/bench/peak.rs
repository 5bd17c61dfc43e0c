//! The peak load that the service is designed for, with both tiers, their stores and the load
//! generator all on this machine.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::json;
use testkit::{ADMIN_KEY, Client, Node, Redis};
use tokio::time::{Instant, sleep};

use super::fixtures::{SeededPostgres, check_counted};
use super::nginx::Nginx;
use super::rounds::median;
use crate::catalogue::{Catalogue, Urls};
use crate::paced::{self, BatchSize, LatencyRecord, millis};
use crate::seed;
use crate::visitors::Visitors;

/// The arguments of `loadtest bench peak`.
#[derive(Debug, clap::Args)]
pub struct Peak {
    #[arg(long, default_value_t = 10_000_000, value_parser = clap::value_parser!(u32).range(1..))]
    links: u32,
    /// Redirects a second. There is one create for every 200
    #[arg(long, default_value_t = 8_000, value_parser = clap::value_parser!(u32).range(200..))]
    rate: u32,
    /// How long each of the three runs lasts
    #[arg(long, default_value_t = 300, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
    #[command(flatten)]
    urls: Urls,
}

impl Peak {
    pub async fn run(self) -> anyhow::Result<()> {
        let catalogue = self.urls.catalogue(self.links)?;
        let (postgres, redis) =
            (SeededPostgres::start(&catalogue).await?, Redis::start_with("maxmemory 8gb"));
        seed::into_redis(&redis, &catalogue, &postgres.database, &postgres.ids).await?;
        let cache = ["--redis-url", &redis.url()];
        let writer = postgres.writer().args(&cache).start().await;
        let reader = postgres.reader().args(&cache).start().await;
        let idle_mib = reader.process.resident_mib();

        let (warm, warm_creates, mut resident_mib) =
            self.sustain(&catalogue, 0, &reader, &writer).await?;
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
        let ((flushed, flushed_creates, later), ()) =
            tokio::try_join!(self.sustain(&catalogue, 1, &reader, &writer), flush)?;
        let clicks = check_counted(&reader, &writer.admin()).await?;
        let oldest = postgres.database.query(
            "SELECT round(extract(epoch FROM max(folded_at - sent_at)), 1) FROM click_batches",
        );
        drop((reader, writer, redis, postgres));
        let baseline = self.nginx(&catalogue).await?;

        let runs = [
            ("Redirects by nginx", &baseline),
            ("Redirects", &warm),
            ("Creates", &warm_creates),
            ("Redirects, Redis flushed", &flushed),
            ("Creates, Redis flushed", &flushed_creates),
        ];
        println!("\n| {} links | {}", self.links, LatencyRecord::HEADINGS);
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
    let settled = LatencyRecord::window_at(flushed_at + Duration::from_mins(1));
    if let Some(later @ [_, ..]) = p99s.get(settled..) {
        println!(
            "From a minute after it, their median is {:.1} ms.",
            median(later.iter().copied())
        );
    }
}
