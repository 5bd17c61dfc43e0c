//! The baseline for work that PostgreSQL must do: pgbench sending it the bare statement.

use std::fs;

use anyhow::Context;
use tempfile::NamedTempFile;
use testkit::{Database, output_of};

use super::rounds::{Measurement, Rounds};

pub fn run(
    database: &Database,
    script: &str,
    clients: u32,
    rounds: Rounds,
) -> anyhow::Result<Measurement> {
    let file = NamedTempFile::new()?;
    fs::write(&file, script)?;
    let mut command = database.client("pgbench");
    command.args(["--no-vacuum", "--protocol=prepared", "--file"]).arg(file.path());
    command.args([format!("--client={clients}"), format!("--time={}", rounds.seconds)]);
    // Left to choose, the server plans a statement on a partitioned table again each time.
    command.env("PGOPTIONS", "-c plan_cache_mode=force_generic_plan").env("LC_ALL", "C");
    let output = output_of(&mut rounds.cores.as_load(&command))?;

    let after = |label| output.split_once(label)?.1.split_whitespace().next();
    let (done, rate) = after("actually processed:").zip(after("tps =")).context(output.clone())?;
    let (done, rate): (u32, f64) = (done.parse()?, rate.parse()?);
    Ok(Measurement { done, seconds: f64::from(done) / rate, p99_seconds: None })
}
