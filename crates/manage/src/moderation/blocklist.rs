//! Loads the file that `--blocklist` names, and reloads it whenever it changes.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{fs, io};

use parking_lot::RwLock;
use prometheus::{IntGauge, Registry};
use shortener_core::Blocklist;
use tokio::task::spawn_blocking;
use tokio::time::sleep;

const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// The error for a blocklist file that cannot be read or parsed.
#[derive(Debug, thiserror::Error)]
#[error("cannot read {} (--blocklist): {cause}", file.display())]
pub struct UnreadableBlocklist {
    file: PathBuf,
    cause: io::Error,
}

/// A file's modification time and size, by which a change is noticed. It is `None` while the file
/// cannot be found.
type FileVersion = Option<(SystemTime, u64)>;

/// The blocklist as it was last loaded. Clones share the list, and the default value is an empty
/// list with no file.
#[derive(Debug, Clone, Default)]
pub(super) struct BlocklistFile {
    /// The file's path, and its version when it was first loaded.
    source: Option<(PathBuf, FileVersion)>,
    list: Arc<RwLock<Arc<Blocklist>>>,
}

impl BlocklistFile {
    pub fn open(file: &Path) -> Result<Self, UnreadableBlocklist> {
        let source = Some((file.to_owned(), file_version(file)));
        Ok(Self { source, list: Arc::new(RwLock::new(read(file)?)) })
    }

    pub fn current(&self) -> Arc<Blocklist> {
        self.list.read().clone()
    }

    /// Starts the task that reloads the file when it changes. While it cannot be read, the last
    /// list that was loaded stays in force.
    pub fn watch(&self, registry: &Registry) -> prometheus::Result<()> {
        let help = "1 while the blocklist has changed and cannot be read";
        let is_stale = IntGauge::new("shortener_blocklist_stale", help)?;
        registry.register(Box::new(is_stale.clone()))?;
        if let Some((file, loaded)) = self.source.clone() {
            let this = self.clone();
            let task =
                move || this.clone().reload_on_change(file.clone(), loaded, is_stale.clone());
            tasks::supervise("watch_blocklist", task);
        }
        Ok(())
    }

    async fn reload_on_change(self, file: PathBuf, mut loaded: FileVersion, is_stale: IntGauge) {
        let mut latest = loaded;
        loop {
            sleep(POLL_INTERVAL).await;
            // A new version is loaded only once two polls in a row have seen it. A file that is
            // still being written would be read as a shorter list.
            let previous = std::mem::replace(&mut latest, file_version(&file));
            if latest == loaded || latest != previous {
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
                    // Fixing the file's permissions would not change its version, so it is tried
                    // again at each poll.
                    if cause.cause.kind() == io::ErrorKind::PermissionDenied {
                        continue;
                    }
                }
            }
            loaded = latest;
        }
    }
}

fn file_version(file: &Path) -> FileVersion {
    let metadata = file.metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

fn read(file: &Path) -> Result<Arc<Blocklist>, UnreadableBlocklist> {
    let list = fs::read_to_string(file).and_then(|text| text.parse().map_err(io::Error::other));
    list.map(Arc::new).map_err(|cause| UnreadableBlocklist { file: file.to_owned(), cause })
}
