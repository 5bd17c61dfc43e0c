//! Runs wrk, which sends each request as soon as the last is answered, on a core of its own.

use std::fs;
use std::process::Command;

use anyhow::{Context, ensure};
use serde::Deserialize;
use serde_json::json;
use tempfile::TempDir;
use testkit::{ADMIN_KEY, Node, output_of, program};

use super::fixtures::until_caught_up;
use super::rounds::{Cores, Measurement};
use crate::catalogue::Catalogue;
use crate::visitors::Visitors;

/// What `requests.lua` prints last.
#[derive(Deserialize)]
struct Summary {
    requests: u32,
    seconds: f64,
    p99_seconds: f64,
    errors: u64,
}

/// A prepared wrk load: a set of raw HTTP requests, from which wrk picks at random.
pub struct Wrk {
    folder: TempDir,
    connections: u32,
    cores: Cores,
    is_in_order: bool,
}

impl Wrk {
    pub fn new(
        requests: impl IntoIterator<Item = String>,
        connections: u32,
        cores: Cores,
    ) -> anyhow::Result<Self> {
        let folder = TempDir::new()?;
        let requests: String = requests.into_iter().map(|request| request + "\0").collect();
        fs::write(folder.path().join("requests"), requests)?;
        fs::write(folder.path().join("script.lua"), include_str!("requests.lua"))?;
        Ok(Self { folder, connections, cores, is_in_order: false })
    }

    /// Makes wrk send the requests in their order, so that it repeats none until it has sent them all.
    pub fn in_order(self) -> Self {
        Self { is_in_order: true, ..self }
    }

    /// Runs the load. Fails on a socket error, and on a status of 400 or more.
    pub fn run(&self, base_url: &str, seconds: u32) -> anyhow::Result<Measurement> {
        let mut command = Command::new(program("wrk"));
        command.args(["--threads", "1", "--connections", &self.connections.to_string()]);
        command.args(["--script", "script.lua", "--duration", &seconds.to_string(), base_url]);
        command.args(if self.is_in_order { &["--", "in-order"][..] } else { &[] });
        let output = output_of(self.cores.as_load(&command).current_dir(&self.folder))?;

        let Summary { requests, seconds, p99_seconds, errors } =
            serde_json::from_str(output.lines().last().unwrap_or_default())
                .with_context(|| output.clone())?;
        ensure!(errors == 0 && requests > 0, "requests failed:\n{output}");
        Ok(Measurement { done: requests, seconds, p99_seconds: Some(p99_seconds) })
    }

    /// Runs the load on a node, and fails unless the node's own metrics show that every answer had
    /// this status.
    pub async fn expect(
        &self,
        status: u16,
        node: &Node,
        seconds: u32,
    ) -> anyhow::Result<Measurement> {
        let before = answered(node, status).await;
        let measured = self.run(node.public.base(), seconds)?;
        let (right, all) = (answered(node, status).await - before, measured.done.into());
        ensure!(right >= all, "only {right} of {all} answers had the status {status}");
        Ok(measured)
    }
}

/// Measures a node that aggregates its own clicks. It must not gain by deferring that until the
/// load has stopped, so the CPU time that it takes to catch up is added to the round's.
pub async fn with_deferred_work(
    wrk: &Wrk,
    node: &Node,
    seconds: u32,
) -> anyhow::Result<Measurement> {
    let measured = wrk.expect(301, node, seconds).await?;
    let deferred = until_caught_up(node).await?;
    eprintln!("catching up took {deferred:?} of CPU time");
    Ok(Measurement { seconds: measured.seconds + deferred.as_secs_f64(), ..measured })
}

/// Visits every link on each node, since nginx too starts with them all in its memory.
pub fn fill_memory(nodes: &[&Node], catalogue: &Catalogue, cores: Cores) -> anyhow::Result<()> {
    const MIN_LOADS_PER_SECOND: usize = 15_000;
    let mut visitors = Visitors::seeded();
    let visits =
        (0..catalogue.count).map(|number| visit(&catalogue.path(number), visitors.headers()));
    let wrk = Wrk::new(visits, 64, cores)?.in_order();
    let seconds = (catalogue.count / MIN_LOADS_PER_SECOND + 1).try_into()?;
    nodes.iter().try_for_each(|node| wrk.run(node.public.base(), seconds).map(drop))
}

/// How many requests the node has answered with this status.
pub async fn answered(node: &Node, status: u16) -> u64 {
    let (scrape, label) = (node.ops.get("/metrics").await.text, format!("status=\"{status}\""));
    // A route of the API has no series before its first request.
    if !scrape.contains(&label) {
        return 0;
    }
    node.metric("shortener_http_requests_total", &[&label]).await
}

pub fn visit(path: &str, [agent, referrer]: [String; 2]) -> String {
    request("GET", path, &format!("User-Agent: {agent}\r\nReferer: {referrer}"), "")
}

pub fn api_read(path: &str) -> String {
    request("GET", path, &format!("Authorization: Bearer {ADMIN_KEY}"), "")
}

pub fn create(url: &str) -> String {
    let body = json!({ "url": url }).to_string();
    let headers = format!(
        "Authorization: Bearer {ADMIN_KEY}\r\nContent-Type: application/json\r\nContent-Length: {}",
        body.len()
    );
    request("POST", "/shorten", &headers, &body)
}

fn request(method: &str, path: &str, headers: &str, body: &str) -> String {
    format!("{method} {path} HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n\r\n{body}")
}
