//! HAProxy, with the settings that are shipped in `deploy/`.

use std::fs;
use std::net::{Ipv4Addr, TcpStream};
use std::process::Command;

use crate::{Client, Node, Process, program};

/// A running HAProxy in front of two redirect nodes and two write nodes.
#[derive(Debug)]
pub struct Balancer {
    pub process: Process,
    pub client: Client,
    pub port: u16,
}

impl Balancer {
    pub fn start(port: u16, readers: [&Node; 2], writers: [&Node; 2]) -> Self {
        Self::start_under("", port, readers, writers)
    }

    /// Starts a balancer for a service whose routes are all under `base_path`, such as `/s`.
    pub fn start_under(
        base_path: &str,
        port: u16,
        readers: [&Node; 2],
        writers: [&Node; 2],
    ) -> Self {
        let mut process = Process::default();
        let config = include_str!("../../../deploy/haproxy.cfg");
        fs::write(process.folder().join("haproxy.cfg"), config).expect("a configuration file");

        let mut command = Command::new(program("haproxy"));
        command
            .args(["-db", "-f", "haproxy.cfg"])
            .env("SHORTENER_BIND", format!("127.0.0.1:{port}"));
        command.envs((!base_path.is_empty()).then_some(("SHORTENER_BASE_PATH", base_path)));
        for (tier, nodes) in [("REDIRECT", readers), ("WRITE", writers)] {
            for (number, node) in (1..).zip(nodes) {
                command.env(format!("SHORTENER_{tier}_{number}"), node.address().to_string());
            }
        }
        process.start(&mut command);
        process.wait_until_ready(|_| TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok());
        Self { process, client: Client::new(format!("http://127.0.0.1:{port}")), port }
    }
}
