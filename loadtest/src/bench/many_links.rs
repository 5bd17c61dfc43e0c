//! How long a takedown or a bulk change of many links needs to take effect, and what it does to other redirects
//! meanwhile.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use testkit::{Client, Node, Redis};
use tokio::time::sleep;

use super::fixtures::{SeededPostgres, SeededSqlite, check_all_counted, single};
use crate::catalogue::{Catalogue, Urls};
use crate::paced::{self, BatchSize, LatencyRecord};
use crate::seed;
use crate::visitors::Visitors;

const HOST: &str = "phishing.test";
/// The tag by which a bulk change finds its links.
const TAG: &str = "old";

/// How long after a change a redirect node may still serve the link from memory.
const TRUST_PERIOD: Duration = Duration::from_secs(1);

/// How the links are made to answer 410.
#[derive(Debug, Clone, Copy)]
pub enum Change {
    Takedown,
    Disabling,
    Deletion,
}

/// The arguments of `loadtest bench bulk-edit` and `bulk-delete`.
#[derive(Debug, clap::Args)]
pub struct Bulk {
    /// The links beside those that are changed
    #[arg(long, default_value_t = 200_000, value_parser = clap::value_parser!(u32).range(1..))]
    others: u32,
    #[command(flatten)]
    changed: ManyLinks,
    #[command(flatten)]
    urls: Urls,
}

/// The arguments that say how many links are changed, and how the others are visited meanwhile.
#[derive(Debug, clap::Args)]
pub struct ManyLinks {
    /// The links that are changed
    #[arg(long = "changed", id = "changed", value_name = "LINKS", default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(1..))]
    links: u32,
    /// Redirects a second during the change
    #[arg(long, default_value_t = 4_000, value_parser = clap::value_parser!(u32).range(1..))]
    rate: u32,
    /// How long those go on
    #[arg(long = "visit-seconds", id = "visit_seconds", value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
}

impl Bulk {
    pub async fn run(self, change: Change) -> anyhow::Result<()> {
        let others = self.urls.catalogue(self.others)?;
        let (postgres, redis) =
            (SeededPostgres::start(&others).await?, Redis::start_with("maxmemory 2gb"));
        seed::into_redis(&redis, &others, &postgres.database, &postgres.ids).await?;
        self.changed.on_postgres(change, &others, &postgres, &redis).await?;
        drop((redis, postgres));
        self.changed.on_sqlite(change, &others, &SeededSqlite::new(&others).await?).await
    }
}

impl ManyLinks {
    pub async fn on_postgres(
        &self,
        change: Change,
        others: &Catalogue,
        postgres: &SeededPostgres,
        redis: &Redis,
    ) -> anyhow::Result<()> {
        let cache = ["--redis-url", &redis.url()];
        let writer = postgres.writer().args(&cache).start().await;
        let reader = async || postgres.reader().args(&cache).start().await;
        let cells = self
            .measure(change, &writer.admin(), &[reader().await, reader().await], others)
            .await?;
        self.print(change, "Two redirect nodes", &cells);
        Ok(())
    }

    pub async fn on_sqlite(
        &self,
        change: Change,
        others: &Catalogue,
        sqlite: &SeededSqlite,
    ) -> anyhow::Result<()> {
        let node = single(&sqlite.url()).start().await;
        let cells = self.measure(change, &node.admin(), &[node], others).await?;
        self.print(change, "`shortener serve` on SQLite", &cells);
        Ok(())
    }

    fn print(&self, change: Change, arrangement: &str, cells: &str) {
        let headings = LatencyRecord::HEADINGS.replace('\n', "\n| --- ");
        println!(
            "\n| {change:?} of {} links | Holds after | {headings}\n| {arrangement} | {cells}",
            self.links
        );
    }

    async fn measure(
        &self,
        change: Change,
        api: &Client,
        nodes: &[Node],
        others: &Catalogue,
    ) -> anyhow::Result<String> {
        let tags: &[_] = if matches!(change, Change::Takedown) { &[] } else { &[TAG] };
        let codes = seed::through_api(
            api,
            &Catalogue::to(&format!("https://www.{HOST}/"), self.links),
            tags,
        )
        .await?;
        // This also puts them into each node's memory.
        check_all(nodes, &codes, 301).await?;
        check_all_counted(nodes, api).await?;

        let (others, mut visitors) = (others.clone(), Visitors::seeded());
        let next = move || {
            let number = visitors.by_popularity(others.count);
            paced::visit(others.path(number), visitors.headers(), others.url(number))
        };
        let batch_size = BatchSize { rate: self.rate, seconds: self.seconds, connections: 128 };
        let origin = nodes[0].public.base().parse()?;
        let changing = async {
            let took = change.make(api).await?;
            // The oldest are changed last, so they are asked for first.
            check_all(nodes, &codes[..codes.len().min(1_000)], 410).await.map(|()| took)
        };
        let (record, took) = tokio::try_join!(paced::run(&origin, batch_size, next), changing)?;
        check_all(nodes, &codes, 410).await?;
        check_all_counted(nodes, api).await?;
        record.check().map(|()| format!("{took:.1?} | {}", record.cells()))
    }
}

impl Change {
    /// Makes the change, and returns the time until it holds on every node.
    async fn make(self, api: &Client) -> anyhow::Result<Duration> {
        let (start, matching) = (Instant::now(), format!("/urls?tag={TAG}"));
        let (made, final_status) = match self {
            Self::Takedown => (api.post("/api/takedowns", json!({ "host": HOST })).await, "active"),
            Self::Disabling => {
                (api.patch(&matching, json!({ "status": "disabled" })).await, "done")
            }
            Self::Deletion => (api.delete(&matching).await, "done"),
        };
        let path = made.header("location").with_context(|| made.text.clone())?;
        while api.get(path).await.expect(200).string("status") != final_status {
            ensure!(start.elapsed() < Duration::from_mins(10), "the job does not end");
            sleep(Duration::from_millis(100)).await;
        }
        sleep(TRUST_PERIOD).await;
        Ok(start.elapsed())
    }
}

async fn check_all(nodes: &[Node], codes: &[String], status: u16) -> anyhow::Result<()> {
    let visits = codes.iter().flat_map(|code| nodes.iter().map(move |node| (node, code)));
    let check = async |(node, code): (&Node, &String)| {
        let reply = node.public.get(&format!("/{code}")).await;
        ensure!(reply.status == status, "{code} gave {}, not {status}", reply.status);
        Ok(())
    };
    stream::iter(visits).map(check).buffer_unordered(16).try_collect().await
}
