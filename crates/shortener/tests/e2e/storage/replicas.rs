//! Reading from a streaming standby.

use serde_json::json;
use testkit::{Node, Postgres, Redis, eventually};

use crate::support::service::{URL, lookups};

const NEW_URL: &str = "https://example.com/new";

/// Both tiers on a primary, with a standby and a Redis that only the redirect node uses.
struct Replicated {
    writer: Node,
    reader: Node,
    primary: Postgres,
    standby: Postgres,
    redis: Redis,
}

impl Replicated {
    /// Starts the service with the links `a` and `b`. The write node has no Redis, so that every
    /// first visit has to read the database.
    async fn start(max_lag: &str) -> Self {
        let (primary, redis) = (Postgres::start(&["fsync=off"]), Redis::start());
        let url = primary.database("postgres").url();
        let writer = Node::writer(&url).with_admin_key().start().await;
        for alias in ["a", "b"] {
            writer
                .admin()
                .post("/shorten", json!({ "url": URL, "alias": alias }))
                .await
                .expect(201);
        }
        let standby = primary.start_standby();
        let reader = Node::reader(&url)
            .args(&["--replica-url", &standby.database("postgres").url()])
            .args(&["--redis-url", &redis.url(), "--max-replica-lag", max_lag]);
        let service = Self { writer, reader: reader.start().await, primary, standby, redis };
        eventually("the lag is known", async || service.lag().await < 1.0).await;
        service
    }

    async fn lag(&self) -> f64 {
        self.reader.samples("shortener_replica_lag_seconds", &[]).await[0]
    }

    async fn standbys(&self) -> u64 {
        self.reader.metric("shortener_standbys", &[]).await
    }

    async fn fallbacks(&self, reason: &str) -> u64 {
        self.reader.metric("shortener_replica_fallbacks_total", &[reason]).await
    }

    async fn follow(&self, code: &str) -> String {
        let reply = self.reader.public.get(&format!("/{code}")).await.expect(301);
        reply.header("location").unwrap().to_owned()
    }

    async fn edit(&self, code: &str) {
        self.writer
            .admin()
            .patch(&format!("/urls/{code}"), json!({ "url": NEW_URL }))
            .await
            .expect(200);
    }
}

#[tokio::test]
async fn a_version_that_only_the_primary_has_does_not_cost_redis_its_old_copy() {
    let service = Replicated::start("10m").await;
    service.follow("a").await;
    eventually("Redis has it", async || service.redis.ttl("link:a") > 0).await;
    service.standby.pause_replay();

    service.edit("a").await;

    eventually("the edit holds", async || service.follow("a").await == NEW_URL).await;
    // Puts are sent in order, so any put of the first link has arrived when this one has.
    service.follow("b").await;
    eventually("Redis has the other link", async || service.redis.ttl("link:b") > 0).await;
    assert!(service.redis.ttl("link:a") > 3_600);
}

#[tokio::test]
async fn the_replica_answers_what_it_has_and_the_primary_the_rest() {
    let mut service = Replicated::start("10m").await;
    service.standby.pause_replay();
    let new = service.writer.admin().shorten(NEW_URL).await;

    assert_eq!([service.follow("a").await, service.follow(&new).await], [URL, NEW_URL]);

    assert_eq!(lookups(&service.reader, "replica").await, 1);
    assert_eq!(service.fallbacks("missing").await, 1);
    assert_eq!(service.standbys().await, 1);
    service.standby.process.kill();
    eventually("the standby is missed", async || service.standbys().await == 0).await;
    assert_eq!(service.follow("b").await, URL);
    assert_eq!(service.fallbacks("failed").await, 1);
}

#[tokio::test]
async fn a_replica_past_the_allowed_lag_is_not_trusted() {
    let service = Replicated::start("1s").await;
    service.standby.pause_replay();
    service.edit("a").await;

    eventually("the replica lags", async || service.lag().await > 1.0).await;

    assert_eq!(service.follow("a").await, NEW_URL);
    assert_eq!(service.fallbacks("lagging").await, 1);
    service.standby.resume_replay();
    eventually("the replica has caught up", async || service.lag().await < 1.0).await;
}

#[tokio::test]
async fn a_node_never_goes_back_to_an_older_version() {
    let service = Replicated::start("10m").await;
    service.standby.pause_replay();
    service.edit("a").await;
    let incarnation = service.primary.query("SELECT lpad(to_hex(id), 16, '0') FROM history");
    let entry =
        |version, url| format!(r#"{version} {incarnation} {{"id":1,"url":"{url}","alias":true}}"#);
    service.redis.command(&["SET", "link:a", &entry(1, NEW_URL)]);
    assert_eq!(service.follow("a").await, NEW_URL);

    // Now both Redis and the replica have only the first version.
    service.redis.command(&["SET", "link:a", &entry(0, URL)]);

    // After a gap in the feed, the node has only its own entry to judge them by.
    let before = lookups(&service.reader, "primary").await;
    service.primary.query("DELETE FROM link_changes; INSERT INTO link_changes DEFAULT VALUES");

    eventually("the node has loaded the link again", async || {
        assert_eq!(service.follow("a").await, NEW_URL);
        lookups(&service.reader, "primary").await > before
    })
    .await;
}

#[tokio::test]
async fn without_the_primary_any_replica_serves_but_fills_no_cache_and_says_no_404() {
    let mut service = Replicated::start("1s").await;

    service.primary.process.kill();
    eventually("the lag cannot be told", async || service.lag().await > 1.0).await;

    assert_eq!(service.follow("a").await, URL);
    service.reader.public.get("/unknown").await.expect(503);
    assert_eq!(lookups(&service.reader, "stale").await, 1);
    assert_eq!(service.redis.command(&["EXISTS", "link:a"]), "0");

    service.reader.stop();
    service.reader.restart().await;
    assert_eq!(service.follow("b").await, URL, "a new node starts on the replica alone");
}

#[tokio::test]
async fn a_server_that_refuses_its_log_position_is_logged_with_what_to_do() {
    let primary = Postgres::start(&["fsync=off"]);
    primary.query("CREATE ROLE shortener_redirect LOGIN");
    primary.query("REVOKE EXECUTE ON FUNCTION pg_current_wal_flush_lsn FROM PUBLIC");
    let database = primary.database("postgres");
    let code =
        Node::writer(&database.url()).with_admin_key().start().await.admin().shorten(URL).await;
    let standby = primary.start_standby();

    let reader = Node::reader(&database.url_as("shortener_redirect"))
        .args(&["--replica-url", &standby.database("postgres").url_as("shortener_redirect")]);

    let reader = reader.start().await;
    reader.until_it_logs("on Aurora, which lacks them, remove --replica-url").await;
    reader.public.get(&format!("/{code}")).await.expect(301);
}
