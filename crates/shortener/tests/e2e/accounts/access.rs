//! What each role, each scope of a key and an anonymous caller may do.

use serde_json::{Value, json};

use crate::support::service::{Topology, URL, codes};

on_both_topologies!(
    every_route_needs_a_valid_key,
    a_member_cannot_read_another_users_links,
    an_editor_works_on_all_links_but_not_on_accounts,
    a_member_gains_no_rights_through_users_or_keys,
    a_key_makes_no_key_that_does_more_or_lasts_longer,
    scopes_limit_a_key,
    an_anonymous_caller_may_give_a_url_and_no_more,
    either_admin_key_works_while_rotating,
);

async fn every_route_needs_a_valid_key(topology: Topology) {
    let service = topology.start().await;
    let document = service.anonymous.get("/api/openapi.json").await.expect(200).json;
    let callers = [service.anonymous.clone(), service.anonymous.with_key("shk_wrong")];

    let mut tried = 0;
    for (path, operations) in document["paths"].as_object().unwrap() {
        for method in operations.as_object().unwrap().keys() {
            for caller in &callers {
                let reply = caller.send(&method.to_uppercase(), path, None).await;
                assert_eq!(reply.problem(), (401, "unauthenticated"), "{method} {path}");
                assert_eq!(reply.header("www-authenticate"), Some("Bearer"));
                tried += 1;
            }
        }
    }
    assert!(tried >= 24, "{tried}");
}

async fn a_member_cannot_read_another_users_links(topology: Topology) {
    let service = topology.start().await;
    let (owner, other) = (service.user("a", "member").await, service.user("b", "member").await);
    let link = json!({ "url": URL, "alias": "mine", "tags": ["t"], "external_id": "1" });
    owner.post("/shorten", link).await.expect(201);

    let hidden = other.get("/urls/mine").await.expect(404);
    assert_eq!(hidden.json, other.get("/urls/nothing").await.json);
    for query in ["", "q=mine", "tag=t", "external_id=1", "url=example.com/a", "status=active"] {
        assert_eq!(codes(&owner, query).await, ["mine"], "{query}");
        assert_eq!(codes(&other, query).await, [""; 0], "{query}");
    }
    for name in ["a", "nobody"] {
        assert_eq!(other.get(&format!("/urls?owner={name}")).await.problem(), (403, "forbidden"));
        let through_reuse = json!({ "url": URL, "owner": name, "reuse": true });
        assert_eq!(other.post("/shorten", through_reuse).await.problem(), (403, "forbidden"));
    }
}

async fn an_editor_works_on_all_links_but_not_on_accounts(topology: Topology) {
    let service = topology.start().await;
    let (member, editor) = (service.user("m", "member").await, service.user("e", "editor").await);
    let theirs = member.shorten(URL).await;

    let given = editor.post("/shorten", json!({ "url": URL, "owner": "m" })).await.expect(201);

    assert_eq!(given.string("owner"), "m");
    assert_eq!(codes(&member, "").await, [given.string("code"), theirs.clone()]);
    assert_eq!(codes(&editor, "").await, codes(&member, "").await);
    editor.get(&format!("/urls/{theirs}")).await.expect(200);
    editor.get("/api/users").await.expect(403);
    editor.post("/api/keys", json!({ "name": "k", "user": "m" })).await.expect(403);
    assert_eq!(editor.get("/api/keys").await.each("keys", "user"), ["e"]);
}

async fn a_member_gains_no_rights_through_users_or_keys(topology: Topology) {
    let service = topology.start().await;
    let member = service.user("m", "member").await;
    let admins_key = service.admin.post("/api/keys", json!({ "name": "k" })).await.expect(201);
    let admins_key = admins_key.header("location").unwrap();

    for (method, path, body, status) in [
        ("POST", "/api/users", json!({ "name": "new", "role": "admin" }), 403),
        ("POST", "/api/users", json!({ "name": "new", "role": "member" }), 403),
        ("PATCH", "/api/users/m", json!({ "role": "admin" }), 403),
        ("GET", "/api/users", Value::Null, 403),
        ("GET", "/api/users/admin", Value::Null, 403),
        ("POST", "/api/keys", json!({ "name": "k", "user": "admin" }), 403),
        ("POST", "/api/keys", json!({ "name": "k", "role": "admin" }), 422),
        ("POST", "/api/keys", json!({ "name": "k", "scopes": ["admin"] }), 422),
        ("GET", "/api/keys?user=admin", Value::Null, 403),
        ("GET", admins_key, Value::Null, 404),
        ("DELETE", admins_key, Value::Null, 404),
    ] {
        let reply = member.send(method, path, Some(&body).filter(|body| !body.is_null())).await;
        assert_eq!(reply.status, status, "{method} {path} {body}");
    }

    let own = member.post("/api/keys", json!({ "name": "second" })).await.expect(201);
    service.anonymous.with_key(&own.string("key")).get("/api/users").await.expect(403);
    assert_eq!(member.get("/api/keys").await.each("keys", "user"), ["m", "m"]);
    assert_eq!(member.get("/api/users/m").await.string("role"), "member");
    service.admin.get(admins_key).await.expect(200);
}

