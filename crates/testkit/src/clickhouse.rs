//! A throwaway ClickHouse server: the real engine, behind the HTTP front in `clickhouse/server.py`.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use reqwest::Url;
use tokio::task::spawn_blocking;

use crate::{Identity, Process, Signal, free_port, output_of, program};

const SERVER: &str = include_str!("../clickhouse/server.py");
/// The only user and password that `server.py` accepts.
const CREDENTIALS: &str = "tester:test-password";
const NOT_OURS: &str = "only a server from `ClickHouse::start` can be made to fail";

/// An empty database on a running ClickHouse server, which is queried through `curl`.
#[derive(Debug)]
pub struct ClickHouse {
    /// The server's process, unless the server is the one in `CLICKHOUSE_URL`.
    process: Option<Process>,
    /// The server's address and credentials.
    server: Url,
    database: String,
}

impl ClickHouse {
    /// Starts a server of its own, which a test can kill or freeze.
    pub fn start() -> Self {
        Self::launch(Process::default(), "http")
    }

    /// Starts a server that accepts only TLS connections.
    pub fn start_with_tls(identity: &Identity) -> Self {
        let process = Process::default();
        fs::write(process.folder().join("crt"), &identity.certificate).expect("a certificate file");
        fs::write(process.folder().join("key"), &identity.key).expect("a key file");
        Self::launch(process, "https")
    }

    /// Creates a database on the server in `CLICKHOUSE_URL`, and drops it afterwards. Without that
    /// variable, this starts a server.
    pub fn any() -> Self {
        let Some(url) = env::var("CLICKHOUSE_URL").ok().filter(|url| !url.is_empty()) else {
            return Self::start();
        };
        let server = Url::parse(&url).expect("CLICKHOUSE_URL is a URL");
        let database = format!("test_{:016x}", rand::random::<u64>());
        Self { process: None, server, database }.with_database()
    }

    fn launch(process: Process, scheme: &str) -> Self {
        fs::write(process.folder().join("server.py"), SERVER).expect("a script file");
        let url = format!("{scheme}://{CREDENTIALS}@127.0.0.1:{}", free_port());
        let server = Url::parse(&url).expect("a valid URL");
        let mut server = Self { process: Some(process), server, database: "test".to_owned() };
        server.restart();
        server.with_database()
    }

    fn with_database(self) -> Self {
        let sql = format!("CREATE DATABASE {}", self.database);
        output_of(self.curl("/").args(["--data-raw", &sql])).expect("a new ClickHouse database");
        self
    }

    /// Starts the server on its port and its data, after it has been killed.
    pub fn restart(&mut self) {
        let port = self.server.port().expect("a URL with a port").to_string();
        let mut command = Command::new(python());
        command.args(["server.py", "data", &port]);
        if self.server.scheme() == "https" {
            command.args(["--tls", "crt", "key"]);
        }
        let process = self.process.as_mut().expect(NOT_OURS);
        process.start(&mut command);
        process.wait_until_ready(|process| process.log().contains("Ready for connections"));
    }

    pub fn kill(&mut self) {
        self.process.as_mut().expect(NOT_OURS).kill();
    }

    /// Stops the server without closing its port, so that requests hang.
    pub fn freeze(&self) {
        self.process.as_ref().expect(NOT_OURS).signal(Signal::STOP);
    }

    pub fn thaw(&self) {
        self.process.as_ref().expect(NOT_OURS).signal(Signal::CONT);
    }

    pub fn url(&self) -> String {
        let mut url = self.server.clone();
        url.set_path(&self.database);
        url.into()
    }

    /// Runs SQL and returns the rows, one per line, with a tab between their values.
    pub async fn query(&self, sql: &str) -> String {
        let mut command = self.curl(&format!("/?database={}", self.database));
        command.args(["--data-raw", sql]);
        reply_to(command).await
    }

    /// Makes the server carry out the next insert, and then close the connection without a reply.
    pub async fn lose_next_reply(&self) {
        assert!(self.process.is_some(), "{NOT_OURS}");
        let mut command = self.curl("/lose-next-reply");
        command.args(["--request", "POST"]);
        reply_to(command).await;
    }

    /// How many replies the server has lost since its last start.
    pub async fn lost_replies(&self) -> u64 {
        assert!(self.process.is_some(), "{NOT_OURS}");
        reply_to(self.curl("/lost-replies")).await.parse().expect("a number")
    }

    fn curl(&self, path: &str) -> Command {
        let mut command = Command::new(program("curl"));
        command.args(["--disable", "--silent", "--show-error", "--fail-with-body"]);
        command.args(["--max-time", "60"]);
        if self.process.is_some() {
            // A test may give its own server a certificate that is meant to be refused.
            command.args(["--insecure", "--noproxy", "*"]);
        }
        command.arg(self.server.join(path).expect("a valid path").as_str());
        command
    }
}

impl Drop for ClickHouse {
    fn drop(&mut self) {
        if self.process.is_none() {
            let sql = format!("DROP DATABASE IF EXISTS {} SYNC", self.database);
            // A panic here would abort a test that is already failing.
            let _ = output_of(self.curl("/").args(["--data-raw", &sql]));
        }
    }
}

async fn reply_to(mut command: Command) -> String {
    let output = spawn_blocking(move || output_of(&mut command)).await;
    output.expect("the thread ends").expect("the ClickHouse request succeeds")
}

/// The Python that has the engine. `make` installs it in the target folder, above this program.
fn python() -> PathBuf {
    let program = env::current_exe().expect("the path of this program");
    program
        .ancestors()
        .map(|folder| folder.join("clickhouse-engine"))
        .find(|folder| folder.join("installed").is_file())
        .expect("ClickHouse's engine is not installed; run `make clickhouse-engine`")
        .join("bin/python")
}
