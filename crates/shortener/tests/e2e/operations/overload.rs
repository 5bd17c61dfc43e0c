//! No client can take more than a bounded share of a node's memory or connections.

use std::cell::RefCell;
use std::io::Write;
use std::net::TcpStream;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;
use testkit::{ADMIN_KEY, Client, Node, binary_after, eventually};

use crate::support::service::{Topology, URL};

on_both_topologies!(pages_of_large_links_and_exports_at_once_are_bounded,);

fn send(node: &Node, text: &str) -> TcpStream {
    let mut stream = TcpStream::connect(node.address()).unwrap();
    stream.write_all(text.as_bytes()).unwrap();
    stream
}

#[tokio::test]
async fn idle_connections_do_not_shut_visits_out() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).unwrap();
    // The node can raise a soft limit on open files, but not a hard one.
    for (limit, closes_connections) in [("ulimit -S -n 1024", false), ("ulimit -n 1024", true)] {
        let node = Node::of(binary_after(limit, "shortener"))
            .args(&["serve"])
            .with_admin_key()
            .start()
            .await;
        let code = node.admin().shorten(URL).await;

        let _idle: Vec<_> =
            (0..1_100).map(|_| send(&node, "GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n")).collect();

        Client::new(node.public.base()).get(&format!("/{code}")).await.expect(301);
        assert_eq!(
            node.process.log().contains("too many connections"),
            closes_connections,
            "{limit}"
        );
    }
}

#[tokio::test]
async fn the_large_bodies_of_anonymous_callers_are_bounded_and_hold_up_nobody_else() {
    let node = Node::single().with_admin_key().start().await;
    let yourls = async |title: &str| {
        let form = format!("signature={ADMIN_KEY}&action=version&title={title}");
        node.public
            .post_raw("/yourls-api.php", "application/x-www-form-urlencoded", form)
            .await
            .status
    };
    let (large, open) = ("x".repeat(20_000), RefCell::new(Vec::new()));

    eventually("an anonymous caller's large body is refused", async || {
        for (path, media_type) in [("/yourls-api.php", "x-www-form-urlencoded"), ("/api/v2/links", "json")] {
            let head = format!("POST {path} HTTP/1.1\r\nHost: x\r\nContent-Type: application/{media_type}\r\nContent-Length: 1048576\r\n\r\n");
            open.borrow_mut().extend((0..8).map(|_| send(&node, &head)));
        }
        yourls(&large).await == 503
    })
    .await;

    assert_ne!(yourls("small").await, 503);
    let padded = format!(r#"{{"url": "{URL}"{}}}"#, " ".repeat(20_000));
    node.admin().post_raw("/shorten", "application/json", padded).await.expect(201);
}

async fn pages_of_large_links_and_exports_at_once_are_bounded(topology: Topology) {
    let service = topology.start().await;
    let rule = json!({ "os": "ios", "url": format!("{URL}/{}", "x".repeat(8_000)) });
    let links = vec![json!({ "url": URL, "rules": vec![rule; 20] }); 25];
    for _ in 0..4 {
        service.admin.post("/shorten/batch", json!({ "links": links })).await.expect(200);
    }

    let (mut query, mut count) = (Some(String::new()), 0);
    while let Some(cursor) = query {
        let page = service.admin.get(&format!("/urls?limit=1000{cursor}")).await.expect(200);
        assert!(page.bytes.len() < 5 << 20, "{}", page.bytes.len());
        count += page.each("links", "code").len();
        query = page.json["next_cursor"].as_str().map(|cursor| format!("&cursor={cursor}"));
    }
    assert_eq!(count, 100);

    let export = async || service.admin.get("/api/export?tag=none").await.status;
    let request =
        format!("GET /api/export HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {ADMIN_KEY}\r\n\r\n");
    let stalled = RefCell::new(Vec::new());
    eventually("exports are refused", async || {
        stalled.borrow_mut().extend((0..4).map(|_| send(&service.writer, &request)));
        export().await == 503
    })
    .await;
    drop(stalled);
    eventually("exports are taken again", async || export().await == 200).await;
}
