//! A throwaway Redis server.

use std::fs;
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::Command;

use crate::{Authority, Process, free_port, output_of, program};

/// A running Redis server, which saves a snapshot only when told to.
#[derive(Debug)]
pub struct Redis {
    pub process: Process,
    port: u16,
    /// The file of the root certificate, if the server accepts only TLS.
    root_certificate: Option<PathBuf>,
    arguments: Vec<&'static str>,
}

impl Redis {
    pub fn start() -> Self {
        Self::start_with("")
    }

    /// Starts a server with these extra lines in its `redis.conf`.
    pub fn start_with(config: &str) -> Self {
        let (port, memory) = (free_port(), "maxmemory 1gb\nmaxmemory-policy allkeys-lru");
        Self::launch(Process::default(), port, &format!("port {port}\n{memory}\n{config}"), &[])
    }

    pub fn start_with_tls(authority: &Authority) -> Self {
        let (process, port) = (Process::default(), free_port());
        let identity = authority.issue("127.0.0.1");
        fs::write(process.folder().join("crt"), identity.certificate).expect("a certificate file");
        fs::write(process.folder().join("key"), identity.key).expect("a key file");
        let config = format!(
            "port 0\ntls-port {port}\ntls-cert-file crt\ntls-key-file key\ntls-auth-clients no"
        );
        Self {
            root_certificate: Some(authority.root_file()),
            ..Self::launch(process, port, &config, &[])
        }
    }

    pub(crate) fn launch(
        process: Process,
        port: u16,
        config: &str,
        flags: &[&'static str],
    ) -> Self {
        let config = format!("bind 127.0.0.1\nsave \"\"\n{config}\n");
        fs::write(process.folder().join("redis.conf"), config).expect("a configuration file");
        let mut server = Self { process, port, root_certificate: None, arguments: flags.to_vec() };
        server.restart();
        server
    }

    /// Starts the server on its port, after it has been stopped or killed, with what it last saved.
    pub fn restart(&mut self) {
        self.process
            .start(Command::new(program("redis-server")).arg("redis.conf").args(&self.arguments));
        let address = self.address();
        self.process.wait_until_ready(|process| {
            let has_loaded =
                ["Ready to accept", "+monitor"].iter().any(|m| process.log().contains(m));
            has_loaded && TcpStream::connect(&address).is_ok()
        });
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    pub fn url(&self) -> String {
        match &self.root_certificate {
            Some(root) => format!("rediss://{}?sslrootcert={}", self.address(), root.display()),
            None => format!("redis://{}", self.address()),
        }
    }

    /// Runs a command and returns the reply as `redis-cli` prints it. In a cluster, the command
    /// goes to the node that has the key.
    #[track_caller]
    pub fn command(&self, words: &[&str]) -> String {
        let mut command = Command::new(program("redis-cli"));
        if let Some(root) = &self.root_certificate {
            command.args(["--tls", "--cacert"]).arg(root);
        }
        output_of(command.args(["-c", "-p", &self.port.to_string()]).args(words))
            .expect("the Redis command succeeds")
    }

    /// The seconds that a key has left, or a negative number if it is not there.
    pub fn ttl(&self, key: &str) -> i64 {
        self.command(&["TTL", key]).parse().expect("TTL gives a number")
    }
}
