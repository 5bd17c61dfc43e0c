//! Compares the harm that a drill's fault did with the harm that the drill tolerates.

use std::fmt;
use std::time::{Duration, Instant};

use super::checker::{self, Stored};
use super::history::Request;
use super::run::DrillRun;

/// How soon an edit must show on every node.
const MAX_EDIT_DELAY: Duration = Duration::from_secs(2);
/// How soon after a repair the cluster must be healthy.
pub const MAX_RECOVERY_TIME: Duration = Duration::from_secs(5);

/// The failures and the stale answers that a drill allows.
#[derive(Debug, Clone, Copy)]
pub struct Tolerance {
    pub visits: MayFail,
    pub writes: MayFail,
    /// How stale a visit's answer may be between the fault and its repair.
    pub during: Staleness,
    /// How stale a visit's answer may be for [`MAX_RECOVERY_TIME`] after the repair.
    pub after: Staleness,
}

impl Tolerance {
    pub const NONE: Self = Self {
        visits: MayFail::Never,
        writes: MayFail::Never,
        during: Staleness::Normal,
        after: Staleness::Normal,
    };
}

/// When requests of one kind are allowed to fail.
#[derive(Debug, Clone, Copy)]
pub enum MayFail {
    Never,
    /// Only if they were in flight while the fault was injected.
    IfInFlight,
    /// From the fault until [`MAX_RECOVERY_TIME`] after the repair.
    UntilRecovered,
}

/// How long after an edit a visit may still get the old answer.
#[derive(Debug, Clone, Copy)]
pub enum Staleness {
    /// For [`MAX_EDIT_DELAY`], as without a fault.
    Normal,
    /// For [`MAX_EDIT_DELAY`] plus the allowed lag of a replica.
    PlusReplicaLag,
    Any,
}

/// The outcome of a drill: its figures, and each way in which it exceeded its tolerance.
#[derive(Debug)]
pub struct Verdict {
    requests: usize,
    failed_visits: usize,
    failed_writes: usize,
    wrong: usize,
    lost: usize,
    slowest: Duration,
    recovery: Duration,
    /// What went wrong, which is empty if the drill passed.
    pub violations: Vec<String>,
}

impl Verdict {
    pub const TABLE_HEADER: &str = "| Fault | Requests | Failed visits | Failed writes | Wrong answers | \
        Links lost | Slowest answer | Time to recover |\n| --- | --- | --- | --- | --- | --- | --- | --- |";

    pub fn judge(
        run: &DrillRun,
        tolerance: Tolerance,
        repaired: Instant,
        recovered: Instant,
        stored: &[Stored],
    ) -> Self {
        let (history, fault) = (run.traffic.history.lock(), &run.fault);
        let staleness = |sent: Instant| {
            let staleness = match sent {
                _ if (fault.start..repaired).contains(&sent) => tolerance.during,
                _ if (repaired..repaired + MAX_RECOVERY_TIME).contains(&sent) => tolerance.after,
                _ => Staleness::Normal,
            };
            match staleness {
                Staleness::Normal => MAX_EDIT_DELAY,
                Staleness::PlusReplicaLag => MAX_EDIT_DELAY + run.scale.max_replica_lag,
                Staleness::Any => Duration::MAX,
            }
        };
        let mut wrong = checker::wrong_answers(&history, staleness);
        wrong.extend(checker::duplicates(&history, stored));
        let lost = checker::lost_links(&history, stored);

        let failed: Vec<_> =
            history.requests.iter().filter(|request| request.has_failed()).collect();
        let is_excused = |request: &Request| {
            let overlaps_until = |end| request.span.end >= fault.start && request.span.start <= end;
            match if request.is_visit() { tolerance.visits } else { tolerance.writes } {
                MayFail::Never => false,
                MayFail::IfInFlight => overlaps_until(fault.end),
                MayFail::UntilRecovered => overlaps_until(repaired + MAX_RECOVERY_TIME),
            }
        };
        let unexcused = failed.iter().filter(|request| !is_excused(request)).map(|request| {
            let time = request.span.start.saturating_duration_since(fault.start);
            format!(
                "{:?} failed with {:?}, {time:.1?} after the fault",
                request.kind, request.status
            )
        });
        let last_failure = failed.iter().map(|request| request.span.end).max();
        let recovery = last_failure.unwrap_or(recovered).max(recovered) - repaired;
        let slow_recovery =
            (recovery > MAX_RECOVERY_TIME).then(|| format!("recovery took {recovery:.1?}"));

        let failed_visits = failed.iter().filter(|request| request.is_visit()).count();
        let times = history.requests.iter().map(|request| request.span.end - request.span.start);
        Self {
            requests: history.requests.len(),
            failed_visits,
            failed_writes: failed.len() - failed_visits,
            wrong: wrong.len(),
            lost: lost.len(),
            slowest: times.max().unwrap_or_default(),
            recovery,
            violations: lost
                .into_iter()
                .chain(wrong)
                .chain(unexcused)
                .chain(slow_recovery)
                .collect(),
        }
    }
}

/// Formats the cells of the drill's row in the table, except the first, which names the fault.
impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { requests, failed_visits, failed_writes, wrong, lost, .. } = self;
        let (slowest, recovery) = (self.slowest.as_millis(), self.recovery.as_secs_f64());
        write!(
            formatter,
            "{requests} | {failed_visits} | {failed_writes} | {wrong} | {lost} | {slowest} ms | {recovery:.1} s"
        )
    }
}
