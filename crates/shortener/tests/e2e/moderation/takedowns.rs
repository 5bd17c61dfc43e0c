//! Takedowns, which block all links to a host or of an owner. An *exception* is a link that an
//! admin has unblocked although a takedown covers it.

use serde_json::{Value, json};
use testkit::{Client, eventually};

use crate::support::service::{Service, Topology, URL, codes, create};

on_both_topologies!(
    a_takedown_of_a_host_is_previewed_applied_on_every_node_and_lifted,
    an_owner_cannot_undo_a_takedown,
    a_link_that_a_takedown_has_yet_to_reach_cannot_be_moved_or_deleted,
    deleting_a_user_neither_unblocks_their_links_nor_gives_a_taken_down_owner_more,
    a_link_stays_blocked_while_anything_else_blocks_it,
    links_far_apart_are_all_found,
    the_second_pass_blocks_what_slipped_in_and_spares_an_exception,
    only_an_admin_takes_down_and_must_name_one_thing,
    an_exception_outlasts_other_takedowns_unless_their_preview_shows_it,
    the_web_app_blocks_the_exceptions_that_its_preview_shows,
    a_second_takedown_of_a_host_shows_the_first_and_adds_its_reason,
);

const BAD: &str = "https://bad.example/login";

/// Makes a takedown, asserts that it blocked this many links, and returns its path.
async fn take_down(service: &Service, body: Value, links: u64) -> String {
    let made = service.admin.post("/api/takedowns", body).await.expect(201);
    assert_eq!((&*made.string("status"), &made.json["links"]), ("active", &json!(links)));
    made.header("location").unwrap().to_owned()
}

async fn status(client: &Client, code: &str) -> String {
    client.get(&format!("/urls/{code}")).await.string("status")
}

async fn a_takedown_of_a_host_is_previewed_applied_on_every_node_and_lifted(topology: Topology) {
    let service = topology.start().await;
    let (admin, other) = (&service.admin, service.another_reader().await);
    service.alias_with("host", json!({ "url": BAD })).await;
    service.alias_with("off", json!({ "url": "http://a.b.bad.example.:81/" })).await;
    service.alias_with("rule", json!({ "rules": [{ "os": "ios", "url": BAD }] })).await;
    service.alias_with("near", json!({ "url": "https://notbad.example/bad.example" })).await;
    admin.patch("/urls/off", json!({ "status": "disabled" })).await.expect(200);
    other.public.get("/host").await.expect(301);
    let body = json!({ "host": "*.BAD.example", "reason": "Phishing" });

    let preview = admin.post("/api/takedowns?dry_run=true", body.clone()).await.expect(200);
    assert_eq!((&preview.json["links"], &preview.json["complete"]), (&json!(3), &json!(true)));
    assert_eq!(preview.each("sample", "code"), ["rule", "off", "host"]);
    assert_eq!(codes(admin, "status=blocked").await, [""; 0]);

    let path = take_down(&service, body.clone(), 3).await;
    assert_eq!(codes(admin, "status=blocked").await, ["rule", "off", "host"]);
    eventually("it holds there", async || other.public.get("/host").await.text.contains("blocked"))
        .await;
    assert_eq!(admin.post("/shorten", json!({ "url": BAD })).await.problem(), (422, "blocked_url"));
    assert_eq!(
        admin.post("/api/takedowns", body).await.expect(200).json,
        admin.get(&path).await.json
    );

    admin.delete(&path).await.expect(204);
    assert_eq!([status(admin, "host").await, status(admin, "off").await], ["active", "disabled"]);
    service.until_visit_gets("host", 301).await;
    admin.post("/shorten", json!({ "url": BAD })).await.expect(201);
    let listed = admin.get("/api/takedowns").await;
    let shown = ["host", "reason", "status", "created_by"]
        .map(|field| listed.each("takedowns", field).concat());
    assert_eq!(shown, ["bad.example", "Phishing", "lifted", "admin"]);
}

async fn an_owner_cannot_undo_a_takedown(topology: Topology) {
    let service = topology.start().await;
    let owner = service.user("spammer", "editor").await;
    create(&owner, "a", json!({ "tags": ["t"] })).await.expect(201);
    service.alias("bystander").await;

    let path = take_down(&service, json!({ "owner": "spammer" }), 1).await;

    for changes in
        [json!({ "status": "active" }), json!({ "owner": "admin" }), json!({ "url": URL })]
    {
        owner.patch("/urls/a", changes).await.expect(403);
    }
    owner.delete("/urls/a").await.expect(403);
    owner.delete(&path).await.expect(403);
    create(&owner, "b", json!({})).await.expect(403);
    owner.patch("/urls/bystander", json!({ "owner": "spammer" })).await.expect(403);
    owner.delete("/api/tags/t").await.expect(204);
    service.admin.delete("/api/users/spammer").await.expect(204);
    service.visitor.get("/a").await.expect(410);
    service.visitor.get("/bystander").await.expect(301);

    service.admin.delete(&path).await.expect(204);
    service.until_visit_gets("a", 301).await;
}

