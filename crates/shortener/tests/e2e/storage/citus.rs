//! `shortener distribute`, and what is particular to a distributed database. Most of these tests need Citus, so only
//! `make test-citus` runs them.

use std::io::{self, Write};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;
use testkit::{Database, Node, Postgres, Redis, binary, eventually, output_of, wait_until};
use tokio::task::spawn_blocking;

use super::released_data::{assert_intact, recorded, restored_on};
use crate::support::service::{BASE_URL, URL, codes, create};

fn distribute(database: &Database, flags: &[&str]) -> io::Result<String> {
    output_of(
        binary("shortener")
            .args(["distribute", "--shards", "4", "--database-url", &database.url()])
            .args(flags),
    )
}

#[track_caller]
fn assert_refused(database: &Database, advice: &str) {
    let refusal = distribute(database, &[]).unwrap_err().to_string();
    assert!(refusal.contains(advice), "{refusal}");
}

/// A node that asks the database for every visit.
async fn node_on(database: &Database) -> Node {
    let flags = [
        "--database-url",
        &database.url(),
        "--base-url",
        BASE_URL,
        "--memory-cache",
        "0",
        "--key-rate",
        "0",
    ];
    Node::single().args(&flags).with_admin_key().start().await
}

fn distributed_tables(database: &Database) -> String {
    database.query("SELECT count(*) FROM citus_tables WHERE citus_table_type = 'distributed' AND table_name::text NOT LIKE 'links_p_'")
}

#[test]
fn a_server_without_citus_is_left_as_it_is() {
    let server = Postgres::start(&["fsync=off"]);
    let database = server.new_database();
    let is_installed =
        database.query("SELECT count(*) FROM pg_available_extensions WHERE name = 'citus'") == "1";

    assert_refused(
        &database,
        if is_installed { "shared_preload_libraries" } else { "Citus is not installed" },
    );

    assert_eq!(database.query("SELECT to_regclass('links')"), "");
}

#[test]
#[ignore = "needs Citus"]
fn each_missing_step_of_the_setup_is_named() {
    let server = Postgres::start_citus_server(&["fsync=off"]);
    assert_refused(&server.database("postgres"), "CREATE EXTENSION citus");
    let database = server.new_database();
    assert_refused(&database, "citus_set_coordinator_host");
    database.query(&format!("SELECT citus_set_coordinator_host('127.0.0.1', {})", server.port()));
    assert_refused(&database, "citus_add_node");
}

#[tokio::test]
#[ignore = "needs Citus"]
async fn it_asks_before_pausing_writes_and_can_be_resumed_and_repeated() {
    let coordinator = Postgres::start_citus(2, &["fsync=off"]);
    let database = coordinator.new_database();
    let node = node_on(&database).await;
    create(&node.admin(), "a", json!({ "tags": ["x"] })).await.expect(201);
    assert_refused(&database, "writes will pause");

    // This lock stops the command just before its last step, where it is killed.
    let mut holder = database.psql().stdin(Stdio::piped()).spawn().unwrap();
    writeln!(holder.stdin.as_mut().unwrap(), "BEGIN; LOCK link_checks IN ROW SHARE MODE;").unwrap();
    let locks = |condition: &str| {
        database.query(&format!(
            "SELECT count(*) FROM pg_locks WHERE relation = 'link_checks'::regclass AND {condition}"
        ))
    };
    wait_until("the lock is held", || locks("mode = 'RowShareLock'") == "1");
    let mut first = binary("shortener")
        .args(["distribute", "--pause-writes", "--database-url", &database.url()])
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until("it waits", || locks("NOT granted") == "1");
    first.kill().and_then(|()| first.wait()).unwrap();
    wait_until("it has given up", || locks("NOT granted") == "0");
    holder.wait().unwrap();
    assert_eq!(distributed_tables(&database), "0");
    create(&node.admin(), "b", json!({ "tags": ["x"] })).await.expect(201);

    assert_eq!(
        distribute(&database, &["--pause-writes"]).unwrap(),
        "The links are distributed. Workers: 2"
    );
    assert_eq!(
        distribute(&database, &[]).unwrap(),
        "The links were distributed already. Workers: 2"
    );

    assert_eq!(distributed_tables(&database), "6");
    assert_eq!(
        database.query("SELECT sum(pg_relation_size(relid)) FROM pg_partition_tree('links')"),
        "0"
    );
    assert_eq!(codes(&node.admin(), "tag=x").await, ["b", "a"]);
}

