//! A node keeps links in memory until the change feed says that they have changed.

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use prometheus::Registry;
use serde_json::json;
use store::{ChangeFeed, DatabaseUrl, FeedStart, Stores};
use testkit::{Process, Signal, eventually, output_of, program, wait_until};
use tokio::sync::watch;

use crate::support::service::{Service, Topology, URL, lookups};

on_both_topologies!(
    every_kind_of_change_is_in_the_feed_and_a_new_link_is_not,
    a_link_stays_in_memory_while_others_change_and_until_it_does,
    only_old_entries_are_pruned_and_an_invalidation_of_all_is_a_gap,
    a_new_node_starts_with_the_links_that_were_clicked_last,
);

const OTHER_URL: &str = "https://example.com/b";

/// A reader of a service's change feed, with its position.
struct Reader {
    feed: Arc<dyn ChangeFeed>,
    start: FeedStart,
}

impl Reader {
    async fn of(service: &Service) -> Self {
        Self::at(&service.database_url()).await
    }

    async fn at(url: &str) -> Self {
        let url = url.parse().unwrap();
        let incarnation = match &url {
            DatabaseUrl::Postgres(url) => Some(store::current_incarnation(url).await.unwrap()),
            DatabaseUrl::Sqlite(_) => None,
        };
        let feed = store::open_feed(&url, watch::channel(incarnation).1, &Registry::new()).unwrap();
        Self { feed, start: FeedStart::Ago(Duration::from_hours(1)) }
    }

    /// The codes that have changed since the last call, or `None` at a gap.
    async fn next(&mut self) -> Option<String> {
        let changes = self.feed.read(&self.start).await.unwrap();
        self.start = FeedStart::After(changes.position);
        let codes: BTreeSet<_> =
            changes.links?.iter().map(|(key, _)| key.code.to_string()).collect();
        Some(Vec::from_iter(codes).join(" "))
    }
}

/// Visits a link for two seconds, and returns how often the node had to load it.
async fn loads_in_two_seconds(service: &Service, code: &str) -> u64 {
    let loads = async || {
        lookups(service.reader(), "redis").await + lookups(service.reader(), "primary").await
    };
    let (before, start) = (loads().await, Instant::now());
    eventually("two seconds have passed", async || {
        assert!(service.follow(code).await.is_some());
        start.elapsed() > Duration::from_secs(2)
    })
    .await;
    loads().await - before
}

/// Waits until the node keeps the link. A busy machine can make the feed late, so the first try may fail.
async fn until_kept(service: &Service, code: &str) {
    eventually("the link is kept", async || loads_in_two_seconds(service, code).await == 0).await;
}

/// Waits until the link `a` redirects to [`OTHER_URL`].
async fn until_edit_holds(service: &Service) {
    eventually("the edit holds", async || service.follow("a").await.as_deref() == Some(OTHER_URL))
        .await;
}

async fn every_kind_of_change_is_in_the_feed_and_a_new_link_is_not(topology: Topology) {
    let service = topology.start().await;
    let (admin, mut reader) = (&service.admin, Reader::of(&service).await);
    service.alias("a").await;
    service.alias("b").await;
    assert_eq!(reader.next().await.unwrap(), "");

    admin.patch("/urls/a", json!({ "status": "disabled" })).await.expect(200);
    assert_eq!(reader.next().await.unwrap(), "a");
    admin.delete("/urls/a").await.expect(204);
    assert_eq!(reader.next().await.unwrap(), "a");
    service.alias("a").await;
    assert_eq!(reader.next().await.unwrap(), "a");

    admin.patch("/urls/b", json!({ "alias": "c" })).await.expect(200);
    assert_eq!(reader.next().await.unwrap(), "b");
    admin.patch("/urls/c", json!({ "forward_path": true })).await.expect(200);
    assert_eq!(reader.next().await.unwrap(), "b c");
    admin.delete("/urls/c").await.expect(204);
    assert_eq!(reader.next().await.unwrap(), "b c");
    assert_eq!(reader.next().await.unwrap(), "");
    assert_eq!(Reader::of(&service).await.next().await.unwrap(), "a b c");
}

