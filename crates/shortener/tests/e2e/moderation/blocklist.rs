//! The file of hosts that `--blocklist` refuses as destinations.

use std::fs;

use serde_json::json;
use tempfile::NamedTempFile;
use testkit::{binary, eventually, output_of};

use crate::support::service::{Service, Topology, URL};

on_both_topologies!(
    no_way_of_giving_a_destination_gets_past_the_list,
    the_list_follows_its_file_and_outlasts_a_broken_one,
);

const BAD: &str = "https://login.BAD.example./a";

async fn start(topology: Topology) -> (Service, NamedTempFile) {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, "# Ours\n0.0.0.0 bad.example\n").unwrap();
    let settings = [("BLOCKLIST", file.path().to_str().unwrap()), ("ALLOW_ANONYMOUS", "true")];
    (topology.start_with(&settings).await, file)
}

async fn no_way_of_giving_a_destination_gets_past_the_list(topology: Topology) {
    let (service, file) = start(topology).await;
    service.alias("a").await;
    let (admin, rules) = (&service.admin, json!([{ "os": "ios", "url": BAD }]));

    for (reply, field) in [
        (service.anonymous.post("/shorten", json!({ "url": BAD })).await, "url"),
        (admin.post("/shorten", json!({ "url": URL, "rules": rules })).await, "rules"),
        (admin.patch("/urls/a", json!({ "url": BAD })).await, "url"),
        (admin.patch("/urls/a", json!({ "rules": rules })).await, "rules"),
    ] {
        assert_eq!((reply.problem(), &*reply.string("field")), ((422, "blocked_url"), field));
    }
    let batch = json!({ "links": [{ "url": BAD }, { "url": "notbad.example" }] });
    let results = admin.post("/shorten/batch", batch).await.json["results"].take();
    assert_eq!([&results[0]["status"], &results[1]["status"]], [422, 201]);
    let mut add = binary("shortener");
    add.args(["add", BAD, "--database-url", &service.database_url(), "--blocklist"])
        .arg(file.path());
    assert!(output_of(&mut add).unwrap_err().to_string().contains("has blocked"));
}

async fn the_list_follows_its_file_and_outlasts_a_broken_one(topology: Topology) {
    let (service, file) = start(topology).await;
    service.alias("old").await;
    let status =
        async |url: &str| service.admin.post("/shorten", json!({ "url": url })).await.status;
    let is_stale = async || service.writer.metric("shortener_blocklist_stale", &[]).await == 1;

    fs::write(&file, "example.com\n").unwrap();
    eventually("the new list holds", async || status(URL).await == 422).await;
    assert_eq!(status(BAD).await, 201);

    // An existing link goes on redirecting, but once it is disabled it cannot be enabled again.
    assert_eq!(service.follow("old").await.as_deref(), Some(URL));
    service.admin.patch("/urls/old", json!({ "status": "disabled" })).await.expect(200);
    service.admin.patch("/urls/old", json!({ "status": "active" })).await.expect(422);

    fs::write(&file, "<html>Bad gateway</html>\n").unwrap();
    eventually("it is noticed", is_stale).await;
    assert_eq!(status(URL).await, 422);
    assert!(service.writer.process.log().contains("line 1"));

    fs::write(&file, "").unwrap();
    eventually("it recovers", async || !is_stale().await).await;
    assert_eq!(status(URL).await, 201);
}
