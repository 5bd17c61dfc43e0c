//! Serving every route under the path of `--base-url`.

use serde_json::json;

use crate::support::service::{Topology, submit_password};

on_both_topologies!(a_path_in_the_base_url_moves_every_route_under_it);

async fn a_path_in_the_base_url_moves_every_route_under_it(topology: Topology) {
    let service = topology.start_with(&[("BASE_URL", "https://example.com/s/")]).await;
    let (admin, visitor, url) = (&service.admin, &service.visitor, "https://example.com/shop");

    let made = admin.post("/s/shorten", json!({ "url": url, "alias": "a" })).await.expect(201);
    admin
        .post("/s/shorten", json!({ "url": url, "alias": "b", "password": "p" }))
        .await
        .expect(201);

    assert_eq!(made.string("short_url"), "https://example.com/s/a");
    assert_eq!(admin.get(made.header("location").unwrap()).await.json, made.json);
    assert_eq!(visitor.get("/s/a").await.redirect(), (301, Some(url)));
    assert!(visitor.get("/s/a+").await.text.contains(r#"href="/s/a""#));
    assert!(visitor.get("/s/b").await.text.contains(r#"action="/s/b""#));
    submit_password(visitor, "/s/b", "p").await.expect(303);
    for path in ["/a", "/sa", "/", "/robots.txt"] {
        visitor.get(path).await.expect(404);
    }
    admin.get("/urls").await.expect(404);
    admin.post("/s/shorten", json!({ "url": "example.com/s/a" })).await.expect(422);

    for root in ["/s", "/s/"] {
        assert_eq!(visitor.get(root).await.header("location"), Some("https://example.com/s/_/"));
    }
    assert!(visitor.get("/s/robots.txt").await.text.contains("Disallow: /s/api/"));
    assert_eq!(admin.get("/s/api/docs").await.header("location"), Some("/s/api/docs/"));
    assert!(
        admin
            .get("/s/api/docs/swagger-initializer.js")
            .await
            .text
            .contains("\"/s/api/openapi.json\"")
    );
    assert_eq!(admin.get("/s/api/openapi.json").await.json["servers"], json!([{ "url": "/s" }]));
    for path in ["/healthz", "/readyz", "/s/healthz", "/s/readyz"] {
        visitor.get(path).await.expect(200);
    }
    let creates = [r#"route="POST /shorten""#, r#"status="201""#];
    assert_eq!(service.writer.metric("shortener_http_requests_total", &creates).await, 2);
}
