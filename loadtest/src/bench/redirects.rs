//! Redirects per second on one core, compared with nginx in the same run. Links are edited meanwhile.

use std::path::PathBuf;
use std::time::Duration;

use testkit::Redis;

use super::chhoto::Chhoto;
use super::editor::Editor;
use super::fixtures::{
    SeededPostgres, SeededSqlite, check_counted, check_locations, check_redirects, single,
    until_caught_up,
};
use super::nginx::Nginx;
use super::rounds::{Rounds, Series, print_table};
use super::wrk::{self, Wrk, with_deferred_work};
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
    /// The program of Chhoto URL, to compare with as well
    #[arg(long, env = "LOADTEST_CHHOTO", value_name = "FILE")]
    chhoto: Option<PathBuf>,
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
        let chhoto =
            self.chhoto.as_ref().map(|program| Chhoto::start(program, catalogue)).transpose()?;
        let split_editor = Editor::new(&postgres.database.url(), Some(&redis), catalogue).await?;
        let single_editor = Editor::new(&sqlite.url(), None, catalogue).await?;

        let mut visitors = Visitors::seeded();
        let numbers = (0..catalogue.count).cycle().take(MIN_DISTINCT_VISITS.max(catalogue.count));
        let visits = numbers.map(|number| wrk::visit(&catalogue.path(number), visitors.headers()));
        let wrk = Wrk::new(visits, 64, cores)?;

        let contenders = [
            "nginx, static map",
            "`redirect-read --clicks off`",
            "`redirect-read`",
            "`shortener serve` on SQLite",
            "Chhoto URL",
        ];
        let [mut baseline, mut without_clicks, mut tier, mut in_one, mut peer] =
            contenders.map(Series::new);
        wrk::fill_memory(&[&reader, &clicks_off, &single], catalogue, cores)?;
        until_caught_up(&single).await?;
        let (mut memory, mut nginx_busy) = (Vec::new(), Duration::ZERO);
        for _ in 0..rounds {
            for client in [&nginx.client, &clicks_off.public, &reader.public, &single.public] {
                check_locations(client, catalogue).await?;
            }
            in_one.add(single_editor.during(with_deferred_work(&wrk, &single, seconds)).await)?;
            let before = nginx.process.cpu_time();
            baseline.add(wrk.run(nginx.client.base(), seconds))?;
            nginx_busy += nginx.process.cpu_time().saturating_sub(before);
            tier.add(split_editor.during(wrk.expect(301, &reader, seconds)).await)?;
            memory.push(reader.process.resident_mib().to_string());
            without_clicks.add(split_editor.during(wrk.expect(301, &clicks_off, seconds)).await)?;
            if let Some(Chhoto { client, .. }) = &chhoto {
                check_redirects(308, client, catalogue).await?;
                peer.add(wrk.run(client.base(), seconds))?;
            }
            // Aggregating clicks is the write tier's work, so it is done between the rounds.
            check_counted(&reader, &postgres.writer().start().await.admin()).await?;
        }
        let heading = format!("Redirects over {} links", catalogue.count);
        let mut series = vec![&baseline, &tier, &without_clicks, &in_one];
        series.extend(chhoto.map(|_| &peer));
        print_table(&heading, &series);
        let busy = 100.0 * nginx_busy.as_secs_f64() / f64::from(rounds * seconds);
        println!("\nnginx kept its core {busy:.0}% busy.");
        println!("After each round, `redirect-read` took {} MiB.", memory.join(", "));
        Ok(())
    }
}
