//! Drills in which the service's own nodes are restarted, killed or frozen.

use std::time::Duration;

use anyhow::{Result, ensure};
use testkit::Signal;
use tokio::time::sleep;

use crate::faults::run::DrillRun;

/// How long the balancer needs to see that a node is ready.
const HEALTH_CHECK_DELAY: Duration = Duration::from_millis(750);

pub async fn rolling_restart(run: &mut DrillRun) -> Result<()> {
    run.inject_fault(|_| ());
    for node in run.cluster.nodes() {
        let status = node.stop();
        ensure!(status.success(), "a node ended with {status}");
        node.restart().await;
        sleep(HEALTH_CHECK_DELAY).await;
    }
    run.repair(|_| ());
    Ok(())
}

pub async fn reader_killed(run: &mut DrillRun) -> Result<()> {
    run.inject_fault(|cluster| cluster.readers[0].process.kill());
    run.hold_fault().await;
    run.cluster.readers[0].restart().await;
    run.repair(|_| ());
    Ok(())
}

pub async fn reader_frozen(run: &mut DrillRun) -> Result<()> {
    /// The longest that a request may take: the balancer's timeout, and a second for the other
    /// node.
    const MAX_WAIT: Duration = Duration::from_secs(5);
    run.inject_fault(|cluster| cluster.readers[0].process.signal(Signal::STOP));
    sleep(run.scale.fault_duration.max(MAX_WAIT + Duration::from_secs(1))).await;
    run.repair(|cluster| cluster.readers[0].process.signal(Signal::CONT));

    run.until_recovered().await;
    let history = run.traffic.history.lock();
    let slowest =
        history.requests.iter().map(|request| request.span.end - request.span.start).max();
    ensure!(slowest < Some(MAX_WAIT), "a request took {slowest:?}");
    Ok(())
}