async fn a_link_stays_in_memory_while_others_change_and_until_it_does(topology: Topology) {
    let service = topology.start().await;
    service.alias("a").await;
    service.alias("other").await;
    let keep_editing = async {
        for number in 0_u32.. {
            service
                .admin
                .patch("/urls/other", json!({ "title": number.to_string() }))
                .await
                .expect(200);
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    };

    tokio::select! { () = until_kept(&service, "a") => {}, () = keep_editing => {} }

    service.admin.patch("/urls/a", json!({ "url": OTHER_URL })).await.expect(200);
    until_edit_holds(&service).await;
}

async fn only_old_entries_are_pruned_and_an_invalidation_of_all_is_a_gap(topology: Topology) {
    let service = topology.start().await;
    let stores = Stores::open(&service.database_url().parse().unwrap(), &Registry::new()).unwrap();
    let ago = |seconds| match topology {
        Topology::Single => format!("(unixepoch() - {seconds}) * 1000000"),
        Topology::Split => format!("now() - interval '{seconds} s'"),
    };
    service.execute(&format!(
        "INSERT INTO link_changes (logged_at, shorten_url, domain) VALUES ({}, 'old', ''), ({}, 'new', '')",
        ago(130),
        ago(70)
    ));

    stores.feed.prune_feed(Duration::from_secs(18)).await.unwrap();

    let mut reader = Reader::of(&service).await;
    assert_eq!(reader.next().await.unwrap(), "new");
    stores.feed.invalidate_all().await.unwrap();
    assert_eq!(reader.next().await, None);
    let gaps = async || service.reader().metric("shortener_feed_gaps_total", &[]).await;
    eventually("the node has met the gap", async || gaps().await > 0).await;
}

async fn a_new_node_starts_with_the_links_that_were_clicked_last(topology: Topology) {
    let mut service = topology.start().await;
    service.alias("clicked").await;
    service.alias("idle").await;
    service.person().get("/clicked").await.expect(301);
    service.until_counted("clicked", 1).await;

    service.restart_reader().await;

    assert_eq!(service.follow("clicked").await.as_deref(), Some(URL));
    assert_eq!(service.follow("idle").await.as_deref(), Some(URL));
    assert_eq!(lookups(service.reader(), "memory").await, 1);
}

#[tokio::test]
async fn a_change_that_commits_after_a_later_one_is_not_missed() {
    let service = Topology::Split.start().await;
    let (database, mut reader, mut slow) =
        (service.database(), Reader::of(&service).await, Process::default());
    service.alias("quick").await;
    // The transaction commits when its sleep is cancelled.
    let transaction =
        "DO $$ BEGIN INSERT INTO link_changes (shorten_url, domain) VALUES ('slow', '');
        BEGIN PERFORM pg_sleep(60); EXCEPTION WHEN query_canceled THEN END; END $$";
    slow.start(database.psql().args(["-c", transaction]));
    let sleeper =
        "FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()";
    wait_until("it is under way", || database.query(&format!("SELECT count(*) {sleeper}")) == "1");

    service.admin.delete("/urls/quick").await.expect(204);
    assert_eq!(reader.next().await.unwrap(), "quick");
    assert_eq!(reader.next().await.unwrap(), "");
    database.query(&format!("SELECT pg_cancel_backend(pid) {sleeper}"));
    assert!(slow.wait().success());

    assert_eq!(reader.next().await.unwrap(), "slow");
}

#[tokio::test]
async fn an_old_version_that_returns_to_redis_is_not_served_by_a_node_that_knows_of_the_change() {
    let mut service = Topology::Split.start_with(&[("MAX_REPLICA_LAG", "1m")]).await;
    service.alias("a").await;
    let old_entry = service.redis().command(&["GET", "link:a"]);
    service.admin.patch("/urls/a", json!({ "url": OTHER_URL })).await.expect(200);
    assert!(service.writer.stop().success());

    service.restart_reader().await;
    service.redis().command(&["SET", "link:a", &old_entry]);

    assert_eq!(service.follow("a").await.as_deref(), Some(OTHER_URL));
}

/// Starts a service whose redirect node keeps an old version of the link `a`, which it got from Redis after the feed had
/// forgotten the edit. The write node is stopped.
async fn with_an_old_version_in_memory() -> Service {
    let mut service = Topology::Split.start().await;
    service.alias("a").await;
    let old_entry = service.redis().command(&["GET", "link:a"]);
    service.admin.patch("/urls/a", json!({ "url": OTHER_URL })).await.expect(200);
    assert!(service.writer.stop().success());
    service.execute("DELETE FROM link_changes");
    service.redis().command(&["SET", "link:a", &old_entry]);
    service.restart_reader().await;
    until_kept(&service, "a").await;
    assert_eq!(service.follow("a").await.as_deref(), Some(URL));
    service
}

#[tokio::test]
async fn an_old_version_that_outlasted_the_feed_in_redis_is_dropped_once_redis_is_reconciled() {
    let mut service = with_an_old_version_in_memory().await;

    service.restart_writer().await;

    until_edit_holds(&service).await;
}

#[tokio::test]
async fn an_old_version_from_redis_is_dropped_if_redis_goes_down_before_it_is_reconciled() {
    let service = with_an_old_version_in_memory().await;

    service.redis().process.signal(Signal::STOP);

    until_edit_holds(&service).await;
}

#[tokio::test]
async fn no_change_is_missed_when_the_server_recovers_from_a_crash() {
    let postgres = testkit::Postgres::start(&[]);
    let database = postgres.database("postgres");
    store::migrate(&database.url().parse().unwrap()).await.unwrap();
    let mut reader = Reader::at(&database.url()).await;
    reader.next().await;
    // The second entry has a transaction id that the reader has seen completed, as one that is given out again has.
    database.query(
        "INSERT INTO link_changes (shorten_url, domain) VALUES ('before', '');
         INSERT INTO link_changes (xid, shorten_url, domain) VALUES ('3', 'reused', '')",
    );

    output_of(database.psql().args(["-c", "COPY (SELECT) TO PROGRAM 'kill -KILL $PPID'"]))
        .unwrap_err();

    wait_until("it has recovered", || postgres.process.log().contains("redo done"));
    eventually("the feed is back", async || reader.feed.read(&reader.start).await.is_ok()).await;
    assert_eq!(reader.next().await.unwrap(), "before reused");
}

#[tokio::test]
async fn nodes_load_their_links_again_after_the_reconciler_has_been_held_up() {
    let service = Topology::Split.start_with(&[("MAX_REPLICA_LAG", "1s")]).await;
    let (database, mut locker) = (service.database(), Process::default());
    service.alias("a").await;
    // The reconciler cannot confirm what it has read while this row is locked.
    locker.start(
        database
            .psql()
            .args(["-c", "SELECT FROM users WHERE id = 1 FOR UPDATE; SELECT pg_sleep(9)"]),
    );
    let sleeper = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()";
    wait_until("the row is locked", || database.query(sleeper) == "1");
    let gaps = async || service.reader().metric("shortener_feed_gaps_total", &[]).await;

    service.admin.patch("/urls/a", json!({ "url": OTHER_URL })).await.expect(200);

    assert_eq!(gaps().await, 0);
    assert!(locker.wait().success());
    eventually("the node has met a gap", async || gaps().await > 0).await;
}

#[tokio::test]
async fn a_change_that_is_made_by_hand_holds_too() {
    let single = Topology::Single.start().await;
    let postgres = testkit::Postgres::start(&[]);
    let database = postgres.database("postgres");
    let node = testkit::Node::single()
        .args(&["--database-url", &database.url()])
        .with_admin_key()
        .start()
        .await;
    // The system's own program is used, since it may be much older than the bundled library.
    let on_sqlite = |sql: &str| {
        let mut sqlite = Command::new(program("sqlite3"));
        output_of(sqlite.args(["-cmd", ".timeout 5000"]).arg(single.sqlite_file()).arg(sql))
            .unwrap();
    };
    let on_postgres = |sql: &str| drop(database.query(sql));

    for (admin, execute) in
        [(single.admin.clone(), &on_sqlite as &dyn Fn(&str)), (node.admin(), &on_postgres)]
    {
        let path = format!("/{}", admin.shorten(URL).await);
        admin.get(&path).await.expect(301);

        execute(&format!("UPDATE links SET url = '{OTHER_URL}'"));
        eventually("the edit holds", async || {
            admin.get(&path).await.redirect() == (301, Some(OTHER_URL))
        })
        .await;
        execute("DELETE FROM links");
        eventually("the removal holds", async || admin.get(&path).await.status == 404).await;
    }
}
