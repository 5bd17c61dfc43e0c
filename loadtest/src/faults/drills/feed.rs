//! Drills in which the redirect nodes' change feed is cut, delayed or rewound, while links that they have in memory are
//! edited and deleted.

use std::iter;
use std::time::Duration;

use anyhow::{Result, ensure};
use testkit::eventually;
use tokio::time::sleep;

use super::primary::fail_over_to_a_stale_standby;
use crate::cluster::{Cluster, DATABASE, READER_ROLE};
use crate::faults::history::LinkId;
use crate::faults::run::DrillRun;

/// Long enough for the checker to see whether an edit holds in time.
const WATCH_TIME: Duration = Duration::from_secs(3);

/// Longer than a node trusts a link that the feed does not vouch for.
const LONGER_THAN_TRUST_PERIOD: Duration = Duration::from_millis(1_500);

/// Replaces the feed's entries by more than a node takes in one read.
const OVERFLOW: &str = "DELETE FROM link_changes;
    INSERT INTO link_changes (shorten_url, domain) SELECT n, '' FROM generate_series(1, 30000) n";

/// Adds a policy that decides which of the feed's rows the redirect nodes see. It does not apply to the table's owner.
const ADD_FILTER: &str = "ALTER TABLE link_changes ENABLE ROW LEVEL SECURITY;
    CREATE POLICY visible ON link_changes USING (true)";

/// The nodes may not read the feed, twice. After the first time they catch up, and after the second it has a gap.
pub async fn cut(run: &mut DrillRun) -> Result<()> {
    let [during, resumed, unseen, lost] = kept_links(run).await?;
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
    let all: [_; 4] = kept_links(run).await?;
    run.inject_fault(|cluster| execute(cluster, ADD_FILTER));

    for (seconds, links) in [(0.6, [all[0], all[1]]), (3.0, [all[2], all[3]])] {
        set_filter(&run.cluster, &format!("(SELECT pg_sleep({seconds})) IS NOT NULL"));
        run.edit_and_delete(links).await?;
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
    // The outage may make the reconciler add a row for all links, which would hide that a node had missed the failover.
    execute(&run.cluster, ADD_FILTER);
    set_filter(&run.cluster, "shorten_url IS NOT NULL");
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

    fail_over_to_a_stale_standby(run).await?;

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

/// Makes links that the steady load leaves alone, and that both nodes keep in memory on the word of the feed.
async fn kept_links<const N: usize>(run: &DrillRun) -> Result<[LinkId; N]> {
    let mut links = [0; N];
    for link in &mut links {
        *link = run.idle_link().await?;
    }
    let keys = links.map(|link| run.redis_key(link));
    let on_keys = |command| {
        let words = iter::once(command).chain(keys.iter().map(String::as_str));
        run.cluster.redis.command(&words.collect::<Vec<_>>())
    };
    // A node that loaded one of the links again would put it back into Redis.
    eventually("both nodes keep the links", async || {
        run.watch(&links, Duration::from_millis(100)).await;
        on_keys("DEL");
        run.watch(&links, LONGER_THAN_TRUST_PERIOD).await;
        on_keys("EXISTS") == "0"
    })
    .await;
    Ok(links)
}

/// Sets the condition of the policy that [`ADD_FILTER`] adds.
fn set_filter(cluster: &Cluster, condition: &str) {
    execute(cluster, &format!("ALTER POLICY visible ON link_changes USING ({condition})"));
}

fn execute(cluster: &Cluster, sql: &str) {
    cluster.primary.database(DATABASE).query(sql);
}
