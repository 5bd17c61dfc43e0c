//! The database is restored while the redirect tier serves. The write tier stops before the dump, so
//! every link is in it, and any 404 is a wrong answer.

use anyhow::{Context, Result, ensure};
use testkit::{binary, output_of};
use tokio::task::spawn_blocking;

use crate::cluster::DATABASE;
use crate::faults::run::DrillRun;

const MANUAL: &str = include_str!("../../../../docs/backups.md");

/// Restores a dump with the commands that `docs/backups.md` gives.
pub async fn by_the_manual(run: &mut DrillRun) -> Result<()> {
    let block = MANUAL.split("```").find(|block| block.contains("pg_restore --dbname"));
    let commands = block.and_then(|block| block.strip_prefix("sh")).context("no commands")?;
    let address = format!("@127.0.0.1:{}/", run.cluster.primary.port());
    restore(run, &commands.replace("@localhost/", &address)).await
}

pub async fn in_place(run: &mut DrillRun) -> Result<()> {
    run.cluster.redis.command(&["FLUSHALL"]);
    // `pg_restore` exits with 1 because it fails to drop the partitions' keys, before it drops
    // their tables.
    restore(run, "pg_restore --clean --if-exists --dbname shortener links.dump || [ $? = 1 ]").await
}

async fn restore(run: &mut DrillRun, commands: &str) -> Result<()> {
    run.inject_fault(|_| ());
    for writer in &mut run.cluster.writers {
        ensure!(writer.stop().success(), "a write node did not stop cleanly");
    }
    let primary = &run.cluster.primary;
    let script = format!(
        r#"program=$1; shortener() {{ "$program" "$@"; }}
           pg_dump --format=custom --file=links.dump
           {commands}"#
    );
    let mut shell = primary.database(DATABASE).client("sh");
    shell.args(["-ec", &script, "sh"]).arg(binary("shortener").get_program());
    shell.current_dir(primary.process.folder());

    spawn_blocking(move || output_of(&mut shell)).await??;

    for writer in &mut run.cluster.writers {
        writer.restart().await;
    }
    run.repair(|_| ());
    Ok(())
}
