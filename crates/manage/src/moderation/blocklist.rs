//! The file that `--blocklist` names, read again whenever it changes.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{fs, io};

use parking_lot::RwLock;
use prometheus::{IntGauge, Registry};
use shortener_core::Blocklist;
use tokio::task::spawn_blocking;
use tokio::time::sleep;

const INTERVAL: Duration = Duration::from_millis(500);

#[derive(Debug, thiserror::Error)]
#[error("cannot read {} (--blocklist): {cause}", file.display())]
pub struct UnreadableBlocklist {
    file: PathBuf,
    cause: io::Error,
}

/// None while the file cannot be found.
type Stamp = Option<(SystemTime, u64)>;

#[derive(Debug, Clone, Default)]
pub(super) struct BlocklistFile {
    source: Option<(PathBuf, Stamp)>,
    list: Arc<RwLock<Arc<Blocklist>>>,
}

impl BlocklistFile {
    pub fn open(file: &Path) -> Result<Self, UnreadableBlocklist> {
        let source = Some((file.to_owned(), stamp(file)));
        Ok(Self { source, list: Arc::new(RwLock::new(read(file)?)) })
    }

    pub fn current(&self) -> Arc<Blocklist> {
        self.list.read().clone()
    }

    /// Starts the task that follows the file. While it cannot be read, the last list that could stays in force.
    pub fn watch(&self, registry: &Registry) -> prometheus::Result<()> {
        let help = "1 while the blocklist has changed and cannot be read";
        let is_stale = IntGauge::new("shortener_blocklist_stale", help)?;
        registry.register(Box::new(is_stale.clone()))?;
        if let Some((file, loaded)) = self.source.clone() {
            let this = self.clone();
            let follow = move || this.clone().follow(file.clone(), loaded, is_stale.clone());
            tasks::supervise("watch_blocklist", follow);
        }
        Ok(())
    }

    async fn follow(self, file: PathBuf, mut loaded: Stamp, is_stale: IntGauge) {
        let mut seen = loaded;
        loop {
            sleep(INTERVAL).await;
            // A file that is still being written would be read as a shorter list.
            let before = std::mem::replace(&mut seen, stamp(&file));
            if seen == loaded || seen != before {
                continue;
            }
            let path = file.clone();
            let Ok(outcome) = spawn_blocking(move || read(&path)).await else { continue };
            match outcome {
                Ok(list) => {
                    tracing::info!(hosts = list.count(), "read the blocklist again");
                    *self.list.write() = list;
                    is_stale.set(0);
                }
                Err(cause) => {
                    if is_stale.get() == 0 {
                        tracing::error!(%cause, "keeping the last blocklist that could be read");
                    }
                    is_stale.set(1);
                    // Mending its permissions would not change its stamp.
                    if cause.cause.kind() == io::ErrorKind::PermissionDenied {
                        continue;
                    }
                }
            }
            loaded = seen;
        }
    }
}

fn stamp(file: &Path) -> Stamp {
    let metadata = file.metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

fn read(file: &Path) -> Result<Arc<Blocklist>, UnreadableBlocklist> {
    let list = fs::read_to_string(file).and_then(|text| text.parse().map_err(io::Error::other));
    list.map(Arc::new).map_err(|cause| UnreadableBlocklist { file: file.to_owned(), cause })
}
