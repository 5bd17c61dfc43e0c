//! The statistics routes: ranges, time zones, and sums over many links.

use serde_json::{Value, json};

use crate::support::past_clicks::{PastClicks, click};
use crate::support::service::{Topology, URL, format_breakdown};

on_both_topologies!(
    the_series_follows_the_zone_and_has_its_empty_buckets,
    the_default_is_the_last_thirty_days,
    many_links_add_up_by_tag_and_owner_within_what_the_caller_sees,
    a_wrong_parameter_is_named,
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
        ("interval=week", "invalid_field", "interval"),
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
