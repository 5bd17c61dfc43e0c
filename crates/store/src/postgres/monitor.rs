//! What each node keeps track of on PostgreSQL besides links: which host is the primary, which history
//! the database is in, and which other nodes run.

use std::collections::BTreeMap;
use std::sync::Arc;

use prometheus::{IntGauge, Registry};
use shortener_core::HistoryId;
use tokio::sync::watch;

use super::history::History;
use super::pool::{Limits, Pool};
use super::targets::LIMITS;
use super::{PostgresUrl, timelines};
use crate::sql::Query;
use crate::sql::values::Row;
use crate::{Result, StoreError};

/// A running node, as it describes itself to the others.
#[derive(Debug, Clone)]
pub struct Node {
    /// Drawn at random when it starts.
    pub id: i64,
    pub name: String,
    /// By the name of each flag.
    pub settings: BTreeMap<String, String>,
}

#[derive(Debug, Clone)]
pub struct Monitor {
    history: Arc<History>,
}

impl Monitor {
    /// Starts to follow the primary and the history in the background.
    pub fn start(url: &PostgresUrl, replicas: &[PostgresUrl], registry: &Registry) -> Result<Self> {
        let primaries =
            IntGauge::new("shortener_primaries", "The database's hosts that take writes")
                .and_then(|gauge| registry.register(Box::new(gauge.clone())).map(|()| gauge))
                .expect("a process has one such gauge");
        tokio::spawn(timelines::watch(url.clone(), primaries));

        let primary =
            Pool::open("monitor", url.writable(), Limits { connections: 1, ..LIMITS }, registry)?;
        let history = History {
            primary: primary.into(),
            replicas: replicas.to_vec(),
            id: watch::Sender::new(None),
        };
        let history = Arc::new(history);
        tokio::spawn(history.clone().follow());
        Ok(Self { history })
    }

    pub fn history(&self) -> watch::Receiver<Option<HistoryId>> {
        self.history.id.subscribe()
    }

    /// Reads the history now, instead of within a quarter of a second.
    pub async fn refresh(&self) -> Result<()> {
        self.history.refresh().await
    }

    /// Records that this node runs, and returns the others that have done so in the last 10 seconds.
    pub async fn check_in(&self, node: &Node) -> Result<Vec<Node>> {
        let query = Query::new(
            "WITH own AS (INSERT INTO nodes (id, seen_at, name, settings) VALUES ($1, now(), $2, $3)
                          ON CONFLICT (id) DO UPDATE SET seen_at = now()),
                  ended AS (DELETE FROM nodes WHERE id <> $1 AND seen_at < now() - interval '1 hour')
             SELECT id, name, settings FROM nodes
             WHERE id <> $1 AND seen_at BETWEEN now() - interval '10 s' AND now() + interval '10 s' ORDER BY id",
        );
        let settings = serde_json::to_string(&node.settings).expect("they are text");
        let peer = |row: &Row<'_>| {
            let settings = serde_json::from_str(&row.get::<String>("settings")?);
            Ok(Node {
                id: row.get("id")?,
                name: row.get("name")?,
                settings: settings.map_err(StoreError::unreadable)?,
            })
        };
        self.history
            .primary
            .fetch(&query.with(node.id).with(node.name.clone()).with(settings), peer)
            .await
    }
}
