//! What a drill works with: the cluster, the traffic, and the times of its fault and its repair.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use testkit::eventually;
use tokio::time::sleep;

use super::Scale;
use super::history::{LinkId, Request, Span};
use super::traffic::Traffic;
use crate::cluster::Cluster;

/// The state of one drill while it runs, which its script acts on.
pub struct DrillRun {
    pub cluster: Cluster,
    pub traffic: Arc<Traffic>,
    pub scale: Scale,
    /// From when injecting the fault began until it was complete.
    pub fault: Span,
    pub repaired: Option<Instant>,
    /// When the cluster was first seen to be healthy after the repair.
    pub recovered: Option<Instant>,
}

impl DrillRun {
    pub fn new(cluster: Cluster, scale: Scale) -> Self {
        let visitor = cluster.balancer.client.with_header("x-forwarded-for", "192.0.2.1");
        let traffic = Arc::new(Traffic::new(cluster.api(), visitor));
        let fault = Instant::now()..Instant::now();
        Self { cluster, traffic, scale, fault, repaired: None, recovered: None }
    }

    /// Breaks the cluster, and records when.
    pub fn inject_fault(&mut self, fault: impl FnOnce(&mut Cluster)) {
        let start = Instant::now();
        fault(&mut self.cluster);
        self.fault = start..Instant::now();
    }

    /// Waits for as long as a fault lasts.
    pub async fn hold_fault(&self) {
        sleep(self.scale.fault_duration).await;
    }

    /// Repairs the cluster. Recovery is timed from when this returns.
    pub fn repair(&mut self, repair: impl FnOnce(&mut Cluster)) {
        repair(&mut self.cluster);
        self.repaired = Some(Instant::now());
    }

    /// Creates a link that the steady load leaves alone, so that no node has it in memory.
    pub async fn idle_link(&self) -> anyhow::Result<LinkId> {
        let link = self.traffic.create().await.context("a create failed before the fault")?;
        for standby in &self.cluster.standbys {
            standby.wait_until_caught_up_with(&self.cluster.primary);
        }
        Ok(link)
    }

    /// Edits the first link and deletes the second, and fails unless both writes are acknowledged.
    pub async fn edit_and_delete(&self, [edited, deleted]: [LinkId; 2]) -> anyhow::Result<()> {
        let traffic = &self.traffic;
        ensure!(traffic.edit(edited).await && traffic.delete(deleted).await, "a write failed");
        Ok(())
    }

    pub fn redis_key(&self, link: LinkId) -> String {
        format!("link:{}", self.traffic.code(link))
    }

    /// Visits the link on both redirect nodes, and returns the two statuses.
    pub async fn visit_on_each_node(&self, link: LinkId) -> [Option<u16>; 2] {
        let visit = |node: usize| self.traffic.visit(&self.cluster.readers[node].public, link);
        tokio::join!(visit(0), visit(1)).into()
    }

    /// Visits these links on each node ten times a second, to give the checker answers to judge.
    pub async fn watch(&self, links: &[LinkId], time: Duration) {
        let start = Instant::now();
        while start.elapsed() < time {
            for &link in links {
                self.visit_on_each_node(link).await;
            }
            sleep(Duration::from_millis(100)).await;
        }
    }

    /// The writes that were sent after the fault was complete, and have been answered.
    pub fn writes_since_the_fault(&self) -> Vec<Request> {
        let history = self.traffic.history.lock();
        let writes = history.requests.iter().filter(|request| !request.is_visit());
        writes.filter(|request| request.span.start > self.fault.end).cloned().collect()
    }

    pub fn expect_writes_to_get_503(&self, within: Duration) -> anyhow::Result<()> {
        let writes = self.writes_since_the_fault();
        ensure!(!writes.is_empty(), "no write was answered during the fault");
        for Request { kind, span, status } in writes {
            let took = span.end - span.start;
            ensure!(status == Some(503) && took < within, "{kind:?} got {status:?} after {took:?}");
        }
        Ok(())
    }

    /// How many seconds each redirect node is behind in the change feed.
    pub async fn feed_lags(&self) -> Vec<f64> {
        let mut lags = Vec::new();
        for node in &self.cluster.readers {
            lags.push(node.samples("shortener_feed_lag_seconds", &[]).await[0]);
        }
        lags
    }

    /// Waits until every node uses Redis, the redirect nodes use the replicas and the change feed, and each write node
    /// has made a link.
    pub async fn until_recovered(&mut self) {
        let Cluster { readers, writers, admin_key, .. } = &self.cluster;
        for node in readers.iter().chain(writers) {
            eventually("Redis is used", async || node.metric("shortener_redis_up", &[]).await == 1)
                .await;
        }
        for node in readers {
            let lags = async || node.samples::<f64>("shortener_replica_lag_seconds", &[]).await;
            eventually("the replicas are used", async || lags().await.iter().all(|&lag| lag < 1.0))
                .await;
        }
        eventually("the feed is followed", async || {
            self.feed_lags().await.iter().all(|&lag| lag < 1.0)
        })
        .await;
        for node in writers {
            let client = node.public.with_key(admin_key);
            let body = || serde_json::json!({ "url": self.traffic.new_url() });
            eventually("creates work", async || {
                client.post("/shorten", body()).await.status == 201
            })
            .await;
        }
        if self.repaired.is_some() {
            self.recovered.get_or_insert_with(Instant::now);
        }
    }
}
