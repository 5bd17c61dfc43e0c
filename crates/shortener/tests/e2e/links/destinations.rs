//! Which destinations are accepted, and the form in which they are stored.

use serde_json::{Value, json};

use crate::support::service::{BASE_URL, Topology};

on_both_topologies!(
    accepted_destinations_redirect_in_their_stored_form,
    refused_destinations_make_no_link,
    the_length_limit_is_exact,
    the_operator_can_allow_other_schemes_and_longer_destinations,
);

fn cases(kind: &str) -> Vec<Value> {
    let all: Value = serde_json::from_str(include_str!("../cases/destinations.json")).unwrap();
    let cases = all[kind].as_array().unwrap().clone();
    assert!(!cases.is_empty());
    cases
}

fn url_of_length(length: usize) -> String {
    let start = "https://example.com/#";
    start.to_owned() + &"a".repeat(length - start.len())
}

async fn accepted_destinations_redirect_in_their_stored_form(topology: Topology) {
    let service = topology.start().await;
    for case in cases("accepted") {
        let made = service.admin.post("/shorten", json!({ "url": case["url"] })).await.expect(201);

        assert_eq!(made.json["url"], case["location"], "{case}");
        let location = service.follow(&made.string("code")).await;
        assert_eq!(location.as_deref(), case["location"].as_str(), "{case}");
    }
}

async fn refused_destinations_make_no_link(topology: Topology) {
    let service = topology.start().await;
    let own_link = json!({ "url": format!("{BASE_URL}/abc"), "why": "a short link of our own" });
    for case in cases("refused").into_iter().chain([own_link]) {
        let reply = service.admin.post("/shorten", json!({ "url": case["url"] })).await;

        assert_eq!(reply.problem(), (422, "invalid_url"), "{case}");
        assert_eq!(reply.json["field"], "url");
    }
    assert_eq!(service.admin.get("/urls").await.json["links"], json!([]));
}

async fn the_length_limit_is_exact(topology: Topology) {
    let service = topology.start().await;

    let code = service.admin.shorten(&url_of_length(8_192)).await;
    let refusal = service.admin.post("/shorten", json!({ "url": url_of_length(8_193) })).await;

    assert_eq!(service.follow(&code).await, Some(url_of_length(8_192)));
    assert_eq!(refusal.problem(), (422, "invalid_url"));
}

async fn the_operator_can_allow_other_schemes_and_longer_destinations(topology: Topology) {
    let settings = [("EXTRA_SCHEMES", "mailto,tel"), ("MAX_URL_LENGTH", "65536")];
    let service = topology.start_with(&settings).await;

    for url in ["mailto:team@example.com", "tel:+1-555-0100", &url_of_length(65_536)] {
        let code = service.admin.shorten(url).await;
        assert_eq!(service.follow(&code).await.as_deref(), Some(url));
    }
}
