//! Tells the current primary from an old one that was restarted beside it. PostgreSQL starts a new
//! timeline at each promotion, so the right primary is the one on the latest timeline.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use parking_lot::Mutex;
use prometheus::IntGauge;
use tokio::time::{sleep, timeout};
use tokio_postgres::Client;

use super::PostgresUrl;
use super::connect::connect_to;

const PROBE_INTERVAL: Duration = Duration::from_secs(1);
const PROBE_TIMEOUT: Duration = Duration::from_secs(1);

/// SQL for a server's timeline and system identifier. The timeline is null on a server that takes
/// no writes. It is read from the name of the current WAL file, which starts with it in
/// hexadecimal.
const TIMELINE_QUERY: &str = "SELECT CASE WHEN current_setting('transaction_read_only') = 'off'
                                    THEN left(pg_walfile_name(pg_current_wal_lsn()), 8) END,
                              (pg_control_system()).system_identifier";

/// The timelines that this process has seen on the hosts of one URL. All pools for that URL share
/// it. A host is identified by its index in the URL.
#[derive(Debug, Default)]
pub(super) struct Timelines(Mutex<Seen>);

#[derive(Debug, Default)]
struct Seen {
    /// The timeline of each host that was a primary when it last answered. A host that goes down
    /// keeps its entry, so that an older primary does not win by default.
    primaries: HashMap<usize, Timeline>,
    promoted_at: Option<Instant>,
}

#[derive(Debug)]
struct Timeline {
    /// Eight hexadecimal digits, so comparing them as text gives the numeric order.
    number: String,
    /// The system identifier, which `initdb` generates and a primary shares with its standbys.
    system: i64,
}

impl Timeline {
    /// Whether `other` is a later timeline of the same system. Different systems are not compared:
    /// a server that was created afresh, as for a restore, starts again at the first timeline, but
    /// is not an old primary.
    fn precedes(&self, other: &Self) -> bool {
        self.system == other.system && self.number < other.number
    }
}

impl Timelines {
    /// Queries and records a host's timeline, and returns whether the host is a primary. Returns
    /// `false` if the query fails.
    pub async fn probe(&self, host: usize, client: &Client) -> bool {
        let Ok(Ok(row)) = timeout(PROBE_TIMEOUT, client.query_typed_one(TIMELINE_QUERY, &[])).await
        else {
            return false;
        };
        let mut seen = self.0.lock();
        let Some(number) = row.get::<_, Option<String>>(0) else {
            seen.primaries.remove(&host);
            return false;
        };
        let timeline = Timeline { number, system: row.get(1) };
        let mut known =
            seen.primaries.values().filter(|known| known.system == timeline.system).peekable();
        if known.peek().is_some() && known.all(|known| known.precedes(&timeline)) {
            seen.promoted_at = Some(Instant::now());
        }
        seen.primaries.insert(host, timeline);
        true
    }

    /// Whether no host is known to be a primary.
    pub fn is_empty(&self) -> bool {
        self.0.lock().primaries.is_empty()
    }

    /// Whether another host has been seen as a primary on a later timeline.
    pub fn is_superseded(&self, host: usize) -> bool {
        let primaries = &self.0.lock().primaries;
        primaries.get(&host).is_some_and(|own| primaries.values().any(|other| own.precedes(other)))
    }

    /// When a later timeline was last found. A connection from before then may lead to the old primary.
    pub fn promoted_at(&self) -> Option<Instant> {
        self.0.lock().promoted_at
    }
}

/// Probes every host each second, for ever, and reports the number of primaries. Without this, a
/// node would keep using an old primary for as long as its connections lasted.
pub(super) async fn watch(url: PostgresUrl, primaries: IntGauge) {
    let mut clients: Vec<Option<Client>> = url.hosts.iter().map(|_| None).collect();
    loop {
        let url = &url;
        let answers = clients.iter_mut().enumerate().map(|(host, client)| async move {
            if client.as_ref().is_none_or(Client::is_closed) {
                *client = connect_to(&url.hosts[host], url).await.ok().map(|(client, _)| client);
            }
            let Some(client) = client else { return false };
            url.timelines.probe(host, client).await
        });
        let count = join_all(answers).await.into_iter().map(i64::from).sum();
        if count > 1 && primaries.get() <= 1 {
            tracing::error!(
                count,
                "several hosts are primaries; using the one on the latest timeline"
            );
        }
        primaries.set(count);
        sleep(PROBE_INTERVAL).await;
    }
}
