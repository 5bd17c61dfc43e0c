//! The status and headers of a plain redirect, and the answers to paths that are no link.

use serde_json::json;
use testkit::eventually;

use crate::support::service::{BASE_URL, Topology, URL};

on_both_topologies!(
    a_link_answers_301_that_browsers_cache_briefly,
    the_operator_chooses_the_status_and_its_age,
    an_unknown_code_gets_a_page_that_is_not_cached,
    a_code_that_was_just_missing_works_once_it_is_made,
    the_root_and_the_files_that_browsers_ask_for_are_no_codes,
);

async fn a_link_answers_301_that_browsers_cache_briefly(topology: Topology) {
    let service = topology.start().await;
    let path = format!("/{}", service.admin.shorten(URL).await);

    for method in ["GET", "HEAD"] {
        let reply = service.visitor.send(method, &path, None).await;

        assert_eq!(reply.redirect(), (301, Some(URL)));
        assert_eq!(reply.header("cache-control"), Some("private, max-age=90"));
    }
    assert_eq!(
        service.visitor.delete(&path).await.expect(405).header("allow"),
        Some("GET, HEAD, POST")
    );
}

async fn the_operator_chooses_the_status_and_its_age(topology: Topology) {
    for (status, cache_control) in [(308, "private, max-age=3600"), (302, "no-store")] {
        let settings = [("REDIRECT_STATUS", &*status.to_string()), ("REDIRECT_MAX_AGE", "1h")];
        let service = topology.start_with(&settings).await;

        let reply = service.visitor.get(&format!("/{}", service.admin.shorten(URL).await)).await;

        assert_eq!(reply.redirect(), (status, Some(URL)));
        assert_eq!(reply.header("cache-control"), Some(cache_control));
    }
}

async fn an_unknown_code_gets_a_page_that_is_not_cached(topology: Topology) {
    let service = topology.start().await;

    let reply = service.visitor.get("/%3Cscript%3Eunknown").await.expect(404);

    assert_eq!(reply.header("cache-control"), Some("no-store"));
    assert_eq!(reply.header("content-type"), Some("text/html; charset=utf-8"));
    assert!(reply.text.contains("no such link") && !reply.text.contains("script"));
}

async fn a_code_that_was_just_missing_works_once_it_is_made(topology: Topology) {
    let service = topology.start().await;
    service.visitor.get("/soon").await.expect(404);

    service.admin.post("/shorten", json!({ "url": URL, "alias": "soon" })).await.expect(201);

    eventually("it redirects", async || service.follow("soon").await.is_some()).await;
}

async fn the_root_and_the_files_that_browsers_ask_for_are_no_codes(topology: Topology) {
    let service = topology.start().await;

    assert_eq!(service.follow("").await, Some(format!("{BASE_URL}/_/")));
    assert!(service.visitor.get("/robots.txt").await.expect(200).text.contains("Disallow: /api/"));
    service.visitor.get("/favicon.ico").await.expect(204);
}
