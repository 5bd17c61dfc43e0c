//! Moving the detail of clicks to ClickHouse, and drills in which ClickHouse fails while people go on visiting.

use std::cell::Cell;
use std::process::Command;
use std::time::Duration;

use jiff::{Timestamp, ToSpan};
use testkit::{Authority, ClickHouse, Node, eventually};
use tokio::time::sleep;

use crate::support::past_clicks::{PastClicks, click};
use crate::support::service::{BASE_URL, Service, Topology};

on_both_topologies!(
    a_lost_reply_doubles_no_click,
    copy_clicks_moves_the_detail_once_and_a_node_without_the_url_gives_no_partial_answer,
    after_a_week_of_outage_only_totals_are_kept,
);

async fn start(topology: Topology, clickhouse: &ClickHouse) -> Service {
    let service =
        topology.start_with(&[("CLICKHOUSE_URL", &clickhouse.url()), ("KEY_RATE", "0")]).await;
    service.alias("a").await;
    let past = PastClicks::of(&service);
    past.add("a", [click(Timestamp::now(), "example.org")]).await;
    past.until_moved().await;
    eventually("ClickHouse is reported up", async || is_reported_up(&service).await).await;
    service
}

/// Runs a drill while a person visits the link without pause. Every visit must be redirected, and in the end each
/// must count exactly once: in the total, in the statistics, and in ClickHouse.
async fn drill(
    service: &Service,
    clickhouse: &mut ClickHouse,
    fault: impl AsyncFnOnce(&mut ClickHouse),
) {
    let (clicks, is_over) = (Cell::new(1), Cell::new(false));
    let visit = async {
        while !is_over.get() {
            service.person().get("/a").await.expect(301);
            clicks.set(clicks.get() + 1);
            sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::join!(visit, async {
        fault(clickhouse).await;
        is_over.set(true);
    });

    service.until_counted("a", clicks.get()).await;
    PastClicks::of(service).until_moved().await;
    assert_eq!(service.statistics("/api/stats").await["clicks"], clicks.get());
    assert_eq!(clickhouse.query("SELECT sum(visits) FROM clicks").await, clicks.get().to_string());
    eventually("ClickHouse is reported up", async || is_reported_up(service).await).await;
}

async fn is_reported_up(service: &Service) -> bool {
    service.writer.ops.get("/metrics").await.text.contains("\nshortener_clickhouse_up 1\n")
}

/// Waits until the outage shows in the metrics, and asserts that totals go on and statistics are refused.
async fn observe_outage(service: &Service) {
    let backlog = async || {
        service.writer.samples::<f64>("shortener_clickhouse_backlog_seconds", &[]).await[0]
    };
    eventually("the outage shows", async || {
        !is_reported_up(service).await && backlog().await > 0.0
    })
    .await;
    let total = async || service.admin.get("/urls/a").await.expect(200).json["clicks"].as_u64();
    let before = total().await;
    assert_eq!(service.admin.get("/api/stats").await.problem().0, 503);
    eventually("the total grows", async || total().await > before).await;
}

#[tokio::test]
async fn while_clickhouse_is_killed_no_click_is_lost() {
    let mut clickhouse = ClickHouse::start();
    let service = start(Topology::Split, &clickhouse).await;

    drill(&service, &mut clickhouse, async |clickhouse| {
        clickhouse.kill();
        observe_outage(&service).await;
        clickhouse.restart();
    })
    .await;
}

#[tokio::test]
async fn while_clickhouse_is_frozen_no_click_is_lost_or_doubled() {
    let mut clickhouse = ClickHouse::start();
    let service = start(Topology::Split, &clickhouse).await;

    drill(&service, &mut clickhouse, async |clickhouse| {
        clickhouse.freeze();
        observe_outage(&service).await;
        service.writer.until_it_logs("no reply within").await;
        clickhouse.thaw();
    })
    .await;
}

async fn a_lost_reply_doubles_no_click(topology: Topology) {
    let mut clickhouse = ClickHouse::start();
    let service = start(topology, &clickhouse).await;

    drill(&service, &mut clickhouse, async |clickhouse| {
        clickhouse.lose_next_reply().await;
        // The rows are in both stores for a while. Totals are read last, so statistics can never be ahead of them.
        let mut reads_after_the_loss = 0;
        eventually("a reply is lost", async || {
            reads_after_the_loss += clickhouse.lost_replies().await;
            let in_statistics = service.admin.get("/api/stats").await.json["clicks"].as_u64();
            assert!(in_statistics <= service.admin.get("/urls/a").await.json["clicks"].as_u64());
            sleep(Duration::from_millis(200)).await;
            reads_after_the_loss > 2
        })
        .await;
    })
    .await;
}

#[tokio::test]
async fn a_damaged_segment_holds_up_no_other() {
    let clickhouse = ClickHouse::any();
    let service = start(Topology::Single, &clickhouse).await;
    service.execute(
        "INSERT INTO click_segments (hour, first_link, last_link, row_count, level, detail)
         VALUES (1, 1, 1, 1, 2, x'02ff')",
    );
    let past = PastClicks::of(&service);

    past.add("a", [click(Timestamp::now(), "example.org")]).await;

    past.until_moved().await;
    assert_eq!(service.statistics("/api/stats").await["clicks"], 2);
    service.writer.until_it_logs("skipped clicks that cannot be read").await;
}

/// Runs the command, and returns what it printed: its output if it succeeds, and else its error.
fn copy_clicks(command: &mut Command) -> Result<String, String> {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap().trim().to_owned();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

async fn copy_clicks_moves_the_detail_once_and_a_node_without_the_url_gives_no_partial_answer(
    topology: Topology,
) {
    let (service, clickhouse) = (topology.start().await, ClickHouse::any());
    service.alias("a").await;
    let days_ago = |days: i64| click(Timestamp::now() - (24 * days).hours(), "example.org");
    PastClicks::of(&service).add("a", [0, 0, 40, 400].map(days_ago)).await;
    let path = format!("/api/stats?from={}&interval=month", days_ago(401).at);
    let before = service.statistics(&path).await;
    let copy_to = |url: &str| {
        copy_clicks(service.command("copy-clicks").env("SHORTENER_CLICKHOUSE_URL", url))
    };

    let failure = copy_to(&format!("{}_missing", clickhouse.url())).unwrap_err();
    assert!(failure.contains("_missing") && failure.contains("nothing is lost"), "{failure}");
    assert_eq!(service.statistics(&path).await, before);

    for moved in ["Rows moved: 3.", "Rows moved: 0."] {
        assert!(copy_to(&clickhouse.url()).unwrap().ends_with(moved));
    }
    assert_eq!(service.count("SELECT count(*) FROM click_segments"), 0);
    assert_eq!(service.admin.get(&path).await.problem().0, 503);
    service.writer.until_it_logs("no --clickhouse-url").await;
    let metrics = async || service.writer.ops.get("/metrics").await.text;
    let is_down = async || metrics().await.contains("\nshortener_clickhouse_up 0\n");
    eventually("the node reports that it lacks ClickHouse", is_down).await;
    let (another, arguments) =
        (ClickHouse::any(), ["--database-url", &service.database_url(), "--clickhouse-url"]);
    assert!(copy_to(&another.url()).unwrap_err().contains("does not lead to the table"));
    let misled =
        Node::single().args(&arguments).args(&[&another.url()]).with_admin_key().start().await;
    assert_eq!(misled.admin().get(&path).await.problem().0, 503);
    let node = Node::single().args(&[
        "--database-url",
        &service.database_url(),
        "--clickhouse-url",
        &clickhouse.url(),
    ]);
    let node = node.env("SHORTENER_BASE_URL", BASE_URL).with_admin_key().start().await;
    assert_eq!(node.admin().get(&path).await.expect(200).json, before);
}

async fn after_a_week_of_outage_only_totals_are_kept(topology: Topology) {
    let mut clickhouse = ClickHouse::start();
    let service = start(topology, &clickhouse).await;
    let visit = async |clicks| {
        service.person().get("/a").await.expect(301);
        service.until_counted("a", clicks).await;
    };
    clickhouse.kill();
    visit(2).await;
    eventually("a transfer waits", async || {
        service.count("SELECT count(token) FROM clickhouse_transfer") == 1
    })
    .await;

    service.execute(match topology {
        Topology::Single => {
            "UPDATE clickhouse_transfer SET started_at = started_at - 7 * 86400000000"
        }
        Topology::Split => {
            "UPDATE clickhouse_transfer SET started_at = started_at - interval '168 hours'"
        }
    });
    visit(3).await;

    let dropped =
        async || service.writer.metric("shortener_clickhouse_dropped_visits_total", &[]).await;
    eventually("the loss is reported", async || dropped().await == 1).await;
    clickhouse.restart();
    PastClicks::of(&service).until_moved().await;
    visit(4).await;
    assert_eq!(service.statistics("/api/stats").await["clicks"], 3);
}

#[tokio::test]
async fn detail_past_the_retention_is_deleted_from_clickhouse() {
    let clickhouse = ClickHouse::any();
    let mut service = start(Topology::Single, &clickhouse).await;
    let past = PastClicks::of(&service);
    past.add(
        "a",
        [40, 11, 9].map(|days: i64| click(Timestamp::now() - (24 * days).hours(), "example.org")),
    )
    .await;
    past.until_moved().await;
    assert!(service.writer.stop().success());

    let settings = ["--clickhouse-url", &clickhouse.url(), "--click-retention", "10d"];
    let _node = Node::single()
        .args(&["--database-url", &service.database_url()])
        .args(&settings)
        .start()
        .await;

    eventually("the old rows are gone", async || {
        clickhouse.query("SELECT sum(visits) FROM clicks").await == "2"
    })
    .await;
}

#[tokio::test]
async fn tls_needs_a_trusted_certificate_and_no_password_is_shown() {
    let (authority, stranger) = (Authority::default(), Authority::default());
    let clickhouse = ClickHouse::start_with_tls(&authority.issue("127.0.0.1"));
    let service = Topology::Single.start().await;
    let copy = |authority: &Authority, url: &str| {
        let mut command = service.command("copy-clicks");
        copy_clicks(
            command.env("SSL_CERT_FILE", authority.root_file()).args(["--clickhouse-url", url]),
        )
    };

    let untrusted = copy(&stranger, &clickhouse.url()).unwrap_err();
    let refused =
        copy(&authority, &clickhouse.url().replace("test-password", "wrong-secret")).unwrap_err();
    let done = copy(&authority, &clickhouse.url()).unwrap();

    assert!(
        untrusted.contains("certificate") && refused.contains("Code: 516"),
        "{untrusted} {refused}"
    );
    assert!(
        !refused.contains("wrong-secret") && !done.contains("test-password"),
        "{refused} {done}"
    );
}
