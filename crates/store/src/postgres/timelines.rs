//! Tells the primary from an old one that was restarted beside it. Each promotion begins a new
//! timeline, so the right primary is the one whose timeline is the latest.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use parking_lot::Mutex;
use prometheus::IntGauge;
use tokio::time::{sleep, timeout};
use tokio_postgres::Client;

use super::PostgresUrl;
use super::connect::connect_to;

const INTERVAL: Duration = Duration::from_secs(1);
const DEADLINE: Duration = Duration::from_secs(1);

/// The timeline is null on a server that takes no writes. The name of a WAL file starts with its timeline, in hexadecimal.
const TIMELINE: &str = "SELECT CASE WHEN current_setting('transaction_read_only') = 'off'
                                    THEN left(pg_walfile_name(pg_current_wal_lsn()), 8) END,
                              (pg_control_system()).system_identifier";

/// What one process has seen of the hosts of one URL. All of its pools share it.
#[derive(Debug, Default)]
pub(super) struct Timelines(Mutex<Seen>);

#[derive(Debug, Default)]
struct Seen {
    /// The timeline of each host that was a primary when it last answered. One that goes down stays
    /// here, so that an older primary does not win by default.
    primaries: HashMap<usize, Timeline>,
    promoted_at: Option<Instant>,
}

#[derive(Debug)]
struct Timeline {
    number: String,
    /// Drawn by `initdb`, and shared by a primary and its standbys.
    system: i64,
}

impl Timeline {
    /// A server that was made afresh, as for a restore, starts again at the first timeline and is no old primary.
    fn precedes(&self, other: &Self) -> bool {
        self.system == other.system && self.number < other.number
    }
}

impl Timelines {
    /// Records a host's timeline, and says whether it is a primary. A server that will not tell counts as none.
    pub async fn ask(&self, host: usize, client: &Client) -> bool {
        let Ok(Ok(row)) = timeout(DEADLINE, client.query_typed_one(TIMELINE, &[])).await else {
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

    pub fn is_empty(&self) -> bool {
        self.0.lock().primaries.is_empty()
    }

    pub fn is_superseded(&self, host: usize) -> bool {
        let primaries = &self.0.lock().primaries;
        primaries.get(&host).is_some_and(|own| primaries.values().any(|other| own.precedes(other)))
    }

    /// When a later timeline was last found. A connection from before then may lead to the old primary.
    pub fn promoted_at(&self) -> Option<Instant> {
        self.0.lock().promoted_at
    }
}

/// Asks each host every second, for ever. Without this, a node would stay with an old primary for as
/// long as its connections to it lasted.
pub(super) async fn watch(url: PostgresUrl, primaries: IntGauge) {
    primaries.set(1);
    if url.hosts.len() == 1 {
        return;
    }
    let mut clients: Vec<Option<Client>> = url.hosts.iter().map(|_| None).collect();
    loop {
        let url = &url;
        let answers = clients.iter_mut().enumerate().map(|(host, client)| async move {
            if client.as_ref().is_none_or(Client::is_closed) {
                *client = connect_to(&url.hosts[host], url).await.ok().map(|(client, _)| client);
            }
            let Some(client) = client else { return false };
            url.timelines.ask(host, client).await
        });
        let count = join_all(answers).await.into_iter().map(i64::from).sum();
        if count > 1 && primaries.get() <= 1 {
            tracing::error!(
                count,
                "several hosts are primaries; using the one on the latest timeline"
            );
        }
        primaries.set(count);
        sleep(INTERVAL).await;
    }
}
