//! Links that ask a visitor for a password.

use futures_util::future::join_all;
use serde_json::json;

use crate::support::service::{Topology, URL, submit_password};

on_both_topologies!(
    the_right_password_is_answered_with_303_and_can_be_changed_or_removed,
    nothing_but_the_password_gives_the_destination_away,
    wrong_guesses_are_limited_without_locking_others_out,
    a_flood_of_guesses_leaves_other_links_served,
    a_repeat_is_known_by_its_password_which_is_kept_nowhere,
);

const PASSWORD: &str = "open sésame & co";

async fn the_right_password_is_answered_with_303_and_can_be_changed_or_removed(topology: Topology) {
    let service = topology.start().await;
    let fields = json!({ "password": PASSWORD, "forward_query": true, "redirect_status": 307 });
    assert_eq!(service.alias_with("a", fields).await["has_password"], true);
    let person = service.person();

    let form = person.get("/A.?x=1").await.expect(200);
    assert!(form.text.contains(r#"<form method="post" action="/a?x=1">"#), "{}", form.text);
    assert!(
        submit_password(&person, "/a", "open").await.expect(403).text.contains("not the password")
    );
    let opened = submit_password(&person, "/a?x=1", PASSWORD).await;

    assert_eq!(opened.redirect(), (303, Some(&*format!("{URL}?x=1"))));
    assert_eq!(opened.header("cache-control"), Some("no-store"));
    service.until_counted("a", 1).await;

    service.admin.patch("/urls/a", json!({ "password": "new" })).await.expect(200);
    testkit::eventually("it changes", async || {
        submit_password(&person, "/a", PASSWORD).await.status == 403
    })
    .await;
    submit_password(&person, "/a", "new").await.expect(303);
    let open = service.admin.patch("/urls/a", json!({ "password": null })).await;
    assert_eq!(open.json["has_password"], false);
    service.until_visit_gets("a", 307).await;
}

async fn nothing_but_the_password_gives_the_destination_away(topology: Topology) {
    let service = topology.start_with(&[("ALLOW_ANONYMOUS", "true")]).await;
    let rules = json!([{ "os": "linux", "url": "https://example.com/linux" }]);
    let fields =
        json!({ "password": PASSWORD, "rules": rules, "title": "example.com", "max_visits": 1 });
    service.alias_with("a", fields).await;
    let (person, member) = (service.person(), service.user("other", "member").await);

    let mut replies = Vec::new();
    for method in ["GET", "HEAD", "POST", "OPTIONS"] {
        for path in ["/a", "/a+", "/a%2B", "/A).", "/a/", "/a?password=open+s%C3%A9same+%26+co"] {
            replies.push(person.send(method, path, None).await);
        }
    }
    for path in ["/urls/a", "/urls/a/qr", "/urls/a/stats", "/urls?q=example", "/api/stats"] {
        replies.extend([service.anonymous.get(path).await, member.get(path).await]);
    }
    replies.push(
        member.post("/shorten", json!({ "url": "a.example", "alias": "a", "reuse": true })).await,
    );
    replies.extend([
        submit_password(&person, "/a", "").await,
        submit_password(&person, "/a", "wrong").await,
    ]);
    replies.push(submit_password(&person, "/a+", PASSWORD).await);

    for reply in replies {
        assert!(!reply.mentions("example.com"), "{reply:?}");
    }
    assert!(submit_password(&person, "/a", PASSWORD).await.mentions("https://example.com/linux"));
    submit_password(&person, "/a", PASSWORD).await.expect(410);
}

async fn wrong_guesses_are_limited_without_locking_others_out(topology: Topology) {
    let rates =
        [("PASSWORD_RATE", "2"), ("LINK_PASSWORD_RATE", "3"), ("TRUSTED_PROXIES", "127.0.0.1")];
    let service = topology.start_with(&rates).await;
    for alias in ["a", "b"] {
        service.alias_with(alias, json!({ "password": PASSWORD })).await;
    }

    for (client, path, guess, status) in [
        (1, "/a", PASSWORD, 303),
        (1, "/a", PASSWORD, 303),
        (1, "/a", "wrong", 403),
        (1, "/a", "wrong", 403),
        (1, "/a", PASSWORD, 429),
        (1, "/b", PASSWORD, 429),
        (2, "/a", "wrong", 403),
        (2, "/a", "wrong", 403),
        // The link is over its limit, which keeps out only those who guess.
        (3, "/a", PASSWORD, 303),
        (3, "/b", PASSWORD, 303),
    ] {
        let from = service.visitor.with_header("x-forwarded-for", &format!("192.0.2.{client}"));
        let reply = submit_password(&from, path, guess).await;
        assert_eq!(reply.status, status, "client {client} at {path}");
        assert_eq!(reply.header("retry-after").is_some(), status == 429);
    }
}

async fn a_flood_of_guesses_leaves_other_links_served(topology: Topology) {
    let unlimited = [("PASSWORD_RATE", "0"), ("LINK_PASSWORD_RATE", "0"), ("WORKERS", "1")];
    let service = topology.start_with(&unlimited).await;
    service.alias_with("locked", json!({ "password": PASSWORD })).await;
    service.alias("plain").await;

    let flood = join_all((0..200).map(|_| submit_password(&service.visitor, "/locked", "wrong")));
    let mut served = 0;
    let visits = async {
        loop {
            service.visitor.get("/plain").await.expect(301);
            served += 1;
        }
    };
    let guesses = tokio::select! { guesses = flood => guesses, () = visits => unreachable!() };

    // A worker that did the hashing itself would check every guess, and serve few visits meanwhile.
    let count = |status| guesses.iter().filter(|reply| reply.status == status).count();
    assert!(count(503) > 0 && count(403) + count(503) == 200, "{} were checked", count(403));
    assert!(served > count(403), "{served} visits during {} checks", count(403));
}

async fn a_repeat_is_known_by_its_password_which_is_kept_nowhere(topology: Topology) {
    let service = topology.start().await;
    let retrying = service.admin.with_header("idempotency-key", "one");
    let link = |password: &str| json!({ "url": URL, "password": password });

    let first = retrying.post("/shorten", link("hunter2")).await.expect(201);

    assert_eq!(retrying.post("/shorten", link("hunter2")).await.json, first.json);
    assert_eq!(retrying.post("/shorten", link("other")).await.problem().1, "idempotency_mismatch");
    assert!(!first.mentions("hunter2") && !first.mentions("argon2"));
    assert!(!service.writer.process.log().contains("hunter2"));
    service.execute(
        "UPDATE links SET title = 'hashed'
         WHERE options LIKE '%$argon2id$%' AND options NOT LIKE '%hunter2%'
           AND NOT EXISTS (SELECT 1 FROM receipts WHERE links LIKE '%hunter2%')",
    );
    assert_eq!(service.admin.get("/urls").await.each("links", "title"), ["hashed"]);

    let many: Vec<_> = (0..101).map(|number| link(&number.to_string())).collect();
    service.admin.post("/shorten/batch", json!({ "links": many })).await.expect(413);
    let shared =
        service.admin.post("/shorten/batch", json!({ "links": vec![link("one"); 200] })).await;
    let last = shared.json["results"][199]["link"]["code"].as_str().unwrap();
    submit_password(&service.visitor, &format!("/{last}"), "one").await.expect(303);
}
