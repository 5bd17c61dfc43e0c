//! A node: one of the product's own servers, run as the process that an operator would run.

use std::fmt::Debug;
use std::net::SocketAddr;
use std::process::{Command, ExitStatus};
use std::str::FromStr;

use serde_json::Value;

use crate::{Client, Process, Signal, binary, eventually};

/// The admin key that [`NodeBuilder::with_admin_key`] sets and [`Node::admin`] sends.
pub const ADMIN_KEY: &str = "an-admin-key-that-only-tests-ever-use";

/// The arguments and variables of a [`Node`] that has not been started yet.
#[derive(Debug)]
pub struct NodeBuilder(Command);

impl NodeBuilder {
    pub fn args(mut self, arguments: &[&str]) -> Self {
        self.0.args(arguments);
        self
    }

    pub fn env(mut self, variable: &str, value: &str) -> Self {
        self.0.env(variable, value);
        self
    }

    pub fn with_admin_key(self) -> Self {
        self.env("SHORTENER_ADMIN_KEY", ADMIN_KEY)
    }

    /// Starts the node and returns once it listens, which may be before it is ready.
    pub fn spawn(self) -> Node {
        let placeholder = || Client::new("");
        let mut node = Node {
            process: Process::default(),
            command: self.0,
            public: placeholder(),
            ops: placeholder(),
        };
        node.launch();
        node
    }

    /// Starts the node and waits until `/readyz` answers 200.
    pub async fn start(self) -> Node {
        let node = self.spawn();
        node.until_ready().await;
        node
    }
}

/// A running `shortener serve`, `shortener-write` or `redirect-read`. If a test panics, the end of
/// the node's log is printed.
#[derive(Debug)]
pub struct Node {
    pub process: Process,
    /// A client for the public listener, with no key.
    pub public: Client,
    /// A client for the operations listener, which serves metrics and health checks.
    pub ops: Client,
    command: Command,
}

impl Node {
    /// `shortener serve`: both tiers in one process, by default on a SQLite file in the node's
    /// folder.
    pub fn single() -> NodeBuilder {
        Self::of(binary("shortener")).args(&["serve"])
    }

    /// `shortener-write`: a node of the write tier.
    pub fn writer(database_url: &str) -> NodeBuilder {
        Self::of(binary("shortener-write")).env("SHORTENER_DATABASE_URL", database_url)
    }

    /// `redirect-read`: a node of the redirect tier.
    pub fn reader(database_url: &str) -> NodeBuilder {
        Self::of(binary("redirect-read")).env("SHORTENER_DATABASE_URL", database_url)
    }

    /// A node that this command starts, listening on a free port.
    pub fn of(command: Command) -> NodeBuilder {
        NodeBuilder(command).env("SHORTENER_LISTEN", "127.0.0.1:0")
    }

    pub fn address(&self) -> SocketAddr {
        self.public
            .base()
            .trim_start_matches("http://")
            .parse()
            .expect("the node logged an address")
    }

    /// A client for the public listener that sends [`ADMIN_KEY`].
    pub fn admin(&self) -> Client {
        self.public.with_key(ADMIN_KEY)
    }

    /// Starts the node again in the same folder, after it has been stopped or killed.
    pub async fn restart(&mut self) {
        self.launch();
        self.until_ready().await;
    }

    /// Sends SIGTERM and waits for the node to exit.
    pub fn stop(&mut self) -> ExitStatus {
        self.process.signal(Signal::TERM);
        self.process.wait()
    }

    /// The lines of the log that are JSON.
    pub fn events(&self) -> Vec<Value> {
        events(&self.process)
    }

    pub async fn until_it_logs(&self, text: &str) {
        eventually(&format!("it logs: {text}"), async || self.process.log().contains(text)).await;
    }

    /// The sum of the samples of a metric that have all of these `name="value"` labels.
    pub async fn metric(&self, name: &str, labels: &[&str]) -> u64 {
        self.samples::<u64>(name, labels).await.iter().sum()
    }

    /// The value of each sample of a metric that has all of these `name="value"` labels. Panics if
    /// there is none.
    pub async fn samples<T: FromStr<Err: Debug>>(&self, name: &str, labels: &[&str]) -> Vec<T> {
        let scrape = self.ops.get("/metrics").await.expect(200).text;
        let samples = scrape.lines().filter_map(|line| line.rsplit_once(' '));
        let values: Vec<T> = samples
            .filter(|(series, _)| series.split('{').next() == Some(name))
            .filter(|(series, _)| labels.iter().all(|label| series.contains(label)))
            .map(|(_, value)| value.parse().expect("a number"))
            .collect();
        assert!(!values.is_empty(), "no {name} with {labels:?} in:\n{scrape}");
        values
    }

    fn launch(&mut self) {
        let listening = |process: &Process| {
            events(process).into_iter().find(|event| event["message"] == "listening")
        };
        self.process.start(&mut self.command);
        self.process.wait_until_ready(|process| listening(process).is_some());
        let event = listening(&self.process).expect("it was there a moment ago");
        let client = |field| Client::new(format!("http://{}", event[field].as_str().unwrap_or("")));
        (self.public, self.ops) = (client("address"), client("ops_address"));
    }

    async fn until_ready(&self) {
        eventually("the node is ready", async || self.ops.get("/readyz").await.status == 200).await;
    }
}

fn events(process: &Process) -> Vec<Value> {
    process.log().lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

impl Drop for Node {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = self.process.log();
            let last: Vec<_> = log.lines().rev().take(20).collect();
            let last: Vec<_> = last.into_iter().rev().collect();
            eprintln!("--- {}\n{}", self.command.get_program().display(), last.join("\n"));
        }
    }
}
