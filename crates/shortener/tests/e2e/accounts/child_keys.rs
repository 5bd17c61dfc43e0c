//! Child keys: API keys that were made with another key.

use serde_json::json;
use testkit::{Client, eventually, output_of};

use crate::support::service::Topology;

on_both_topologies!(
    revoking_a_key_revokes_and_names_all_that_came_from_it,
    deleting_an_admin_leaves_the_keys_that_they_made_for_others,
    a_key_can_be_revoked_without_its_children,
    more_keys_give_a_member_no_more_requests,
    a_member_has_a_hundred_keys_at_most,
);

/// Creates a key, and returns its id and a client that sends it.
async fn create_key(maker: &Client, name: &str) -> (String, Client) {
    let made = maker.post("/api/keys", json!({ "name": name })).await.expect(201);
    (made.json["id"].to_string().replace('"', ""), maker.with_key(&made.string("key")))
}

async fn until_refused(client: &Client) {
    eventually("the key stops", async || client.get("/urls").await.status == 401).await;
}

async fn revoking_a_key_revokes_and_names_all_that_came_from_it(topology: Topology) {
    let service = topology.start().await;
    let own = service.user("m", "member").await;
    let (id, stolen) = create_key(&own, "stolen").await;
    let (child_id, child) = create_key(&stolen, "child").await;
    let (_, grandchild) = create_key(&child, "grandchild").await;
    // A thief may revoke the key in the middle, in the hope that its child escapes.
    stolen.delete(&format!("/api/keys/{child_id}?keep_children=true")).await.expect(204);
    let (_, second) = create_key(&stolen, "second").await;

    let reply = own.delete(&format!("/api/keys/{id}")).await.expect(200);

    let mut names = reply.each("also_revoked", "name");
    names.sort();
    assert_eq!(names, ["grandchild", "second"]);
    for client in [&stolen, &grandchild, &second] {
        until_refused(client).await;
    }
    own.get("/urls").await.expect(200);
}

async fn a_key_can_be_revoked_without_its_children(topology: Topology) {
    let service = topology.start().await;
    let (first_id, first) = create_key(&service.admin, "first").await;
    let (second_id, second) = create_key(&first, "second").await;
    let (_, third) = create_key(&second, "third").await;

    third.delete(&format!("/api/keys/{first_id}?keep_children=true")).await.expect(204);
    output_of(&mut service.command(&format!("key revoke {second_id} --keep-children"))).unwrap();

    until_refused(&second).await;
    third.get("/urls").await.expect(200);
}

async fn more_keys_give_a_member_no_more_requests(topology: Topology) {
    let service = topology.start_with(&[("KEY_RATE", "3")]).await;
    let (_, second) = create_key(&service.user("m", "member").await, "second").await;
    let (_, third) = create_key(&second, "third").await;

    third.get("/urls").await.expect(200);

    third.get("/urls").await.expect(429);
}

async fn a_member_has_a_hundred_keys_at_most(topology: Topology) {
    let service = topology.start().await;
    let member = service.user("m", "member").await;
    for _ in 1..100 {
        create_key(&member, "k").await;
    }

    let reply = member.post("/api/keys", json!({ "name": "k" })).await;

    assert!(reply.status == 413 && reply.mentions("100"), "{}", reply.text);
}

async fn deleting_an_admin_leaves_the_keys_that_they_made_for_others(topology: Topology) {
    let service = topology.start().await;
    let ops = service.user("ops", "admin").await;
    let made = ops.post("/api/keys", json!({ "name": "k", "user": "admin" })).await.expect(201);

    service.admin.delete("/api/users/ops").await.expect(204);

    ops.with_key(&made.string("key")).get("/urls").await.expect(200);
}
