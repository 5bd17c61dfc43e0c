//! Creating many links in one request, with `POST /shorten/batch`.

use futures_util::future::join_all;
use serde_json::{Value, json};
use testkit::Reply;

use crate::support::service::{Topology, URL, codes};

on_both_topologies!(
    each_link_of_a_batch_is_answered_in_order,
    a_batch_reuses_its_own_links,
    a_full_batch_goes_in_and_a_larger_one_does_not,
    racing_batches_create_each_alias_once,
);

fn results(reply: &Reply) -> &[Value] {
    reply.json["results"].as_array().unwrap_or_else(|| panic!("{}", reply.text))
}

async fn each_link_of_a_batch_is_answered_in_order(topology: Topology) {
    let service = topology.start().await;
    service.admin.post("/shorten", json!({ "url": URL, "alias": "old" })).await.expect(201);
    let cases = [
        (json!({ "url": URL, "alias": "one" }), 201, None),
        (json!({ "url": URL, "alias": "old" }), 409, Some("alias_taken")),
        (json!({ "url": URL, "alias": "one" }), 409, Some("alias_taken")),
        (json!({ "url": URL, "alias": "ONE" }), 409, Some("alias_taken")),
        (json!({ "url": "nonsense" }), 422, Some("invalid_url")),
        (json!({ "url": URL, "colour": "red" }), 422, Some("unknown_field")),
        (json!({ "url": URL, "owner": "nobody" }), 422, Some("invalid_field")),
        (json!(URL), 400, Some("malformed_request")),
        (json!({ "url": URL, "alias": "two" }), 201, None),
    ];

    let links: Vec<_> = cases.iter().map(|(link, ..)| link).collect();
    let reply = service.admin.post("/shorten/batch", json!({ "links": links })).await.expect(200);

    assert_eq!(results(&reply).len(), cases.len());
    for (result, (link, status, error)) in results(&reply).iter().zip(cases) {
        assert_eq!(result["status"], status, "{link}");
        assert_eq!(result["problem"]["error"].as_str(), error, "{link}");
        assert_eq!(result["link"].is_object(), error.is_none(), "{link}");
    }
    assert_eq!(codes(&service.admin, "").await, ["two", "one", "old"]);
    assert_eq!(service.follow("two").await.as_deref(), Some(URL));
}

async fn a_batch_reuses_its_own_links(topology: Topology) {
    let service = topology.start().await;
    let link = json!({ "url": URL, "reuse": true });
    let titled = json!({ "url": URL, "reuse": true, "title": "Other" });

    let reply =
        service.admin.post("/shorten/batch", json!({ "links": [link, titled, link] })).await;

    let [first, other, again] = results(&reply) else { panic!("{}", reply.text) };
    assert_eq!([&first["status"], &other["status"], &again["status"]], [201, 201, 200]);
    assert_eq!(first["link"], again["link"]);
}

async fn a_full_batch_goes_in_and_a_larger_one_does_not(topology: Topology) {
    let service = topology.start().await;
    let url = |number| format!("https://example.com/{number}/{}", "x".repeat(2_000));
    let mut links: Vec<_> = (0..1_001).map(|number| json!({ "url": url(number) })).collect();

    let refusal = service.admin.post("/shorten/batch", json!({ "links": links })).await;
    links.pop();
    let reply = service.admin.post("/shorten/batch", json!({ "links": links })).await;

    assert_eq!(refusal.problem(), (413, "too_large"));
    let made: Vec<_> = results(&reply).iter().map(|result| &result["link"]["code"]).collect();
    let page = service.admin.get("/urls?sort=oldest&limit=1000").await;
    assert_eq!(json!(page.each("links", "code")), json!(made));
    assert_eq!(page.json["next_cursor"], Value::Null);
    assert_eq!(service.follow(made[999].as_str().unwrap()).await, Some(url(999)));
}

async fn racing_batches_create_each_alias_once(topology: Topology) {
    let service = topology.start().await;
    let forwards: Vec<_> = (0..60).map(|n| json!({ "url": URL, "alias": n.to_string() })).collect();
    let backwards: Vec<_> = forwards.iter().rev().cloned().collect();

    let send = |links| service.admin.post("/shorten/batch", json!({ "links": links }));
    let replies = join_all([&forwards, &backwards, &forwards, &backwards].map(send)).await;

    let made = replies.iter().flat_map(results).filter(|result| result["status"] == 201);
    assert_eq!(made.count(), 60);
}
