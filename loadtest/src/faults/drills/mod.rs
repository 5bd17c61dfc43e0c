//! The drills, and what each may cost.

mod clicks;
mod crowds;
mod nodes;
mod primary;
mod redis;
mod replicas;
mod restores;

use futures_util::future::LocalBoxFuture;

use super::stage::Stage;
use super::verdict::{MayFail, Staleness, Tolerance};

pub struct Drill {
    pub name: &'static str,
    pub fault: &'static str,
    pub tolerance: Tolerance,
    pub has_sentinel: bool,
    /// Causes the fault, repairs it, and checks what is particular to it.
    pub script: fn(&mut Stage) -> LocalBoxFuture<'_, anyhow::Result<()>>,
}

macro_rules! drill {
    ($name:literal, $script:path, $tolerance:expr, $fault:literal) => {
        Drill {
            name: $name,
            fault: $fault,
            tolerance: $tolerance,
            has_sentinel: false,
            script: |stage| Box::pin($script(stage)),
        }
    };
}

const NOTHING: Tolerance = Tolerance::NONE;
const ENTRIES_LOST: Tolerance =
    Tolerance { during: Staleness::PlusReplicaLag, after: Staleness::PlusReplicaLag, ..NOTHING };
const OLD_ENTRIES_RETURN: Tolerance = Tolerance { after: Staleness::Any, ..ENTRIES_LOST };
const NO_COMMITS: Tolerance = Tolerance { writes: MayFail::UntilRecovered, ..NOTHING };
const NO_PRIMARY: Tolerance =
    Tolerance { during: Staleness::Any, after: Staleness::PlusReplicaLag, ..NO_COMMITS };
const NO_STORE: Tolerance = Tolerance { visits: MayFail::UntilRecovered, ..NO_PRIMARY };
const OPEN_VISITS: Tolerance = Tolerance { visits: MayFail::IfOpenAtTheFault, ..NOTHING };

#[rustfmt::skip]
pub const DRILLS: &[Drill] = &[
    drill!("redis-killed", redis::killed, ENTRIES_LOST, "Redis killed"),
    drill!("redis-frozen", redis::frozen, OLD_ENTRIES_RETURN, "Redis frozen, a link edited and one deleted meanwhile"),
    drill!("redis-full", redis::full, OLD_ENTRIES_RETURN, "Redis refuses writes, a link edited and one deleted meanwhile"),
    drill!("redis-flushed", redis::flushed, ENTRIES_LOST, "Redis flushed"),
    Drill { has_sentinel: true, ..drill!("redis-failover", redis::failed_over, ENTRIES_LOST, "Redis failed over by Sentinel") },
    drill!("redis-snapshot", redis::old_snapshot, OLD_ENTRIES_RETURN, "Redis restarted from an older snapshot"),
    drill!("replay-paused", replicas::paused, ENTRIES_LOST, "Both replicas' replay paused, Redis flushed"),
    drill!("replica-killed", replicas::killed, ENTRIES_LOST, "A replica killed, Redis flushed"),
    drill!("replica-slow", replicas::slow, NOTHING, "A replica's old answer arrives after an edit"),
    drill!("primary-killed", primary::killed, NO_PRIMARY, "Primary killed, Redis flushed"),
    drill!("primary-frozen", primary::frozen, NO_PRIMARY, "Primary frozen, Redis flushed"),
    drill!("promotion", primary::promotion, NO_PRIMARY, "Primary killed, a standby promoted"),
    drill!("standbys-down", primary::standbys_down, NO_COMMITS, "Both standbys down"),
    drill!("writes-undone", primary::writes_undone, NO_PRIMARY, "Both standbys down, then one promoted without the refused writes"),
    drill!("stores-down", primary::every_store_down, NO_STORE, "Every store down"),
    drill!("restore", restores::by_the_manual, NO_STORE, "A dump restored with the manual's commands"),
    drill!("restore-in-place", restores::in_place, NO_STORE, "A dump restored in place by `pg_restore --clean`, Redis flushed"),
    drill!("rolling-restart", nodes::rolling_restart, NOTHING, "Each node restarted in turn"),
    drill!("node-killed", nodes::reader_killed, OPEN_VISITS, "A redirect node killed"),
    drill!("node-frozen", nodes::reader_frozen, NOTHING, "A redirect node frozen"),
    drill!("stampede", crowds::stampede, NOTHING, "1,000 requests at once for a cold link"),
    drill!("viral", crowds::viral, NOTHING, "A link goes viral"),
    drill!("flood-one", crowds::flood_from_one, NOTHING, "Unknown codes flood in from one client"),
    drill!("flood-many", crowds::flood_from_many, NOTHING, "Unknown codes flood in from many clients"),
    drill!("clicks-restart", clicks::rolling_restart, NOTHING, "Clicks, with each node restarted in turn"),
    drill!("clicks-primary-down", clicks::primary_down, NO_PRIMARY, "Clicks, with the primary down for a minute"),
    drill!("clicks-folder-killed", clicks::folder_killed, NO_COMMITS, "Clicks, with a write node killed in the middle of a fold"),
    drill!("clicks-reply-lost", clicks::reply_lost, NO_COMMITS, "Clicks, with the reply to a committed batch lost"),
];
