//! Creating and editing links in the web app, and choosing the period of its statistics.

use serde_json::{Value, json};

use crate::support::browser::Browser;
use crate::support::service::{Service, Topology, URL, codes, create};

on_both_topologies!(
    the_form_sets_every_field_of_the_api,
    a_form_that_is_sent_twice_makes_one_link,
    an_edit_leaves_alone_what_was_not_touched,
    an_edit_of_a_link_that_has_changed_asks_first,
    one_change_reaches_each_ticked_link_and_names_those_it_could_not,
    an_invalid_period_is_explained_on_the_page,
);

async fn link(service: &Service, code: &str) -> Value {
    service.admin.get(&format!("/urls/{code}")).await.expect(200).json
}

async fn the_form_sets_every_field_of_the_api(topology: Topology) {
    let service = topology.start_with(&[("DOMAINS", "go.example")]).await;
    service.user("shop", "member").await;
    let admin = Browser::of(&service, "admin").await;
    let fields = [
        ("url", " example.com/a?x=1#top"),
        ("alias", "docs/año"),
        ("domain", "go.example"),
        ("title", "T"),
        ("tags", "a, b c,"),
        ("external_id", "7"),
        ("owner", "shop"),
        ("redirect_status", "307"),
        ("zone", "Europe/Madrid"),
        ("starts_at", "2031-01-01T12:00"),
        ("expires_at", "2031-07-01T12:00"),
        ("max_visits", "5"),
        ("password", "p"),
        ("forward_query", "true"),
        ("utm_campaign", "a&b"),
        ("rule_os", ""),
        ("rule_country", ""),
        ("rule_language", ""),
        ("rule_url", ""),
        ("rule_os", "ios"),
        ("rule_country", "es, MX"),
        ("rule_language", ""),
        ("rule_url", URL),
    ];

    let page = admin.post("/_/", &fields).await.expect(200);

    let made = link(&service, "docs%2Fa%C3%B1o?domain=go.example").await;
    let expected = json!({
        "url": "https://example.com/a?x=1&utm_campaign=a%26b#top", "title": "T", "tags": ["a", "b c"],
        "external_id": "7", "owner": "shop", "redirect_status": 307, "starts_at": "2031-01-01T11:00:00Z",
        "expires_at": "2031-07-01T10:00:00Z", "max_visits": 5, "has_password": true, "forward_query": true,
        "rules": [{ "os": "ios", "country": ["ES", "MX"], "url": URL }],
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&made[field], value, "{field}");
    }
    let path = "/_/links/docs%2Fa%C3%B1o?domain=go.example";
    assert!(page.text.contains(path));
    assert!(admin.page(path).await.contains("Visitors on iOS, in ES, MX go to"));
}

async fn a_form_that_is_sent_twice_makes_one_link(topology: Topology) {
    let service = topology.start().await;
    let admin = Browser::of(&service, "admin").await;

    for (stamp, url, links) in
        [("1", URL, 1), ("1", URL, 1), ("1", "example.com/b", 2), ("2", URL, 3)]
    {
        admin.post("/_/", &[("stamp", stamp), ("url", url)]).await.expect(200);
        assert_eq!(codes(&service.admin, "").await.len(), links);
    }
    let reused = admin.post("/_/", &[("url", URL), ("reuse", "true")]).await.expect(200);
    assert!(reused.text.contains("You have this link already"));
}

async fn an_edit_leaves_alone_what_was_not_touched(topology: Topology) {
    let service = topology.start().await;
    let fields = json!({
        "title": "Old", "tags": ["a,b"], "expires_at": "2031-01-01T11:00:59.5Z", "password": "p", "max_visits": 5,
        "rules": [{ "os": ["linux"], "url": URL }],
    });
    let mut expected = service.alias_with("a", fields).await;
    let admin = Browser::of(&service, "admin").await;
    let form = [
        ("stamp", "0"),
        ("zone", "Europe/Madrid"),
        ("url", URL),
        ("title", "New"),
        ("kept_tag", "a,b"),
        ("owner", "admin"),
        ("expires_at", "2031-01-01T12:00"),
        ("max_visits", ""),
        ("password", ""),
        ("rule_os", "linux"),
        ("rule_country", ""),
        ("rule_language", ""),
        ("rule_url", URL),
    ];

    assert_eq!(admin.post("/_/links/a/edit", &form).await.redirect(), (303, Some("/_/links/a")));

    let edited = link(&service, "a").await;
    (expected["title"], expected["updated_at"]) = ("New".into(), edited["updated_at"].clone());
    (expected["max_visits"], expected["visits_left"]) = (Value::Null, Value::Null);
    assert_eq!(edited, expected);
}

