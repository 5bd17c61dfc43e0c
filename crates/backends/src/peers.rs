//! Says so when nodes of one installation disagree on a setting that they must share.
//!
//! No node refuses to run for that, since a rolling change passes through just such a state.

use std::collections::BTreeMap;
use std::env;
use std::time::Duration;

use prometheus::{IntGaugeVec, Opts, Registry};
use store::{Monitor, Node};
use tokio::time::sleep;

const INTERVAL: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(crate) struct Comparison {
    monitor: Monitor,
    own: Node,
    mismatches: IntGaugeVec,
}

impl Comparison {
    pub fn new(
        monitor: Monitor,
        settings: BTreeMap<String, String>,
        registry: &Registry,
    ) -> prometheus::Result<Self> {
        let help = "1 while another node has another value for this setting";
        let mismatches =
            IntGaugeVec::new(Opts::new("shortener_setting_mismatch", help), &["setting"])?;
        registry.register(Box::new(mismatches.clone()))?;
        let program = env::current_exe().unwrap_or_default();
        let host = rustix::system::uname();
        let name = format!(
            "{} on {}",
            program.file_name().unwrap_or_default().display(),
            host.nodename().to_string_lossy()
        );
        Ok(Self { monitor, own: Node { id: rand::random(), name, settings }, mismatches })
    }

    /// Runs for ever.
    pub async fn run(self) {
        loop {
            match self.monitor.check_in(&self.own).await {
                Ok(peers) => self.compare(&peers),
                Err(cause) => {
                    tracing::debug!(%cause, "cannot compare settings with the other nodes");
                }
            }
            sleep(INTERVAL).await;
        }
    }

    fn compare(&self, peers: &[Node]) {
        for (flag, ours) in &self.own.settings {
            let other = peers.iter().find_map(|peer| {
                Some((peer, peer.settings.get(flag).filter(|&theirs| theirs != ours)?))
            });
            let gauge = self.mismatches.with_label_values(&[flag]);
            match (other, gauge.get()) {
                (Some((peer, theirs)), 0) => tracing::error!(
                    setting = format!("--{flag}"),
                    ours,
                    theirs,
                    node = peer.name,
                    "another node disagrees on a setting, so visitors may get wrong answers until all have the same"
                ),
                (None, 1) => tracing::info!(setting = format!("--{flag}"), "all nodes agree again"),
                _ => {}
            }
            gauge.set(other.is_some().into());
        }
    }
}
