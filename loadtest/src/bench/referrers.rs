//! What a flood of different referrers costs in memory and storage.

use anyhow::ensure;
use testkit::{BROWSER, Node, Postgres};

use super::fixtures::check_counted;
use super::rounds::Cores;
use super::wrk::{self, Wrk};

/// The arguments of `loadtest bench referrers`.
#[derive(Debug, clap::Args)]
pub struct Referrers {
    /// It stops after the first step that brings the clicks to this many
    #[arg(long, default_value_t = 2_000_000)]
    clicks: u64,
    /// How long each step lasts
    #[arg(long, default_value_t = 5)]
    seconds: u32,
    #[command(flatten)]
    cores: Cores,
}

impl Referrers {
    pub async fn run(self) -> anyhow::Result<()> {
        self.cores.pin_servers()?;
        let postgres = Postgres::start(&[]);
        let database = postgres.new_database();
        let writer = Node::writer(&database.url()).with_admin_key().start().await;
        let reader = Node::reader(&database.url()).start().await;
        let (api, mut clicks) = (writer.admin(), 0);
        let code = api.shorten("https://example.com/").await;

        println!("\n| Different referrers | Redirect node | Write node | Stored detail |");
        println!("| --- | --- | --- | --- |");
        while clicks < self.clicks {
            let headers = [BROWSER.into(), format!("https://rSERIAL.s{clicks}.example/")];
            let wrk = Wrk::new([wrk::visit(&format!("/{code}"), headers)], 64, self.cores)?;
            wrk.expect(301, &reader, self.seconds).await?;
            clicks = check_counted(&reader, &api).await?;

            let link = api.get(&format!("/urls/{code}")).await;
            ensure!(link.json["clicks"] == clicks, "{clicks} clicks gave {}", link.text);
            let stored = database.query("SELECT sum(length(detail)) FROM click_segments");
            let [read, write] = [&reader, &writer].map(|node| node.process.resident_mib());
            println!("| {clicks} | {read} MiB | {write} MiB | {stored} bytes |");
        }
        Ok(())
    }
}