#[tokio::test]
#[ignore = "needs Citus"]
async fn the_first_releases_database_is_upgraded_and_distributed_under_load() {
    let coordinator = Postgres::start_citus(2, &["fsync=off"]);
    let database = restored_on(&coordinator);
    // Idempotency records, in the table `receipts`, are kept for only a day, so make them new.
    database.query("UPDATE receipts SET created_at = now()");
    let (node, is_done) = (node_on(&database).await, AtomicBool::new(false));
    let (admin, mut created) = (node.admin(), Vec::new());

    let distribution = async {
        let database = database.clone();
        let outcome = spawn_blocking(move || distribute(&database, &["--pause-writes"])).await;
        is_done.store(true, Ordering::Relaxed);
        outcome.unwrap().unwrap();
    };
    // A `HEAD` is no click, so the statistics can be compared afterwards.
    let visits = async {
        while !is_done.load(Ordering::Relaxed) {
            node.public.send("HEAD", "/plain", None).await.expect(301);
        }
    };
    let writes = async {
        while !is_done.load(Ordering::Relaxed) {
            let reply = admin.post("/shorten", json!({ "url": URL, "tags": ["load"] })).await;
            assert!(matches!(reply.status, 201 | 503), "{}", reply.text);
            created.extend((reply.status == 201).then(|| reply.string("code")));
        }
    };
    tokio::join!(distribution, visits, writes);

    assert_eq!(distributed_tables(&database), "6");
    assert!(!created.is_empty());
    assert_eq!(codes(&admin, "tag=load&sort=oldest&limit=1000").await, created);
    for code in created {
        admin.delete(&format!("/urls/{code}")).await.expect(204);
    }
    drop(node);
    assert_intact(&database.url(), &recorded("postgres.json")).await;
}

#[tokio::test]
#[ignore = "needs Citus"]
async fn a_lookup_a_create_and_an_edit_are_one_task_each() {
    let coordinator = Postgres::start_citus(2, &["fsync=off"]);
    let database = coordinator.new_database();
    distribute(&database, &[]).unwrap();
    coordinator.query("ALTER SYSTEM SET session_preload_libraries = auto_explain");
    coordinator.query("LOAD 'auto_explain'; ALTER ROLE postgres SET auto_explain.log_min_duration = 0; SELECT pg_reload_conf()");
    let node = node_on(&database).await;
    let start_of_log = coordinator.process.log().len();

    let code =
        node.admin().post("/shorten", json!({ "url": URL })).await.expect(201).string("code");
    node.admin().patch(&format!("/urls/{code}"), json!({ "title": "A" })).await.expect(200);
    node.public.get(&format!("/{code}")).await.expect(301);

    let log = coordinator.process.log();
    for start in [
        "SELECT id, user_id, url, options",
        "INSERT INTO links",
        "SELECT l.id, l.shorten_url",
        "UPDATE links",
        "INSERT INTO events",
    ] {
        let plans: Vec<_> = log[start_of_log..]
            .split("Query Text: ")
            .filter(|plan| plan.starts_with(start))
            .collect();
        assert!(
            !plans.is_empty() && plans.iter().all(|plan| plan.contains("Task Count: 1\n")),
            "{start}: {plans:#?}"
        );
    }
}

