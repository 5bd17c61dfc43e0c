//! Adding users and changing their roles, and the life of an API key.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use testkit::eventually;

use crate::support::service::Topology;

on_both_topologies!(
    users_are_added_listed_and_read,
    a_new_role_applies_to_existing_keys,
    a_secret_is_shown_once_and_never_logged,
    a_revoked_key_stops_working,
    an_expired_key_stops_working,
    a_wrong_account_field_is_named,
);

async fn users_are_added_listed_and_read(topology: Topology) {
    let service = topology.start().await;
    let admin = &service.admin;

    let made = admin.post("/api/users", json!({ "name": "Ops@example.com" })).await.expect(201);
    admin.post("/api/users", json!({ "name": "desk", "role": "editor" })).await.expect(201);
    let twice = admin.post("/api/users", json!({ "name": "ops@EXAMPLE.com" })).await;

    assert_eq!(made.string("role"), "member");
    assert_eq!(twice.problem(), (409, "name_taken"));
    assert_eq!(admin.get(made.header("location").unwrap()).await.json, made.json);
    assert_eq!(admin.get("/api/users/nobody").await.problem(), (404, "not_found"));
    let first = admin.get("/api/users?limit=2").await;
    assert_eq!(first.each("users", "name"), ["desk", "Ops@example.com"]);
    let rest = admin.get(&format!("/api/users?cursor={}", first.string("next_cursor"))).await;
    assert_eq!(rest.each("users", "name"), ["admin"]);
    assert_eq!(rest.json["next_cursor"], Value::Null);
}

async fn a_new_role_applies_to_existing_keys(topology: Topology) {
    let service = topology.start().await;
    let user = service.user("u", "admin").await;
    user.get("/api/users").await.expect(200);

    service.admin.patch("/api/users/u", json!({ "role": "member" })).await.expect(200);

    eventually("the role holds", async || user.get("/api/users").await.status == 403).await;
    service.admin.patch("/api/users/ADMIN", json!({ "role": "member" })).await.expect(422);
}

async fn a_secret_is_shown_once_and_never_logged(topology: Topology) {
    let service = topology.start_with(&[("LOG_LEVEL", "trace")]).await;

    let made = service.admin.post("/api/keys", json!({ "name": "k" })).await.expect(201);

    let secret = made.string("key");
    let list = service.anonymous.with_key(&secret).get("/api/keys").await.expect(200);
    assert!(secret.starts_with(&list.each("keys", "prefix")[0]));
    let item = service.admin.get(made.header("location").unwrap()).await.expect(200);
    for text in [list.text, item.text, service.writer.process.log()] {
        assert!(!text.contains(&secret) && !text.contains(testkit::ADMIN_KEY), "{text}");
    }
}

#[tokio::test]
async fn no_secret_is_stored() {
    let service = Topology::Split.start().await;

    let made = service.admin.post("/api/keys", json!({ "name": "k" })).await.expect(201);

    let row = service.database().query("SELECT k, encode(digest, 'escape') FROM api_keys k");
    assert!(row.contains(&made.string("prefix")) && !row.contains(&made.string("key")), "{row}");
}

async fn a_revoked_key_stops_working(topology: Topology) {
    let service = topology.start().await;
    let member = service.user("m", "member").await;
    let id = member.get("/api/keys").await.json["keys"][0]["id"].clone();

    member.delete(&format!("/api/keys/{id}")).await.expect(204);

    eventually("the key is refused", async || member.get("/urls").await.status == 401).await;
    assert_eq!(service.admin.get("/api/keys?user=m").await.json["keys"], json!([]));
    service.admin.delete(&format!("/api/keys/{id}")).await.expect(404);
}

async fn an_expired_key_stops_working(topology: Topology) {
    let service = topology.start().await;
    let expires_at = Timestamp::now() + Duration::from_secs(3);
    let key =
        service.admin.post("/api/keys", json!({ "name": "k", "expires_at": expires_at })).await;
    let client = service.anonymous.with_key(&key.expect(201).string("key"));

    eventually("the key expires", async || client.get("/urls").await.status != 200).await;

    assert!(Timestamp::now() >= expires_at);
    assert!(client.get("/urls").await.expect(401).string("detail").contains("expired"));
}

async fn a_wrong_account_field_is_named(topology: Topology) {
    let service = topology.start().await;
    for (path, body, field) in [
        ("/api/users", json!({}), "name"),
        ("/api/users", json!({ "name": "<b>" }), "name"),
        ("/api/users", json!({ "name": "a", "role": "king" }), "role"),
        ("/api/keys", json!({}), "name"),
        ("/api/keys", json!({ "name": "k", "user": "nobody" }), "user"),
        ("/api/keys", json!({ "name": "k", "scopes": [] }), "scopes"),
        ("/api/keys", json!({ "name": "k", "expires_at": "2999-01-01T00:00:00" }), "expires_at"),
        ("/api/keys", json!({ "name": "k", "expires_at": "2001-01-01T00:00:00Z" }), "expires_at"),
    ] {
        let reply = service.admin.post(path, body.clone()).await;

        assert_eq!(reply.problem(), (422, "invalid_field"), "{body}");
        assert_eq!(reply.json["field"], field, "{body}");
    }
}
