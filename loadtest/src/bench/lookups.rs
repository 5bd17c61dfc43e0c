//! Redirects that no cache answers, compared with pgbench running the same lookup.

use anyhow::ensure;

use super::fixtures::{SeededPostgres, check_counted, check_locations};
use super::pgbench;
use super::rounds::{Rounds, Series, print_table};
use super::wrk::{self, Wrk};
use crate::catalogue::{Catalogue, Urls};
use crate::visitors::Visitors;

/// The arguments of `loadtest bench lookups`.
#[derive(Debug, clap::Args)]
pub struct Lookups {
    /// How many links the requests are spread over
    #[arg(long, default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(1_000..))]
    links: u32,
    #[command(flatten)]
    urls: Urls,
    #[command(flatten)]
    rounds: Rounds,
}

impl Lookups {
    pub async fn run(self) -> anyhow::Result<()> {
        let Rounds { count: rounds, seconds, cores } = self.rounds;
        cores.pin_servers()?;
        let mut catalogue = self.urls.catalogue(self.links)?;
        catalogue.has_numeric_codes = true;
        let postgres = SeededPostgres::start(&catalogue).await?;
        let reader = postgres.reader().args(&["--memory-cache", "0"]).start().await;

        let mut visitors = Visitors::seeded();
        let visit = |number| wrk::visit(&catalogue.path(number), visitors.headers());
        let wrk = Wrk::new((0..catalogue.count).map(visit), 64, cores)?;
        let script = format!(
            "\\set code random({}, {})
             SELECT id, user_id, url, options, status, is_alias, updated_at FROM links
             WHERE shorten_url = :code AND domain = ''",
            Catalogue::FIRST_NUMERIC_CODE,
            catalogue.code(catalogue.count - 1),
        );

        let [mut few, mut many, mut ours] =
            ["pgbench, 8 clients", "pgbench, 64 clients", "`redirect-read`"].map(Series::new);
        for _ in 0..rounds {
            check_locations(&reader.public, &catalogue).await?;
            few.add(pgbench::run(&postgres.database, &script, 8, self.rounds))?;
            ours.add(wrk.expect(301, &reader, seconds).await)?;
            many.add(pgbench::run(&postgres.database, &script, 64, self.rounds))?;
            check_counted(&reader, &postgres.writer().start().await.admin()).await?;
        }
        // Visits to one link at the same instant still share a lookup.
        let lookups = async |labels| reader.metric("shortener_lookups_total", labels).await;
        let (asked, all) = (lookups(&[r#"layer="primary""#]).await, lookups(&[]).await);
        ensure!(asked * 10 >= all * 9, "only {asked} of {all} lookups reached PostgreSQL");

        let (better, worse) = if few.rate() > many.rate() { (few, many) } else { (many, few) };
        print_table("Lookups from PostgreSQL", &[&better, &worse, &ours]);
        Ok(())
    }
}
