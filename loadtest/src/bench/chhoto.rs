//! Chhoto URL, another shortener in Rust and on SQLite, as a peer to compare redirects with.

use std::net::TcpStream;
use std::path::Path;
use std::process::Command;

use rusqlite::Connection;
use testkit::{Client, Process, free_port};

use crate::catalogue::Catalogue;

/// A running Chhoto that has a catalogue's links.
pub struct Chhoto {
    pub client: Client,
    _process: Process,
}

impl Chhoto {
    /// Starts the program with its fastest settings. It still counts each link's visits.
    pub fn start(program: &Path, catalogue: &Catalogue) -> anyhow::Result<Self> {
        let (mut process, port) = (Process::default(), free_port());
        let file = process.folder().join("links.db");
        let mut command = Command::new(program.canonicalize()?);
        command.env("CHHOTO_DB_URL", &file).env("CHHOTO_LISTEN_PORT", port.to_string()).envs([
            ("CHHOTO_LISTEN_ADDRESS", "127.0.0.1"),
            ("CHHOTO_ALLOW_CAPITAL_LETTERS", "True"),
            ("CHHOTO_SQLITE_USE_WAL_MODE", "True"),
            ("CHHOTO_SQLITE_ENSURE_ACID", "False"),
            ("RUST_LOG", "error"),
        ]);
        let mut start = |process: &mut Process| {
            process.start(&mut command);
            process.wait_until_ready(|_| TcpStream::connect(("127.0.0.1", port)).is_ok());
        };
        // The first start makes the tables. It is ended, so that the program never finds its database locked.
        start(&mut process);
        process.kill();

        let mut connection = Connection::open(file)?;
        let transaction = connection.transaction()?;
        for number in 0..catalogue.count {
            let mut insert = transaction
                .prepare_cached("INSERT INTO urls (short_url, long_url, hits) VALUES (?, ?, 0)")?;
            insert.execute([catalogue.code(number), catalogue.url(number)])?;
        }
        transaction.commit()?;
        drop(connection);
        start(&mut process);
        Ok(Self { client: Client::new(format!("http://127.0.0.1:{port}")), _process: process })
    }
}
