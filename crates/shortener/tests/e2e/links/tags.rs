//! Listing, renaming and deleting tags.

use serde_json::json;
use testkit::Client;

use crate::support::service::{Topology, URL, create, encoded};

on_both_topologies!(
    tags_are_listed_by_name_with_the_counts_that_the_caller_may_see,
    renaming_merges_and_deleting_keeps_the_links,
);

/// Lists the tags in pages of two, and formats them as `name=links` with spaces between.
async fn tags(client: &Client, query: &str) -> String {
    let (mut all, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(after) = cursor {
        let page =
            client.get(&format!("/api/tags?limit=2&cursor={after}&{query}")).await.expect(200).json;
        let shown =
            |tag: &serde_json::Value| format!("{}={}", tag["name"].as_str().unwrap(), tag["links"]);
        all.extend(page["tags"].as_array().unwrap().iter().map(shown));
        cursor = page["next_cursor"].as_str().map(str::to_owned);
    }
    all.join(" ")
}

async fn tags_are_listed_by_name_with_the_counts_that_the_caller_may_see(topology: Topology) {
    let service = topology.start().await;
    let member = service.user("m", "member").await;
    service.alias_with("a", json!({ "tags": ["news", "é & ü/%", "Zoo"] })).await;
    service.alias_with("deleted", json!({ "tags": ["news", "old"] })).await;
    service.admin.delete("/urls/deleted").await.expect(204);
    create(&member, "b", json!({ "tags": ["news", "own"] })).await.expect(201);

    assert_eq!(tags(&service.admin, "").await, "Zoo=1 news=2 own=1 é & ü/%=1");
    assert_eq!(tags(&service.admin, "owner=m").await, "news=1 own=1");
    assert_eq!(tags(&member, "").await, "news=1 own=1");
    let odd = format!("/api/tags/{}", encoded("é & ü/%"));
    assert_eq!(service.admin.get(&odd).await.json, json!({ "name": "é & ü/%", "links": 1 }));
    member.get(&odd).await.expect(404);
    member.delete(&odd).await.expect(404);
    member.delete("/api/tags/news?owner=admin").await.expect(403);
    member.get("/api/tags?cursor=00").await.expect(422);
}

async fn renaming_merges_and_deleting_keeps_the_links(topology: Topology) {
    let service = topology.start().await;
    let member = service.user("m", "member").await;
    service.alias_with("others", json!({ "tags": ["old"] })).await;
    create(&member, "both", json!({ "tags": ["old", "x", "new"] })).await.expect(201);
    let many = json!({ "links": vec![json!({ "url": URL, "tags": ["old"] }); 600] });
    member.post("/shorten/batch", many).await.expect(200);

    let renamed = member.patch("/api/tags/old", json!({ "name": "new" })).await.expect(200);

    assert_eq!(renamed.json, json!({ "name": "new", "links": 601 }));
    assert_eq!(member.get("/urls/both").await.json["tags"], json!(["x", "new"]));
    assert_eq!(tags(&service.admin, "").await, "new=601 old=1 x=1");

    service.admin.delete("/api/tags/new").await.expect(204);
    assert_eq!(tags(&service.admin, "").await, "old=1 x=1");
    assert_eq!(service.follow("both").await.as_deref(), Some(URL));
}
