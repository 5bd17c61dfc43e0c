//! Fault drills. A drill gets a fresh cluster under a steady load, breaks a part and repairs it.
//! Then every answer is checked against the history of requests, and the database against the
//! writes that were acknowledged.

mod checker;
mod drills;
mod history;
mod load;
mod run;
mod traffic;
mod verdict;

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use clap::builder::PossibleValuesParser;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use testkit::{Client, free_port};
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::spawn_blocking;
use tokio::time::{sleep, sleep_until};

use crate::catalogue::Catalogue;
use crate::cluster::{Cluster, Layout, Options};
use crate::seed;
use checker::Stored;
use drills::{DRILLS, Drill};
use load::{Load, Rates};
use run::DrillRun;
use verdict::{MAX_RECOVERY_TIME, Verdict};

/// With this much memory for each link, a node holds about a quarter of them.
const SMALL_MEMORY_BYTES_PER_LINK: u64 = 36;

/// The arguments of `loadtest faults`.
#[derive(Debug, clap::Args)]
pub struct Faults {
    /// The drills to run. By default, all that need no Citus
    #[arg(value_parser = PossibleValuesParser::new(DRILLS.iter().map(|drill| drill.name)))]
    drills: Vec<String>,
    /// Shorter faults under a lighter load, which a debug build can carry
    #[arg(long)]
    short: bool,
    /// Run the drills for Citus, which must be installed, in place of the others
    #[arg(long, conflicts_with = "drills")]
    citus: bool,
    /// How many drills run at once. With more than one, they add to each other's times. A short drill's last checks always overlap the next
    #[arg(long, default_value = "1")]
    jobs: NonZeroUsize,
}

/// The sizes and durations of the drills, which `--short` reduces.
#[derive(Debug, Clone, Copy)]
struct Scale {
    is_short: bool,
    links: u32,
    rates: Rates,
    /// How many clicks people make, in the drills that count them.
    clicks: u32,
    /// How long a fault lasts.
    fault_duration: Duration,
    max_replica_lag: Duration,
    /// The size of each redirect node's memory cache, which is small so that a flood fills it.
    memory_cache_bytes: u64,
}

impl Scale {
    const FULL: Self = Self {
        is_short: false,
        links: 2_000,
        rates: Rates { visits: 1_000, creates: 40, edits: 20 },
        clicks: 200_000,
        fault_duration: Duration::from_secs(10),
        max_replica_lag: Duration::from_secs(10),
        memory_cache_bytes: 4 << 20,
    };
    const SHORT: Self = Self {
        is_short: true,
        links: 200,
        rates: Rates { visits: 100, creates: 8, edits: 8 },
        clicks: 2_000,
        fault_duration: Duration::from_secs(3),
        max_replica_lag: Duration::from_secs(2),
        memory_cache_bytes: 300 << 10,
    };
}

impl Faults {
    pub async fn run(self) -> anyhow::Result<()> {
        let scale = if self.short { Scale::SHORT } else { Scale::FULL };
        let is_chosen = |drill: &&Drill| match self.drills.as_slice() {
            [] => (drill.database != Layout::OnePrimary) == self.citus,
            names => names.iter().any(|name| name == drill.name),
        };
        let (mut passed, mut failed) = (0, 0);
        println!("{}", Verdict::TABLE_HEADER);
        let jobs = Arc::new(Semaphore::new(self.jobs.get()));
        let start = async |drill: &'static Drill| {
            let permit = jobs.clone().acquire_owned().await?;
            // Starting and stopping servers blocks, so each drill has a thread of its own.
            let run = move || Handle::current().block_on(run_drill(drill, scale, permit));
            anyhow::Ok((drill, spawn_blocking(run).await?))
        };
        let mut runs: FuturesUnordered<_> = DRILLS.iter().filter(is_chosen).map(start).collect();
        while let Some(finished) = runs.next().await {
            let (drill, outcome) = finished?;
            let violations = match outcome {
                Ok(verdict) => {
                    println!("| {} | {verdict} |", drill.fault);
                    verdict.violations
                }
                Err(error) => vec![format!("{error:#}")],
            };
            for violation in violations.iter().take(5) {
                eprintln!("FAILED {}: {violation}", drill.name);
            }
            if violations.is_empty() { passed += 1 } else { failed += 1 }
        }
        println!("\n{passed} passed, {failed} failed");
        ensure!(failed == 0, "a drill failed");
        Ok(())
    }
}

/// Runs one drill. The next one starts when `permit` is dropped.
async fn run_drill(
    drill: &Drill,
    scale: Scale,
    permit: OwnedSemaphorePermit,
) -> anyhow::Result<Verdict> {
    let options = Options {
        port: free_port(),
        max_replica_lag: scale.max_replica_lag,
        memory_cache_bytes: if drill.has_small_memory {
            u64::from(scale.links) * SMALL_MEMORY_BYTES_PER_LINK
        } else {
            scale.memory_cache_bytes
        },
        has_sentinel: drill.has_sentinel,
        // One key stands for all clients, whose retries in a long outage would use up its rate.
        has_key_rate: false,
        database: drill.database,
    };
    let mut run = DrillRun::new(Cluster::start(&options).await, scale);
    let traffic = run.traffic.clone();
    let catalogue = Catalogue::synthetic(scale.links);
    let codes = seed::through_api(&traffic.api, &catalogue, &[]).await?.into_iter().enumerate();
    let links =
        codes.map(|(number, code)| traffic.record_link(code, catalogue.url(number))).collect();
    run.until_recovered().await;
    let load = Load::start(&traffic, links, scale.rates);
    sleep(Duration::from_secs(1)).await;

    (drill.script)(&mut run).await?;
    let repaired = run.repaired.context("the drill repaired nothing")?;
    run.until_recovered().await;
    let recovered = run.recovered.context("it was just seen")?;
    // The rest is mostly waiting. The times of a short drill are no figures, so the next cluster may start meanwhile.
    if scale.is_short {
        drop(permit);
    }
    sleep_until((repaired + MAX_RECOVERY_TIME + Duration::from_millis(500)).into()).await;
    load.stop().await;

    // Whatever was edited must be right now on both nodes, visited before or not.
    let is_edited = |&link: &usize| traffic.history.lock().links[link].writes.len() > 1;
    let count = traffic.history.lock().links.len();
    for link in (0..count).filter(is_edited) {
        run.visit_on_each_node(link).await;
    }
    ensure!(run.cluster.nodes().all(|node| node.process.is_running()), "a node has died");
    let stored = list_all(&traffic.api).await?;
    Ok(Verdict::judge(&run, drill.tolerance, repaired, recovered, &stored))
}

async fn list_all(api: &Client) -> anyhow::Result<Vec<Stored>> {
    let (mut stored, mut cursor) = (Vec::new(), String::new());
    loop {
        let page = api.get(&format!("/urls?limit=1000&cursor={cursor}")).await;
        ensure!(page.status == 200, "the list failed: {}", page.text);
        let links = page.each("links", "code").into_iter().zip(page.each("links", "url"));
        stored.extend(links.map(|(code, url)| Stored { code, url }));
        match page.json["next_cursor"].as_str() {
            Some(next) => next.clone_into(&mut cursor),
            None => return Ok(stored),
        }
    }
}