async fn a_link_that_a_takedown_has_yet_to_reach_cannot_be_moved_or_deleted(topology: Topology) {
    let service = topology.start().await;
    let (first, second) =
        (service.user("first", "member").await, service.user("second", "member").await);
    create(&first, "by-host", json!({ "url": BAD })).await.expect(201);
    create(&second, "by-owner", json!({})).await.expect(201);

    // These takedowns are inserted without their jobs, so they never reach any link.
    service.execute(
        "INSERT INTO takedowns (host, user_id, created_by, created_at)
         SELECT 'bad.example', NULL, 1, created_at FROM users WHERE name = 'first' UNION ALL
         SELECT NULL, id, 1, created_at FROM users WHERE name = 'second'",
    );
    let is_known =
        async || service.admin.post("/shorten", json!({ "url": BAD })).await.status == 422;
    eventually("the node knows of them", is_known).await;

    for (owner, path) in [(&first, "/urls/by-host"), (&second, "/urls/by-owner")] {
        owner.patch(path, json!({ "url": "https://mirror.example/" })).await.expect(403);
        owner.patch(path, json!({ "title": "Stalling" })).await.expect(403);
        owner.delete(path).await.expect(403);
    }
}

async fn deleting_a_user_neither_unblocks_their_links_nor_gives_a_taken_down_owner_more(
    topology: Topology,
) {
    let service = topology.start().await;
    let (admin, owner) = (&service.admin, service.user("spammer", "member").await);
    service.user("leaver", "member").await;
    create(&owner, "a", json!({ "url": BAD })).await.expect(201);
    let of_host = take_down(&service, json!({ "host": "bad.example" }), 1).await;
    let of_owner = take_down(&service, json!({ "owner": "spammer" }), 0).await;

    admin.delete("/api/users/leaver?transfer_to=spammer").await.expect(403);
    admin.delete("/api/users/spammer").await.expect(204);

    admin.delete(&of_host).await.expect(204);
    assert_eq!(status(admin, "a").await, "blocked");
    admin.delete(&of_owner).await.expect(204);
    assert_eq!(status(admin, "a").await, "active");
}

async fn a_link_stays_blocked_while_anything_else_blocks_it(topology: Topology) {
    let service = topology.start().await;
    let (admin, owner) = (&service.admin, service.user("u", "member").await);
    for alias in ["both", "before", "after"] {
        create(&owner, alias, json!({ "url": BAD })).await.expect(201);
    }
    admin.patch("/urls/before", json!({ "status": "blocked" })).await.expect(200);
    let of_host = take_down(&service, json!({ "host": "bad.example" }), 2).await;
    let of_owner = take_down(&service, json!({ "owner": "u" }), 0).await;
    admin.patch("/urls/after", json!({ "status": "blocked" })).await.expect(200);

    admin.delete(&of_host).await.expect(204);
    assert_eq!(codes(admin, "status=blocked").await, ["after", "before", "both"]);
    admin.delete(&of_owner).await.expect(204);
    assert_eq!(codes(admin, "status=blocked").await, ["after", "before"]);
}

async fn links_far_apart_are_all_found(topology: Topology) {
    let service = topology.start().await;
    // The takedown scans the links in chunks. Some matches are on each side of a chunk's end, and
    // all links have the same creation time.
    service.execute(
        "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 41000)
         INSERT INTO links (id, created_at, url_hash, status, is_alias, shorten_url, domain, url)
         SELECT n, (SELECT created_at FROM users), n, 0, false, 'c' || n, '',
                CASE WHEN n = 1 OR n BETWEEN 20990 AND 21010 OR n BETWEEN 700 AND 1299
                     THEN 'https://bad.example/' ELSE 'https://example.com/' END
         FROM numbers",
    );
    let preview =
        service.admin.post("/api/takedowns", json!({ "host": "bad.example", "dry_run": true }));
    assert_eq!(preview.await.json["links"], 622);

    take_down(&service, json!({ "host": "bad.example" }), 622).await;

    assert_eq!(codes(&service.admin, "status=blocked&limit=1000").await.len(), 622);
}

async fn the_second_pass_blocks_what_slipped_in_and_spares_an_exception(topology: Topology) {
    let mut service = topology.start().await;
    service.alias("late").await;
    service.alias_with("innocent", json!({ "url": BAD })).await;
    take_down(&service, json!({ "host": "bad.example" }), 1).await;
    service.admin.patch("/urls/innocent", json!({ "status": "active" })).await.expect(200);

    // Simulate an edit that was in flight on a node that then died, and make the second pass due.
    service.writer.process.kill();
    service.execute(&format!(
        "UPDATE links SET url = '{BAD}'; UPDATE sweeps SET due_at = (SELECT created_at FROM users)"
    ));
    service.restart_writer().await;

    eventually("it is blocked", async || status(&service.admin, "late").await == "blocked").await;
    assert_eq!(status(&service.admin, "innocent").await, "active");
    for status in ["disabled", "active"] {
        service.admin.patch("/urls/innocent", json!({ "status": status })).await.expect(200);
    }
}

