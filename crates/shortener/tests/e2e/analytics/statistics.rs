//! The statistics routes: ranges, time zones, and sums over many links.

use jiff::Timestamp;
use serde_json::{Value, json};
use shortener_core::clicks::{Campaign, Click, ClickedLink, LinkCounts, pack};
use store::{LinkFilter, PageRequest, Sort};

use crate::support::past_clicks::{PastClicks, batch, click};
use crate::support::service::{Topology, URL, format_breakdown};

on_both_topologies!(
    the_series_follows_the_zone_and_has_its_empty_buckets,
    the_default_is_the_last_thirty_days,
    many_links_add_up_by_tag_and_owner_within_what_the_caller_sees,
    a_wrong_parameter_is_named,
    a_breakdown_has_just_the_ranges_clicks_where_midnight_is_not_on_the_hour,
    a_links_history_follows_it_to_its_new_owner,
    a_tag_may_be_on_many_links,
    a_deleted_link_counts_but_is_not_listed,
    the_figures_come_as_csv_in_which_no_cell_is_a_formula,
);

/// Formats the series as its number of buckets, followed by `start=clicks` for each bucket that has
/// clicks.
fn series(statistics: &Value) -> String {
    let buckets = statistics["series"].as_array().unwrap();
    let clicked = buckets.iter().filter(|bucket| bucket["clicks"] != 0);
    let clicked = clicked.map(|b| format!(" {}={}", b["start"].as_str().unwrap(), b["clicks"]));
    [buckets.len().to_string()].into_iter().chain(clicked).collect()
}

async fn the_series_follows_the_zone_and_has_its_empty_buckets(topology: Topology) {
    let service = topology.start_with(&[("CLICK_RETENTION", "100y")]).await;
    service.alias("a").await;
    let clicks = [
        ("2026-10-24T18:14:59Z", "a.example"),
        ("2026-10-24T18:15:00Z", "b.example"),
        ("2026-10-25T00:30:00Z", "c.example"),
        ("2026-10-25T01:30:00Z", "c.example"),
        ("2026-10-31T23:30:00Z", "d.example"),
    ];
    PastClicks::of(&service)
        .add("a", clicks.map(|(at, host)| click(at.parse().unwrap(), host)))
        .await;
    let ask = async |query| service.statistics(&format!("/urls/a/stats?{query}")).await;

    for (query, expected) in [
        ("from=2026-10-23&to=2026-10-26", "4 2026-10-24T00:00:00Z=2 2026-10-25T00:00:00Z=2"),
        (
            "from=2026-10-24&to=2026-10-25&tz=Asia/Kathmandu",
            "2 2026-10-24T00:00:00+05:45=1 2026-10-25T00:00:00+05:45=3",
        ),
        (
            "from=2026-10-25&to=2026-10-25&tz=Europe/Madrid&interval=hour",
            "25 2026-10-25T02:00:00+02:00=1 2026-10-25T02:00:00+01:00=1",
        ),
        (
            "from=2026-01-01&to=2026-12-31&tz=Europe/Madrid&interval=month",
            "12 2026-10-01T00:00:00+02:00=4 2026-11-01T00:00:00+01:00=1",
        ),
        (
            "from=2026-10-14&to=2026-11-02&interval=week",
            "4 2026-10-19T00:00:00Z=4 2026-10-26T00:00:00Z=1",
        ),
        ("from=2026-10-25T02:30:00+02:00&to=2026-10-25T01:30:00Z", "1 2026-10-25T00:00:00Z=1"),
        ("from=1970-01-01&to=2026-10-24&interval=month", "682 2026-10-01T00:00:00Z=2"),
    ] {
        assert_eq!(series(&ask(query).await), expected, "{query}");
    }
    let day = ask("from=2026-10-25&to=2026-10-25").await;
    assert_eq!((&day["clicks"], &*format_breakdown(&day["referrers"])), (&json!(2), "c.example=2"));
}

async fn the_default_is_the_last_thirty_days(topology: Topology) {
    let service = topology.start().await;

    let statistics = service.statistics("/api/stats").await;

    assert_eq!(series(&statistics), "30");
    assert_eq!((&statistics["clicks"], &statistics["referrers"]), (&json!(0), &json!([])));
}

