//! The list of drills, each with the failures and the staleness that it tolerates.

mod citus;
mod clicks;
mod feed;
mod nodes;
mod primary;
mod redis;
mod replicas;
mod restores;
mod surges;
mod webhooks;

use futures_util::future::LocalBoxFuture;

use super::run::DrillRun;
use super::verdict::{MayFail, Staleness, Tolerance};
use crate::cluster::Layout;

/// One fault to rehearse, and what the service is allowed to do wrong meanwhile.
#[derive(Clone, Copy)]
pub struct Drill {
    /// The argument of `loadtest faults` that runs this drill.
    pub name: &'static str,
    /// The description in the table of results.
    pub fault: &'static str,
    pub tolerance: Tolerance,
    pub has_sentinel: bool,
    /// Whether the redirect nodes have room for only some of the links. Otherwise their memory would hide the fault.
    pub has_small_memory: bool,
    pub database: Layout,
    /// Causes the fault, repairs it, and checks what is particular to it.
    pub script: fn(&mut DrillRun) -> LocalBoxFuture<'_, anyhow::Result<()>>,
}

macro_rules! drill {
    ($name:literal, $script:path, $tolerance:expr, $fault:literal) => {
        Drill {
            name: $name,
            fault: $fault,
            tolerance: $tolerance,
            has_sentinel: false,
            has_small_memory: false,
            database: Layout::OnePrimary,
            script: |run| Box::pin($script(run)),
        }
    };
}

/// Gives a drill's redirect nodes so little memory that most visits need a store.
const fn uncached(drill: Drill) -> Drill {
    Drill { has_small_memory: true, ..drill }
}

const NO_HARM: Tolerance = Tolerance::NONE;
/// Redis loses entries, which a lagging replica may then fill.
const ENTRIES_LOST: Tolerance =
    Tolerance { during: Staleness::PlusReplicaLag, after: Staleness::PlusReplicaLag, ..NO_HARM };
/// Redis comes back with old entries, which are served until they have been reconciled.
const OLD_ENTRIES_RETURN: Tolerance = Tolerance { after: Staleness::Any, ..ENTRIES_LOST };
/// Writes fail, but visits are unaffected.
const NO_COMMITS: Tolerance = Tolerance { writes: MayFail::UntilRecovered, ..NO_HARM };
/// Writes fail, and visits are answered from whatever copy is left, however old.
const NO_PRIMARY: Tolerance =
    Tolerance { during: Staleness::Any, after: Staleness::PlusReplicaLag, ..NO_COMMITS };
/// Visits may fail as well as writes.
const NO_STORE: Tolerance = Tolerance { visits: MayFail::UntilRecovered, ..NO_PRIMARY };
/// Only the visits that are in flight at the fault may fail.
const VISITS_IN_FLIGHT: Tolerance = Tolerance { visits: MayFail::IfInFlight, ..NO_HARM };

#[rustfmt::skip]
pub const DRILLS: &[Drill] = &[
    uncached(drill!("redis-killed", redis::killed, ENTRIES_LOST, "Redis killed")),
    uncached(drill!("redis-frozen", redis::frozen, OLD_ENTRIES_RETURN, "Redis frozen, a link edited and one deleted meanwhile")),
    uncached(drill!("redis-full", redis::full, OLD_ENTRIES_RETURN, "Redis refuses writes, a link edited and one deleted meanwhile")),
    uncached(drill!("redis-flushed", redis::flushed, ENTRIES_LOST, "Redis flushed")),
    Drill { has_sentinel: true, ..uncached(drill!("redis-failover", redis::failed_over, ENTRIES_LOST, "Redis failed over by Sentinel")) },
    uncached(drill!("redis-snapshot", redis::old_snapshot, OLD_ENTRIES_RETURN, "Redis restarted from an older snapshot")),
    uncached(drill!("replay-paused", replicas::paused, ENTRIES_LOST, "Both replicas' replay paused, Redis flushed")),
    uncached(drill!("replica-killed", replicas::killed, ENTRIES_LOST, "A replica killed, Redis flushed")),
    drill!("replica-slow", replicas::slow, NO_HARM, "A replica's old answer arrives after an edit"),
    drill!("primary-killed", primary::killed, NO_PRIMARY, "Primary killed, Redis flushed"),
    drill!("primary-frozen", primary::frozen, NO_PRIMARY, "Primary frozen, Redis flushed"),
    drill!("promotion", primary::promotion, NO_PRIMARY, "Primary killed, a standby promoted"),
    drill!("standbys-down", primary::standbys_down, NO_COMMITS, "Both standbys down"),
    drill!("writes-undone", primary::writes_undone, NO_PRIMARY, "Both standbys down, then one promoted without the refused writes"),
    drill!("feed-cut", feed::cut, NO_HARM, "The change feed cut, then cut and overflowed"),
    drill!("feed-delayed", feed::delayed, NO_HARM, "The change feed delayed"),
    drill!("feed-rewound", feed::rewound, NO_PRIMARY, "The change feed rewound by a failover"),
    drill!("stores-down", primary::every_store_down, NO_STORE, "Every store down"),
    drill!("restore", restores::by_the_manual, NO_STORE, "A dump restored with the manual's commands"),
    drill!("restore-in-place", restores::in_place, NO_STORE, "A dump restored in place by `pg_restore --clean`, Redis flushed"),
    drill!("rolling-restart", nodes::rolling_restart, NO_HARM, "Each node restarted in turn"),
    drill!("node-killed", nodes::reader_killed, VISITS_IN_FLIGHT, "A redirect node killed"),
    drill!("node-frozen", nodes::reader_frozen, NO_HARM, "A redirect node frozen"),
    drill!("stampede", surges::stampede, NO_HARM, "1,000 requests at once for a cold link"),
    drill!("viral", surges::viral, NO_HARM, "A link goes viral"),
    drill!("flood-one", surges::flood_from_one, NO_HARM, "Unknown codes flood in from one client"),
    drill!("flood-many", surges::flood_from_many, NO_HARM, "Unknown codes flood in from many clients"),
    drill!("clicks-restart", clicks::rolling_restart, NO_HARM, "Clicks, with each node restarted in turn"),
    drill!("clicks-primary-down", clicks::primary_down, NO_PRIMARY, "Clicks, with the primary down for a minute"),
    drill!("clicks-folder-killed", clicks::aggregator_killed, NO_COMMITS, "Clicks, with a write node killed in the middle of an aggregation"),
    drill!("clicks-reply-lost", clicks::reply_lost, NO_COMMITS, "Clicks, with the reply to a committed batch lost"),
    drill!("webhooks", webhooks::senders_and_receiver_killed, NO_COMMITS, "Webhooks, with both write nodes and the receiver killed"),
    Drill { database: Layout::Undistributed, ..uncached(drill!("distribute", citus::distributed, NO_COMMITS, "`shortener distribute`, Redis flushed")) },
    Drill { database: Layout::Distributed, ..uncached(drill!("worker-killed", citus::worker_killed, NO_COMMITS, "A worker killed")) },
    Drill { database: Layout::Distributed, ..uncached(drill!("worker-killed-cold", citus::worker_killed_with_redis_flushed, NO_STORE, "A worker killed, Redis flushed")) },
    Drill { database: Layout::Distributed, ..uncached(drill!("worker-frozen", citus::worker_frozen, NO_COMMITS, "A worker frozen")) },
    Drill { database: Layout::Distributed, ..uncached(drill!("worker-added", citus::worker_added, NO_COMMITS, "A third worker added and shards moved, Redis flushed")) },
];
