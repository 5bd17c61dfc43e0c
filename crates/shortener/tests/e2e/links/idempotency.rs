//! Repeating a create with the same `Idempotency-Key`. The table `receipts` holds the idempotency
//! records.

use futures_util::future::join_all;
use serde_json::json;
use testkit::{Client, Node};

use crate::support::service::{BASE_URL, Topology, URL, codes};

on_both_topologies!(
    a_repeat_gets_the_first_answer,
    the_same_key_with_another_body_is_refused,
    keys_are_per_user,
    only_a_success_is_remembered,
    one_key_covers_a_whole_batch,
    twenty_racing_creates_with_one_key_make_one_link,
    deleting_a_link_erases_it_from_idempotency_records,
    anonymous_callers_do_not_share_their_keys,
);

fn keyed(client: &Client, key: &str) -> Client {
    client.with_header("idempotency-key", key)
}

async fn a_repeat_gets_the_first_answer(topology: Topology) {
    let mut service = topology.start().await;
    let body = json!({ "url": URL, "alias": "once" });
    let first = keyed(&service.admin, "k").post("/shorten", body).await.expect(201);

    service.writer.stop();
    service.restart_writer().await;
    let reordered = format!(r#"{{ "alias": "once",  "url": "{URL}" }}"#);
    let repeat =
        keyed(&service.admin, "k").post_raw("/shorten", "application/json", reordered).await;

    assert_eq!(repeat.expect(201).json, first.json);
}

async fn the_same_key_with_another_body_is_refused(topology: Topology) {
    let service = topology.start().await;
    let client = keyed(&service.admin, "k");
    let code = client.shorten(URL).await;

    let reply = client.post("/shorten", json!({ "url": URL, "title": "New" })).await;

    assert_eq!(reply.problem(), (422, "idempotency_mismatch"));
    assert_eq!(codes(&service.admin, "").await, [code]);
}

async fn keys_are_per_user(topology: Topology) {
    let service = topology.start().await;
    let other = service.user("other", "member").await;

    let mine = keyed(&service.admin, "k").shorten(URL).await;
    let theirs = keyed(&other, "k").shorten(URL).await;

    assert_ne!(mine, theirs);
}

async fn only_a_success_is_remembered(topology: Topology) {
    let service = topology.start().await;
    let client = keyed(&service.admin, "k");
    service.admin.post("/shorten", json!({ "url": URL, "alias": "taken" })).await.expect(201);

    client.post("/shorten", json!({ "url": "nonsense" })).await.expect(422);
    client.post("/shorten", json!({ "url": URL, "alias": "taken" })).await.expect(409);

    client.post("/shorten", json!({ "url": URL, "alias": "free" })).await.expect(201);
}

async fn one_key_covers_a_whole_batch(topology: Topology) {
    let service = topology.start().await;
    service.admin.shorten(URL).await;
    let links = json!({ "links": [
        { "url": URL, "reuse": true }, { "url": "nonsense" }, { "url": URL, "alias": "new" }, { "url": URL },
    ]});
    let client = keyed(&service.admin, "k");

    let first = client.post("/shorten/batch", links.clone()).await.expect(200);
    let repeat = client.post("/shorten/batch", links).await.expect(200);

    assert_eq!(repeat.json, first.json);
    let with_wrong = |field: &str| json!({ "links": [{ "url": URL }, { "url": URL, field: 3 }] });
    let client = keyed(&service.admin, "another");
    client.post("/shorten/batch", with_wrong("urll")).await.expect(200);
    client.post("/shorten/batch", with_wrong("tags")).await.expect(422);
    assert_eq!(codes(&service.admin, "").await.len(), 4);
}

async fn twenty_racing_creates_with_one_key_make_one_link(topology: Topology) {
    let service = topology.start().await;
    race(std::slice::from_ref(&service.admin)).await;
}

#[tokio::test]
async fn creates_that_race_on_two_nodes_make_one_link() {
    let service = Topology::Split.start().await;
    let second = Node::writer(&service.database_url()).env("SHORTENER_BASE_URL", BASE_URL);
    let second = second.with_admin_key().start().await;
    race(&[service.admin.clone(), second.admin()]).await;
}

async fn race(nodes: &[Client]) {
    let bodies = [json!({ "url": URL }), json!({ "url": URL, "alias": "raced" })];
    for (round, body) in bodies.into_iter().enumerate() {
        let racers: Vec<_> = nodes.iter().map(|node| keyed(node, &round.to_string())).collect();
        let sends =
            racers.iter().cycle().take(20).map(|racer| racer.post("/shorten", body.clone()));

        let replies = join_all(sends).await;

        for reply in &replies {
            assert_eq!((reply.status, &reply.json), (201, &replies[0].json));
        }
        assert_eq!(codes(&nodes[0], "").await.len(), round + 1);
    }
}

async fn deleting_a_link_erases_it_from_idempotency_records(topology: Topology) {
    let service = topology.start().await;
    let secret = json!({ "url": "https://example.com/secret", "alias": "a", "title": "secret" });
    let batch = json!({ "links": [secret, { "url": URL, "alias": "b" }] });
    let (first, second) = (
        service.admin.with_header("idempotency-key", "1"),
        service.admin.with_header("idempotency-key", "2"),
    );
    first.post("/shorten/batch", batch.clone()).await.expect(200);
    let mut again = secret;
    again["reuse"] = true.into();
    second.post("/shorten", again.clone()).await.expect(200);

    service.admin.delete("/urls/a").await.expect(204);

    let repeat = first.post("/shorten/batch", batch).await.expect(200);
    let statuses = [0, 1].map(|at| repeat.json["results"][at]["status"].clone());
    assert_eq!(statuses, [404, 201]);
    assert_eq!(second.post("/shorten", again).await.problem(), (404, "not_found"));
    let with =
        |text| format!("SELECT count(*) FROM receipts WHERE links || outcomes LIKE '%{text}%'");
    assert_eq!((service.count(&with("secret")), service.count(&with(URL))), (0, 1));
}

async fn anonymous_callers_do_not_share_their_keys(topology: Topology) {
    let settings = [("ALLOW_ANONYMOUS", "true"), ("TRUSTED_PROXIES", "127.0.0.1")];
    let service = topology.start_with(&settings).await;
    let shorten = async |address| {
        let client = service.anonymous.with_header("x-forwarded-for", address);
        client.with_header("idempotency-key", "1").shorten(URL).await
    };

    let first = shorten("192.0.2.1").await;

    assert_ne!(shorten("192.0.2.2").await, first);
    assert_eq!(shorten("192.0.2.1").await, first);
}
