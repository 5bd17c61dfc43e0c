//! Drills in which the PostgreSQL primary cannot commit.

use std::time::{Duration, Instant};
use std::{mem, thread};

use anyhow::{Context, Result, ensure};
use futures_util::future::join_all;
use serde_json::json;
use testkit::{Postgres, Signal, eventually};
use tokio::time::{sleep, sleep_until};

use crate::cluster::Cluster;
use crate::faults::history::Kind;
use crate::faults::run::DrillRun;

/// How soon a write that cannot commit must get its 503.
const MAX_TIME_TO_REFUSE: Duration = Duration::from_secs(3);
/// How long the caches may show a write that a failover has undone.
const MAX_TIME_TO_UNDO: Duration = Duration::from_secs(6);

pub async fn killed(run: &mut DrillRun) -> Result<()> {
    run.inject_fault(|cluster| cluster.primary.process.kill());
    hold_on_the_replicas(run).await?;
    run.repair(|cluster| cluster.primary.restart());
    Ok(())
}

pub async fn frozen(run: &mut DrillRun) -> Result<()> {
    run.inject_fault(|cluster| cluster.primary.process.signal_all(Signal::STOP));
    hold_on_the_replicas(run).await?;
    run.repair(|cluster| cluster.primary.process.signal_all(Signal::CONT));
    Ok(())
}

/// Holds the fault with Redis flushed, since Redis would hide whether redirects can do without the
/// primary.
async fn hold_on_the_replicas(run: &DrillRun) -> Result<()> {
    run.cluster.redis.command(&["FLUSHALL"]);
    run.hold_fault().await;
    run.expect_writes_to_get_503(MAX_TIME_TO_REFUSE)
}

pub async fn promotion(run: &mut DrillRun) -> Result<()> {
    let url = run.traffic.new_url();
    let first = run.traffic.create_once(&url).await.context("a create failed")?;
    // Commits wait while the standbys are frozen. So the primary dies with creates that were never
    // acknowledged, and that a standby is about to receive.
    run.inject_fault(|cluster| {
        cluster.signal_standbys(Signal::STOP);
        thread::sleep(Duration::from_millis(500));
        cluster.primary.process.kill();
        cluster.signal_standbys(Signal::CONT);
    });
    sleep(Duration::from_secs(1)).await;

    promote(&mut run.cluster)?;
    run.repair(|_| ());

    let has_resumed = |run: &DrillRun| {
        let creates = run.writes_since_the_fault().into_iter().filter(|w| w.kind == Kind::Create);
        creates.filter(|create| create.status == Some(201)).map(|create| create.span.end).min()
    };
    eventually("creates resume", async || has_resumed(run).is_some()).await;
    let took = has_resumed(run).unwrap_or_else(Instant::now) - run.fault.end;
    ensure!(took < Duration::from_secs(5), "creates resumed {took:.1?} after the kill");

    run.until_recovered().await;
    let repeat = run.traffic.create_once(&url).await;
    ensure!(repeat.as_ref() == Some(&first), "a retry got {repeat:?}, not {first}");
    Ok(())
}

/// Promotes the standby that has received the most, as a failover manager does. A commit needs only
/// one standby, so the other may lack it.
fn promote(Cluster { primary, standbys, .. }: &mut Cluster) -> Result<()> {
    let received = |standby: &Postgres| {
        let position = "greatest(pg_last_wal_receive_lsn(), pg_last_wal_replay_lsn())";
        standby.query(&format!("SELECT {position} - '0/0'")).parse::<u64>()
    };
    let ahead = usize::from(received(&standbys[1])? > received(&standbys[0])?);
    standbys[ahead].query("SELECT pg_promote()");
    standbys[1 - ahead].follow(&standbys[ahead]);
    mem::swap(primary, &mut standbys[ahead]);
    Ok(())
}