async fn many_links_add_up_by_tag_and_owner_within_what_the_caller_sees(topology: Topology) {
    let service = topology.start_with(&[("ALLOW_ANONYMOUS", "true")]).await;
    let member = service.user("member", "member").await;
    let links = json!({ "links": [
        { "alias": "a", "url": URL, "tags": ["red"] },
        { "alias": "b", "url": URL, "tags": ["red", "blue"], "owner": "member" },
        { "alias": "c", "url": URL, "owner": "member" },
    ]});
    service.admin.post("/shorten/batch", links).await.expect(200);
    let ownerless = service.anonymous.shorten(URL).await;
    let clicks = [("a", 1), ("b", 2), ("c", 4), (&ownerless, 8)];
    for (code, count) in clicks {
        for _ in 0..count {
            service.person().get(&format!("/{code}")).await.expect(301);
        }
    }
    for (code, count) in clicks {
        service.until_counted(code, count).await;
    }

    for (client, query, expected) in [
        (&service.admin, "", 15),
        (&service.admin, "owner=admin", 1),
        (&service.admin, "owner=member", 6),
        (&service.admin, "tag=red", 3),
        (&service.admin, "tag=red&owner=admin", 1),
        (&service.admin, "tag=green", 0),
        (&member, "", 6),
        (&member, "tag=red", 2),
    ] {
        let reply = client.get(&format!("/api/stats?{query}")).await.expect(200);
        assert_eq!(reply.json["clicks"], expected, "{query}");
    }
    assert_eq!(member.get("/urls/a/stats").await.problem(), (404, "not_found"));
    assert_eq!(member.get("/api/stats?owner=admin").await.problem(), (403, "forbidden"));
    assert_eq!(service.anonymous.get("/api/stats").await.problem(), (401, "unauthenticated"));
    let key = service.admin.post("/api/keys", json!({ "name": "k", "scopes": ["write"] })).await;
    for path in ["/api/stats", "/urls/a/stats"] {
        service.anonymous.with_key(&key.string("key")).get(path).await.expect(403);
    }
}

async fn a_wrong_parameter_is_named(topology: Topology) {
    let service = topology.start().await;
    service.alias("a").await;
    for (query, error, field) in [
        ("tz=Mars/Olympus", "invalid_field", "tz"),
        ("tz=Etc/Unknown", "invalid_field", "tz"),
        ("from=yesterday", "invalid_field", "from"),
        ("to=9999-12-31", "invalid_field", "to"),
        ("from=2026-02-02&to=2026-02-01", "invalid_field", "from"),
        ("interval=year", "invalid_field", "interval"),
        ("country=Spain", "invalid_field", "country"),
        ("device=mobile,-tv", "invalid_field", "device"),
        ("domain=a+b", "invalid_field", "domain"),
        ("format=xml", "invalid_field", "format"),
        ("from=2020-01-01&interval=hour", "invalid_field", "interval"),
        ("timezone=UTC", "unknown_field", "timezone"),
    ] {
        for path in ["/api/stats", "/urls/a/stats"] {
            let reply = service.admin.get(&format!("{path}?{query}")).await;

            assert_eq!(
                (reply.problem(), &*reply.string("field")),
                ((422, error), field),
                "{query}"
            );
        }
    }
}

async fn a_breakdown_has_just_the_ranges_clicks_where_midnight_is_not_on_the_hour(
    topology: Topology,
) {
    let service = topology.start().await;
    service.alias("a").await;
    let before = vec![click("2026-10-24T23:50:00+05:30".parse().unwrap(), "before.example"); 5];
    let after = vec![click("2026-10-25T00:10:00+05:30".parse().unwrap(), "after.example"); 2];
    PastClicks::of(&service).add("a", [before, after].concat()).await;

    let day = service.statistics("/api/stats?from=2026-10-25&to=2026-10-25&tz=Asia/Kolkata").await;

    assert_eq!(
        (&day["clicks"], &*format_breakdown(&day["referrers"])),
        (&json!(2), "after.example=2")
    );
}

