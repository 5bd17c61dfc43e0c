//! Which visits count as clicks, and what each value of `--clicks` keeps.

use jiff::Timestamp;
use serde_json::{Value, json};
use testkit::eventually;

use crate::support::past_clicks::PastClicks;
use crate::support::service::{Topology, URL, codes, format_breakdown};

on_both_topologies!(
    people_and_bots_count_separately_and_prefetches_not_at_all,
    a_clean_stop_loses_no_click,
    an_alias_taken_again_starts_from_zero,
    with_totals_only_a_link_has_clicks_but_no_statistics,
    with_counting_off_nothing_is_kept,
);

async fn people_and_bots_count_separately_and_prefetches_not_at_all(topology: Topology) {
    let service = topology.start().await;
    let created = service.admin.post("/shorten", json!({ "url": URL, "alias": "menu" })).await;
    assert_eq!(
        [&created.json["clicks"], &created.json["last_clicked_at"]],
        [&json!(0), &Value::Null]
    );
    let (person, start) = (service.person(), Timestamp::now());

    person.send("HEAD", "/menu", None).await.expect(301);
    for (name, value) in [
        ("sec-purpose", "prefetch;prerender"),
        ("purpose", "prefetch"),
        ("x-moz", "prefetch"),
        ("x-purpose", "preview"),
    ] {
        person.with_header(name, value).get("/menu").await.expect(301);
    }
    service.visitor.get("/menu").await.expect(301);
    service.visitor.with_header("user-agent", "curl/8.5.0").get("/menu").await.expect(301);
    let referred = person.with_header("referer", "https://Example.org/inbox?user=7");
    for (client, path) in [(&referred, "/menu"), (&referred, "/Menu)."), (&person, "/menu")] {
        assert_eq!(client.get(path).await.expect(301).header("set-cookie"), None);
    }

    let link = service.until_counted("menu", 3).await;
    let last: Timestamp = link["last_clicked_at"].as_str().unwrap().parse().unwrap();
    assert!((start..Timestamp::now()).contains(&last), "{last}");
    assert_eq!(link["updated_at"], Value::Null);
    // The counts of several workers can be collected a second apart.
    let statistics = async || service.statistics("/urls/menu/stats").await;
    eventually("bots are counted", async || statistics().await["bot_clicks"] == 2).await;
    let statistics = statistics().await;
    assert_eq!(statistics["clicks"], 3);
    assert_eq!(
        ["referrers", "countries", "browsers", "os", "devices"]
            .map(|name| format_breakdown(&statistics[name])),
        ["example.org=2 null=1", "null=3", "Firefox=3", "linux=3", "desktop=3"]
    );
}

async fn a_clean_stop_loses_no_click(topology: Topology) {
    let mut service = topology.start().await;
    service.alias("a").await;

    for _ in 0..3 {
        service.person().get("/a").await.expect(301);
        service.restart_reader().await;
    }

    service.until_counted("a", 3).await;
}

async fn an_alias_taken_again_starts_from_zero(topology: Topology) {
    let mut service = topology.start().await;
    service.alias("a").await;
    service.person().get("/a").await.expect(301);
    service.until_counted("a", 1).await;
    // This click is still buffered in the node when the link is deleted.
    service.person().get("/a").await.expect(301);

    service.admin.delete("/urls/a").await.expect(204);
    service.alias("a").await;
    service.restart_reader().await;
    service.person().get("/a").await.expect(301);

    service.until_counted("a", 1).await;
    assert_eq!(service.statistics("/urls/a/stats").await["clicks"], 1);
    assert_eq!(service.statistics("/api/stats").await["clicks"], 3);
    assert_eq!(codes(&service.admin, "sort=clicks").await, ["a"]);
}

async fn with_totals_only_a_link_has_clicks_but_no_statistics(topology: Topology) {
    let service = topology.start_with(&[("CLICKS", "totals")]).await;
    service.alias("a").await;

    service.visitor.get("/a").await.expect(301);
    service.person().get("/a").await.expect(301);

    service.until_counted("a", 1).await;
    let statistics = service.statistics("/api/stats").await;
    assert_eq!([&statistics["clicks"], &statistics["bot_clicks"]], [0, 0]);
}

async fn with_counting_off_nothing_is_kept(topology: Topology) {
    let mut service = topology.start_with(&[("CLICKS", "off")]).await;
    service.alias("a").await;

    service.person().get("/a").await.expect(301);
    service.restart_reader().await;

    PastClicks::of(&service).until_aggregated().await;
    service.until_counted("a", 0).await;
}
