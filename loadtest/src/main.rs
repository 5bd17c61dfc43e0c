//! Benchmarks, a local cluster and fault drills, all real processes on loopback. Never shipped.

mod bench;
mod catalogue;
mod cluster;
mod faults;
mod paced;
mod seed;
mod visitors;

use clap::Parser;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

#[derive(Debug, Parser)]
enum Command {
    /// Measure speed, memory and storage
    #[command(subcommand)]
    Bench(bench::Bench),
    /// Run the split system behind HAProxy, until Ctrl-C
    Cluster(cluster::Serve),
    /// Break each part of that cluster under load, and judge every answer
    Faults(faults::Faults),
}

/// Starting and stopping servers blocks the main thread, so the load runs on the runtime's worker
/// threads.
#[tokio::main]
async fn main() -> anyhow::Result<()> {
    // The usual 1,024 open files are too few for HAProxy, which inherits this.
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum })?;

    match Command::parse() {
        Command::Bench(bench) => bench.run().await,
        Command::Cluster(cluster) => cluster.run().await,
        Command::Faults(faults) => faults.run().await,
    }
}
