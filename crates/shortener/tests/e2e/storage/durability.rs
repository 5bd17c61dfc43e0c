//! What survives when a node is killed, and how a node drains when it is stopped.

use std::cell::RefCell;
use std::io::{Read, Write};
use std::net::TcpStream;

use futures_util::future::join_all;
use serde_json::json;
use testkit::{Signal, eventually, wait_until};

use crate::support::service::{Topology, URL};

on_both_topologies!(
    every_acknowledged_link_survives_kill_9,
    a_stopping_node_fails_readyz_but_goes_on_serving,
    an_open_request_is_finished_before_the_exit,
);

async fn every_acknowledged_link_survives_kill_9(topology: Topology) {
    let mut service = topology.start().await;
    let acknowledged = RefCell::new(Vec::new());
    let create_until_killed = async |client: usize| {
        for number in 0..10_000 {
            let body = json!({ "url": format!("https://example.com/{client}/{number}") });
            let Ok(reply) = service.admin.try_send("POST", "/shorten", Some(&body)).await else {
                return;
            };
            let mut acknowledged = acknowledged.borrow_mut();
            acknowledged.push((reply.expect(201).string("code"), body["url"].clone()));
            if acknowledged.len() == 300 {
                service.writer.process.signal(Signal::KILL);
            }
        }
        panic!("the node outlived its kill");
    };

    join_all((0..16).map(create_until_killed)).await;
    service.writer.process.wait();
    service.restart_writer().await;

    // The API reads the database, whatever Redis may still hold.
    let acknowledged = acknowledged.into_inner();
    assert!(acknowledged.len() >= 300);
    for (code, url) in acknowledged {
        assert_eq!(service.admin.get(&format!("/urls/{code}")).await.expect(200).json["url"], url);
        assert_eq!(service.follow(&code).await.as_deref(), url.as_str());
    }
}

async fn a_stopping_node_fails_readyz_but_goes_on_serving(topology: Topology) {
    let mut service = topology.start_with(&[("DRAIN_DELAY", "10m")]).await;

    for node in service.nodes() {
        node.process.signal(Signal::TERM);
        eventually("it is not ready", async || node.ops.get("/readyz").await.status == 503).await;
        node.public.get("/readyz").await.expect(503);
        node.public.get("/healthz").await.expect(200);
    }

    let code = service.admin.shorten(URL).await;
    assert_eq!(service.follow(&code).await.as_deref(), Some(URL));
    for node in service.nodes() {
        assert!(node.stop().success(), "a second signal ends the drain");
    }
}

async fn an_open_request_is_finished_before_the_exit(topology: Topology) {
    let mut service = topology.start().await;
    let body = json!({ "url": URL, "alias": "late" }).to_string();
    let mut stream = TcpStream::connect(service.writer.address()).unwrap();
    write!(
        stream,
        "POST /shorten HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {}\r\nExpect: 100-continue\r\n\
         Content-Type: application/json\r\nContent-Length: {}\r\n\r\n",
        testkit::ADMIN_KEY,
        body.len()
    )
    .unwrap();
    let mut go_ahead = [0; 25];
    stream.read_exact(&mut go_ahead).unwrap();
    assert_eq!(&go_ahead, b"HTTP/1.1 100 Continue\r\n\r\n");

    service.writer.process.signal(Signal::TERM);
    wait_until("it stops listening", || TcpStream::connect(service.writer.address()).is_err());
    stream.write_all(body.as_bytes()).unwrap();

    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    assert!(reply.starts_with("HTTP/1.1 201"), "{reply}");
    drop(stream);
    assert!(service.writer.process.wait().success());
}
