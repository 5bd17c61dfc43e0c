//! Drills in which nothing is broken, but the traffic surges: a stampede, a viral link, or a flood
//! of unknown codes.

use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures_util::future::{join_all, try_join_all};
use rand::distr::{Alphanumeric, SampleString};
use testkit::Signal;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{interval, sleep, timeout};

use crate::faults::history::LinkId;
use crate::faults::run::DrillRun;

const SECONDS_PER_DAY: i64 = 24 * 60 * 60;
const CONNECTIONS: usize = 32;

/// Sends 1,000 requests at once for a link that no cache has. Each node must read it from the
/// database at most once.
pub async fn stampede(run: &mut DrillRun) -> Result<()> {
    let link = run.idle_link().await?;
    let code = run.traffic.code(link);
    run.cluster.redis.command(&["DEL", &run.redis_key(link)]);
    run.cluster.postgres_servers().for_each(|server| server.set("log_statement", "all"));
    let address = (Ipv4Addr::LOCALHOST, run.cluster.balancer.port);
    let mut visitors = try_join_all((0..1_000).map(|_| TcpStream::connect(address))).await?;

    // The replicas are frozen until all requests have been sent, so that the requests really do
    // overlap.
    let request = format!("GET /{code} HTTP/1.1\r\nHost: localhost\r\n\r\n");
    run.inject_fault(|cluster| cluster.signal_standbys(Signal::STOP));
    let writes =
        try_join_all(visitors.iter_mut().map(|stream| stream.write_all(request.as_bytes())));
    tokio::join!(writes, sleep(Duration::from_millis(400))).0?;
    run.repair(|cluster| cluster.signal_standbys(Signal::CONT));

    for stream in &mut visitors {
        let mut status_line = [0; 12];
        timeout(Duration::from_secs(10), stream.read_exact(&mut status_line)).await??;
        ensure!(&status_line == b"HTTP/1.1 301", "one got {}", status_line.escape_ascii());
    }
    let logged = format!("$1 = '{code}'");
    let servers = run.cluster.postgres_servers();
    let reads: usize = servers.map(|server| server.process.log().matches(&logged).count()).sum();
    ensure!((1..=2).contains(&reads), "two nodes read the link {reads} times");
    Ok(())
}

/// 600 requests a minute on each node make a link viral, and 400 do not.
pub async fn viral(run: &mut DrillRun) -> Result<()> {
    let (above, below) = (run.idle_link().await?, run.idle_link().await?);
    // With `--short`, one minute's requests are sent in a tenth of the time.
    let (minute, tenths) = if run.scale.is_short { (6, 10) } else { (60, 15) };
    run.inject_fault(|_| ());

    let at_a_steady_pace = async |link: LinkId, rate: u32| {
        let mut ticks = interval(Duration::from_secs(minute) / rate);
        for _ in 0..rate * tenths / 10 {
            ticks.tick().await;
            run.visit_on_each_node(link).await;
        }
    };
    tokio::join!(at_a_steady_pace(above, 600), at_a_steady_pace(below, 400));
    // Wait until both nodes have reported their counts to Redis.
    sleep(Duration::from_secs(6)).await;

    let days = [above, below]
        .map(|link| (run.cluster.redis.ttl(&run.redis_key(link)) + 600) / SECONDS_PER_DAY);
    ensure!(days == [7, 1], "the two links have {days:?} days to live");
    run.repair(|_| ());
    Ok(())
}

pub async fn flood_from_one(run: &mut DrillRun) -> Result<()> {
    let Flood { not_found, limited } = flood(run, || Ipv4Addr::new(203, 0, 113, 7)).await?;
    // Each of two nodes allows a burst of 600, 10 a second, and what was under way at the limit.
    let allowed = 2 * (600 + 10 * (run.fault.start.elapsed().as_secs() + 1) + CONNECTIONS as u64);
    ensure!(limited > 0 && not_found <= allowed, "{not_found} got 404, and {limited} got 429");

    let mut asked = 0;
    for node in &run.cluster.readers {
        asked += node.metric("shortener_lookups_total", &[r#"layer="primary""#]).await;
    }
    // A guess is also tried in lower case.
    ensure!(asked <= 2 * allowed, "the primary was asked {asked} times for {allowed} guesses");
    Ok(())
}

pub async fn flood_from_many(run: &mut DrillRun) -> Result<()> {
    let any_of_sixteen_million = || Ipv4Addr::from_bits(10 << 24 | rand::random::<u32>() >> 8);
    let Flood { not_found, limited } = flood(run, any_of_sixteen_million).await?;
    ensure!(not_found > 0 && limited == 0, "{not_found} got 404, and {limited} got 429");

    let capacity = run.scale.memory_cache_bytes;
    for node in &run.cluster.readers {
        let held = node.metric("shortener_memory_cache_bytes", &[]).await;
        let full = capacity * 3 / 4..=capacity * 101 / 100;
        ensure!(full.contains(&held), "a cache of {capacity} bytes holds {held}");
    }
    Ok(())
}

/// How many of a flood's guesses got 404, and how many 429.
#[derive(Debug)]
struct Flood {
    not_found: u64,
    limited: u64,
}

/// Guesses codes as fast as they are answered. The address from `forwarded_for` is only ever
/// written into a header.
async fn flood(run: &mut DrillRun, forwarded_for: fn() -> Ipv4Addr) -> Result<Flood> {
    /// The memory that a node may take beside its cache, for connections, buffers and the table of
    /// clients.
    const OVERHEAD_MIB: u64 = 32;
    const MIN_GUESSES: usize = 2_000;
    let memory_before = run.cluster.readers.each_ref().map(|node| node.process.resident_mib());
    run.inject_fault(|_| ());

    let end = Instant::now() + 2 * run.scale.fault_duration;
    let guess_until_the_end = async || {
        let mut statuses = Vec::new();
        while Instant::now() < end || statuses.len() < MIN_GUESSES / CONNECTIONS {
            let path = format!("/{}", Alphanumeric.sample_string(&mut rand::rng(), 7));
            let client =
                run.traffic.visitor.with_header("x-forwarded-for", &forwarded_for().to_string());
            statuses.push(client.get(&path).await.status);
        }
        statuses
    };
    let statuses = join_all((0..CONNECTIONS).map(|_| guess_until_the_end())).await.concat();
    run.repair(|_| ());

    ensure!(
        statuses.iter().all(|status| matches!(status, 404 | 429 | 503)),
        "a guess was answered"
    );
    for (node, before) in run.cluster.readers.iter().zip(memory_before) {
        let growth = node.process.resident_mib().saturating_sub(before);
        eprintln!("{} guesses in all; a redirect node grew by {growth} MiB", statuses.len());
        ensure!(growth <= (run.scale.memory_cache_bytes >> 20) + OVERHEAD_MIB, "that is too much");
    }
    let count = |wanted| statuses.iter().filter(|&&status| status == wanted).count() as u64;
    Ok(Flood { not_found: count(404), limited: count(429) })
}
