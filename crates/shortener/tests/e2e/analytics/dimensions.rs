//! What real visits leave in the statistics: their trigger, campaign and country, their visitors, and refusals.

use serde_json::{Value, json};
use testkit::{BROWSER, Client, eventually};

use crate::support::service::{Service, Topology, format_breakdown};

on_both_topologies!(
    a_scan_and_a_campaign_are_read_from_the_visit_and_the_mark_is_not_forwarded,
    a_browser_is_one_visitor_on_all_nodes_and_after_a_restart,
    a_visit_that_a_link_turns_away_is_counted_apart,
    countries_are_known_with_no_set_up,
    salts_and_sketches_of_past_days_are_deleted,
);

const BEHIND_A_PROXY: [(&str, &str); 1] = [("TRUSTED_PROXIES", "127.0.0.1")];

async fn until_statistics_have(service: &Service, field: &str, count: u64) -> Value {
    let has_all = async || service.statistics("/api/stats").await[field].as_u64() >= Some(count);
    eventually("the visits are in the statistics", has_all).await;
    let statistics = service.statistics("/api/stats").await;
    assert_eq!(statistics[field], count);
    statistics
}

async fn a_scan_and_a_campaign_are_read_from_the_visit_and_the_mark_is_not_forwarded(
    topology: Topology,
) {
    let service = topology.start().await;
    let url = "https://example.com/?utm_campaign=Spring+sale";
    service.alias_with("a", json!({ "url": url, "forward_query": true })).await;

    let scan = service.person().get("/a?qr=1").await;
    service.person().get("/a?utm_source=mail&qr=1&utm_medium=print").await.expect(301);
    service.person().get("/a?utm_source=mail").await.expect(301);

    assert_eq!(scan.redirect(), (301, Some(url)));
    let statistics = until_statistics_have(&service, "clicks", 3).await;
    assert_eq!(
        ["triggers", "utm_sources", "utm_mediums", "utm_campaigns"]
            .map(|name| format_breakdown(&statistics[name])),
        ["qr=2 link=1", "mail=2 null=1", "null=2 print=1", "Spring sale=3"]
    );
    let scans = service.statistics("/urls/a/stats?trigger=qr&utm_source=-none").await;
    assert_eq!((&scans["clicks"], &scans["visitors"]), (&json!(1), &Value::Null));
}

async fn a_browser_is_one_visitor_on_all_nodes_and_after_a_restart(topology: Topology) {
    let mut service = topology.start().await;
    service.alias("a").await;
    service.alias("b").await;
    let other_node = service.another_reader().await;
    let today = || jiff::Timestamp::now().as_second() / 86_400;
    let first_day = today();
    let visit = async |node: &Client, path, browser: u8| {
        node.with_header("user-agent", &format!("{BROWSER} {browser}")).get(path).await.expect(301);
    };

    for node in [&service.visitor, &other_node.public] {
        for (path, browser) in [("/a", 1), ("/a", 2), ("/a", 1), ("/b", 1)] {
            visit(node, path, browser).await;
        }
    }
    until_statistics_have(&service, "clicks", 8).await;
    service.restart_reader().await;
    visit(&service.visitor, "/a", 2).await;

    let statistics = until_statistics_have(&service, "clicks", 9).await;
    // A test that runs over midnight in UTC may see each visitor on two days.
    let expected = if today() == first_day { 3..=3 } else { 3..=6 };
    assert!(expected.contains(&statistics["visitors"].as_u64().unwrap()), "{statistics}");
}

async fn a_visit_that_a_link_turns_away_is_counted_apart(topology: Topology) {
    let service = topology.start().await;
    let member = service.user("ann", "member").await;
    service.alias_with("once", json!({ "max_visits": 1 })).await;
    service.alias_with("off", json!({ "owner": "ann" })).await;
    service.alias("deleted").await;
    let expiry = jiff::Timestamp::now() + std::time::Duration::from_secs(2);
    service.alias_with("expired", json!({ "expires_at": expiry })).await;
    service.admin.patch("/urls/off", json!({ "status": "disabled" })).await.expect(200);
    service.admin.delete("/urls/deleted").await.expect(204);
    let has_expired = async || service.person().send("HEAD", "/expired", None).await.status == 410;
    eventually("the link expires", has_expired).await;

    assert!(service.person().get("/once").await.header("location").is_some());
    for code in ["deleted", "off+", "once", "off", "expired", "expired"] {
        service.person().get(&format!("/{code}")).await.expect(410);
    }

    service.until_counted("once", 1).await;
    let statistics = until_statistics_have(&service, "refused", 4).await;
    assert_eq!(format_breakdown(&statistics["browsers"]), "Firefox=1");
    assert_eq!(service.statistics("/urls/expired/stats").await["refused"], 2);
    assert_eq!(member.get("/api/stats").await.json["refused"], 1);
    assert_eq!(service.until_counted("expired", 0).await["last_clicked_at"], Value::Null);
}

/// The addresses only stand in a header. They are from blocks of the Spanish and German research networks.
async fn countries_are_known_with_no_set_up(topology: Topology) {
    let service = topology.start_with(&BEHIND_A_PROXY).await;
    service
        .alias_with(
            "a",
            json!({ "rules": [{ "country": ["ES"], "url": "https://example.com/es" }] }),
        )
        .await;

    for (address, is_spanish) in
        [("130.206.1.1", true), ("2001:638::1", false), ("192.0.2.1", false)]
    {
        let reply = service.person().with_header("x-forwarded-for", address).get("/a").await;

        assert_eq!(reply.header("location").unwrap().ends_with("/es"), is_spanish, "{address}");
    }
    let statistics = until_statistics_have(&service, "clicks", 3).await;
    assert_eq!(format_breakdown(&statistics["countries"]), "DE=1 ES=1 null=1");
    assert_eq!(statistics["visitors"], 3);
}

async fn salts_and_sketches_of_past_days_are_deleted(topology: Topology) {
    let mut service = topology.start().await;
    service.alias("a").await;
    service.person().get("/a").await.expect(301);
    service.until_counted("a", 1).await;
    assert!(service.writer.stop().success());
    service.execute(
        "INSERT INTO visitor_salts SELECT day - 2, salt FROM visitor_salts;
         INSERT INTO visitor_sketches SELECT link_id, day - 3, sketch FROM visitor_sketches",
    );

    service.restart_writer().await;

    let rows = |table| service.count(&format!("SELECT count(*) FROM {table}"));
    let are_gone = async || [rows("visitor_salts"), rows("visitor_sketches")] == [2, 1];
    eventually("only the current ones are left", are_gone).await;
}
