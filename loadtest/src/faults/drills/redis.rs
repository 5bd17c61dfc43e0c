//! Drills in which Redis fails.
//!
//! The steady load leaves alone the links that a drill edits or deletes, and no node visits them once Redis is back, until the
//! drill ends. So a visit cannot be what corrects Redis.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use testkit::{Signal, wait_until};
use tokio::time::sleep;

use crate::cluster::Cluster;
use crate::faults::history::LinkId;
use crate::faults::run::DrillRun;

/// How long a node may take to stop using a dead Redis: a second, and the timeout of a command that
/// was sent at the end of it.
const TIME_TO_NOTICE: Duration = Duration::from_millis(1_300);

/// How long Redis may keep old entries after its return, by the guarantees.
const TIME_TO_RECONCILE: Duration = Duration::from_secs(5);

pub async fn killed(run: &mut DrillRun) -> Result<()> {
    run.inject_fault(|cluster| cluster.redis.process.kill());
    hold_without_waiting_for_redis(run).await?;
    run.repair(|cluster| cluster.redis.restart());
    Ok(())
}

pub async fn frozen(run: &mut DrillRun) -> Result<()> {
    let (links, old_entries) = links_in_redis(run).await?;
    run.inject_fault(|cluster| cluster.redis.process.signal(Signal::STOP));
    hold_without_waiting_for_redis(run).await?;
    run.edit_and_delete(links).await?;
    outlast_the_trailing_pass(run).await;

    run.repair(|cluster| cluster.redis.process.signal(Signal::CONT));
    expect_replaced(run, links, &old_entries).await
}

/// Makes Redis refuse writes. It still answers reads, with what it held before the edits.
pub async fn full(run: &mut DrillRun) -> Result<()> {
    let (links, old_entries) = links_in_redis(run).await?;
    let limit = |cluster: &mut Cluster, policy, bytes| {
        cluster.redis.command(&["CONFIG", "SET", "maxmemory-policy", policy, "maxmemory", bytes]);
    };
    run.inject_fault(|cluster| limit(cluster, "noeviction", "1"));
    run.edit_and_delete(links).await?;
    run.watch(&links, run.scale.max_replica_lag + Duration::from_secs(4)).await;
    run.repair(|cluster| limit(cluster, "allkeys-lru", "1gb"));
    expect_replaced(run, links, &old_entries).await
}

pub async fn flushed(run: &mut DrillRun) -> Result<()> {
    run.inject_fault(|cluster| drop(cluster.redis.command(&["FLUSHALL"])));
    run.hold_fault().await;
    let entries: u32 = run.cluster.redis.command(&["DBSIZE"]).parse()?;
    ensure!(entries > run.scale.links / 2, "Redis filled again to only {entries} keys");
    run.repair(|_| ());
    Ok(())
}

pub async fn failed_over(run: &mut DrillRun) -> Result<()> {
    run.inject_fault(|cluster| cluster.redis.process.kill());
    let sentinel = run.cluster.sentinel.take().context("this drill needs Sentinel")?;
    wait_until("Sentinel has promoted the replica", || sentinel.has_failed_over());
    run.repair(|cluster| cluster.sentinel = Some(sentinel));

    run.until_recovered().await;
    let key = run.redis_key(run.idle_link().await?);
    let new_master = &run.cluster.sentinel.as_ref().context("it was put back")?.replica;
    ensure!(new_master.ttl(&key) > 0, "a new link did not reach the new master");
    Ok(())
}

pub async fn old_snapshot(run: &mut DrillRun) -> Result<()> {
    let (links, old_entries) = links_in_redis(run).await?;
    run.cluster.redis.command(&["SAVE"]);
    run.edit_and_delete(links).await?;
    outlast_the_trailing_pass(run).await;

    run.inject_fault(|cluster| cluster.redis.process.kill());
    run.repair(|cluster| cluster.redis.restart());
    ensure!(run.cluster.redis.process.log().contains("DB loaded"), "the snapshot was not loaded");
    expect_replaced(run, links, &old_entries).await
}

/// Makes two links that the steady load leaves alone, and returns them with their entries in Redis.
async fn links_in_redis(run: &DrillRun) -> Result<([LinkId; 2], [String; 2])> {
    let links = [run.idle_link().await?, run.idle_link().await?];
    let entries = links.map(|link| entry_of(run, link));
    ensure!(!entries.contains(&String::new()), "a new link is not in Redis");
    Ok((links, entries))
}

/// Checks that Redis loses the links' old entries in time. Visits would not show it, since the nodes still remember the changes
/// and pass over those entries.
async fn expect_replaced(run: &mut DrillRun, links: [LinkId; 2], old: &[String; 2]) -> Result<()> {
    let deadline = run.repaired.context("Redis is not back")? + TIME_TO_RECONCILE;
    run.until_recovered().await;
    while links.iter().any(|&link| old.contains(&entry_of(run, link))) {
        ensure!(Instant::now() < deadline, "Redis has an old entry after {TIME_TO_RECONCILE:?}");
        sleep(Duration::from_millis(100)).await;
    }
    Ok(())
}

/// The link's entry in Redis, which is empty if there is none.
fn entry_of(run: &DrillRun, link: LinkId) -> String {
    run.cluster.redis.command(&["GET", &run.redis_key(link)])
}

/// Waits until reconciliation's trailing pass has gone by the changes so far. After that, only the
/// replay on a new connection can put them into Redis.
async fn outlast_the_trailing_pass(run: &DrillRun) {
    sleep(run.scale.max_replica_lag + Duration::from_secs(4)).await;
}

/// Holds the fault, and checks that no request waits for Redis. A request waits only by sending a
/// command, and each command to a dead Redis is counted as failed.
async fn hold_without_waiting_for_redis(run: &mut DrillRun) -> Result<()> {
    sleep(TIME_TO_NOTICE).await;
    let before = failed_commands(run).await;
    run.hold_fault().await;
    let sent = failed_commands(run).await - before;
    ensure!(sent == 0, "{sent} commands still waited for Redis after the first second");
    Ok(())
}

async fn failed_commands(run: &mut DrillRun) -> u64 {
    let mut total = 0;
    for node in run.cluster.nodes() {
        total += node.metric("shortener_redis_commands_total", &[r#"outcome="failed""#]).await;
    }
    total
}
