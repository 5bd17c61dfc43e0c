//! Stores a write node's settings in the database, so that the commands can apply the same ones.

use std::collections::BTreeMap;
use std::time::Duration;

use store::Stores;
use tokio::time::sleep;

const RETRY_INTERVAL: Duration = Duration::from_secs(1);

/// Stores `settings`, a map from each flag's name to its value. If the database takes no writes
/// just now, this returns anyway and keeps trying in the background.
pub async fn record_server_settings(stores: &Stores, settings: BTreeMap<String, String>) {
    let store = stores.operations.clone();
    let record = async move || {
        if store.server_settings().await? == settings {
            Ok(())
        } else {
            store.record_server_settings(&settings).await
        }
    };
    if let Err(cause) = record().await {
        tracing::warn!(%cause, "cannot record the settings for the commands yet");
        // This task is not supervised, because it is meant to end once it has succeeded.
        tokio::spawn(async move {
            while record().await.is_err() {
                sleep(RETRY_INTERVAL).await;
            }
        });
    }
}
