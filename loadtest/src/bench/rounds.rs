//! Measuring in rounds. In each round, every contender (a server, or the baseline that it is
//! compared with) is measured once, so that a drift in the machine's speed affects all alike.

use std::process::Command;

use anyhow::Context;
use rustix::thread::{CpuSet, Pid, sched_getaffinity, sched_setaffinity};
use testkit::{Process, program};

/// The arguments that say how often, how long and on which cores a benchmark measures.
#[derive(Debug, Clone, Copy, clap::Args)]
pub struct Rounds {
    /// How often each contender is measured
    #[arg(long = "rounds", value_name = "ROUNDS", default_value_t = 5)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    pub count: u32,
    /// How long each measurement lasts
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    pub seconds: u32,
    #[command(flatten)]
    pub cores: Cores,
}

/// The arguments that keep the servers and the load generator on separate CPU cores.
#[derive(Debug, Clone, Copy, clap::Args)]
pub struct Cores {
    /// The core of the server and its stores
    #[arg(long, default_value_t = 0)]
    server_cpu: usize,
    /// The core of the load
    #[arg(long, default_value_t = 1)]
    load_cpu: usize,
}

impl Cores {
    /// Pins this thread to the servers' core, which every server that it then starts inherits.
    pub fn pin_servers(self) -> anyhow::Result<()> {
        pin_this_thread(self.server_cpu)
    }

    /// Does `work` while this thread and these running servers are pinned to the servers' core. A server that `work`
    /// starts stays there.
    pub async fn with_pinned<T>(
        self,
        servers: &[&Process],
        work: impl Future<Output = anyhow::Result<T>>,
    ) -> anyhow::Result<T> {
        let all = sched_getaffinity(None)?;
        self.pin_servers()?;
        share_affinity(servers)?;
        let outcome = work.await;
        sched_setaffinity(None, &all)?;
        share_affinity(servers).and(outcome)
    }

    pub fn pin_load(self) -> anyhow::Result<()> {
        pin_this_thread(self.load_cpu)
    }

    /// Wraps a command so that it runs on the load generator's core.
    pub fn as_load(self, command: &Command) -> Command {
        let mut pinned = Command::new(program("taskset"));
        pinned.args(["--cpu-list", &self.load_cpu.to_string()]);
        pinned.arg(command.get_program()).args(command.get_args());
        pinned.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        pinned
    }
}

/// Lets the main threads of these servers and of their children run on the same cores as this thread.
fn share_affinity(servers: &[&Process]) -> anyhow::Result<()> {
    let cpus = sched_getaffinity(None)?;
    let pid = |id: u32| Pid::from_raw(id.cast_signed());
    for server in servers {
        sched_setaffinity(pid(server.id()), &cpus)?;
        for child in server.children() {
            // A child may have ended since it was listed.
            let _ = sched_setaffinity(pid(child), &cpus);
        }
    }
    Ok(())
}

fn pin_this_thread(cpu: usize) -> anyhow::Result<()> {
    let mut cpus = CpuSet::new();
    cpus.set(cpu.min(CpuSet::MAX_CPU - 1));
    sched_setaffinity(None, &cpus).with_context(|| format!("cannot run on core {cpu}"))
}

/// One contender's result in one round.
#[derive(Debug, Clone, Copy)]
pub struct Measurement {
    /// How many requests or statements were completed.
    pub done: u32,
    pub seconds: f64,
    pub p99_seconds: Option<f64>,
}

impl Measurement {
    fn rate(&self) -> f64 {
        f64::from(self.done) / self.seconds
    }
}

/// One contender's measurements, one for each round.
#[derive(Debug)]
pub struct Series {
    name: String,
    rounds: Vec<Measurement>,
}

impl Series {
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), rounds: Vec::new() }
    }

    pub fn add(&mut self, round: anyhow::Result<Measurement>) -> anyhow::Result<()> {
        let round = round.map_err(|error| error.context(self.name.clone()))?;
        eprintln!("{}: {:.0} a second", self.name, round.rate());
        self.rounds.push(round);
        Ok(())
    }

    pub fn rate(&self) -> f64 {
        median(self.rounds.iter().map(Measurement::rate))
    }

    /// The median, over the rounds, of this contender's rate divided by the other's in the same
    /// round.
    pub fn ratio_to(&self, other: &Self) -> f64 {
        median(self.rounds.iter().zip(&other.rounds).map(|(own, other)| own.rate() / other.rate()))
    }
}

/// Prints each series' rate, and its ratio to the first series, which is the baseline.
pub fn print_table(work: &str, series: &[&Series]) {
    println!("\n| {work} | A second | Ratio | p99 |\n| --- | --- | --- | --- |");
    for one in series {
        let p99s: Option<Vec<_>> = one.rounds.iter().map(|round| round.p99_seconds).collect();
        let p99 = p99s.map(|p99s| format!("{:.1} ms", median(p99s) * 1e3)).unwrap_or_default();
        println!("| {} | {:.0} | {:.2} | {p99} |", one.name, one.rate(), one.ratio_to(series[0]));
    }
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}
