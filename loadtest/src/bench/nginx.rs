//! The baseline for redirects: nginx with every link in a static map.

use std::fmt::Write;
use std::fs;
use std::net::TcpStream;
use std::process::Command;

use testkit::{Client, Process, free_port, program};

use crate::catalogue::Catalogue;

/// A running nginx that redirects some or all of a catalogue's links.
pub struct Nginx {
    pub client: Client,
    pub process: Process,
}

impl Nginx {
    pub fn start(
        catalogue: &Catalogue,
        numbers: impl IntoIterator<Item = usize>,
    ) -> anyhow::Result<Self> {
        let (mut process, address) = (Process::default(), format!("127.0.0.1:{}", free_port()));
        let mut map = String::new();
        for number in numbers {
            writeln!(map, "{} {:?};", catalogue.path(number), catalogue.url(number))?;
        }
        let folder = process.folder().to_owned();
        let buckets = (4 * map.lines().count()).max(1_024).to_string();
        fs::write(folder.join("links.map"), map)?;
        fs::write(
            folder.join("nginx.conf"),
            include_str!("nginx.conf").replace("ADDRESS", &address).replace("BUCKETS", &buckets),
        )?;

        let mut command = Command::new(program("nginx"));
        process.start(command.arg("-p").arg(folder).args(["-c", "nginx.conf", "-e", "stderr"]));
        process.wait_until_ready(|_| TcpStream::connect(&address).is_ok());
        Ok(Self { client: Client::new(format!("http://{address}")), process })
    }
}