#[tokio::test]
#[ignore = "needs Citus"]
async fn a_worker_that_is_down_stops_only_its_own_links() {
    let mut coordinator = Postgres::start_citus(2, &["fsync=off"]);
    let database = coordinator.new_database();
    distribute(&database, &[]).unwrap();
    let node = node_on(&database).await;
    let (admin, batch) = (node.admin(), json!({ "links": vec![json!({ "url": URL }); 40] }));
    admin.post("/shorten/batch", batch.clone()).await.expect(200);
    let is_on_the_first = |code: &String| {
        let shard = format!("get_shard_id_for_distribution_column('links', '{code}')");
        database
            .query(&format!("SELECT nodeport FROM pg_dist_shard_placement WHERE shardid = {shard}"))
            == coordinator.workers[0].port().to_string()
    };
    let (lost, kept): (Vec<_>, Vec<_>) =
        codes(&admin, "").await.into_iter().partition(is_on_the_first);
    let statuses = async |codes: &[String]| {
        let visits =
            codes.iter().map(async |code| node.public.get(&format!("/{code}")).await.status);
        futures_util::future::join_all(visits).await
    };

    coordinator.workers[0].process.kill();

    let (of_lost, of_kept) = tokio::join!(statuses(&lost), statuses(&kept));
    assert_eq!((of_lost, of_kept), (vec![503; lost.len()], vec![301; kept.len()]));
    for (code, status) in [(&lost[0], 503), (&kept[0], 200)] {
        admin.patch(&format!("/urls/{code}"), json!({ "tags": ["x"] })).await.expect(status);
    }
    for _ in 0..20 {
        admin.post("/shorten", json!({ "url": URL })).await.expect(201);
    }
    admin.with_header("idempotency-key", "k").post("/shorten/batch", batch).await.expect(200);
    admin.get("/urls").await.expect(503);

    coordinator.workers[0].restart();
    eventually("the list works", async || admin.get("/urls").await.status == 200).await;
    assert_eq!(codes(&admin, "limit=1000").await.len(), 100);
    assert_eq!(statuses(&lost).await, vec![301; lost.len()]);
}

#[tokio::test]
#[ignore = "needs Citus"]
async fn a_commit_has_two_phases_if_it_also_writes_on_the_coordinator() {
    let coordinator = Postgres::start_citus(1, &["fsync=off", "log_statement=all"]);
    let database = coordinator.new_database();
    distribute(&database, &[]).unwrap();
    let node = node_on(&database).await;
    let two_phase_commits =
        || coordinator.workers[0].process.log().matches("COMMIT PREPARED").count();
    create(&node.admin(), "a", json!({})).await.expect(201);
    let before = two_phase_commits();

    node.admin().post("/shorten", json!({ "url": URL, "tags": ["x"] })).await.expect(201);
    assert_eq!(two_phase_commits(), before);
    // An edit adds to the change feed.
    node.admin().patch("/urls/a", json!({ "tags": ["x"] })).await.expect(200);
    assert_eq!(two_phase_commits(), before + 1);
    create(&node.admin().with_header("idempotency-key", "k"), "b", json!({})).await.expect(201);
    assert!(two_phase_commits() > before + 1);
}

#[tokio::test]
#[ignore = "needs Citus"]
async fn a_workers_late_commit_reaches_the_nodes_memory_even_while_redis_is_down() {
    const NEW_URL: &str = "https://example.com/late";
    let (coordinator, mut redis) = (Postgres::start_citus(1, &["fsync=off"]), Redis::start());
    let database = coordinator.new_database();
    distribute(&database, &[]).unwrap();
    let flags = ["--database-url", &database.url(), "--redis-url", &redis.url()];
    let node = Node::single().args(&flags).with_admin_key().start().await;
    create(&node.admin(), "a", json!({})).await.expect(201);
    redis.process.kill();
    let worker = coordinator.workers[0].database(database.name());
    let shard = database
        .query("SELECT shard_name('links', get_shard_id_for_distribution_column('links', 'a'))");

    // This is what is left of an edit whose entry in the feed the node has long forgotten.
    worker.query(&format!(
        "BEGIN; SET LOCAL citus.enable_manual_changes_to_shards = on;
         UPDATE {shard} SET url = '{NEW_URL}', updated_at = now(); PREPARE TRANSACTION 'late'"
    ));
    wait_until("the node has noticed", || node.process.log().contains("prepared transaction"));
    assert_eq!(node.public.get("/a").await.redirect(), (301, Some(URL)));
    worker.query("COMMIT PREPARED 'late'");

    eventually("the edit holds", async || {
        node.public.get("/a").await.redirect() == (301, Some(NEW_URL))
    })
    .await;
}
