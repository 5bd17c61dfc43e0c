//! Health, metrics, logs and the API's own documentation.

use serde_json::{Value, json};
use testkit::Node;

use crate::support::service::{Topology, URL};

on_both_topologies!(
    health_is_on_both_listeners_and_metrics_only_on_one,
    metrics_count_requests_latency_and_pools,
    no_label_comes_from_a_request,
    a_request_id_ties_the_reply_to_the_log,
    visits_are_logged_only_on_request,
    the_api_page_loads_only_its_own_files,
);

fn answered(node: &Node) -> Vec<Value> {
    node.events().into_iter().filter(|event| event["message"] == "answered").collect()
}

async fn health_is_on_both_listeners_and_metrics_only_on_one(topology: Topology) {
    let mut service = topology.start().await;
    for node in service.nodes() {
        for path in ["/healthz", "/readyz"] {
            node.public.get(path).await.expect(200);
            node.ops.get(path).await.expect(200);
        }
        node.ops.get("/metrics").await.expect(200);
        node.public.get("/metrics").await.expect(404);
    }
}

async fn metrics_count_requests_latency_and_pools(topology: Topology) {
    let service = topology.start().await;
    let code = service.admin.shorten(URL).await;
    for path in [&code, &code, "unknown"] {
        service.follow(path).await;
    }

    let (writer, reader) = (&service.writer, service.reader());
    let requests = "shortener_http_requests_total";
    assert_eq!(writer.metric(requests, &[r#"route="POST /shorten""#, r#"status="201""#]).await, 1);
    assert_eq!(reader.metric(requests, &[r#"tier="read""#, r#"status="301""#]).await, 2);
    assert_eq!(reader.metric(requests, &[r#"tier="read""#, r#"status="404""#]).await, 1);
    let latency = "shortener_http_request_duration_seconds_count";
    assert_eq!(reader.metric(latency, &[r#"tier="read""#]).await, 3);
    assert_eq!(reader.metric("shortener_lookups_total", &[]).await, 3);
    let pools = "shortener_db_pool_connections";
    assert!(writer.metric(pools, &[r#"pool="read""#, r#"state="idle""#]).await >= 1);
    assert_eq!(reader.metric(pools, &[r#"pool="lookup""#, r#"state="max""#]).await, 8);
}

async fn no_label_comes_from_a_request(topology: Topology) {
    let service = topology.start().await;
    for (method, path) in [("GET", "/urls/Xyz"), ("GET", "/api/Xyz"), ("XYZ", "/urls")] {
        service.admin.send(method, path, None).await;
    }
    service.visitor.send("XYZ", "/Xyz", None).await;

    for node in [&service.writer, service.reader()] {
        assert!(!node.ops.get("/metrics").await.text.to_lowercase().contains("xyz"));
    }
}

async fn a_request_id_ties_the_reply_to_the_log(topology: Topology) {
    let service = topology.start().await;
    let with_id = |id| service.admin.with_header("x-request-id", id);

    let given = with_id("trace-17").get("/urls?q=private").await;
    let odd = with_id("a \"quoted\" id").post("/shorten", json!({ "url": URL })).await;

    assert_eq!(given.header("x-request-id"), Some("trace-17"));
    assert_eq!(odd.header("x-request-id").map(str::len), Some(16));
    let events = answered(&service.writer);
    for (event, (reply, path)) in events.iter().zip([(given, "/urls"), (odd, "/shorten")]) {
        assert_eq!(event["request_id"].as_str(), reply.header("x-request-id"));
        assert_eq!((&event["path"], &event["status"]), (&json!(path), &json!(reply.status)));
    }
    assert_eq!(events.len(), 2);
    assert!(!service.writer.process.log().contains("private"));
}

async fn visits_are_logged_only_on_request(topology: Topology) {
    for (setting, lines) in [("false", 0), ("true", 1)] {
        let service = topology.start_with(&[("ACCESS_LOG", setting)]).await;

        let reply = service.visitor.get("/unknown").await;

        assert_eq!(answered(service.reader()).len(), lines);
        assert_eq!(reply.header("x-request-id").is_some(), lines == 1);
    }
}

async fn the_api_page_loads_only_its_own_files(topology: Topology) {
    let service = topology.start().await;
    let fetch = async |file| service.anonymous.get(&format!("/api/docs/{file}")).await.expect(200);

    let page = fetch("").await.text;

    let attributes = page.split(" src=\"").skip(1).chain(page.split(" href=\"").skip(1));
    let files: Vec<_> = attributes.filter_map(|rest| rest.split('"').next()).collect();
    assert!(files.len() >= 3, "{page}");
    for file in files {
        assert!(!file.contains("//"), "{file}");
        fetch(file).await;
    }
    let script = fetch("swagger-initializer.js").await.text.replace(' ', "");
    assert!(script.contains(r#""url":"/api/openapi.json""#), "{script}");
    assert!(script.contains(r#""validatorUrl":"none""#), "{script}");
}

#[tokio::test]
async fn a_slow_requests_log_line_says_where_the_time_went() {
    let service = Topology::Single.start().await;
    let other_writer = rusqlite::Connection::open(service.sqlite_file()).unwrap();
    other_writer.execute_batch("BEGIN IMMEDIATE").unwrap();

    let client = service.admin.with_header("x-request-id", "held-up");
    client.post("/shorten", serde_json::json!({ "url": "https://example.com/" })).await.expect(503);

    let mut events = service.writer.events();
    events.retain(|event| event["request_id"] == "held-up");
    let timings = events[0]["timings"].as_str().unwrap();
    let milliseconds = |span: &str| -> u64 {
        let entry = timings.split(", ").find_map(|entry| entry.strip_prefix(span));
        entry.unwrap_or_else(|| panic!("{timings}")).trim().trim_end_matches("ms").parse().unwrap()
    };
    let nested = ["store.insert ", "manage.commit ", "manage.create "].map(milliseconds);
    assert!(nested[0] > 0 && nested.is_sorted(), "{timings}");
}
