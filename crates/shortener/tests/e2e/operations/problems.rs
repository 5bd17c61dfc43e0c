//! Error responses, which the API gives as `application/problem+json`.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::json;

use crate::support::service::{Topology, URL};

on_both_topologies!(
    a_problem_has_its_media_type_and_says_what_to_do,
    an_unreadable_body_names_its_cause,
    a_wrong_field_is_named,
    a_body_past_its_limit_is_refused_before_it_is_sent,
    unknown_routes_and_methods_are_problems_too,
    a_bug_is_a_500_that_is_logged_with_its_request_and_counted,
    the_apis_page_answers_head,
);

const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";

async fn a_problem_has_its_media_type_and_says_what_to_do(topology: Topology) {
    let service = topology.start().await;

    let reply = service.admin.post("/shorten", json!({ "url": "hello" })).await;

    assert_eq!(reply.header("content-type"), Some("application/problem+json"));
    assert_eq!(reply.header("cache-control"), Some("no-store"));
    let expected = json!({
        "title": "Unprocessable Entity", "status": 422, "error": "invalid_url", "field": "url",
        "detail": "`url` is not a full address; start it with https:// or http://.",
    });
    assert_eq!(reply.json, expected);
}

async fn an_unreadable_body_names_its_cause(topology: Topology) {
    let service = topology.start().await;
    let cases: [(&str, &[u8], _, &str); 9] = [
        (JSON, b"", (400, "malformed_request"), "not JSON"),
        (JSON, br#"{"url": "a.b"} x"#, (400, "malformed_request"), "not JSON"),
        (JSON, b"{\"url\": \"a.b/\xff\"}", (400, "malformed_request"), "not JSON"),
        (JSON, br#"["https://a.b"]"#, (400, "malformed_request"), "JSON object"),
        (JSON, br#"{"url": "a.b", "long_url": "a.c"}"#, (400, "malformed_request"), "`url`"),
        (FORM, br#"{"url": "a.b"}"#, (400, "malformed_request"), "Content-Type"),
        (FORM, b"url=a.b/%E9", (400, "malformed_request"), "UTF-8"),
        (FORM, b"url=a.b/?x=1&y=2", (422, "unknown_field"), "%26"),
        ("text/plain", b"a.b", (415, "unsupported_media_type"), "application/json"),
    ];
    for (media_type, body, problem, hint) in cases {
        let reply = service.admin.post_raw("/shorten", media_type, body).await;

        assert_eq!(reply.problem(), problem, "{}", body.escape_ascii());
        assert!(reply.string("detail").contains(hint), "{}", reply.text);
    }
}

async fn a_wrong_field_is_named(topology: Topology) {
    let service = topology.start().await;
    let many: Vec<_> = (0..21).map(|number| number.to_string()).collect();
    for (field, value, error) in [
        ("url", json!(null), "invalid_url"),
        ("url", json!(7), "invalid_field"),
        ("alias", json!("a".repeat(256)), "invalid_alias"),
        ("title", json!("a".repeat(501)), "invalid_field"),
        ("title", json!("a\u{0}b"), "invalid_field"),
        ("external_id", json!("a".repeat(256)), "invalid_field"),
        ("tags", json!("one"), "invalid_field"),
        ("tags", json!([1]), "invalid_field"),
        ("tags", json!(["a".repeat(65)]), "invalid_field"),
        ("tags", json!(many), "invalid_field"),
        ("reuse", json!("yes"), "invalid_field"),
        ("slug", json!("a"), "unknown_field"),
    ] {
        let mut body = json!({ "url": URL });
        body[field] = value;

        let reply = service.admin.post("/shorten", body).await;

        assert_eq!((reply.problem(), reply.string("field").as_str()), ((422, error), field));
    }
    let in_the_query = service.admin.post("/shorten?alias=a", json!({ "url": URL })).await;
    assert_eq!(in_the_query.problem(), (422, "unknown_field"));
    let widest = |count| "𝄞".repeat(count);
    let at_the_limits = json!({
        "url": URL, "alias": widest(255), "title": widest(500), "external_id": widest(255),
        "tags": many[..19].iter().cloned().chain([widest(64)]).collect::<Vec<_>>(),
    });
    service.admin.post("/shorten", at_the_limits).await.expect(201);
}

async fn a_body_past_its_limit_is_refused_before_it_is_sent(topology: Topology) {
    let service = topology.start().await;
    let answer_to = |path: &str, framing: &str, body: &str| {
        let mut stream = TcpStream::connect(service.writer.address()).unwrap();
        let key = testkit::ADMIN_KEY;
        let head = format!("Host: x\r\nAuthorization: Bearer {key}\r\nContent-Type: {JSON}");
        write!(stream, "POST {path} HTTP/1.1\r\n{head}\r\n{framing}\r\n\r\n{body}").unwrap();
        let mut status_line = [0; 12];
        stream.read_exact(&mut status_line).unwrap();
        status_line
    };

    assert_eq!(&answer_to("/shorten", "Content-Length: 1048577", ""), b"HTTP/1.1 413");
    assert_eq!(&answer_to("/shorten/batch", "Content-Length: 8388609", ""), b"HTTP/1.1 413");
    let chunk = format!("100001\r\n{}\r\n", " ".repeat(0x10_0001));
    assert_eq!(&answer_to("/shorten", "Transfer-Encoding: chunked", &chunk), b"HTTP/1.1 413");
    let mut largest = json!({ "url": URL }).to_string();
    largest += &" ".repeat((1 << 20) - largest.len());
    service.admin.post_raw("/shorten", JSON, largest).await.expect(201);
}

async fn unknown_routes_and_methods_are_problems_too(topology: Topology) {
    let service = topology.start().await;

    let wrong_method = service.admin.get("/shorten").await;

    assert_eq!(wrong_method.problem(), (405, "method_not_allowed"));
    assert_eq!(wrong_method.header("allow"), Some("POST"));
    for path in ["/api/nothing", "/urls/a/b", "/urls/%FF", "/urls/a%00", "/api/keys/x"] {
        assert_eq!(service.admin.get(path).await.problem(), (404, "not_found"), "{path}");
    }
    service.admin.send("HEAD", "/urls", None).await.expect(200);
}

async fn a_bug_is_a_500_that_is_logged_with_its_request_and_counted(topology: Topology) {
    let service = topology.start().await;
    service.alias("a").await;
    service.execute("UPDATE links SET status = 77");

    let reply = service.admin.with_header("x-request-id", "r-17").get("/urls/a").await;

    assert_eq!((reply.problem(), reply.header("retry-after")), ((500, "internal_error"), None));
    let is_its_cause =
        |event: &serde_json::Value| event["level"] == "ERROR" && event.to_string().contains("r-17");
    assert!(service.writer.events().iter().any(is_its_cause), "{}", service.writer.process.log());
    let labels = [r#"tier="write""#, r#"status="500""#];
    assert_eq!(service.writer.metric("shortener_http_requests_total", &labels).await, 1);
}

async fn the_apis_page_answers_head(topology: Topology) {
    let service = topology.start().await;
    for path in ["/api/docs/", "/api/openapi.json"] {
        service.anonymous.send("HEAD", path, None).await.expect(200);
    }
}
