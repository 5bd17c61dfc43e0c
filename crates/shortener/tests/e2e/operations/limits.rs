//! Rate limits, overload and slow clients.

use std::cell::RefCell;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::json;
use testkit::{ADMIN_KEY, Client, Node, Reply, eventually};

use crate::support::service::{Topology, URL};

on_both_topologies!(
    each_key_has_a_rate_of_its_own,
    a_forged_header_does_not_escape_the_anonymous_rate,
    a_forged_header_does_not_escape_the_miss_rate,
    behind_an_undeclared_proxy_misses_are_not_limited,
);

fn from(client: &Client, forwarded_for: &str) -> Client {
    client.with_header("x-forwarded-for", forwarded_for)
}

#[track_caller]
fn assert_limited(reply: &Reply) {
    assert_eq!(reply.status, 429, "{}", reply.text);
    assert!((1..=30).contains(&reply.header("retry-after").unwrap().parse::<u32>().unwrap()));
    assert_eq!(reply.header("cache-control"), Some("no-store"));
}

/// Pairs of a value of `--trusted-proxies` and the `X-Forwarded-For` that a lying client would then
/// send. `N` stands for a number that changes with each request.
const FORGERIES: [(&str, &str); 3] = [
    ("none", "198.51.100.N"),
    ("192.0.2.0/24", "198.51.100.N"),
    ("127.0.0.1", "198.51.100.N, 203.0.113.9"),
];

async fn each_key_has_a_rate_of_its_own(topology: Topology) {
    let service = topology.start_with(&[("KEY_RATE", "2")]).await;
    let member = service.user("m", "member").await;

    let reply = service.admin.get("/urls").await;

    assert_limited(&reply);
    assert_eq!(reply.problem(), (429, "rate_limited"));
    member.get("/urls").await.expect(200);
    member.shorten(URL).await;
    assert_limited(&from(&member, "198.51.100.1").get("/urls").await);
}

async fn a_forged_header_does_not_escape_the_anonymous_rate(topology: Topology) {
    for (trusted, forgery) in FORGERIES {
        let settings =
            [("ALLOW_ANONYMOUS", "1"), ("ANONYMOUS_RATE", "2"), ("TRUSTED_PROXIES", trusted)];
        let service = topology.start_with(&settings).await;
        let create = async |sent: &str| {
            from(&service.anonymous, sent).post("/shorten", json!({ "url": URL })).await
        };

        create(&forgery.replace('N', "1")).await.expect(201);
        create(&forgery.replace('N', "2")).await.expect(201);

        assert_limited(&create(&forgery.replace('N', "3")).await);
        assert_eq!(create("203.0.113.10").await.status == 201, trusted == "127.0.0.1");
        service.admin.shorten(URL).await;
    }
}

async fn a_forged_header_does_not_escape_the_miss_rate(topology: Topology) {
    for (trusted, forgery) in FORGERIES {
        let service =
            topology.start_with(&[("MISS_RATE", "2"), ("TRUSTED_PROXIES", trusted)]).await;
        let known = format!("/{}", service.admin.shorten(URL).await);
        let scanner = |number: &str| from(&service.visitor, &forgery.replace('N', number));
        for _ in 0..5 {
            scanner("0").get(&known).await.expect(301);
        }

        scanner("1").get("/Guess1.").await.expect(404);
        scanner("2").get("/guess2").await.expect(404);

        assert_limited(&scanner("3").get("/guess3").await);
        scanner("4").get(&known).await.expect(301);
        let neighbour = from(&service.visitor, "203.0.113.10").get("/guess3").await;
        assert_eq!(neighbour.status == 404, trusted == "127.0.0.1");
    }
}

#[tokio::test]
async fn a_client_past_its_miss_rate_gets_what_redis_has_and_nothing_from_the_database() {
    let settings =
        [("MISS_RATE", "1"), ("TRUSTED_PROXIES", "127.0.0.1"), ("CLIENT_IP_HEADER", "X-Real-IP")];
    let service = Topology::Split.start_with(&settings).await;
    let (cached, cold) = (service.admin.shorten(URL).await, service.admin.shorten(URL).await);
    service.redis().command(&["DEL", &format!("link:{cold}")]);
    let at = |address| service.visitor.with_header("x-real-ip", address);

    at("2001:db8::1").get("/guess").await.expect(404);

    at("2001:db8::2").get(&format!("/{cached}")).await.expect(301);
    at("2001:db8::3").get(&format!("/{cold}")).await.expect(429);
    at("2001:db8:0:1::1").get(&format!("/{cold}")).await.expect(301);
}

async fn behind_an_undeclared_proxy_misses_are_not_limited(topology: Topology) {
    let service = topology.start_with(&[("MISS_RATE", "1")]).await;

    for guess in 0..5 {
        from(&service.visitor, "198.51.100.1").get(&format!("/{guess}")).await.expect(404);
    }

    assert_eq!(service.reader().process.log().matches("--trusted-proxies is not set").count(), 1);
}

fn send(node: &Node, text: &str) -> TcpStream {
    let mut stream = TcpStream::connect(node.address()).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(40))).unwrap();
    stream.write_all(text.as_bytes()).unwrap();
    stream
}

fn head_without_its_body(path: &str) -> String {
    format!(
        "POST {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {ADMIN_KEY}\r\n\
         Content-Type: application/json\r\nContent-Length: 99\r\n\r\n{{"
    )
}

#[tokio::test]
async fn slow_clients_are_cut_off() {
    let node = Node::single().with_admin_key().start().await;
    let mut after_a_request = send(&node, "GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n");
    assert_ne!(after_a_request.read(&mut [0; 1_024]).unwrap(), 0);
    after_a_request.write_all(b"GET /hea").unwrap();
    let stalled =
        ["", "GET /hea", &head_without_its_body("/shorten")].map(|text| send(&node, text));

    for (case, mut stream) in stalled.into_iter().chain([after_a_request]).enumerate() {
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap_or_else(|error| panic!("case {case}: {error}"));
        assert!(reply.starts_with("HTTP/1.1 408"), "case {case}: {reply}");
    }
}

#[tokio::test]
async fn a_batch_past_the_concurrency_limit_gets_503_and_single_creates_go_on() {
    let node = Node::single().with_admin_key().start().await;
    let batch = async || node.admin().post("/shorten/batch", json!({ "links": [] })).await;

    let open = RefCell::new(Vec::new());

    // The probing batch may hold a permit just when a stalled request asks for it, so each attempt
    // opens more stalled requests.
    eventually("batches are refused", async || {
        let stalled = (0..8).map(|_| send(&node, &head_without_its_body("/shorten/batch")));
        open.borrow_mut().extend(stalled);
        batch().await.problem() == (503, "unavailable")
    })
    .await;
    node.admin().shorten(URL).await;
    drop(open);
    eventually("batches are taken again", async || batch().await.status == 200).await;
}
