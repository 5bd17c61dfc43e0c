//! The optional trigram index, which `shortener search-index` builds.

use std::io;

use serde_json::json;
use testkit::{Postgres, Process, binary, eventually, output_of, wait_until};

use crate::support::service::{Service, Topology, URL, codes, encoded};

fn run(service: &Service, flags: &[&str]) -> io::Result<String> {
    let mut command = binary("shortener");
    output_of(command.args(["search-index", "--database-url", &service.database_url()]).args(flags))
}

/// The advice that a search gets when it runs out of time, here by waiting for a lock.
async fn advice(service: &Service) -> String {
    let (database, mut locker) = (service.database(), Process::default());
    locker.start(database.psql().args(["-c", "LOCK link_tags; SELECT pg_sleep(60)"]));
    let holder =
        "FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()";
    wait_until("the lock is held", || database.query(&format!("SELECT count(*) {holder}")) == "1");

    let reply = service.admin.get("/urls?q=word&tag=any").await;

    database.query(&format!("SELECT pg_terminate_backend(pid) {holder}"));
    assert_eq!(reply.problem(), (422, "search_too_slow"));
    reply.string("detail")
}

#[tokio::test]
async fn a_search_that_runs_out_of_time_names_the_command_until_it_has_been_run() {
    let service = Topology::Split.start().await;
    assert!(advice(&service).await.contains("`shortener search-index`"));

    assert_eq!(run(&service, &[]).unwrap(), "Built the search index.");
    assert!(!advice(&service).await.contains("search-index"));
    assert_eq!(run(&service, &[]).unwrap(), "The search index was there already.");

    assert_eq!(run(&service, &["--drop", "--json"]).unwrap(), r#"{"indexed":false}"#);
    assert!(advice(&service).await.contains("`shortener search-index`"));
}

#[tokio::test]
async fn searches_go_through_the_index_and_find_old_and_new_links() {
    let mut service = Topology::Split.start().await;
    service.execute(
        "INSERT INTO links (created_at, url_hash, status, is_alias, shorten_url, domain, url)
         SELECT now(), n, 0, false, n, '', 'https://example.com/' || n FROM generate_series(1, 20000) n",
    );
    let old = json!({ "url": "https://example.com/Needle", "alias": "old" });
    service.admin.post("/shorten", old).await.expect(201);
    run(&service, &[]).unwrap();
    let new = json!({ "url": URL, "alias": "new", "title": "A NEEDLE in Köln" });
    service.admin.post("/shorten", new).await.expect(201);

    // Oldest first, the two matches are not among the links that a search scans before it uses the
    // index.
    let found = async |term| codes(&service.admin, &format!("sort=oldest&q={term}")).await;
    assert_eq!(found("nEEdle").await, ["old", "new"]);
    assert_eq!(found("example.com/nEEdle").await, ["old"]);
    assert_eq!(found("needle+in+K%C3%96LN").await, ["new"]);

    // A connection reports its use of indexes when it ends.
    service.writer.stop();
    let used = "SET citus.show_shards_for_app_name_prefixes = '*';
                SELECT count(*) FROM pg_stat_user_indexes WHERE indexrelname ~ '_search' AND idx_scan > 0";
    // On Citus the partitions are in the shards, of which each worker has one.
    let database = Postgres::shared()
        .workers
        .first()
        .map_or(service.database().clone(), |worker| worker.database(service.database().name()));
    eventually("each partition's index was used", async || database.query(used) == "8").await;
}

#[tokio::test]
async fn a_build_that_was_interrupted_is_finished_by_the_next() {
    let service = Topology::Split.start().await;
    run(&service, &[]).unwrap();
    service.execute(
        "UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'links_p3_search'::regclass",
    );

    assert_eq!(run(&service, &[]).unwrap(), "Built the search index.");

    assert_eq!(
        service.database().query(
            "SELECT count(*) FROM pg_index WHERE NOT indisvalid AND indrelid = 'links_p3'::regclass"
        ),
        "0"
    );
}

#[tokio::test]
async fn on_sqlite_the_index_follows_every_change_and_a_build_goes_on_where_it_stopped() {
    let service = Topology::Single.start().await;
    service.execute(
        "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 12000)
         INSERT INTO links (created_at, url_hash, status, is_alias, shorten_url, domain, url)
         SELECT n, n, 0, false, n, '', 'https://example.com/' || n FROM numbers",
    );
    service.alias_with("old", json!({ "url": "https://example.com/Needle" })).await;
    service.alias("edited").await;
    service.alias("taken").await;
    assert_eq!(run(&service, &[]).unwrap(), "Built the search index.");
    assert_eq!(run(&service, &[]).unwrap(), "The search index was there already.");
    service
        .admin
        .patch("/urls/edited", json!({ "title": r#"A "NEEDLE" in Köln"# }))
        .await
        .expect(200);
    service.admin.delete("/urls/taken").await.expect(204);
    service.alias_with("taken", json!({ "url": "https://köln.example/needle" })).await;
    // Oldest first, the matches are not among the links that a search scans before it uses the index.
    let found =
        async |term: &str| codes(&service.admin, &format!("sort=oldest&q={}", encoded(term))).await;

    assert_eq!(found("nEEdle").await, ["old", "edited", "taken"]);
    assert_eq!(found(r#"le" in KÖ"#).await, ["edited"]);
    assert_eq!(found("köln.example/n").await, ["taken"]);
    assert_eq!(found("öl").await, ["edited"]);

    // A link that is missing from the index shows whether a search uses that.
    service.execute("DELETE FROM link_search WHERE rowid = 12001");
    assert_eq!(found("needle").await, ["edited", "taken"]);
    service
        .execute("CREATE TABLE link_search_progress AS SELECT 12003 AS last_id, 12000 AS next_id");
    assert_eq!(found("needle").await, ["old", "edited", "taken"]);
    assert_eq!(run(&service, &[]).unwrap(), "Built the search index.");
    assert_eq!(found("needle").await, ["old", "edited", "taken"]);

    let target = crate::support::database::ServiceDatabase::new();
    output_of(&mut service.command(&format!("copy --to {}", target.url()))).unwrap();
    assert_eq!(target.query("SELECT count(*) FROM links"), "12003");
    assert_eq!(run(&service, &["--drop"]).unwrap(), "There is no search index now.");
    service.alias("needle").await;
    assert_eq!(found("needle").await, ["old", "edited", "taken", "needle"]);
}