async fn an_edit_of_a_link_that_has_changed_asks_first(topology: Topology) {
    let service = topology.start().await;
    service.alias_with("a", json!({ "password": "p" })).await;
    let admin = Browser::of(&service, "admin").await;
    let save = async |stamp: &str| {
        admin
            .post(
                "/_/links/a/edit",
                &[("stamp", stamp), ("url", URL), ("title", "Mine"), ("remove_password", "true")],
            )
            .await
    };
    let theirs = service.admin.patch("/urls/a", json!({ "title": "Theirs" })).await;
    let version = theirs.header("etag").unwrap().trim_matches('"');

    let asked = save("0").await.expect(412);

    assert!(
        asked.text.contains(r#"value="Mine""#)
            && asked.text.contains(&format!(r#"name="stamp" value="{version}""#))
    );
    assert!(asked.text.contains("differs from this form in: the title, the owner."));
    assert_eq!(link(&service, "a").await["title"], "Theirs");
    save(version).await.expect(303);
    let saved = link(&service, "a").await;
    assert_eq!((&saved["title"], &saved["has_password"]), (&json!("Mine"), &json!(false)));
}

async fn one_change_reaches_each_ticked_link_and_names_those_it_could_not(topology: Topology) {
    let service = topology.start().await;
    for alias in ["a", "b/c", "unticked"] {
        create(&service.admin, alias, json!({ "tags": ["old", "kept"] })).await.expect(201);
    }
    let admin = Browser::of(&service, "admin").await;
    let change = async |fields: &[(&str, &str)]| {
        admin
            .post(
                "/_/links",
                &[&[("link", "/a"), ("link", "/b/c"), ("back", "/links?q=b")], fields].concat(),
            )
            .await
    };

    let wrong =
        change(&[("action", "save"), ("tags", "new"), ("owner", "nobody")]).await.expect(422);
    let saved = change(&[
        ("action", "save"),
        ("tags", "new"),
        ("remove_tags", "old"),
        ("expires_at", "2031-01-01T00:00"),
    ])
    .await;

    assert!(wrong.text.contains("The owner names nobody") && wrong.text.contains(r#"value="new""#));
    assert_eq!(saved.redirect(), (303, Some("/_/links?q=b")));
    let edited = link(&service, "b%2Fc").await;
    assert_eq!(
        (&edited["tags"], &edited["expires_at"]),
        (&json!(["kept", "new"]), &json!("2031-01-01T00:00:00Z"))
    );
    assert_eq!(codes(&service.admin, "tag=old").await, ["unticked"]);

    service.admin.patch("/urls/a", json!({ "status": "blocked" })).await.expect(200);
    assert!(
        change(&[("action", "disable")]).await.expect(403).text.contains("1 link was not changed")
    );
    assert_eq!(codes(&service.admin, "status=disabled").await, ["b/c"]);
    change(&[("action", "enable")]).await.expect(403);
    assert_eq!(codes(&service.admin, "status=blocked").await, ["a"]);
    change(&[("action", "unblock")]).await.expect(303);
    assert_eq!(link(&service, "a").await["status"], "active");

    service.admin.patch("/urls/a", json!({ "tags": ["x,y", "x"] })).await.expect(200);
    change(&[("action", "save"), ("remove_tags", "x,y")]).await.expect(303);
    assert_eq!(link(&service, "a").await["tags"], json!(["x"]));
}

async fn an_invalid_period_is_explained_on_the_page(topology: Topology) {
    let service = topology.start().await;
    let admin = Browser::of(&service, "admin").await;
    let columns = async |query| {
        admin.page(&format!("/_/overview?{query}")).await.matches(r#"class="column""#).count()
    };

    for (query, count) in [
        ("", 30),
        ("range=24h", 24),
        ("range=7d", 7),
        ("range=12m", 12),
        ("from=2026-02-01&to=2026-02-28", 28),
    ] {
        assert_eq!(columns(query).await, count, "{query}");
    }
    for (query, form_error) in [
        ("from=2026-02-02&to=2026-02-01", "The first day is after the last day."),
        ("from=2026-02-02", "The last day must be a date"),
        ("from=1999-01-01&to=2026-01-01", "is over 10 years before"),
        ("from=9999-12-30&to=9999-12-31", "The first day must be a date"),
    ] {
        assert!(
            admin
                .0
                .get(&format!("/_/overview?{query}"))
                .await
                .expect(422)
                .text
                .contains(form_error),
            "{query}"
        );
    }
}
