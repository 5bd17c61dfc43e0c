//! The preview page at `/CODE+`, and what all pages for visitors have in common.

use serde_json::json;

use crate::support::service::{Topology, submit_password};

on_both_topologies!(
    a_plus_shows_the_destination_as_text_and_counts_no_click,
    a_link_that_is_not_active_has_no_preview,
    no_page_has_a_script_or_loads_anything,
);

async fn a_plus_shows_the_destination_as_text_and_counts_no_click(topology: Topology) {
    let service = topology.start_with(&[("EXTRA_SCHEMES", "note")]).await;
    service.alias_with("año", json!({ "url": "https://bücher.example/a?b=1&c" })).await;
    service.alias_with("markup", json!({ "url": "note:<script>x</script>" })).await;

    for path in ["/a%C3%B1o+", "/A%C3%B1o%2B"] {
        let page = service.person().get(path).await.expect(200).text;
        assert!(page.contains("https://<b>xn--bcher-kva.example</b>/a?b=1&#38;c"), "{page}");
        assert!(page.contains(r#"<a href="/a%C3%B1o">"#), "{page}");
    }
    assert!(!service.person().get("/markup+").await.expect(200).text.contains("<script"));

    service.person().get("/a%C3%B1o").await.expect(301);
    service.until_counted("a%C3%B1o", 1).await;
}

async fn a_link_that_is_not_active_has_no_preview(topology: Topology) {
    let service = topology.start().await;
    let unknown = service.visitor.get("/unknown+").await.expect(404).text;
    for (alias, changes, says) in [
        ("a", json!({ "status": "disabled" }), "turned off"),
        ("b", json!({ "status": "blocked" }), "blocked"),
        ("c", json!({ "expires_at": "2020-01-01T00:00:00Z" }), "expired"),
        ("d", json!({ "starts_at": "2999-01-01T00:00:00Z" }), &unknown),
    ] {
        service.alias(alias).await;
        service.admin.patch(&format!("/urls/{alias}"), changes).await.expect(200);

        let reply = service.visitor.get(&format!("/{alias}+")).await;

        assert!(reply.text.contains(says) && !reply.mentions("example.com"), "{reply:?}");
        assert_eq!(reply.status, if alias == "d" { 404 } else { 410 });
    }
}

async fn no_page_has_a_script_or_loads_anything(topology: Topology) {
    let service = topology.start().await;
    service.alias("plain").await;
    service.alias_with("locked", json!({ "password": "p" })).await;
    service.alias_with("once", json!({ "max_visits": 1 })).await;
    service.alias_with("over", json!({ "expires_at": "2020-01-01T00:00:00Z" })).await;

    let mut pages = vec![submit_password(&service.visitor, "/locked", "<script>").await];
    for path in ["/none", "/plain+", "/locked?'onfocus='x", "/once+", "/over"] {
        pages.push(service.visitor.get(path).await);
    }
    for page in pages {
        assert!(page.header("content-security-policy").unwrap().starts_with("default-src 'none'"));
        assert_eq!(page.header("cache-control"), Some("no-store"));
        assert!(
            ["<script", "<link", "src=", "url(", "'on"]
                .iter()
                .all(|mark| !page.text.contains(mark))
        );
        assert!((500..4_000).contains(&page.text.len()), "{}", page.text.len());
    }
}
