//! Starting a node: its settings, the first key and migrations.

use std::net::TcpListener;
use std::thread;

use futures_util::future::join_all;
use serde_json::json;
use tempfile::TempDir;
use testkit::{Node, Postgres, Redis, binary, eventually, free_port, output_of};

use crate::support::service::URL;

fn printed_key(node: &Node) -> Option<String> {
    let log = node.process.log();
    Some(log.split_once("export KEY=")?.1.split_whitespace().next()?.to_owned())
}

#[tokio::test]
async fn the_first_start_prints_a_key_once() {
    let mut node = Node::single().start().await;
    let key = printed_key(&node).unwrap();

    let made = node.public.with_key(&key).post("/shorten", json!({ "url": URL })).await.expect(201);
    let base_url = format!("http://localhost:{}", node.address().port());
    assert_eq!(made.string("short_url"), format!("{base_url}/{}", made.string("code")));

    assert!(node.stop().success());
    // Someone who moves the database copies only the main file, so a clean stop must leave
    // everything in it.
    let _ = std::fs::remove_file(node.process.folder().join("shortener.db-wal"));
    node.restart().await;
    assert_eq!(printed_key(&node), None);
    assert_eq!(node.public.with_key(&key).get("/urls").await.each("links", "url"), [URL]);
}

#[tokio::test]
async fn no_key_is_printed_beside_an_admin_key_or_by_the_write_tier() {
    let writer = Node::writer(&Postgres::shared().new_database().url()).start().await;

    assert_eq!(printed_key(&writer), None);
    assert_eq!(printed_key(&Node::single().with_admin_key().start().await), None);
}

#[test]
fn a_wrong_setting_stops_the_start_and_is_named() {
    let folder = TempDir::new().unwrap();
    let occupied = TcpListener::bind("127.0.0.1:0").unwrap();
    let redis_url = format!("redis://127.0.0.1:{}", free_port());
    for (name, value, message) in [
        ("CODE_LENGTH", "6", "SHORTENER_CODE_LENGTH"),
        ("BASE_URL", "sho.example", "SHORTENER_BASE_URL"),
        ("LISTEN", "everywhere", "SHORTENER_LISTEN"),
        ("OPS_LISTEN", &occupied.local_addr().unwrap().to_string(), "--ops-listen"),
        ("WORKERS", "0", "SHORTENER_WORKERS"),
        ("LOG_FORMAT", "xml", "SHORTENER_LOG_FORMAT"),
        ("CACHE_TTL", "0s", "SHORTENER_CACHE_TTL"),
        ("MEMORY_CACHE", "lots", "SHORTENER_MEMORY_CACHE"),
        ("REDIRECT_STATUS", "200", "SHORTENER_REDIRECT_STATUS"),
        ("EXTRA_SCHEMES", "tel,javascript", "SHORTENER_EXTRA_SCHEMES"),
        ("ALLOW_ANONYMOUS", "perhaps", "SHORTENER_ALLOW_ANONYMOUS"),
        ("TRUSTED_PROXIES", "10.0.0.0/8,proxy", "'proxy' is neither"),
        ("CLIENT_IP_HEADER", "Forwarded", "SHORTENER_CLIENT_IP_HEADER"),
        ("MAX_REPLICA_LAG", "1h", "SHORTENER_MAX_REPLICA_LAG"),
        ("REPLICA_URL", "mysql://root:hunter2@localhost/x", "SHORTENER_REPLICA_URL"),
        ("REPLICA_URL", "postgres://localhost:1/x", "goes with a PostgreSQL"),
        ("REDIS_URL", "redis://:hunter2@localhost?sslrootcert=x", "does not apply"),
        ("ADMIN_KEY", "hunter2", "SHORTENER_ADMIN_KEY"),
        ("DATABASE_URL", "mysql://root:hunter2@localhost/x", "SHORTENER_DATABASE_URL"),
        ("DATABASE_URL", "sqlite:no/such/folder/x.db", "no/such/folder"),
        ("REDIS_URL", "http://:hunter2@localhost", "SHORTENER_REDIS_URL"),
        ("REDIS_URL", &redis_url, "goes with a PostgreSQL"),
    ] {
        let mut command = binary("shortener");
        command.arg("serve").current_dir(&folder).env("SHORTENER_LISTEN", "127.0.0.1:0");

        let output = command.env(format!("SHORTENER_{name}"), value).output().unwrap();

        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && stderr.contains(message), "{name}: {stderr}");
        assert!(!stderr.contains("hunter2"), "{stderr}");
    }
}