/// Replaces the primary by a standby that has been down, which undoes every write that was refused meanwhile.
pub(super) async fn fail_over_to_a_stale_standby(run: &mut DrillRun) -> Result<()> {
    run.cluster.primary.process.kill();
    run.cluster.standbys.iter_mut().for_each(Postgres::restart);
    promote(&mut run.cluster)?;
    run.repair(|_| ());
    run.until_recovered().await;
    Ok(())
}

/// Two deletions get 503 and reach no standby, so the promotion undoes them.
pub async fn writes_undone(run: &mut DrillRun) -> Result<()> {
    let links = [run.idle_link().await?, run.idle_link().await?];
    run.cluster.redis.command(&["DEL", &run.redis_key(links[1])]);
    run.inject_fault(|cluster| {
        cluster.standbys.iter_mut().for_each(|standby| standby.process.kill());
    });
    for link in links {
        let path = format!("/urls/{}", run.traffic.code(link));
        eventually("a refused deletion shows on the primary", async || {
            assert!(!run.traffic.delete(link).await, "it was acknowledged with no standby");
            run.traffic.api.get(&path).await.status == 404
        })
        .await;
    }
    // Reconciliation could put the first deletion into Redis, and these visits put the second.
    run.watch(&links, run.scale.fault_duration + Duration::from_secs(2)).await;

    fail_over_to_a_stale_standby(run).await?;

    // The checker accepts either outcome of a write that was never acknowledged, so the links are
    // checked here.
    sleep_until((run.repaired.context("it was just set")? + MAX_TIME_TO_UNDO).into()).await;
    let statuses = join_all(links.map(|link| run.visit_on_each_node(link))).await;
    ensure!(statuses == [[Some(301); 2]; 2], "links that the database has got {statuses:?}");
    Ok(())
}

pub async fn standbys_down(run: &mut DrillRun) -> Result<()> {
    run.inject_fault(|cluster| {
        cluster.standbys.iter_mut().for_each(|standby| standby.process.kill());
    });

    // The case that matters: the first attempt has left a row that no standby has.
    let url = run.traffic.new_url();
    let (body, plain) = (json!({ "url": url, "reuse": true }), &run.traffic.api);
    let keyed = plain.with_header("idempotency-key", "in doubt");
    eventually("a refused create has left its row", async || {
        keyed.post("/shorten", body.clone()).await.expect(503);
        plain.get(&format!("/urls?url={url}")).await.json["links"][0].is_object()
    })
    .await;
    for client in [&keyed, plain] {
        let status = client.post("/shorten", body.clone()).await.status;
        ensure!(status == 503, "a retry that found an unreplicated row got {status}");
    }

    run.hold_fault().await;
    run.expect_writes_to_get_503(MAX_TIME_TO_REFUSE)?;
    for _ in 0..20 {
        ensure!(plain.get("/urls?limit=1").await.status == 200, "a list failed");
        sleep(Duration::from_millis(100)).await;
    }
    let waiting = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'";
    let waiting: u32 = run.cluster.primary.query(waiting).parse()?;
    ensure!(waiting <= 40, "{waiting} commits are piling up on the primary");
    run.repair(|cluster| cluster.standbys.iter_mut().for_each(Postgres::restart));
    Ok(())
}

pub async fn every_store_down(run: &mut DrillRun) -> Result<()> {
    let (warm, cold) = (run.idle_link().await?, run.idle_link().await?);
    run.visit_on_each_node(warm).await;
    run.inject_fault(|cluster| {
        cluster.redis.process.kill();
        cluster.postgres_servers().for_each(|server| server.process.kill());
    });

    run.hold_fault().await;
    let statuses = [run.visit_on_each_node(warm).await, run.visit_on_each_node(cold).await];
    ensure!(statuses == [[Some(301); 2], [Some(503); 2]], "warm and cold links got {statuses:?}");
    run.expect_writes_to_get_503(MAX_TIME_TO_REFUSE)?;
    run.repair(|cluster| {
        cluster.redis.restart();
        cluster.postgres_servers().for_each(Postgres::restart);
    });
    Ok(())
}
