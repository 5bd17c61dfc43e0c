//! Suspending and deleting users, and what becomes of their links.

use serde_json::json;
use testkit::eventually;

use crate::support::service::{Topology, URL, codes, create};

on_both_topologies!(
    a_suspended_users_keys_stop_working_and_their_links_do_not,
    a_deleted_users_links_go_to_another_and_the_name_is_free,
    links_being_transferred_to_a_deleted_user_go_to_that_users_successor,
);

async fn a_suspended_users_keys_stop_working_and_their_links_do_not(topology: Topology) {
    let service = topology.start().await;
    let (user, editor) = (service.user("u", "member").await, service.user("e", "editor").await);
    create(&user, "a", json!({})).await.expect(201);
    let suspend = |is_on: bool| json!({ "suspended": is_on });

    editor.patch("/api/users/u", suspend(true)).await.expect(403);
    service.admin.patch("/api/users/admin", suspend(true)).await.expect(422);
    let suspended = service.admin.patch("/api/users/u", suspend(true)).await.expect(200);

    assert_eq!(
        (&suspended.json["suspended"], &*suspended.string("role")),
        (&json!(true), "member")
    );
    eventually("the key stops", async || user.get("/urls").await.status == 401).await;
    assert!(user.get("/urls").await.string("detail").contains("suspended"));
    assert_eq!(service.follow("a").await.as_deref(), Some(URL));

    service.admin.patch("/api/users/u", suspend(false)).await.expect(200);
    eventually("the key works", async || user.get("/urls").await.status == 200).await;
}

async fn a_deleted_users_links_go_to_another_and_the_name_is_free(topology: Topology) {
    let service = topology.start().await;
    let (user, successor) =
        (service.user("u", "member").await, service.user("heir", "editor").await);
    create(&user, "a", json!({ "tags": ["t"] })).await.expect(201);
    user.post("/shorten/batch", json!({ "links": vec![json!({ "url": URL }); 300] }))
        .await
        .expect(200);
    service.person().get("/a").await.expect(301);
    service.until_counted("a", 1).await;

    successor.delete("/api/users/u").await.expect(403);
    for (path, status) in
        [("admin", 403), ("nobody", 404), ("u?transfer_to=u", 422), ("u?transfer_to=x", 422)]
    {
        service.admin.delete(&format!("/api/users/{path}")).await.expect(status);
    }
    service.admin.delete("/api/users/u?transfer_to=heir").await.expect(204);

    assert_eq!(codes(&successor, "owner=heir&limit=1000").await.len(), 301);
    assert_eq!(codes(&successor, "owner=heir&tag=t&sort=clicks").await, ["a"]);
    assert_eq!(service.admin.get("/api/users").await.each("users", "name"), ["heir", "admin"]);
    eventually("the key stops", async || user.get("/urls").await.status == 401).await;
    assert_eq!(codes(&service.user("u", "member").await, "").await, [""; 0]);

    service.admin.delete("/api/users/heir").await.expect(204);
    assert_eq!(service.until_counted("a", 1).await["owner"], "admin");
    assert_eq!(service.follow("a").await.as_deref(), Some(URL));
}

async fn links_being_transferred_to_a_deleted_user_go_to_that_users_successor(topology: Topology) {
    const LINKS: i64 = 5_000;
    let service = topology.start().await;
    let ann = service.user("ann", "member").await;
    for name in ["bob", "cat"] {
        service.user(name, "member").await;
    }
    let file: Vec<_> = (0..LINKS).map(|number| format!("{URL}/{number}")).collect();
    crate::support::service::import(&ann, "", file.join("\n")).await;

    let second = async {
        eventually("ann is gone", async || service.admin.get("/api/users/ann").await.status == 404)
            .await;
        service.admin.delete("/api/users/bob?transfer_to=cat").await
    };
    tokio::join!(service.admin.delete("/api/users/ann?transfer_to=bob"), second);

    let of_cat =
        "SELECT count(*) FROM links WHERE user_id = (SELECT id FROM users WHERE name = 'cat')";
    eventually("cat has them all", async || service.count(of_cat) == LINKS).await;
}
