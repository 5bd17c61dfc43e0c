//! Aggregating click batches into totals and detail, and compacting and deleting that detail.

use futures_util::future::join_all;
use jiff::{Timestamp, ToSpan};
use shortener_core::clicks::{ClickedLink, FORMAT, LinkCounts, pack};
use shortener_core::{Code, LinkId, LinkKey};
use store::{Batch, ClickStep};
use testkit::eventually;

use crate::support::past_clicks::{PastClicks, batch, click};
use crate::support::service::{Topology, format_breakdown};

on_both_topologies!(
    a_batch_counts_once_however_often_it_is_sent_and_however_many_nodes_aggregate,
    a_batch_that_cannot_be_read_holds_up_no_other,
    an_aggregation_takes_the_oldest_batchs_partition_until_it_has_enough_rows,
    the_segments_of_a_past_hour_become_one,
    hours_past_the_retention_are_deleted_and_totals_stay,
    referrers_past_the_cap_are_other_and_the_total_is_exact,
    without_a_retention_no_hour_is_deleted,
    a_clock_that_jumps_ahead_deletes_no_more_than_was_due,
);

async fn a_batch_counts_once_however_often_it_is_sent_and_however_many_nodes_aggregate(
    topology: Topology,
) {
    let service = topology.start().await;
    service.alias("a").await;
    let nodes = [(); 3].map(|()| PastClicks::of(&service));
    let mut batches = Vec::new();
    for _ in 0..150 {
        batches.push(nodes[0].batch("a", [click(Timestamp::now(), "example.org")]).await);
    }

    for _ in 0..2 {
        join_all(nodes.iter().map(async |node| {
            for (number, batch) in batches.iter().enumerate() {
                node.writer.append(batch).await.unwrap();
                if number % 20 == 0 {
                    node.stores.batches.run(ClickStep::Aggregate).await.unwrap();
                }
            }
            node.until_aggregated().await;
        }))
        .await;
    }

    service.until_counted("a", 150).await;
    for path in ["/urls/a/stats", "/api/stats", "/api/stats?owner=admin"] {
        assert_eq!(
            format_breakdown(&service.statistics(path).await["referrers"]),
            "example.org=150"
        );
    }
    let clicks = &nodes[0].stores.clicks;
    assert_eq!(clicks.prune_batches(Timestamp::now() - 1.hour()).await.unwrap(), 0);
    assert_eq!(clicks.prune_batches(Timestamp::now()).await.unwrap(), 150);
}

async fn a_batch_that_cannot_be_read_holds_up_no_other(topology: Topology) {
    let service = topology.start().await;
    service.alias("a").await;
    let past = PastClicks::of(&service);

    past.writer.append(&batch(vec![FORMAT + 1, 0])).await.unwrap();
    past.writer.append(&batch(vec![FORMAT, 9])).await.unwrap();
    service.person().get("/a").await.expect(301);

    service.until_counted("a", 1).await;
    let damaged =
        async || service.writer.metric("shortener_click_rows_unreadable_total", &[]).await;
    eventually("the damaged batch is counted", async || damaged().await == 1).await;
    let backlog =
        async || service.writer.samples::<f64>("shortener_click_backlog_seconds", &[]).await;
    eventually("the later release's batch waits", async || backlog().await[0] > 2.0).await;
}

async fn hours_past_the_retention_are_deleted_and_totals_stay(topology: Topology) {
    let mut service = topology.start_with(&[("CLICK_RETENTION", "10d")]).await;
    service.alias("a").await;
    let days_ago = |days: i64| click(Timestamp::now() - (24 * days).hours(), "example.org");
    PastClicks::of(&service).add("a", [20, 11, 9, 0].map(days_ago)).await;

    assert!(service.writer.stop().success());
    service.restart_writer().await;

    let in_statistics = async || service.statistics("/urls/a/stats").await["clicks"] == 2;
    eventually("the old hours are gone", in_statistics).await;
    service.until_counted("a", 4).await;
}

async fn referrers_past_the_cap_are_other_and_the_total_is_exact(topology: Topology) {
    let service = topology.start().await;
    service.alias("a").await;
    let (past, now) = (PastClicks::of(&service), Timestamp::now());

    for (round, hours_ago) in [0, 0, 0, 1].into_iter().enumerate() {
        let at = now - hours_ago.hours();
        let junk = (0..1_000).map(|number| click(at, &format!("{round}-{number}.example")));
        past.add("a", junk.chain(vec![click(at, "example.org"); 5])).await;
    }

    service.until_counted("a", 4_020).await;
    let referrers = &service.statistics("/urls/a/stats").await["referrers"];
    let counts =
        referrers.as_array().unwrap().iter().map(|share| share["clicks"].as_u64().unwrap());
    assert_eq!((counts.clone().sum::<u64>(), counts.count()), (4_020, 101));
    assert!(format_breakdown(referrers).starts_with("other=3901 example.org=20 "), "{referrers}");
}

