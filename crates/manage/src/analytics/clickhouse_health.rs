//! Reports whether this node can use ClickHouse, and for how long detail has waited for it.

use std::time::Duration;

use jiff::Timestamp;
use prometheus::{GaugeVec, Opts, Registry};
use store::{StoreError, Stores};

use super::detail;
use crate::background::repeat;

const CHECK_INTERVAL: Duration = Duration::from_secs(5);
const NO_LABELS: &[&str] = &[];

/// Starts the task that sets the gauges. They exist only where the node has `--clickhouse-url`, or needs it.
pub(crate) fn watch_clickhouse(stores: &Stores, registry: &Registry) -> prometheus::Result<()> {
    let gauge = |name, help| {
        let gauge = GaugeVec::new(Opts::new(name, help), NO_LABELS)?;
        registry.register(Box::new(gauge.clone())).map(|()| gauge)
    };
    let is_up = gauge("shortener_clickhouse_up", "Whether this node can use ClickHouse")?;
    let help = "How long the current transfer of clicks to ClickHouse has been tried";
    let backlog = gauge("shortener_clickhouse_backlog_seconds", help)?;
    repeat("check_clickhouse", CHECK_INTERVAL, (stores.clone(), is_up, backlog), check);
    Ok(())
}

async fn check((stores, is_up, backlog): (Stores, GaugeVec, GaugeVec)) -> Result<bool, StoreError> {
    let state = stores.transfers.state().await?;
    let outcome = match (&state, &stores.clickhouse) {
        (Some(state), _) => detail::clickhouse(&stores, state).await.map(drop),
        (None, Some(clickhouse)) => clickhouse.ensure_table().await.map(drop),
        (None, None) => {
            is_up.reset();
            backlog.reset();
            return Ok(false);
        }
    };
    let waited =
        state.and_then(|state| state.started_at).map(|time| Timestamp::now().duration_since(time));
    is_up.with_label_values(NO_LABELS).set(outcome.is_ok().into());
    backlog
        .with_label_values(NO_LABELS)
        .set(waited.map_or(0.0, |time| time.as_secs_f64().max(0.0)));
    outcome.map(|()| false)
}
