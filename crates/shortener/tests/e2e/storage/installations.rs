//! Nodes whose stores are not as they expect: a Redis shared with another installation, a database
//! restored to another incarnation, two primaries, or nodes with different settings.

use serde_json::json;
use tempfile::NamedTempFile;
use testkit::{Node, Postgres, Redis, eventually, output_of};

use crate::support::service::{BASE_URL, Topology, URL, create, lookups};

const OTHER_URL: &str = "https://example.com/other";

async fn follow(node: &Node, code: &str) -> Option<String> {
    node.public.get(&format!("/{code}")).await.header("location").map(str::to_owned)
}

#[tokio::test]
async fn two_installations_on_one_redis_serve_their_own_links() {
    let redis = Redis::start();
    let mut nodes = Vec::new();
    for url in [URL, OTHER_URL] {
        let stores = [
            "--database-url",
            &Postgres::shared().new_database().url(),
            "--redis-url",
            &redis.url(),
        ];
        let node = Node::single().args(&stores).with_admin_key().start().await;
        create(&node.admin(), "both", json!({ "url": url })).await.expect(201);
        nodes.push(node);
    }
    create(&nodes[0].admin(), "first", json!({})).await.expect(201);

    assert_eq!(follow(&nodes[0], "both").await.unwrap(), URL);
    assert_eq!(follow(&nodes[1], "both").await.unwrap(), OTHER_URL);
    assert_eq!(follow(&nodes[1], "first").await, None);
}

#[tokio::test]
async fn after_a_restore_no_cache_serves_what_the_database_no_longer_has() {
    let service = Topology::Split.start().await;
    let (database, dump) = (service.database(), NamedTempFile::new().unwrap());
    service.alias("edited").await;
    output_of(database.client("pg_dump").args(["--format=custom", "--file"]).arg(dump.path()))
        .unwrap();
    service.admin.patch("/urls/edited", json!({ "url": OTHER_URL })).await.expect(200);
    service.alias("later").await;
    assert_eq!(service.follow("edited").await.unwrap(), OTHER_URL);
    assert_eq!(service.follow("later").await.unwrap(), URL);

    let restore = ["--clean", "--if-exists", "--dbname", database.name()];
    // `pg_restore` fails to drop the partitions' keys before it drops their tables, so its exit
    // status is ignored.
    database.client("pg_restore").args(restore).arg(dump.path()).output().unwrap();

    service.until_visit_gets("later", 404).await;
    eventually("the edit is undone", async || service.follow("edited").await.unwrap() == URL).await;
    eventually("Redis serves again", async || {
        let node = service.another_reader().await;
        assert_eq!(follow(&node, "edited").await.unwrap(), URL);
        lookups(&node, "redis").await > 0
    })
    .await;
}

#[tokio::test]
async fn in_the_middle_of_a_restore_no_link_is_called_missing() {
    // The shared server may be Citus, which is not restored from a dump.
    let server = Postgres::start(&["fsync=off"]);
    let (database, dump) = (server.new_database(), NamedTempFile::new().unwrap());
    let writer = Node::writer(&database.url()).with_admin_key().start().await;
    let path = format!("/{}", writer.admin().shorten(URL).await);
    let reader = Node::reader(&database.url()).start().await;
    output_of(database.client("pg_dump").args(["--format=custom", "--file"]).arg(dump.path()))
        .unwrap();
    let restore = |section| {
        let mut command = database.client("pg_restore");
        output_of(
            command.args(["--section", section, "--dbname", database.name()]).arg(dump.path()),
        )
        .unwrap();
    };

    database.query("DROP SCHEMA public CASCADE; CREATE SCHEMA public");
    restore("pre-data");

    reader.public.get(&path).await.expect(503);
    reader.until_it_logs("as during a restore").await;
    restore("data");
    restore("post-data");
    eventually("it redirects", async || reader.public.get(&path).await.status == 301).await;
}

#[tokio::test]
async fn of_two_primaries_the_one_on_the_later_timeline_is_used() {
    let old = Postgres::start(&["fsync=off"]);
    let new = old.start_standby();
    let url =
        format!("postgres://postgres@127.0.0.1:{},127.0.0.1:{}/postgres", old.port(), new.port());
    let running = Node::writer(&url).with_admin_key().start().await;
    running.admin().shorten(URL).await;
    new.wait_until_caught_up_with(&old);

    new.query("SELECT pg_promote()");

    let started = Node::writer(&url).with_admin_key().start().await;
    for node in [&running, &started] {
        eventually("it sees both", async || node.metric("shortener_primaries", &[]).await == 2)
            .await;
        node.until_it_logs("several hosts are primaries").await;
        for _ in 0..10 {
            node.admin().shorten(URL).await;
        }
    }
    assert_eq!([&old, &new].map(|server| server.query("SELECT count(*) FROM links")), ["1", "21"]);
}

#[tokio::test]
async fn a_server_that_was_made_afresh_is_no_old_primary() {
    let (mut fresh, first) = (Postgres::start(&["fsync=off"]), Postgres::start(&["fsync=off"]));
    output_of(testkit::binary("shortener").args([
        "migrate",
        "--database-url",
        &fresh.database("postgres").url(),
    ]))
    .unwrap();
    fresh.process.kill();
    let promoted = first.start_standby();
    promoted.query("SELECT pg_promote()");
    let url = format!(
        "postgres://postgres@127.0.0.1:{},127.0.0.1:{}/postgres",
        fresh.port(),
        promoted.port()
    );
    let node = Node::writer(&url).with_admin_key().start().await;

    drop(promoted);
    fresh.restart();

    eventually("it takes writes", async || {
        create(&node.admin(), "a", json!({})).await.status == 201
    })
    .await;
}

#[tokio::test]
async fn nodes_that_disagree_on_a_setting_say_so_until_they_agree() {
    let service = Topology::Split.start_with(&[("DOMAINS", "go.example")]).await;
    let until_it_is = async |setting: &str, value: u64| {
        let series = format!(r#"shortener_setting_mismatch{{setting="{setting}"}} {value}"#);
        eventually(&series, async || service.reader().ops.get("/metrics").await.mentions(&series))
            .await;
    };
    until_it_is("redis-url", 0).await;

    let odd = Node::writer(&service.database_url()).args(&["--base-url", BASE_URL]).start().await;

    for setting in ["redis-url", "domains"] {
        until_it_is(setting, 1).await;
        odd.until_it_logs(&format!(r#""setting":"--{setting}""#)).await;
    }
    until_it_is("base-url", 0).await;
    drop(odd);
    until_it_is("redis-url", 0).await;
}

#[tokio::test]
async fn the_roles_of_supabases_api_can_read_no_table() {
    let server = Postgres::start(&["fsync=off"]);
    server.query(
        "CREATE ROLE anon; CREATE ROLE authenticated; CREATE ROLE shortener_redirect LOGIN;
         ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON TABLES TO anon, authenticated",
    );
    let database = server.database("postgres");

    let writer = Node::writer(&database.url()).with_admin_key().start().await;

    let code = writer.admin().shorten(URL).await;
    let open = "SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p', 'v')
                AND (NOT relrowsecurity OR has_table_privilege('anon', oid, 'SELECT, INSERT, TRUNCATE'))";
    assert_eq!(server.query(open), "");
    assert_eq!(
        server.query("GRANT SELECT ON links TO anon; SET ROLE anon; SELECT count(*) FROM links"),
        "0"
    );
    let reader = Node::reader(&database.url_as("shortener_redirect")).start().await;
    assert_eq!(follow(&reader, &code).await.unwrap(), URL);
}
