//! Each kind of request on Citus, compared with one PostgreSQL server, and the work that it gives each server.

use std::time::{Duration, Instant};

use anyhow::ensure;
use testkit::{Node, Postgres, Redis};

use super::fixtures::{SeededPostgres, check_all_counted, check_locations, single};
use super::rounds::{Rounds, Series, print_table};
use super::wrk::{self, Wrk};
use crate::catalogue::{Catalogue, Urls};
use crate::visitors::Visitors;

/// The arguments of `loadtest bench citus`.
#[derive(Debug, clap::Args)]
// A cluster is several machines, so the servers have all cores here.
#[command(mut_arg("server_cpu", |cpu| cpu.hide(true)))]
pub struct Citus {
    #[arg(long, default_value_t = 10_000_000, value_parser = clap::value_parser!(u32).range(1_000..))]
    links: u32,
    /// How many workers each cluster has
    #[arg(long, default_value = "2,4", value_delimiter = ',')]
    workers: Vec<usize>,
    #[arg(long, default_value_t = 8)]
    shards: u16,
    #[command(flatten)]
    urls: Urls,
    #[command(flatten)]
    rounds: Rounds,
}

/// One installation that is measured.
struct Contender {
    name: String,
    /// A node with both caches.
    cached: Node,
    /// A node that asks the database for every visit.
    uncached: Node,
    postgres: SeededPostgres,
    _redis: Redis,
}

impl Contender {
    async fn start(name: String, postgres: SeededPostgres) -> Self {
        let redis = Redis::start();
        let cached =
            single(&postgres.database.url()).args(&["--redis-url", &redis.url()]).start().await;
        let uncached = postgres.reader().args(&["--memory-cache", "0"]).start().await;
        Self { name, cached, uncached, postgres, _redis: redis }
    }

    /// The CPU time so far of the primary or coordinator, and of all workers together.
    fn cpu_times(&self) -> [Duration; 2] {
        let time = |server: &Postgres| server.process.cpu_time_with_children();
        [time(&self.postgres.server), self.postgres.server.workers.iter().map(time).sum()]
    }
}

impl Citus {
    pub async fn run(self) -> anyhow::Result<()> {
        let catalogue = self.urls.catalogue(self.links)?;
        let mut contenders = vec![
            Contender::start("PostgreSQL".into(), SeededPostgres::start(&catalogue).await?).await,
        ];
        for &workers in &self.workers {
            let postgres = SeededPostgres::on(
                Postgres::start_citus(workers, SeededPostgres::SETTINGS),
                &catalogue,
            )
            .await?;
            let start = Instant::now();
            postgres.database.distribute("postgres", self.shards);
            println!(
                "Distributing {} links over {workers} workers took {:.1?}.",
                catalogue.count,
                start.elapsed()
            );
            postgres.database.query("VACUUM links");
            contenders.push(Contender::start(format!("Citus, {workers} workers"), postgres).await);
        }

        let (cores, mut visitors) = (self.rounds.cores, Visitors::seeded());
        let mut visits = |among: usize| {
            let visit =
                |_| wrk::visit(&catalogue.path(visitors.uniform(among)), visitors.headers());
            Wrk::new((0..among.min(200_000)).map(visit), 64, cores)
        };
        self.compare("Cached redirects", &contenders, |one| &one.cached, &visits(1_000)?, 301)
            .await?;
        self.compare(
            "Uncached redirects",
            &contenders,
            |one| &one.uncached,
            &visits(catalogue.count)?,
            301,
        )
        .await?;
        self.check(&contenders, &catalogue).await?;
        let page = Wrk::new([wrk::api_read("/urls")], 1, cores)?;
        self.compare("Pages of a list, one at a time", &contenders, |one| &one.cached, &page, 200)
            .await?;
        let creates = (0..100_000).map(|new| wrk::create(&catalogue.url(catalogue.count + new)));
        self.compare("Creates", &contenders, |one| &one.cached, &Wrk::new(creates, 32, cores)?, 201)
            .await
    }

    async fn check(&self, contenders: &[Contender], catalogue: &Catalogue) -> anyhow::Result<()> {
        for Contender { cached, uncached, .. } in contenders {
            check_locations(&uncached.public, catalogue).await?;
            check_all_counted(&[cached, uncached], &cached.admin()).await?;
            let page = cached.admin().get("/urls").await.each("links", "code");
            ensure!(page.len() == 50, "a page has {} of {} links", page.len(), self.links);
        }
        Ok(())
    }

    async fn compare(
        &self,
        title: &str,
        contenders: &[Contender],
        node: fn(&Contender) -> &Node,
        wrk: &Wrk,
        status: u16,
    ) -> anyhow::Result<()> {
        let mut series: Vec<_> = contenders.iter().map(|one| Series::new(&one.name)).collect();
        let mut used = vec![(0, [Duration::ZERO; 2]); contenders.len()];
        for _ in 0..self.rounds.count {
            for ((one, series), (requests, times)) in
                contenders.iter().zip(&mut series).zip(&mut used)
            {
                let before = one.cpu_times();
                let measured = wrk.expect(status, node(one), self.rounds.seconds).await?;
                let after = one.cpu_times();
                *requests += measured.done;
                *times = [0, 1].map(|at| times[at] + after[at].saturating_sub(before[at]));
                series.add(Ok(measured))?;
                until_counted(one).await;
            }
        }
        print_table(title, &Vec::from_iter(&series));
        println!("\n| CPU for each | Primary or coordinator | All workers |\n| --- | --- | --- |");
        for (one, (requests, times)) in contenders.iter().zip(used) {
            let [first, workers] = times.map(|time| (time / requests.max(1)).as_micros());
            println!("| {} | {first} µs | {workers} µs |", one.name);
        }
        Ok(())
    }
}

/// Waits until a contender's clicks have been aggregated, so that this work does not slow the next contender.
async fn until_counted(contender: &Contender) {
    let waiting = "SELECT count(*) FROM click_batches WHERE folded_at IS NULL";
    loop {
        tokio::time::sleep(Duration::from_millis(1_200)).await;
        if contender.postgres.database.query(waiting) == "0" {
            return;
        }
    }
}
