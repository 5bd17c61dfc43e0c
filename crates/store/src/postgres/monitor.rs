//! Tracks the state of a PostgreSQL deployment: which host is the primary, which incarnation the
//! database is in, and which other nodes are running.

use std::collections::BTreeMap;
use std::sync::Arc;

use prometheus::{IntGauge, Registry};
use shortener_core::IncarnationId;
use tasks::supervise;
use tokio::sync::watch;

use super::incarnation::IncarnationTracker;
use super::pool::{Limits, Pool};
use super::targets::LOOKUP_LIMITS;
use super::{PostgresUrl, timelines};
use crate::sql::Query;
use crate::sql::values::Row;
use crate::{Result, StoreError};

/// A running node, as it describes itself to the others.
#[derive(Debug, Clone)]
pub struct Node {
    /// Chosen at random when the node starts.
    pub id: i64,
    pub name: String,
    /// The settings on which all nodes must agree, keyed by the name of the flag.
    pub settings: BTreeMap<String, String>,
}

/// A handle to the background tasks that track the primary and the database's incarnation. Nodes
/// also register themselves through it.
#[derive(Debug, Clone)]
pub struct Monitor {
    incarnation: Arc<IncarnationTracker>,
}

impl Monitor {
    /// Starts the background tasks that track the primary and the incarnation.
    pub fn start(url: &PostgresUrl, replicas: &[PostgresUrl], registry: &Registry) -> Result<Self> {
        let primaries =
            IntGauge::new("shortener_primaries", "The database's hosts that take writes")
                .and_then(|gauge| registry.register(Box::new(gauge.clone())).map(|()| gauge))
                .expect("a process has one such gauge");
        primaries.set(1);
        if url.hosts.len() > 1 {
            let url = url.clone();
            supervise("find_primary", move || timelines::watch(url.clone(), primaries.clone()));
        }

        let primary = Pool::open(
            "monitor",
            url.writable(),
            Limits { max_connections: 1, ..LOOKUP_LIMITS },
            registry,
        )?;
        let incarnation = IncarnationTracker {
            primary: primary.into(),
            replicas: replicas.to_vec(),
            id: watch::Sender::new(None),
        };
        let incarnation = Arc::new(incarnation);
        let tracker = incarnation.clone();
        supervise("track_incarnation", move || tracker.clone().follow());
        Ok(Self { incarnation })
    }

    /// Subscribes to the incarnation id, which is `None` until it has been read once.
    pub fn incarnation(&self) -> watch::Receiver<Option<IncarnationId>> {
        self.incarnation.id.subscribe()
    }

    /// Reads the incarnation id now, without waiting for the next poll.
    pub async fn refresh(&self) -> Result<()> {
        self.incarnation.refresh().await
    }

    /// Records that this node is running, and returns the other nodes that have checked in during
    /// the last 10 seconds.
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
        self.incarnation
            .primary
            .fetch(&query.with(node.id).with(node.name.clone()).with(settings), peer)
            .await
    }
}
