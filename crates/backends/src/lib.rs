//! What both tiers and the commands stand on: the database, Redis, and the history that ties the two together.

mod peers;

use std::collections::BTreeMap;

use anyhow::{Context, ensure};
use cache::{Cache, CacheSettings, RedisUrl};
use humantime::format_duration;
use prometheus::Registry;
use shortener_core::{HistoryId, Site};
use store::{DatabaseUrl, LagSettings, Monitor, PostgresUrl};
use tokio::sync::watch;

#[derive(Debug)]
pub struct Backends {
    pub database: DatabaseUrl,
    pub cache: Option<Cache>,
    /// Stays `None` on SQLite, which has neither Redis nor replicas.
    pub history: watch::Receiver<Option<HistoryId>>,
    monitor: Option<Monitor>,
    /// The settings of Redis on which all nodes must agree, by the name of each flag.
    cache_settings: BTreeMap<String, String>,
}

impl Backends {
    /// Neither store need be up. `replicas` tell the history to a node that starts while the primary is down.
    pub async fn connect(
        database: &DatabaseUrl,
        replicas: &[PostgresUrl],
        settings: &CacheSettings,
        registry: &Registry,
    ) -> anyhow::Result<Self> {
        let monitor = match database {
            DatabaseUrl::Postgres(url) => Some(Monitor::start(url, replicas, registry)?),
            DatabaseUrl::Sqlite(_) => {
                let misplaced = "goes with a PostgreSQL --database-url, not with SQLite";
                ensure!(settings.redis_url.is_none(), "--redis-url {misplaced}");
                ensure!(replicas.is_empty(), "--replica-url {misplaced}");
                None
            }
        };
        let history = monitor.as_ref().map_or_else(|| watch::channel(None).1, Monitor::history);
        let cache =
            Cache::connect(settings, history.clone(), registry).await.context("--redis-url")?;
        let cache_settings = [
            ("redis-url", settings.redis_url.as_ref().map(RedisUrl::location).unwrap_or_default()),
            ("cache-ttl", format_duration(settings.cache_ttl).to_string()),
            ("viral-ttl", format_duration(settings.viral_ttl).to_string()),
        ];
        let cache_settings = cache_settings.map(|(flag, value)| (flag.to_owned(), value)).into();
        Ok(Self { database: database.clone(), cache, history, monitor, cache_settings })
    }

    /// Reads the history now, so that Redis and the replicas serve from the first request on.
    pub async fn read_history(&self) {
        if let Some(monitor) = &self.monitor
            && let Err(cause) = monitor.refresh().await
        {
            tracing::debug!(%cause, "the history will be read once the primary answers");
        }
    }

    /// Starts to compare this node's settings with those of the others, in the background. `more` are
    /// further ones, by the name of each flag, on which the nodes that have them must agree.
    pub fn compare_with_peers(
        &self,
        site: &Site,
        lag: &LagSettings,
        more: BTreeMap<String, String>,
        registry: &Registry,
    ) -> prometheus::Result<()> {
        let Some(monitor) = self.monitor.clone() else { return Ok(()) };
        let mut settings = self.cache_settings.clone();
        settings
            .insert("max-replica-lag".to_owned(), format_duration(lag.max_replica_lag).to_string());
        settings.extend(site_settings(site).into_iter().chain(more));
        tokio::spawn(peers::Comparison::new(monitor, settings, registry)?.run());
        Ok(())
    }
}

/// The flags that give a site, each with its value.
pub fn site_settings(site: &Site) -> BTreeMap<String, String> {
    let others: Vec<_> =
        site.domains().filter_map(|domain| domain.name().map(str::to_owned)).collect();
    [("base-url".to_owned(), site.base_url().to_string()), ("domains".to_owned(), others.join(","))]
        .into()
}
