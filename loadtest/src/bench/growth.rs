//! How much slower each kind of request gets when the links grow tenfold.

use anyhow::ensure;
use testkit::{Node, NodeBuilder, Redis};
use url::form_urlencoded::byte_serialize;

use super::fixtures::{SeededPostgres, SeededSqlite, check_counted, check_locations, single};
use super::rounds::{Measurement, Rounds, Series};
use super::wrk::{self, Wrk};
use crate::catalogue::Catalogue;
use crate::seed;
use crate::visitors::Visitors;

/// The longest that a round lasts. In a longer one the visits would repeat, and be answered from memory.
const MAX_SECONDS: u32 = 2;

/// The most links that one round asks for.
const MAX_LINKS_PER_ROUND: usize = 200_000;

/// Compares a database with one that has a tenth of its links.
pub struct Growth {
    /// The smaller catalogue and the larger one.
    sizes: [Catalogue; 2],
    rounds: Rounds,
}

#[derive(Debug, Clone, Copy)]
enum RequestKind {
    FirstPage,
    LastPage,
    ByTag,
    ByDestination,
    Redirect,
    Create,
}

const REQUEST_KINDS: [(RequestKind, &str); 6] = [
    (RequestKind::FirstPage, "First page"),
    (RequestKind::LastPage, "Last page"),
    (RequestKind::ByTag, "Filter by tag"),
    (RequestKind::ByDestination, "Filter by destination"),
    (RequestKind::Redirect, "Redirect"),
    (RequestKind::Create, "Create"),
];

impl Growth {
    pub fn new(large: &Catalogue, rounds: Rounds) -> Self {
        let mut sizes = [large.clone(), large.clone()];
        sizes[0].count /= 10;
        Self { sizes, rounds: Rounds { seconds: rounds.seconds.min(MAX_SECONDS), ..rounds } }
    }

    pub async fn on_sqlite(&self, large: &SeededSqlite) -> anyhow::Result<()> {
        let files = [&SeededSqlite::new(&self.sizes[0]).await?, large];
        let nodes = files.map(|file| single(&file.url()));
        self.compare("SQLite", &REQUEST_KINDS, nodes, |at| files[at].bring_into_memory()).await
    }

    pub async fn on_postgres(&self, large: &SeededPostgres, redis: &Redis) -> anyhow::Result<()> {
        let small = SeededPostgres::start(&self.sizes[0]).await?;
        let (servers, caches) = ([&small, large], [&Redis::start_with("maxmemory 2gb"), redis]);
        seed::into_redis(caches[0], &self.sizes[0], &small.database, &small.ids).await?;

        let alone = |at: usize| single(&servers[at].database.url());
        let redirects = [(RequestKind::Redirect, "Redirect")];
        self.compare("PostgreSQL alone", &redirects, [0, 1].map(alone), |_| Ok(())).await?;

        servers.into_iter().for_each(SeededPostgres::forget_clicks);
        let with_redis = |at: usize| alone(at).args(&["--redis-url", &caches[at].url()]);
        self.compare("PostgreSQL and Redis", &REQUEST_KINDS, [0, 1].map(with_redis), |_| Ok(()))
            .await
    }

    async fn compare(
        &self,
        store: &str,
        kinds: &[(RequestKind, &str)],
        [few, many]: [NodeBuilder; 2],
        before_round: impl Fn(usize) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let [small, large] = &self.sizes;
        let nodes = [(small, few.start().await), (large, many.start().await)];
        // No link is asked for again until all have been, since the nodes' memory would favour the smaller database.
        let mut orders =
            [small, large].map(|size| Visitors::seeded().shuffled(size.count).into_iter().cycle());
        let mut table = format!(
            "\n| A second, on {store} | {} links | {} links | Times slower |\n| --- | --- | --- | --- |",
            small.count, large.count
        );
        for &(kind, name) in kinds {
            let mut series =
                [small, large].map(|size| Series::new(format!("{name} of {}", size.count)));
            for _ in 0..self.rounds.count {
                for (at, (catalogue, node)) in nodes.iter().enumerate() {
                    before_round(at)?;
                    let count = MAX_LINKS_PER_ROUND.min(catalogue.count / 5);
                    let numbers = orders[at].by_ref().take(count);
                    series[at].add(self.measure(kind, node, catalogue, numbers).await)?;
                }
            }
            let [few, many] = &series;
            let (before, after, slower) = (few.rate(), many.rate(), few.ratio_to(many));
            table = format!("{table}\n| {name} | {before:.0} | {after:.0} | {slower:.2} |");
        }
        println!("{table}");
        Ok(())
    }

    async fn measure(
        &self,
        kind: RequestKind,
        node: &Node,
        catalogue: &Catalogue,
        numbers: impl Iterator<Item = usize>,
    ) -> anyhow::Result<Measurement> {
        let Rounds { seconds, cores, .. } = self.rounds;
        let (paths, expected) = match kind {
            RequestKind::Redirect => {
                check_locations(&node.public, catalogue).await?;
                let mut visitors = Visitors::seeded();
                let visits =
                    numbers.map(|number| wrk::visit(&catalogue.path(number), visitors.headers()));
                let measured =
                    Wrk::new(visits, 64, cores)?.in_order().expect(301, node, seconds).await?;
                return check_counted(node, &node.admin()).await.map(|_| measured);
            }
            RequestKind::Create => {
                let creates =
                    numbers.map(|number| wrk::create(&catalogue.url(catalogue.count + number)));
                return Wrk::new(creates, 32, cores)?.expect(201, node, seconds).await;
            }
            RequestKind::FirstPage => (vec!["/urls".to_owned()], 50),
            RequestKind::LastPage => {
                let oldest = node.admin().get("/urls?sort=oldest&limit=51").await.expect(200);
                (vec![format!("/urls?cursor={}", oldest.string("next_cursor"))], 50)
            }
            RequestKind::ByTag => {
                let paths =
                    numbers.take(100).map(|number| format!("/urls?tag={}", Catalogue::tag(number)));
                (paths.collect(), 50.min(catalogue.count / 1_000))
            }
            RequestKind::ByDestination => {
                let path = |number| format!("/urls?url={}", encoded(&catalogue.url(number)));
                (numbers.map(path).collect(), 1)
            }
        };
        let found = node.admin().get(&paths[0]).await.expect(200).each("links", "code").len();
        ensure!(found == expected, "{} gave {found} links, not {expected}", paths[0]);
        let reads = paths.iter().map(|path| wrk::api_read(path));
        Wrk::new(reads, 4, cores)?.expect(200, node, seconds).await
    }
}

pub fn encoded(text: &str) -> String {
    byte_serialize(text.as_bytes()).collect()
}