async fn a_links_history_follows_it_to_its_new_owner(topology: Topology) {
    let service = topology.start().await;
    let (ann, bob) = (service.user("ann", "member").await, service.user("bob", "member").await);
    service.alias_with("a", json!({ "owner": "ann", "tags": ["x"] })).await;
    let (past, clicks) =
        (PastClicks::of(&service), vec![click(Timestamp::now(), "example.org"); 20]);
    past.add("a", clicks.clone()).await;
    let late = past.batch("a", [clicks[0].clone()]).await;

    service.admin.patch("/urls/a", json!({ "owner": "bob" })).await.expect(200);
    past.writer.append(&late).await.unwrap();
    past.until_aggregated().await;

    for (client, query, expected) in [
        (&service.admin, "owner=bob", 21),
        (&service.admin, "owner=bob&tag=x", 21),
        (&bob, "", 21),
        (&ann, "", 0),
    ] {
        assert_eq!(
            client.get(&format!("/api/stats?{query}")).await.json["clicks"],
            expected,
            "{query}"
        );
    }
}

async fn a_tag_may_be_on_many_links(topology: Topology) {
    let service = topology.start().await;
    for _ in 0..11 {
        let links = vec![json!({ "url": URL, "tags": ["many"] }); 1_000];
        service.admin.post("/shorten/batch", json!({ "links": links })).await.expect(200);
    }
    let (past, page) = (PastClicks::of(&service), PageRequest { limit: 6_000, after: None });
    let links =
        past.stores.links.list(&LinkFilter::default(), Sort::Newest, page).await.unwrap().items;
    let one_click = |link: &shortener_core::Link| {
        let clicked = ClickedLink { id: link.id, owner: link.owner_id() };
        LinkCounts::of(clicked, link.key.clone(), [click(Timestamp::now(), "example.org")])
    };
    past.writer
        .append(&batch(pack(&links.iter().map(one_click).collect::<Vec<_>>())))
        .await
        .unwrap();
    past.until_aggregated().await;

    let statistics = service.statistics("/api/stats?tag=many").await;

    assert_eq!(statistics["clicks"], links.len());
    assert_eq!(format_breakdown(&statistics["tags"]), "many=6000");
    assert_eq!(statistics["links"].as_array().unwrap().len(), 100);
}

async fn a_deleted_link_counts_but_is_not_listed(topology: Topology) {
    let service = topology.start().await;
    let past = PastClicks::of(&service);
    for (alias, clicks) in [("kept", 1), ("deleted", 2)] {
        service.alias_with(alias, json!({ "title": "Menu", "tags": ["x"] })).await;
        past.add(alias, vec![click(Timestamp::now(), "example.org"); clicks]).await;
    }

    service.admin.delete("/urls/deleted").await.expect(204);

    let statistics = service.statistics("/api/stats").await;
    let kept = json!({ "code": "kept", "domain": null, "short_url": "https://sho.example/kept", "title": "Menu", "clicks": 1 });
    assert_eq!((&statistics["clicks"], &statistics["links"]), (&json!(3), &json!([kept])));
    assert_eq!(format_breakdown(&statistics["tags"]), "null=2 x=1");
}

async fn the_figures_come_as_csv_in_which_no_cell_is_a_formula(topology: Topology) {
    let service = topology.start().await;
    service.alias("a").await;
    let campaign = Campaign::of("?utm_campaign=%3Dcmd(),x").map(Into::into);
    let visit =
        Click { campaign, ..click("2026-10-25T09:00:00Z".parse().unwrap(), "l.instagram.com") };
    PastClicks::of(&service).add("a", vec![visit; 2]).await;

    let file =
        service.admin.get("/api/stats?from=2026-10-25&to=2026-10-25&format=csv").await.expect(200);

    assert_eq!(file.header("content-type"), Some("text/csv; charset=utf-8"));
    for line in [
        r#""field","value","clicks","visitors""#,
        r#""total","",2,1"#,
        r#""series","2026-10-25T00:00:00Z",2,1"#,
        r#""links","https://sho.example/a",2,"""#,
        r#""sources","Instagram",2,"""#,
        r#""utm_campaigns","'=cmd(),x",2,"""#,
        r#""domains","sho.example",2,"""#,
    ] {
        assert!(file.text.lines().any(|found| found == line), "{line} is not in {}", file.text);
    }
}