#[test]
fn a_wrong_redis_password_stops_the_start() {
    let (database, redis) = (Postgres::shared().new_database(), Redis::start());
    redis.command(&["CONFIG", "SET", "requirepass", "right"]);

    for url in [redis.url(), redis.url().replace("//", "//:wrong@")] {
        let mut command = binary("shortener-write");
        command.args(["--listen", "127.0.0.1:0", "--database-url", &database.url()]);
        let stderr = command.args(["--redis-url", &url]).output().unwrap().stderr;
        assert!(String::from_utf8_lossy(&stderr).contains("error: --redis-url"), "{url}");
    }
}

#[tokio::test]
async fn an_unknown_variable_gets_a_warning() {
    let node = Node::single().with_admin_key().env("SHORTENER_BASEURL", "x").start().await;

    let warned: Vec<_> = node.events().into_iter().filter(|e| e["level"] == "WARN").collect();

    assert_eq!(warned.len(), 1, "{warned:?}");
    assert_eq!(warned[0]["variable"], "SHORTENER_BASEURL");
}

#[tokio::test]
async fn the_operations_port_is_a_thousand_higher() {
    let is_free = |port: &u16| TcpListener::bind(("127.0.0.1", port + 1_000)).is_ok();
    let port = std::iter::repeat_with(free_port).find(is_free).unwrap();

    let node = Node::single().args(&["--listen", &format!("127.0.0.1:{port}")]).start().await;

    assert_eq!(node.ops.base(), format!("http://127.0.0.1:{}", port + 1_000));
}

#[tokio::test]
async fn nodes_that_start_together_migrate_once() {
    let folder = TempDir::new().unwrap();
    let sqlite = format!("sqlite:{}", folder.path().join("links.db").display());
    for url in [Postgres::shared().new_database().url(), sqlite] {
        let migrate = || {
            let url = url.clone();
            thread::spawn(move || {
                output_of(binary("shortener").args(["migrate", "--database-url", &url])).unwrap()
            })
        };

        let reports = [migrate(), migrate(), migrate(), migrate()].map(|run| run.join().unwrap());

        assert_eq!(reports.iter().filter(|text| text.starts_with("Applied")).count(), 1);
    }
}

#[test]
fn a_database_in_another_encoding_is_refused() {
    let postgres = Postgres::shared();
    for encoding in ["sql_ascii", "latin1"] {
        postgres
            .query(&format!("CREATE DATABASE {encoding} ENCODING {encoding} TEMPLATE template0"));
        let url = postgres.database(encoding).url();

        let refusal = output_of(binary("shortener").args(["migrate", "--database-url", &url]));

        let cause = format!("its encoding is {}", encoding.to_uppercase());
        assert!(refusal.is_err_and(|refusal| refusal.to_string().contains(&cause)), "{encoding}");
    }
}

#[tokio::test]
async fn the_redirect_tier_waits_for_a_schema_that_it_never_makes() {
    let database = Postgres::shared().new_database();
    let reader = Node::reader(&database.url()).spawn();
    let mut writer = binary("shortener-write");
    writer.args(["--no-migrate", "--listen", "127.0.0.1:0", "--database-url", &database.url()]);

    assert!(output_of(&mut writer).unwrap_err().to_string().contains("shortener migrate"));
    let statuses = join_all(["/readyz", "/code", "/healthz"].map(|path| reader.public.get(path)));
    assert_eq!(
        statuses.await.iter().map(|reply| reply.status).collect::<Vec<_>>(),
        [503, 503, 200]
    );

    output_of(binary("shortener").args(["migrate", "--database-url", &database.url()])).unwrap();
    eventually("it is ready", async || reader.ops.get("/readyz").await.status == 200).await;
}

#[tokio::test]
async fn the_redirect_tier_waits_for_the_rights_that_follow_a_migration() {
    let postgres = Postgres::start(&[]);
    let database = postgres.new_database();
    let migrate =
        || output_of(binary("shortener").args(["migrate", "--database-url", &database.url()]));
    migrate().unwrap();
    postgres.query("CREATE ROLE shortener_redirect LOGIN");

    let reader = Node::reader(&database.url_as("shortener_redirect")).spawn();

    let has_said_why = async || reader.process.log().contains("permission denied for table links");
    eventually("it names the cause", has_said_why).await;
    assert_eq!(reader.ops.get("/readyz").await.status, 503);
    migrate().unwrap();
    eventually("it is ready", async || reader.ops.get("/readyz").await.status == 200).await;
}

#[tokio::test]
async fn a_release_starts_on_the_schema_of_the_next() {
    let database = Postgres::shared().new_database();
    Node::writer(&database.url()).start().await.stop();
    database.query(
        "ALTER TABLE links ADD COLUMN novelty TEXT;
         INSERT INTO refinery_schema_history VALUES (9999, 'next', '2031-01-01T00:00:00Z', '1')",
    );

    let writer = Node::writer(&database.url()).with_admin_key().start().await;

    assert_eq!(writer.admin().shorten(URL).await.len(), 7);
}
