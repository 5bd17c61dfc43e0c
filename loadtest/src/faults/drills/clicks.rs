//! Drills in which people's clicks must count exactly once, whatever happens meanwhile. The steady
//! load has no `User-Agent`, so it counts as bots and does not disturb the count.

use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use testkit::{BROWSER, Signal, eventually, wait_until};
use tokio::task::JoinSet;
use tokio::time::{Instant, interval, sleep};

use super::nodes;
use crate::cluster::DATABASE;
use crate::faults::history::LinkId;
use crate::faults::run::DrillRun;

const LINKS: u32 = 50;

/// One simulated person for each link, who clicks it again and again through the balancer.
struct Clickers {
    links: Vec<LinkId>,
    people: JoinSet<u32>,
}

impl Clickers {
    /// Starts the clicks, which are spread over `time`.
    async fn start(run: &DrillRun, time: Duration) -> Result<Self> {
        let mut links = Vec::new();
        for _ in 0..LINKS {
            links.push(run.idle_link().await?);
        }
        let each = run.scale.clicks / LINKS;
        let person = |&link: &LinkId| {
            let traffic = run.traffic.clone();
            async move {
                let browser = traffic.visitor.with_header("user-agent", BROWSER);
                let (mut ticks, mut redirected) = (interval(time / each), 0);
                for _ in 0..each {
                    ticks.tick().await;
                    redirected += u32::from(traffic.visit(&browser, link).await == Some(301));
                }
                redirected
            }
        };
        let people = links.iter().map(person).collect();
        sleep(Duration::from_secs(1)).await;
        Ok(Self { links, people })
    }

    async fn check_counts(self, run: &mut DrillRun) -> Result<()> {
        run.until_recovered().await;
        let (all, api) = (run.scale.clicks, &run.traffic.api);
        let redirected: u32 = self.people.join_all().await.into_iter().sum();
        ensure!(redirected == all, "{redirected} of {all} visits were redirected");

        // A click that is counted twice may show only later, so also wait for every queue to empty.
        let clicks = async |path: &str| api.get(path).await.json["clicks"].as_u64();
        let give_up = Instant::now() + Duration::from_secs(30);
        while (clicks("/api/stats").await < Some(all.into()) || has_queued_clicks(run).await)
            && Instant::now() < give_up
        {
            sleep(Duration::from_millis(100)).await;
        }
        let counted = clicks("/api/stats").await;
        ensure!(counted == Some(all.into()), "{all} clicks were counted as {counted:?}");
        for link in self.links {
            let path = format!("/urls/{}", run.traffic.code(link));
            let counts = [clicks(&path).await, clicks(&format!("{path}/stats")).await];
            ensure!(counts == [Some((all / LINKS).into()); 2], "{path} has {counts:?}");
        }
        Ok(())
    }
}

async fn has_queued_clicks(run: &DrillRun) -> bool {
    for node in &run.cluster.readers {
        if node.metric("shortener_click_outbox_bytes", &[]).await > 0 {
            return true;
        }
    }
    // `folded_at` is when a batch was aggregated.
    let waiting = "SELECT count(*) FROM click_batches WHERE folded_at IS NULL";
    run.cluster.primary.database(DATABASE).query(waiting) != "0"
}

pub async fn rolling_restart(run: &mut DrillRun) -> Result<()> {
    let clickers =
        Clickers::start(run, run.scale.fault_duration * 2 + Duration::from_secs(6)).await?;
    nodes::rolling_restart(run).await?;
    clickers.check_counts(run).await
}

pub async fn primary_down(run: &mut DrillRun) -> Result<()> {
    let outage = if run.scale.is_short { run.scale.fault_duration } else { Duration::from_mins(1) };
    let clickers = Clickers::start(run, outage + Duration::from_secs(3)).await?;
    run.inject_fault(|cluster| cluster.primary.process.kill());
    sleep(outage).await;
    run.repair(|cluster| cluster.primary.restart());
    clickers.check_counts(run).await
}

/// Kills the write node that is aggregating clicks. A lock holds the aggregation at its last step,
/// with its batches marked and its hours written.
pub async fn aggregator_killed(run: &mut DrillRun) -> Result<()> {
    let clickers = Clickers::start(run, run.scale.fault_duration * 2).await?;
    let database = run.cluster.primary.database(DATABASE);
    let mut locker = database.psql().stdin(Stdio::piped()).spawn()?;
    let mut session = locker.stdin.take().context("psql has no input")?;
    writeln!(session, "BEGIN; LOCK TABLE click_totals IN EXCLUSIVE MODE;")?;
    let blocked = "SELECT count(*) FROM pg_stat_activity
                   WHERE wait_event_type = 'Lock' AND query LIKE 'INSERT INTO click_totals%'";
    wait_until("an aggregation is at its last step", || database.query(blocked) == "1");

    let mut is_aggregating = [false; 2];
    eventually("the other write node is not trying to aggregate", async || {
        for (node, is_aggregating) in run.cluster.writers.iter().zip(&mut is_aggregating) {
            // The pool that is labelled `fold` is the one for aggregating clicks.
            let labels = [r#"pool="fold""#, r#"state="busy""#];
            *is_aggregating = node.metric("shortener_db_pool_connections", &labels).await == 1;
        }
        is_aggregating[0] != is_aggregating[1]
    })
    .await;
    let aggregator = usize::from(is_aggregating[1]);
    run.inject_fault(|cluster| cluster.writers[aggregator].process.kill());
    drop(session);
    locker.wait()?;

    run.hold_fault().await;
    run.cluster.writers[aggregator].restart().await;
    run.repair(|_| ());
    clickers.check_counts(run).await
}

/// Loses the reply to a batch that was committed. A commit that waits for the standbys has already
/// gone through on the primary, so ending its session loses only the reply.
pub async fn reply_lost(run: &mut DrillRun) -> Result<()> {
    let clickers = Clickers::start(run, run.scale.fault_duration * 2).await?;
    let end_one = "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
                   WHERE wait_event = 'SyncRep' AND query LIKE 'INSERT INTO click_batches%'";
    run.inject_fault(|cluster| {
        cluster.signal_standbys(Signal::STOP);
        wait_until("a batch's reply is lost", || cluster.primary.query(end_one) != "0");
    });
    run.repair(|cluster| cluster.signal_standbys(Signal::CONT));
    clickers.check_counts(run).await
}
