//! Drills in which a replica falls behind, dies or is slow.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::future::join_all;
use testkit::{Postgres, Signal};
use tokio::time::sleep;

use crate::faults::run::DrillRun;

pub async fn paused(run: &mut DrillRun) -> Result<()> {
    let (early, late) = (run.idle_link().await?, run.idle_link().await?);
    run.inject_fault(|cluster| cluster.standbys.iter().for_each(Postgres::pause_replay));
    ensure!(run.traffic.edit(early).await && run.traffic.edit(late).await, "an edit failed");

    // Wait for the last moment at which a replica's old version may still be put into Redis.
    sleep(run.scale.max_replica_lag.saturating_sub(Duration::from_millis(1_200))).await;
    follow_a_new_link_after_a_flush(run).await?;
    run.watch(&[early], Duration::from_secs(5)).await;

    // By now the replicas are past the allowed lag, and must not be trusted at all.
    follow_a_new_link_after_a_flush(run).await?;
    run.watch(&[early, late], Duration::from_secs(1)).await;
    run.repair(|cluster| cluster.standbys.iter().for_each(Postgres::resume_replay));
    Ok(())
}

pub async fn killed(run: &mut DrillRun) -> Result<()> {
    run.inject_fault(|cluster| cluster.standbys[0].process.kill());
    follow_a_new_link_after_a_flush(run).await?;
    run.hold_fault().await;
    run.repair(|cluster| cluster.standbys[0].restart());
    Ok(())
}

/// Makes a redirect node's put of an old version reach Redis after the write node's put of the new
/// one.
pub async fn slow(run: &mut DrillRun) -> Result<()> {
    let mut links = Vec::new();
    for _ in 0..6 {
        let link = run.idle_link().await?;
        run.cluster.redis.command(&["DEL", &run.redis_key(link)]);
        links.push(link);
    }
    run.inject_fault(|cluster| {
        cluster.standbys[0].pause_replay();
        cluster.standbys[0].process.signal_all(Signal::STOP);
    });

    // Half of these visits go to the frozen replica. Only one node is asked, since another that had
    // seen the edit would correct Redis.
    let (traffic, node) = (&run.traffic, &run.cluster.readers[0].public);
    let visit_all = || join_all(links.iter().map(|&link| traffic.visit(node, link)));
    let edit_then_thaw = async {
        sleep(Duration::from_millis(50)).await;
        join_all(links.iter().map(|&link| traffic.edit(link))).await;
        sleep(Duration::from_millis(600)).await;
        run.cluster.standbys[0].process.signal_all(Signal::CONT);
    };
    tokio::join!(visit_all(), edit_then_thaw);
    run.cluster.standbys[0].resume_replay();
    for _ in 0..30 {
        visit_all().await;
        sleep(Duration::from_millis(100)).await;
    }
    run.repair(|_| ());
    Ok(())
}

async fn follow_a_new_link_after_a_flush(run: &DrillRun) -> Result<()> {
    let link = run.traffic.create().await.context("a create failed")?;
    run.cluster.redis.command(&["FLUSHALL"]);
    ensure!(run.visit_on_each_node(link).await == [Some(301); 2], "a new link did not redirect");
    Ok(())
}