async fn a_key_makes_no_key_that_does_more_or_lasts_longer(topology: Topology) {
    let service = topology.start().await;
    let limits = json!({ "name": "k", "scopes": ["write"], "expires_at": "2999-01-01T00:00:00Z" });
    let limited = service.admin.post("/api/keys", limits).await.expect(201).string("key");
    let limited = service.anonymous.with_key(&limited);

    for more in [
        json!({ "name": "k", "scopes": ["read"] }),
        json!({ "name": "k", "expires_at": "2999-01-01T00:00:01Z" }),
    ] {
        assert_eq!(limited.post("/api/keys", more).await.problem(), (403, "forbidden"));
    }
    let child = limited.post("/api/keys", json!({ "name": "k", "expires_at": null })).await.json;
    assert_eq!(child["scopes"], json!(["write"]));
    assert_eq!(child["expires_at"], "2999-01-01T00:00:00Z");
}

async fn scopes_limit_a_key(topology: Topology) {
    let service = topology.start().await;
    let with_scope = async |scope| {
        let key = service.admin.post("/api/keys", json!({ "name": "k", "scopes": [scope] })).await;
        service.anonymous.with_key(&key.expect(201).string("key"))
    };
    let (reader, writer) = (with_scope("read").await, with_scope("write").await);
    let code = writer.shorten(URL).await;

    for path in ["/urls", &format!("/urls/{code}"), "/api/users", "/api/keys"] {
        reader.get(path).await.expect(200);
        assert_eq!(writer.get(path).await.problem(), (403, "forbidden"), "{path}");
    }
    for (path, body) in [
        ("/shorten", json!({ "url": URL })),
        ("/shorten/batch", json!({ "links": [{ "url": URL }] })),
        ("/api/users", json!({ "name": "new" })),
        ("/api/keys", json!({ "name": "new" })),
    ] {
        assert_eq!(reader.post(path, body).await.problem(), (403, "forbidden"), "{path}");
    }
    reader.delete("/api/keys/1").await.expect(403);
}

async fn an_anonymous_caller_may_give_a_url_and_no_more(topology: Topology) {
    let service = topology.start_with(&[("ALLOW_ANONYMOUS", "1")]).await;
    let (anonymous, member) = (&service.anonymous, service.user("m", "member").await);

    let made = anonymous.post("/shorten", json!({ "url": URL })).await.expect(201);

    assert_eq!(made.json["owner"], Value::Null);
    assert_eq!(service.follow(&made.string("code")).await.as_deref(), Some(URL));
    assert_eq!(service.admin.get("/urls").await.json["links"], json!([made.json]));
    assert_eq!(codes(&member, "").await, [""; 0]);
    for more in [json!({ "url": URL, "alias": "a" }), json!({ "url": URL, "reuse": true })] {
        anonymous.post("/shorten", more).await.expect(401);
    }
    anonymous.post("/shorten/batch", json!({ "links": [] })).await.expect(401);
    anonymous.get("/urls").await.expect(401);
    anonymous.with_key("wrong").post("/shorten", json!({ "url": URL })).await.expect(401);
}

async fn either_admin_key_works_while_rotating(topology: Topology) {
    let (old, new) = ("o".repeat(32), "n".repeat(32));
    let service = topology.start_with(&[("ADMIN_KEY", &format!("{old} {new}"))]).await;

    for key in [&old, &new] {
        service.anonymous.with_key(key).get("/api/users").await.expect(200);
    }
    service.anonymous.with_key(&format!("{old} {new}")).get("/api/users").await.expect(401);
}
