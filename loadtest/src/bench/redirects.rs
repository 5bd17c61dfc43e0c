//! Redirects per second on one core, compared with nginx in the same run.

use std::time::Duration;

use anyhow::ensure;
use serde_json::json;
use testkit::{Client, Node, Redis};
use tokio::time::sleep;

use super::fixtures::{SeededPostgres, SeededSqlite, check_counted, check_locations, single};
use super::nginx::Nginx;
use super::rounds::{Measurement, Rounds, Series, print_table};
use super::wrk::{self, Wrk};
use crate::catalogue::{Catalogue, Urls};
use crate::seed;
use crate::visitors::Visitors;

/// How many different requests wrk chooses from, at the least.
const MIN_DISTINCT_VISITS: usize = 20_000;

/// The arguments of `loadtest bench redirects`.
#[derive(Debug, clap::Args)]
#[command(mut_arg("seconds", |seconds| seconds.default_value("15")))]
pub struct Redirects {
    /// How many links the requests are spread over. Each number gives a table
    #[arg(long, default_value = "1000,100000", value_delimiter = ',')]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    links: Vec<u32>,
    #[command(flatten)]
    urls: Urls,
    #[command(flatten)]
    rounds: Rounds,
}

impl Redirects {
    pub async fn run(self) -> anyhow::Result<()> {
        self.rounds.cores.pin_servers()?;
        for &links in &self.links {
            self.compare(&self.urls.catalogue(links)?).await?;
        }
        Ok(())
    }

    async fn compare(&self, catalogue: &Catalogue) -> anyhow::Result<()> {
        let Rounds { count: rounds, seconds, cores } = self.rounds;
        let (postgres, redis) = (SeededPostgres::start(catalogue).await?, Redis::start());
        seed::into_redis(&redis, catalogue, &postgres.database, &postgres.ids).await?;
        let cache = ["--redis-url", &redis.url()];
        let reader = postgres.reader().args(&cache).start().await;
        let clicks_off = postgres.reader().args(&cache).args(&["--clicks", "off"]).start().await;
        let sqlite = SeededSqlite::new(catalogue).await?;
        let single = single(&sqlite.url()).start().await;
        let nginx = Nginx::start(catalogue, 0..catalogue.count)?;

        let mut visitors = Visitors::seeded();
        let numbers = (0..catalogue.count).cycle().take(MIN_DISTINCT_VISITS.max(catalogue.count));
        let visits = numbers.map(|number| wrk::visit(&catalogue.path(number), visitors.headers()));
        let wrk = Wrk::new(visits, 64, cores)?;

        let contenders = [
            "nginx, static map",
            "`redirect-read --clicks off`",
            "`redirect-read`",
            "`shortener serve` on SQLite",
            "The same, with two edits a second",
        ];
        let [mut baseline, mut without_clicks, mut tier, mut in_one, mut edited] =
            contenders.map(Series::new);
        let (mut memory, mut nginx_busy) = (Vec::new(), Duration::ZERO);
        for _ in 0..rounds {
            for client in [&nginx.client, &clicks_off.public, &reader.public, &single.public] {
                check_locations(client, catalogue).await?;
            }
            let editor = tokio::spawn(keep_editing(single.admin(), catalogue.code(0)));
            edited.add(with_deferred_work(&wrk, &single, seconds).await)?;
            ensure!(!editor.is_finished(), "an edit failed");
            editor.abort();
            in_one.add(with_deferred_work(&wrk, &single, seconds).await)?;
            let before = nginx.process.cpu_time();
            baseline.add(wrk.run(nginx.client.base(), seconds))?;
            nginx_busy += nginx.process.cpu_time().saturating_sub(before);
            tier.add(wrk.expect(301, &reader, seconds).await)?;
            memory.push(reader.process.resident_mib().to_string());
            without_clicks.add(wrk.expect(301, &clicks_off, seconds).await)?;
            // Aggregating clicks is the write tier's work, so it is done between the rounds.
            check_counted(&reader, &postgres.writer().start().await.admin()).await?;
        }
        let heading = format!("Redirects over {} links", catalogue.count);
        print_table(&heading, &[&baseline, &without_clicks, &tier, &in_one, &edited]);
        let busy = 100.0 * nginx_busy.as_secs_f64() / f64::from(rounds * seconds);
        println!("\nnginx kept its core {busy:.0}% busy.");
        println!("After each round, `redirect-read` took {} MiB.", memory.join(", "));
        Ok(())
    }
}

/// Measures a node that aggregates its own clicks. It must not gain by deferring that until the
/// load has stopped, so the CPU time that it takes to catch up is added to the round's.
async fn with_deferred_work(wrk: &Wrk, node: &Node, seconds: u32) -> anyhow::Result<Measurement> {
    let measured = wrk.expect(301, node, seconds).await?;
    let at_the_end = node.process.cpu_time();
    check_counted(node, &node.admin()).await?;
    let deferred = node.process.cpu_time().saturating_sub(at_the_end);
    eprintln!("catching up took {deferred:?} of CPU time");
    Ok(Measurement { seconds: measured.seconds + deferred.as_secs_f64(), ..measured })
}

/// Edits one link twice a second. Any edit makes a node on SQLite reload every link that it has in
/// memory.
async fn keep_editing(api: Client, code: String) {
    for number in 0_u32.. {
        api.patch(&format!("/urls/{code}"), json!({ "title": number.to_string() }))
            .await
            .expect(200);
        sleep(Duration::from_millis(500)).await;
    }
}