async fn only_an_admin_takes_down_and_must_name_one_thing(topology: Topology) {
    let service = topology.start().await;
    let editor = service.user("e", "editor").await;

    editor.get("/api/takedowns").await.expect(403);
    editor
        .post("/api/takedowns", json!({ "host": "a.example", "dry_run": true }))
        .await
        .expect(403);
    for (body, field) in [
        (json!({}), "host"),
        (json!({ "host": "a.example", "owner": "e" }), "host"),
        (json!({ "host": BAD }), "host"),
        (json!({ "host": "com" }), "host"),
        (json!({ "owner": "nobody" }), "owner"),
    ] {
        assert_eq!(
            service.admin.post("/api/takedowns", body).await.expect(422).string("field"),
            field
        );
    }
    service.admin.delete("/api/takedowns/7").await.expect(404);
    assert_eq!(service.admin.get("/api/takedowns").await.json["takedowns"], json!([]));
}

async fn an_exception_outlasts_other_takedowns_unless_their_preview_shows_it(topology: Topology) {
    let service = topology.start().await;
    let (admin, owner) = (&service.admin, service.user("u", "member").await);
    create(&owner, "fine", json!({ "url": BAD })).await.expect(201);
    let of_host = take_down(&service, json!({ "host": "bad.example" }), 1).await;
    take_down(&service, json!({ "owner": "u" }), 0).await;
    admin.patch("/urls/fine", json!({ "status": "active" })).await.expect(200);

    admin.delete(&of_host).await.expect(204);
    assert_eq!(status(admin, "fine").await, "active");

    let dry_run = json!({ "host": "bad.example", "dry_run": true });
    assert_eq!(admin.post("/api/takedowns", dry_run).await.each("excepted", "code"), ["fine"]);
    let again = take_down(&service, json!({ "host": "bad.example" }), 0).await;
    admin.delete(&again).await.expect(204);
    assert_eq!(status(admin, "fine").await, "active");
    owner.patch("/urls/fine", json!({ "url": URL })).await.expect(403);

    let naming = |url| json!({ "host": "bad.example", "block_excepted": [url] });
    admin.post("/api/takedowns", naming("https://sho.example/other")).await.expect(422);
    take_down(&service, naming("https://sho.example/fine"), 1).await;
    service.until_visit_gets("fine", 410).await;
}

async fn the_web_app_blocks_the_exceptions_that_its_preview_shows(topology: Topology) {
    let service = topology.start().await;
    let owner = service.user("u", "member").await;
    for alias in ["fine", "moved"] {
        create(&owner, alias, json!({ "url": BAD })).await.expect(201);
    }
    take_down(&service, json!({ "host": "bad.example" }), 2).await;
    for path in ["/urls/fine", "/urls/moved"] {
        service.admin.patch(path, json!({ "status": "active" })).await.expect(200);
    }
    owner.patch("/urls/moved", json!({ "url": URL })).await.expect(200);
    let browser = crate::support::browser::Browser::of(&service, "admin").await;

    let preview = browser.post("/_/takedowns", &[("owner", "u")]).await.expect(200).text;

    let fields = preview.split(r#"name="block_excepted" value=""#).skip(1);
    let shown: Vec<_> = fields.filter_map(|rest| rest.split('"').next()).collect();
    assert_eq!(shown, ["https://sho.example/fine"], "a new destination ends an exception");
    let form = [("owner", "u"), ("is_confirmed", "true"), ("block_excepted", shown[0])];
    browser.post("/_/takedowns", &form).await.expect(303);
    assert_eq!(codes(&service.admin, "status=blocked").await, ["moved", "fine"]);
}

async fn a_second_takedown_of_a_host_shows_the_first_and_adds_its_reason(topology: Topology) {
    let service = topology.start().await;
    service.alias_with("a", json!({ "url": BAD })).await;
    take_down(&service, json!({ "host": "bad.example", "reason": "Report 1" }), 1).await;
    let browser = crate::support::browser::Browser::of(&service, "admin").await;

    let preview = browser.post("/_/takedowns", &[("host", "bad.example")]).await.expect(200);
    let second = json!({ "host": "bad.example", "reason": "Report 2" });
    let reason = service.admin.post("/api/takedowns", second).await.expect(200).string("reason");

    assert!(preview.mentions("stands already") && preview.mentions("has blocked 1 link"));
    assert!(reason.contains("Report 1") && reason.contains("Report 2"), "{reason}");
    let page = browser.page("/_/links/a").await;
    assert!(page.contains("Takedown 1, of links to bad.example") && page.contains("Report 2"));
}
