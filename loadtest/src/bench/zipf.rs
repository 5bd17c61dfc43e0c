//! Redirects per second on one core, over more links than a node's memory holds. Their popularity follows Zipf's law.

use testkit::{Node, Redis};

use super::fixtures::{SeededPostgres, SeededSqlite, check_counted, check_locations, single};
use super::nginx::Nginx;
use super::rounds::{Measurement, Rounds, Series, print_table};
use super::wrk::{self, Wrk, with_deferred_work};
use crate::catalogue::Catalogue;
use crate::visitors::Visitors;

/// How many links nginx has in its map. It would need gigabytes for them all.
const BASELINE_LINKS: usize = 1_000;

/// How many visits are drawn for each second of a round. It is more than a core answers, so that none is sent twice.
const VISITS_PER_SECOND: usize = 120_000;

/// How many rounds fill the node's memory before any counts.
const WARM_UP_ROUNDS: u32 = 2;

pub async fn on_postgres(
    catalogue: &Catalogue,
    postgres: &SeededPostgres,
    redis: &Redis,
    rounds: Rounds,
) -> anyhow::Result<()> {
    let measure = async {
        let reader = postgres.reader().args(&["--redis-url", &redis.url()]).start().await;
        let round = async |wrk: &Wrk| wrk.expect(301, &reader, rounds.seconds).await;
        compare("`redirect-read`", &reader, catalogue, rounds, round).await.map(|()| reader)
    };
    let reader =
        rounds.cores.with_pinned(&[&postgres.server.process, &redis.process], measure).await?;
    // Aggregating clicks is the write tier's work, so it is done afterwards.
    check_counted(&reader, &postgres.writer().start().await.admin()).await.map(drop)
}

pub async fn on_sqlite(
    catalogue: &Catalogue,
    sqlite: &SeededSqlite,
    rounds: Rounds,
) -> anyhow::Result<()> {
    let measure = async {
        let node = single(&sqlite.url()).start().await;
        let round = async |wrk: &Wrk| with_deferred_work(wrk, &node, rounds.seconds).await;
        compare("`shortener serve` on SQLite", &node, catalogue, rounds, round).await
    };
    rounds.cores.with_pinned(&[], measure).await
}

async fn compare(
    name: &str,
    node: &Node,
    catalogue: &Catalogue,
    Rounds { count, seconds, cores }: Rounds,
    round: impl AsyncFn(&Wrk) -> anyhow::Result<Measurement>,
) -> anyhow::Result<()> {
    let (nginx, mut visitors) = (Nginx::start(catalogue, 0..BASELINE_LINKS)?, Visitors::seeded());
    let few = (0..BASELINE_LINKS).cycle().take(20 * BASELINE_LINKS);
    let few = Wrk::new(
        few.map(|number| wrk::visit(&catalogue.path(number), visitors.headers())),
        64,
        cores,
    )?;
    let [mut baseline, mut ours] = ["nginx, 1,000 links", name].map(Series::new);
    let lookups = async |labels| node.metric("shortener_lookups_total", labels).await;
    let (mut hits_before, mut all_before) = (0, 0);

    for number in 0..WARM_UP_ROUNDS + count {
        let visit = |_| {
            wrk::visit(&catalogue.path(visitors.by_popularity(catalogue.count)), visitors.headers())
        };
        let many =
            Wrk::new((0..VISITS_PER_SECOND * seconds as usize).map(visit), 64, cores)?.in_order();
        check_locations(&node.public, catalogue).await?;
        let measured = round(&many).await;
        if number < WARM_UP_ROUNDS {
            measured?;
            (hits_before, all_before) = (lookups(&[r#"layer="memory""#]).await, lookups(&[]).await);
        } else {
            ours.add(measured)?;
            baseline.add(few.run(nginx.client.base(), seconds))?;
        }
    }
    print_table(&format!("Redirects over {} links", catalogue.count), &[&baseline, &ours]);
    let (hits, all) =
        (lookups(&[r#"layer="memory""#]).await - hits_before, lookups(&[]).await - all_before);
    println!(
        "\nMemory answered {}% of them. It held {} MiB, and the node took {} MiB.",
        100 * hits / all,
        node.metric("shortener_memory_cache_bytes", &[]).await >> 20,
        node.process.resident_mib()
    );
    Ok(())
}
