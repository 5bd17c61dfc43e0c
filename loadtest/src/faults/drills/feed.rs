//! Drills in which the redirect nodes' change feed is cut, delayed or rewound, while links that they have in memory are
//! edited and deleted.

use std::time::Duration;

use anyhow::{Result, ensure};
use testkit::{Postgres, eventually};
use tokio::time::sleep;

use super::primary::promote;
use crate::cluster::{Cluster, DATABASE, READER_ROLE};
use crate::faults::history::LinkId;
use crate::faults::run::DrillRun;

/// Long enough for the checker to see whether an edit holds in time.
const WATCH_TIME: Duration = Duration::from_secs(3);

/// Replaces the feed's entries by more than a node takes in one read.
const OVERFLOW: &str = "DELETE FROM link_changes;
    INSERT INTO link_changes (shorten_url, domain) SELECT n, '' FROM generate_series(1, 30000) n";

/// The nodes may not read the feed, twice. After the first time they catch up, and after the second it has a gap.
pub async fn cut(run: &mut DrillRun) -> Result<()> {
    let ([during, resumed], [unseen, lost]) = (kept_links(run).await?, kept_links(run).await?);
    let revoke = format!("REVOKE SELECT ON link_changes FROM {READER_ROLE}");
    let grant = format!("GRANT SELECT ON link_changes TO {READER_ROLE}");

    run.inject_fault(|cluster| execute(cluster, &revoke));
    run.edit_and_delete([during, resumed]).await?;
    run.watch(&[during], run.scale.fault_duration).await;
    ensure!(run.feed_lags().await.iter().all(|&lag| lag > 2.0), "the feed was not cut");
    execute(&run.cluster, &grant);
    run.until_recovered().await;
    run.watch(&[during, resumed], Duration::from_millis(500)).await;

    execute(&run.cluster, &revoke);
    run.edit_and_delete([unseen, lost]).await?;
    execute(&run.cluster, OVERFLOW);
    run.repair(|cluster| execute(cluster, &grant));
    run.until_recovered().await;
    run.watch(&[unseen, lost], WATCH_TIME).await;
    Ok(())
}

/// Each read of the feed is answered late, with what the feed had when it began. Then it takes longer than an edit may.
pub async fn delayed(run: &mut DrillRun) -> Result<()> {
    // A policy for rows applies to the redirect nodes, and not to the table's owner.
    let policy = "ALTER TABLE link_changes ENABLE ROW LEVEL SECURITY; CREATE POLICY slow ON link_changes USING (true)";
    run.inject_fault(|cluster| execute(cluster, policy));

    for seconds in [0.6, 3.0] {
        let links @ [edited, deleted] = kept_links(run).await?;
        execute(
            &run.cluster,
            &format!(
                "ALTER POLICY slow ON link_changes USING ((SELECT pg_sleep({seconds})) IS NOT NULL)"
            ),
        );
        run.edit_and_delete([edited, deleted]).await?;
        run.watch(&links, run.scale.fault_duration).await;
        eventually("the feed is late", async || {
            run.feed_lags().await.iter().any(|&lag| lag > seconds + 0.3)
        })
        .await;
    }
    run.repair(|cluster| execute(cluster, "ALTER TABLE link_changes DISABLE ROW LEVEL SECURITY"));
    Ok(())
}

/// A failover takes back an edit and a deletion that the feed has told of, and the links are then changed again.
pub async fn rewound(run: &mut DrillRun) -> Result<()> {
    let links @ [edited, deleted] = kept_links(run).await?;
    let location = async |run: &DrillRun, node: usize| {
        let reply =
            run.cluster.readers[node].public.get(&format!("/{}", run.traffic.code(edited))).await;
        reply.header("location").map(str::to_owned)
    };
    let original = location(run, 0).await;

    run.inject_fault(|cluster| {
        cluster.standbys.iter_mut().for_each(|standby| standby.process.kill());
    });
    eventually("both nodes show the refused writes", async || {
        let acknowledged = tokio::join!(run.traffic.edit(edited), run.traffic.delete(deleted));
        assert_eq!(acknowledged, (false, false), "they were acknowledged with no standby");
        run.visit_on_each_node(deleted).await == [Some(410); 2]
            && location(run, 0).await != original
            && location(run, 1).await != original
    })
    .await;

    run.cluster.primary.process.kill();
    run.cluster.standbys.iter_mut().for_each(Postgres::restart);
    promote(&mut run.cluster)?;
    run.repair(|_| ());
    run.until_recovered().await;

    // The checker accepts either outcome of a write that was never acknowledged, so the links are checked here.
    sleep(Duration::from_secs(2)).await;
    let seen = [location(run, 0).await, location(run, 1).await];
    ensure!(seen.iter().all(|seen| *seen == original), "an edit that was undone shows as {seen:?}");
    ensure!(
        run.visit_on_each_node(deleted).await == [Some(301); 2],
        "a deletion that was undone still holds"
    );

    ensure!(run.traffic.delete(edited).await && run.traffic.edit(deleted).await, "a write failed");
    run.watch(&links, WATCH_TIME).await;
    Ok(())
}

/// Makes two links that both nodes have in memory, and that the steady load leaves alone.
async fn kept_links(run: &DrillRun) -> Result<[LinkId; 2]> {
    let links = [run.idle_link().await?, run.idle_link().await?];
    for link in links {
        run.visit_on_each_node(link).await;
    }
    Ok(links)
}

fn execute(cluster: &Cluster, sql: &str) {
    cluster.primary.database(DATABASE).query(sql);
}