#[tokio::test]
async fn a_segment_that_cannot_be_read_is_left_alone_and_holds_up_no_other() {
    let service = Topology::Split.start().await;
    service.alias("a").await;
    service.execute(
        r"INSERT INTO click_segments (hour, first_link, last_link, row_count, level, detail)
          VALUES (1, 1, 1, 1, 0, '\xff')",
    );

    PastClicks::of(&service).add("a", [click(Timestamp::now() - 2.hours(), "example.org")]).await;

    let is_compacted = async || service.count("SELECT min(level) FROM click_segments") == 2;
    eventually("both hours are compacted", is_compacted).await;
    assert_eq!(service.statistics("/urls/a/stats").await["clicks"], 1);
    assert_eq!(
        service.database().query("SELECT detail FROM click_segments WHERE hour = 1"),
        r"\xff"
    );
}

async fn the_segments_of_a_past_hour_become_one(topology: Topology) {
    let mut service = topology.start().await;
    service.alias("a").await;
    assert!(service.writer.stop().success());
    let (past, then) = (PastClicks::of(&service), Timestamp::now() - 2.hours());
    for referrer in ["a.example", "b.example", "a.example"] {
        past.add("a", [click(then, referrer)]).await;
    }
    assert_eq!(service.count("SELECT count(*) FROM click_segments"), 3);

    service.restart_writer().await;

    eventually("one is left", async || service.count("SELECT count(*) FROM click_segments") == 1)
        .await;
    assert_eq!(service.count("SELECT row_count FROM click_segments"), 2);
    assert_eq!(
        format_breakdown(&service.statistics("/api/stats").await["referrers"]),
        "a.example=2 b.example=1"
    );
}

async fn an_aggregation_takes_the_oldest_batchs_partition_until_it_has_enough_rows(
    topology: Topology,
) {
    let mut service = topology.start().await;
    service.writer.stop();
    let node = PastClicks::of(&service);
    let counts = |id| {
        let key = LinkKey::on_default_domain(Code::alias("a").unwrap());
        LinkCounts::of(
            ClickedLink { id: LinkId(id), owner: None },
            key,
            [click(Timestamp::now(), "a.b")],
        )
    };
    for (partition, links) in [(3, 1), (0, 8_000), (0, 1), (255, 1), (3, 1), (3, 1), (0, 1)] {
        let clicks = pack(&(1..=links).map(counts).collect::<Vec<_>>());
        node.writer.append(&Batch { partition, ..batch(clicks) }).await.unwrap();
    }

    for batches in [3, 1, 2, 1, 0] {
        assert_eq!(node.stores.batches.run(ClickStep::Aggregate).await.unwrap().taken, batches);
    }
}

async fn without_a_retention_no_hour_is_deleted(topology: Topology) {
    let mut service = topology.start().await;
    service.alias("a").await;
    let then = Timestamp::now() - (24 * 900).hours();
    PastClicks::of(&service).add("a", [click(then, "example.org")]).await;

    assert!(service.writer.stop().success());
    service.restart_writer().await;

    let is_measured = async || service.writer.metric("shortener_database_bytes", &[]).await > 0;
    eventually("the background tasks have run", is_measured).await;
    PastClicks::of(&service).add("a", [click(Timestamp::now(), "example.org")]).await;
    assert_eq!(clicks_since(&service, then).await, 2);
}

/// A node whose clock is two years ahead looks to the database like one that starts after two
/// years, so that is what this test sets up.
async fn a_clock_that_jumps_ahead_deletes_no_more_than_was_due(topology: Topology) {
    let mut service = topology.start_with(&[("CLICK_RETENTION", "10d")]).await;
    service.alias("a").await;
    let (past, then) = (PastClicks::of(&service), Timestamp::now() - (24 * 730).hours());
    let due = then - (24 * 20).hours();
    past.add("a", [due, then].map(|at| click(at, "example.org"))).await;
    assert!(service.writer.stop().success());
    let (store, clock) =
        (&past.stores.operations, store::RetentionClock { reading: then, moved_at: then });
    store.move_retention_clock(store.retention_clock().await.unwrap(), clock).await.unwrap();

    service.restart_writer().await;

    eventually("what was due is gone", async || clicks_since(&service, due).await < 2).await;
    assert_eq!(clicks_since(&service, due).await, 1);
}

async fn clicks_since(service: &crate::support::service::Service, from: Timestamp) -> u64 {
    let path = format!("/urls/a/stats?interval=month&from={from}");
    service.statistics(&path).await["clicks"].as_u64().unwrap()
}
